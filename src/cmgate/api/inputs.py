"""What a run reads, so that no report is written over it."""

import glob
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

from cmgate.api.gate_draft import FILE_KEYS, GateDraft, paths_in
from cmgate.reports import is_own
from cmgate.reports.write import format_of
from cmgate.storage import bystanders
from cmgate.storage.location import Location


@dataclass(frozen=True)
class Inputs:
    paths: Sequence[str]  # files, folders and globs
    gate: GateDraft
    as_of: object = None
    estimated: bool = False

    @classmethod
    def of(cls, data: object, config: object, settings: Mapping[str, Any]) -> "Inputs":
        """From the arguments of a call. Frames and other objects in memory name no file."""
        named = [data, *(settings.get(key) for key in (*FILE_KEYS, "baseline_history"))]
        paths = [path for value in named for path in paths_in(value)]
        gate = GateDraft(config)
        return cls(paths, gate, settings.get("as_of"), bool(settings.get("estimate_from")))

    def pinned(self) -> "Inputs":
        """The same files, whatever becomes of the working folder, and no object of the caller's."""
        file = self.gate.file
        sources = map(Location, [*self.paths, *(() if file else self.gate.sources())])
        paths = [os.path.abspath(source.path) for source in sources if not source.is_url]
        return Inputs(paths, GateDraft(file and os.path.abspath(file)))

    def reader_of(self, output: str) -> str | None:
        """The input through which `output` is read, or would be once it exists."""
        readers = [source.name for source in self._sources if _reads(source, output)]
        files = (file for file in self.gate.mentioned_files() if _same(file, output))
        return next(iter(readers or files), None)

    @cached_property
    def _sources(self) -> list[Location]:
        return [Location(path) for path in (*self.paths, *self.gate.sources())]


def _reads(location: Location, output: str) -> bool:
    source = location.path
    if not source or location.is_url or "\0" in source:
        return False
    if _same(source, output):
        return True
    if not _passes_for_data(output):
        return False
    if not location.is_glob:
        return _folder_reads(source, output)
    return _would_match(source, output) or any(
        _same(path, output) or _folder_reads(path, output)
        for path in glob.iglob(source, recursive=True)
    )


def _passes_for_data(output: str) -> bool:
    """In a folder or a glob, pages, notes and saved results are passed over."""
    if format_of(output) == "json":
        return os.path.isfile(output) and not is_own(output, "json")
    return not bystanders.is_note(os.path.basename(output))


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
