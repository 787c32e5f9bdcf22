"""A YAML file as plain data, with the line of every key.

Scalars stay the text that was typed, and the model converts them where it wants a number. So `NO`
is Norway, `01234` keeps its zero and version `1.10` is not `1.1`.
"""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from cmgate.errors import ConfigError, quoted
from cmgate.gate.places import KeyPath

MAX_BYTES = 1 << 20
MAX_VALUES = 200_000  # with aliases expanded
_MAX_DEPTH = 30
_TAG = "tag:yaml.org,2002:"


def read_document(file: str) -> tuple[dict[str, Any], dict[KeyPath, int]]:
    try:
        with Path(file).open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ConfigError(f"Cannot read the gate file {file}: {cause}. Check the path.") from None
    if content.startswith(b"PAR1"):
        raise ConfigError(f"{file} is a table. Name the gate first: cmgate check CONFIG DATA")
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{file} is over 1 MiB, the limit for a gate file. Is it the right file?")
    try:
        root = YAML(typ="safe", pure=True).compose(content)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        begun = (
            f" ({error.context}, from line {error.context_mark.line + 1})"
            if error.context_mark
            else ""
        )
        raise ConfigError(
            f"{file}, line {mark.line + 1}: this is not valid YAML: {error.problem}{begun}."
            " Indent with spaces, close brackets, and quote text that holds `: ` or starts with a"
            " sign."
        ) from None
    except (YAMLError, ValueError, KeyError, AssertionError, OverflowError) as error:
        cause = str(error).splitlines()[0]
        raise ConfigError(f"{file} is not YAML text: {cause}. Save it as UTF-8.") from None
    except RecursionError:
        raise ConfigError(f"{file} is nested too deeply to be a gate.") from None
    if not isinstance(root, MappingNode):
        raise ConfigError(
            f"{file}, line 1: a gate file holds keys, such as `columns:` and `checks:`."
        )
    reader = _Reader(file)
    return reader.read(root, ()), reader.lines


class _Reader:
    def __init__(self, file: str) -> None:
        self.file = file
        self.lines: dict[KeyPath, int] = {}
        self.values = 0

    def refuse(self, node: Node, problem: str) -> ConfigError:
        return ConfigError(f"{self.file}, line {node.start_mark.line + 1}: {problem}")

    def read(self, node: Node, location: KeyPath, depth: int = 0) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or depth > _MAX_DEPTH:
            raise self.refuse(
                node,
                f"with its aliases expanded, the gate is past the limit of {MAX_VALUES:,} values"
                f" or {_MAX_DEPTH} levels. Use fewer aliases.",
            )
        if not str(node.tag).startswith(_TAG):
            raise self.refuse(
                node, f"{quoted(node.tag)} is read as a YAML tag. Put the text in quotes."
            )
        if location:
            self.lines.setdefault(location, node.start_mark.line + 1)
        if isinstance(node, ScalarNode):
            return None if node.tag == _TAG + "null" else node.value
        if isinstance(node, MappingNode):
            return self.mapping(node, location, depth + 1)
        return [self.read(item, (*location, i), depth + 1) for i, item in enumerate(node.value)]

    def mapping(self, node: MappingNode, location: KeyPath, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self.refuse(key, "a key must be plain text. Put it in quotes.")
            if key.tag == _TAG + "merge":
                for source in (
                    [value] if isinstance(value, MappingNode | ScalarNode) else value.value
                ):
                    if not isinstance(source, MappingNode):
                        raise self.refuse(key, "`<<` merges only keys with their values.")
                    merged = self.read(source, location, depth) | merged
                continue
            here = (*location, key.value)
            if key.value in own:
                raise self.refuse(
                    key,
                    f"{quoted(key.value)} is repeated from line {self.lines[here]}. Merge the two.",
                )
            self.lines[here] = key.start_mark.line + 1
            own[key.value] = self.read(value, here, depth)
        return merged | own
