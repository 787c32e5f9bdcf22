"""Finding the files and lake tables that an input stands for, in any store."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cmgate.errors import DataError, suggestion
from cmgate.storage import bystanders
from cmgate.storage.location import Location
from cmgate.tables import globs
from cmgate.tables.commits import STAGING, CommitRecords
from cmgate.tables.folders import tables_among
from cmgate.tables.formats import detect
from cmgate.tables.fragment import Origin, reading, shown
from cmgate.tables.lakes.recognise import ICEBERG, ICEBERG_METADATA, LakeFormat, Lakes
from cmgate.tables.partitions import partition_of
from cmgate.tables.stores.store import Kind, Store

_JOB_OUTPUT = re.compile(r"part-\d|\d{6}_\d")  # how Spark, Hadoop and Hive name their files
_NAMES_COMPARED = 5000


@dataclass(frozen=True)
class Found:
    """A file, or a lake table. The path of its origin is the real one."""

    store: Store
    origin: Origin
    lake: LakeFormat | None = None
    is_copy: bool = False  # of what came through a pipe


class TableSearch:
    """Looks for tables in one store."""

    def __init__(self, store: Store, is_table: Callable[[bytes], bool]) -> None:
        """`is_table` judges a file by its first bytes, where its name says nothing."""
        self._store = store
        self._is_table = is_table
        self._lakes = Lakes(store)
        self._records: dict[str, CommitRecords] = {}

    def find(self, location: Location) -> list[Found]:
        """All that is to be read. Raises DataError unless that is one finished version."""
        store, path = self._store, location.path
        name = shown(Origin(location.name, path))
        if location.is_web:
            return [self._found(path)]
        kind = globs.is_literal(store, path)
        if kind == "file":
            return [self._named_file(path, name)]
        start, matches = (path, [(path, kind)]) if kind else self._matches(location, name)
        records = self._records_of(store.real(start))
        if kind is None:
            records.refuse_staged(store.real(start))
        found = self._tables_in(matches, records, name)
        if not found:
            raise DataError(
                f"{name} holds no table. Check the job that writes it. Files that it has not"
                " committed, or whose names start with _ or ., are not read."
            )
        return found

    def _named_file(self, path: str, name: str) -> Found:
        file = self._found(path)
        real = file.origin.path
        folder, own_name = self._store.split(real)
        if ICEBERG_METADATA.fullmatch(own_name):
            return Found(self._store, file.origin, ICEBERG)
        self._refuse_inside_lake(file, name)
        # A shell expands a glob into such names.
        if _JOB_OUTPUT.match(own_name) and not self._records_of(folder).is_current(real):
            raise DataError(
                f"{name} was replaced or never committed, by the commit records of its table."
                " Name the table's folder, and cmgate reads its current files."
            )
        return file

    def _matches(self, location: Location, name: str) -> tuple[str, list[tuple[str, Kind]]]:
        store = self._store
        start, pattern = globs.literal_start(store, location.path)
        if location.is_glob and (found := list(globs.matches(store, start, pattern))):
            return start, found
        if re.search(r"[*?]", "".join(pattern)):
            raise DataError(f"No file matches {name}. Check the pattern.")
        if store.remote:
            raise DataError(f"There is no object or folder {name}. Check the address.")
        while pattern and store.kind(start) is None:
            start, pattern[0] = store.split(start)
        neighbours = list(store.glance([start or os.curdir])[0] or ())[:_NAMES_COMPARED]
        nearby = suggestion("".join(pattern[:1]), neighbours)
        raise DataError(f"There is no file or folder {name}.{nearby or ' Check the path.'}")

    def _tables_in(
        self, matches: Sequence[tuple[str, Kind]], records: CommitRecords, name: str
    ) -> list[Found]:
        seen: set[str] = set()
        everything = {
            each.origin.name: each
            for path, kind in matches
            for each in (
                self._walk(path, records, seen) if kind == "folder" else [self._found(path)]
            )
        }
        files = [each for each in everything.values() if each.lake is None]
        origins = tables_among([file.origin for file in files], self._head, self._is_table)
        files = [everything[origin.name] for origin in origins]
        for file in files:
            self._refuse_inside_lake(file, name)
        lakes = [each for each in everything.values() if each.lake is not None]
        return lakes + [file for file in files if records.is_current(file.origin.path)]

    def _walk(self, folder: str, records: CommitRecords, seen: set[str]) -> Iterator[Found]:
        """The files below a folder. A lake table stands for all of its own."""
        store = self._store
        if (real := store.real(folder)) in seen:
            return
        seen.add(real)
        if lake := self._lakes.format_of(folder):
            yield Found(store, self._found(folder).origin, lake)
            return
        parent, own_name = store.split(real)
        records.refuse_staged(parent if own_name == STAGING else real)
        for name, kind in store.listing(folder).items():
            if bystanders.is_hidden(name):
                continue
            if kind == "folder":
                yield from self._walk(store.join(folder, name), records, seen)
            else:
                yield self._found(store.join(folder, name))

    def _found(self, path: str) -> Found:
        store = self._store
        real = store.real(path)
        if store.remote:
            name = Location(path).safe
            return Found(store, Origin(name, real, partition_of(name)))
        # The folders as they are named give the columns. Only the system can tell where .. leads.
        named = os.path.realpath(path) if ".." in path else os.path.abspath(path)
        return Found(store, Origin(path, real, partition_of(named)))

    def _refuse_inside_lake(self, file: Found, name: str) -> None:
        ending = detect.ending(file.origin.name)
        if ending not in (".csv", ".tsv", ".jsonl", ".xlsx"):  # no lake table keeps rows in these
            self._lakes.refuse_inside(name, file.origin.path)

    def _records_of(self, folder: str) -> CommitRecords:
        if folder not in self._records:
            self._records[folder] = CommitRecords(self._store, folder)
        return self._records[folder]

    def _head(self, origin: Origin) -> bytes:
        if not self._store.remote and Location(origin.path).is_stream:
            return b""
        with reading(origin):
            return self._store.read(origin.path, detect.HEAD_BYTES)
