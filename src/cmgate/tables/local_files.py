"""Finding and opening what a local path, folder or glob stands for."""

import glob
import os
import stat
import sys
from collections.abc import Iterator

from cmgate.errors import DataError, suggestion
from cmgate.storage import bystanders
from cmgate.tables import delta, folders, scratch
from cmgate.tables.formats.detect import Reader, head_of
from cmgate.tables.formats.parquet import ParquetFragment
from cmgate.tables.fragment import Fragment, Origin, reading, shown, unreadable
from cmgate.tables.partitions import partition_of

STANDARD_INPUT = "standard input"


class LocalFiles:
    """Opens paths on this machine, each file once however often it is named."""

    def __init__(self, reader: Reader) -> None:
        self.files: set[str] = set()
        self._reader = reader
        self._pipes: set[str] = set()
        self._real_folders: dict[str, str] = {}
        self._delta_roots: dict[str, str | None] = {}

    def open(self, given: str) -> Iterator[Fragment]:
        with reading(Origin(given, given), "Check the path."):
            copy = _drained(given)
            found = [] if copy else self._find(given)
        if copy and copy not in self._pipes:
            self._pipes.add(copy)
            location = Origin(STANDARD_INPUT if given == "-" else given, copy)
            with reading(location):
                yield self._reader.open(location)
        for location in found:
            real = self._real(location.path)
            if real not in self.files:
                self.files.add(real)
                with reading(location):
                    source = self._open_file(location, real)
                yield source

    def _open_file(self, location: Origin, real: str) -> Fragment:
        mode = os.stat(location.path).st_mode
        if stat.S_ISDIR(mode):
            self.files.update(os.path.realpath(path) for path in self._walk(real, set(), False))
            return delta.open_delta(location)
        if not stat.S_ISREG(mode):
            raise unreadable(location, "it is not a file", "Check the path.")
        source = self._reader.open(location)
        if isinstance(source, ParquetFragment) and (
            root := self._delta_root(os.path.dirname(real))
        ):
            raise delta.inside_delta(location, root)
        return source

    def _find(self, given: str) -> list[Origin]:
        """Files, and the folders of Delta tables."""
        path = given if os.path.lexists(given) else os.path.expanduser(given)
        if os.path.exists(path) and not os.path.isdir(path):
            return [_location(path)]
        matches = [path] if os.path.isdir(path) else _matches(path)
        seen: set[str] = set()
        paths = [
            found
            for match in matches
            for found in (self._walk(match, seen) if os.path.isdir(match) else [match])
        ]
        # A ** matches both a folder and the files in it.
        locations = [_location(path) for path in dict.fromkeys(paths)]
        deltas = [each for each in locations if each.name.endswith(os.sep)]
        files = [each for each in locations if not each.name.endswith(os.sep)]
        kept = deltas + folders.tables_among(files, self._reader.wanted, _head)
        if not kept:
            raise DataError(
                f"{shown(Origin(given, given))} holds no table. Check the job that writes it; "
                "files whose names start with _ or . are not read."
            )
        return kept

    def _walk(self, folder: str, seen: set[str], stop_at_delta: bool = True) -> Iterator[str]:
        """The files below a folder; in place of a Delta table's, its folder with a final slash."""
        real = self._real_folder(folder)
        if real in seen:
            return
        seen.add(real)
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        if stop_at_delta and any(entry.name == delta.LOG for entry in entries):
            yield os.path.join(folder, "")
            return
        for entry in entries:
            if bystanders.is_hidden(entry.name):
                continue
            if entry.is_dir():
                yield from self._walk(entry.path, seen, stop_at_delta)
            else:
                yield entry.path

    def _real(self, path: str) -> str:
        if os.path.islink(path):
            return os.path.realpath(path)
        folder, name = os.path.split(path)
        return os.path.join(self._real_folder(folder), name)

    def _real_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return self._real_folders[folder]

    def _delta_root(self, folder: str) -> str | None:
        if folder not in self._delta_roots:
            parent = os.path.dirname(folder)
            if os.path.isdir(os.path.join(folder, delta.LOG)):
                self._delta_roots[folder] = folder
            else:
                self._delta_roots[folder] = None if parent == folder else self._delta_root(parent)
        return self._delta_roots[folder]


def _drained(given: str) -> str | None:
    """The path of a copy, if this is standard input or another pipe."""
    if given in ("-", "/dev/stdin"):
        if sys.stdin is None or sys.stdin.isatty():
            raise DataError("No table came on standard input. Pipe one in, or give a path.")
        return scratch.standard_input()
    if os.path.exists(given) and scratch.is_pipe(os.stat(given).st_mode):
        return scratch.pipe(given)
    return None


def _location(path: str) -> Origin:
    # Only the system can tell where .. leads after a link.
    absolute = os.path.realpath(path) if ".." in path else os.path.abspath(path)
    return Origin(path, absolute, partition_of(absolute))


def _head(location: Origin) -> bytes:
    with reading(location):
        return b"" if scratch.is_pipe(os.stat(location.path).st_mode) else head_of(location.path)


def _matches(pattern: str) -> list[str]:
    """What a glob matches. Folders at its start that exist are literal, brackets and all."""
    root = os.path.dirname(pattern)
    while root and root != os.path.dirname(root) and not os.path.isdir(root):
        root = os.path.dirname(root)
    rest = pattern[len(root) :].lstrip(os.sep)
    spelt = set(rest.split(os.sep))
    matches = [
        os.path.join(root, match)
        for match in sorted(glob.glob(rest, root_dir=root or None, recursive=True))
        if not any(
            bystanders.is_hidden(name) and not any(own[:1] == name[:1] for own in spelt)
            for name in match.split(os.sep)
        )
    ]
    if matches:
        return matches
    name = shown(Origin(pattern, pattern))
    if any(symbol in rest for symbol in "*?"):
        raise DataError(f"No file matches {name}. Check the pattern.")
    nearby = suggestion(rest.split(os.sep)[0], os.listdir(root or ".")[:5000])
    raise DataError(f"There is no file or folder {name}.{nearby or ' Check the path.'}")
