"""What a run reads, so that no report is written over it.

This is worked out before the gate is loaded, and from a gate however broken, because that is when
earlier reports are removed.
"""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from cmgate.cli.options import SettingFlags
from cmgate.reports.write import format_of
from cmgate.storage import bystanders

_PATH_KEYS = ("data", "label_table", "baseline", "estimate_from")
_GATE_ENDINGS = (".yaml", ".yml")
_LARGEST_GATE = 1 << 20
_COMMENT = re.compile(r"(?:^|\s)#.*")
_BETWEEN_VALUES = re.compile(r"""[\n,\[\]{}"']|:\s|\s-\s""")


@dataclass(frozen=True)
class Inputs:
    paths: Sequence[str]  # files, folders and globs
    gate: str | None = None
    as_of: str | None = None

    @classmethod
    def of(cls, data: Sequence[str] | None, gate: str | None, settings: SettingFlags) -> "Inputs":
        names = settings.class_names if isinstance(settings.class_names, str) else None
        others = (
            settings.label_table,
            settings.baseline,
            settings.estimate_from,
            settings.schema,
            names,
        )
        return cls([*(data or ()), *filter(None, others)], gate, settings.as_of)

    @classmethod
    def among(cls, words: Sequence[str], likely_gate: str | None, as_of: str | None) -> "Inputs":
        """On a command line that cannot be parsed, any word may be an input."""
        gates = (word for word in words if word.lower().endswith(_GATE_ENDINGS))
        return cls(words, next(gates, likely_gate), as_of)

    @property
    def gate_name(self) -> str | None:
        """The name that the run would have had; None if the file does not say."""
        name = self._settings.get("name", Path(self.gate or "").stem) if self._settings else None
        return name if isinstance(name, str) and name else None

    def reader_of(self, output: str) -> str | None:
        """The input through which `output` is read, or would be once it exists."""
        beside = os.path.dirname(self.gate or "")
        named = [path for key in _PATH_KEYS for path in _paths(self._settings.get(key))]
        sources = [*self.paths, *(os.path.join(beside, os.path.expanduser(p)) for p in named)]
        # A key may be misspelt or the YAML broken, so any value that names the very file counts.
        values = set(
            _BETWEEN_VALUES.split(_COMMENT.sub("", self._content.decode(errors="replace")))
        )
        files = [self.gate or "", *(os.path.join(beside, value.strip()) for value in values)]
        readers = [source for source in sources if _reads(source, output)]
        return next(iter(readers or (file for file in files if _same(file, output))), None)

    @cached_property
    def _content(self) -> bytes:
        return _head(self.gate or "", _LARGEST_GATE)

    @cached_property
    def _settings(self) -> Mapping[str, object]:
        if not self._content:
            return {}
        from ruamel.yaml import YAML

        parser = YAML(typ="base", pure=True)
        parser.allow_duplicate_keys = True
        try:
            settings = parser.load(self._content)
        except Exception:  # loading the gate for the run will say what is wrong with it
            return {}
        return settings if isinstance(settings, dict) else {}


def _paths(setting: object) -> list[str]:
    value = setting.get("path") if isinstance(setting, dict) else setting
    return [
        path for path in (value if isinstance(value, list) else [value]) if isinstance(path, str)
    ]


def _reads(source: str, output: str) -> bool:
    source = "/dev/stdin" if source == "-" else os.path.expanduser(source.removeprefix("file://"))
    if not source or "://" in source or "\0" in source:
        return False
    if _same(source, output):
        return True
    if not _passes_for_data(output):
        return False
    if os.path.exists(source) or not glob.has_magic(source):
        return _folder_reads(source, output)
    return _would_match(source, output) or any(
        _same(path, output) or _folder_reads(path, output)
        for path in glob.iglob(source, recursive=True)
    )


def _passes_for_data(output: str) -> bool:
    """In a folder or a glob, pages, notes and saved results are passed over."""
    if format_of(output) == "json" and os.path.isfile(output):
        return not bystanders.is_result(_head(output, 100))
    return format_of(output) in ("csv", "parquet")


def _head(path: str, size: int) -> bytes:
    try:
        if os.path.isfile(path):  # a pipe can be read only once
            with open(path, "rb") as file:
                return file.read(size)
    except OSError:
        pass  # the run itself will say so
    return b""


def _same(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
    except ValueError:  # not a path at all
        return False


def _would_match(pattern: str, output: str) -> bool:
    """Whether a glob would find a file that does not exist yet."""

    def matches(wanted: Sequence[str], parts: Sequence[str]) -> bool:
        if not wanted or not parts:
            return not wanted and not parts
        if wanted[0] == "**":
            return matches(wanted[1:], parts) or matches(wanted, parts[1:])
        same = parts[0] == wanted[0] or fnmatch(parts[0], wanted[0])
        return same and matches(wanted[1:], parts[1:])

    return matches(Path(os.path.realpath(pattern)).parts, Path(os.path.realpath(output)).parts)


def _folder_reads(folder: str, output: str) -> bool:
    if not os.path.isdir(folder):
        return False
    root, target = Path(os.path.realpath(folder)), Path(os.path.realpath(output))
    if target.is_relative_to(root):
        return not any(map(bystanders.is_hidden, target.relative_to(root).parts))
    below = glob.iglob("**", root_dir=root, recursive=True)  # any of these may be a link to it
    return target.exists() and any(_same(os.path.join(root, path), output) for path in below)
