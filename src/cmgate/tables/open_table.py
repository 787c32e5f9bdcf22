"""Opening files, folders, URLs and frames as tables."""

import os
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby

from cmgate.errors import ConfigError, DataError
from cmgate.storage import bystanders
from cmgate.storage.location import Location
from cmgate.tables import scratch
from cmgate.tables.copies import refuse_copies
from cmgate.tables.formats import detect
from cmgate.tables.formats.in_memory import FRAME, open_frame
from cmgate.tables.formats.options import ReadOptions
from cmgate.tables.formats.registry import PARQUET
from cmgate.tables.fragment import Fragment, Origin, reading, reading_input
from cmgate.tables.lakes.open_lake import open_lake, refuse_two_versions
from cmgate.tables.pruning import Pruning
from cmgate.tables.search import Found, TableSearch
from cmgate.tables.snapshot import Snapshot
from cmgate.tables.stores import store_of
from cmgate.tables.stores.store import REQUESTS
from cmgate.tables.table import Table
from cmgate.tables.union import FragmentUnion

_NAMES_SHOWN = 3


def open_table(data: object, wanted: Collection[str], options: ReadOptions | None = None) -> Table:
    """Open a frame, or one or more paths, globs, folders, URLs or `-`.

    `wanted` holds column names that the table may have: they tell a text table's header from its
    titles. Keep the table while its parts are in use, as it owns their temporary files.
    """
    given = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(given, Sequence) or isinstance(given, bytes):
        return FragmentUnion(FRAME.name, [open_frame(data, wanted)], Snapshot())
    if not given or not all(isinstance(path, str | os.PathLike) and path for path in given):
        raise ConfigError("Give the data as a path, a list of paths or one data frame.")
    locations = [Location(path) for path in given]
    locations = [each for each in locations if not _is_marker(each)] or locations

    opener = _FileOpener(detect.Reader(wanted, options or ReadOptions()))
    fragments = opener.open_all(locations)
    return FragmentUnion(_name(locations), fragments, opener.snapshot, wanted)


def _is_marker(location: Location) -> bool:
    """Whether it is a writer's bookkeeping, which a shell's `*` has picked up."""
    return bystanders.is_marker(os.path.basename(location.given))


def _name(locations: Sequence[Location]) -> str:
    shown = ", ".join(location.name for location in locations[:_NAMES_SHOWN])
    others = len(locations) - _NAMES_SHOWN
    return f"{shown} and {others:,} more" if others > 0 else shown


class _FileOpener:
    """Opens the files of one table, each once however often it is named."""

    def __init__(self, reader: detect.Reader) -> None:
        self.snapshot = Snapshot(reader.scratch)
        self._reader = reader
        self._pruning = Pruning(reader.options.partitions)
        self._searches: dict[str, TableSearch] = {}

    def open_all(self, locations: Sequence[Location]) -> list[Fragment]:
        found: dict[str, Found] = {}
        for location in locations:
            for each in self._find(location):
                found.setdefault(each.origin.path, each)
        refuse_two_versions(found.values())
        refuse_copies(each.origin for each in found.values())
        fragments = self._pruning.open_kept(list(found.values()), self._open_each)
        self.snapshot.unread_files = len(self._pruning.unread)
        self.snapshot.add_names(self._pruning.unread)
        return fragments

    def _find(self, location: Location) -> list[Found]:
        with reading_input(location):
            if location.is_stream:
                copy = scratch.drained(location)
                return [Found(store_of(copy), Origin(location.name, copy), is_copy=True)]
            server = "/".join(location.path.split("/")[:3]) if location.is_url else ""
            if server not in self._searches:
                self._searches[server] = TableSearch(
                    store_of(location.path), self._reader.recognises
                )
            return self._searches[server].find(location)

    def _open_each(self, found: Sequence[Found]) -> Iterator[Fragment]:
        for remote, run in groupby(found, lambda each: each.store.remote):
            with ThreadPoolExecutor(REQUESTS) as pool:
                try:
                    for fragments in (pool.map if remote else map)(self._open, run):
                        yield from fragments
                finally:
                    pool.shutdown(cancel_futures=True)

    def _open(self, found: Found) -> Sequence[Fragment]:
        store, origin = found.store, found.origin
        if found.lake:
            fragments = open_lake(found, self._reader, self._pruning)
            self.snapshot.add_names([origin.path, *(p for f in fragments for p in f.paths)])
            return fragments
        with reading(origin):
            if found.is_copy:
                self.snapshot.has_stream = True
                return [self._reader.open(origin)]
            self.snapshot.add(store, origin)
            try:
                return [self._open_remote(found) if store.remote else self._reader.open(origin)]
            except DataError:
                self.snapshot.confirm_unchanged()  # a file in mid-write looks damaged
                raise

    def _open_remote(self, found: Found) -> Fragment:
        """Parquet is read in place, column by column. Anything else is downloaded."""
        store, origin = found.store, found.origin
        named_parquet = origin.name.lower().endswith(PARQUET.endings)
        unknown = detect.ending(origin.name) not in detect.TABLE_ENDINGS
        if (
            (named_parquet or unknown)
            and store.reads_in_place(origin.path)
            and (named_parquet or store.read(origin.path, 8).startswith(PARQUET.magic))
        ):
            return self._reader.open_remote(origin)
        with store.stream(origin.path) as content:
            copy = self._reader.scratch.copy(content)
        return self._reader.open(replace(origin, path=copy))
