"""What a gate says before it is validated, however broken it is: its name and the files it names.

Old reports are removed before the gate is loaded, and an error report needs the gate's name.
"""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from cmgate.storage.location import Location

FILE_KEYS = ("data", "label_table", "baseline", "estimate_from", "schema", "class_names")
_LARGEST_GATE = 1 << 20
_COMMENT = re.compile(r"(?:^|\s)#.*")
_BETWEEN_VALUES = re.compile(r"""[\n,\[\]{}"']|:\s|\s-\s""")


def paths_in(setting: object) -> list[str]:
    """The paths in a value such as `a.csv`, `[a.csv, b.csv]` or `{path: a.csv}`."""
    if isinstance(setting, Mapping):
        return paths_in(setting.get("path")) + paths_in(setting.get("history"))
    items = setting if isinstance(setting, list | tuple) else [setting]
    return [os.fsdecode(item) for item in items if isinstance(item, str | os.PathLike)]


class GateDraft:
    """`config` is a path, a dict or None."""

    def __init__(self, config: object, extended_by: frozenset[str] = frozenset()) -> None:
        self.file = os.fsdecode(config) if isinstance(config, str | os.PathLike) else None
        self._given = config if isinstance(config, Mapping) else {}
        self._folder = os.path.dirname(self.file or "")
        self._extended_by = extended_by

    @property
    def name(self) -> str | None:
        """The name that the run would have had. None if the file cannot be read."""
        return self._text("name") or (
            Path(self.file).stem if self.file and self._settings else None
        )

    @property
    def runbook(self) -> str | None:
        inherited = (parent.runbook for parent in reversed(self._parents))
        return self._text("runbook") or next(filter(None, inherited), None)

    @property
    def estimates(self) -> bool:
        return "estimate_from" in self._settings or any(each.estimates for each in self._parents)

    def sources(self) -> Iterator[str]:
        """The files, folders and globs that it reads."""
        for key in FILE_KEYS:
            yield from self._paths(key)
        for parent in self._parents:
            yield from parent.sources()

    def mentioned_files(self) -> Iterator[str]:
        """The gate files, and every value in them. A key may be misspelt, or the YAML broken."""
        yield from filter(None, [self.file])
        text = _COMMENT.sub("", self._content.decode(errors="replace"))
        for value in {value.strip() for value in _BETWEEN_VALUES.split(text)}:
            yield os.path.join(self._folder, value)
        for parent in self._parents:
            yield from parent.mentioned_files()

    def _text(self, key: str) -> str | None:
        value = self._settings.get(key)
        return value if isinstance(value, str) and value else None

    def _paths(self, key: str) -> list[str]:
        return [Location(p).relative_to(self._folder) for p in paths_in(self._settings.get(key))]

    @cached_property
    def _parents(self) -> list["GateDraft"]:
        files = [os.path.realpath(file) for file in self._paths("extends") if "\0" not in file]
        return [
            GateDraft(file, self._extended_by | {file})
            for file in files
            if file not in self._extended_by
        ]

    @cached_property
    def _content(self) -> bytes:
        try:
            if self.file and os.path.isfile(self.file):  # a pipe can be read only once
                with open(self.file, "rb") as file:
                    return file.read(_LARGEST_GATE)
        except OSError:
            pass  # the run itself will say so
        return b""

    @cached_property
    def _settings(self) -> Mapping[str, object]:
        if not self._content:
            return self._given
        from ruamel.yaml import YAML

        parser = YAML(typ="base", pure=True)
        parser.allow_duplicate_keys = True
        try:
            settings = parser.load(self._content)
        except Exception:  # loading the gate for the run will say what is wrong with it
            return {}
        return settings if isinstance(settings, dict) else {}
