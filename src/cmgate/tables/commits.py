"""Which of a folder's files are finished and current, by the records that its writers keep."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote

from cmgate.errors import DataError
from cmgate.storage.bystanders import is_hidden
from cmgate.storage.redaction import redact
from cmgate.tables.partitions import partition_of
from cmgate.tables.stores.store import Store

STAGING = "_temporary"
STREAM_LOG = "_spark_metadata"
_SUMMARY = "_metadata"
_OTHER_STAGING = (".spark-staging-", ".hive-staging", "_tmp.", "_task_tmp.")
_TRANSACTION = re.compile(r"-tid-(\d+)-")
_BATCH = re.compile(r"(\d+)(\.compact)?")
_WRITE_AGAIN = "Restore the file, or write the table again."


@dataclass(frozen=True)
class _Transactions:
    """The records that Databricks keeps in each folder: `_started_ID` and `_committed_ID`."""

    added: frozenset[str]
    removed: frozenset[str]
    known: frozenset[str]  # ids that have a record
    vacuumed: bool  # VACUUM deletes old records, and keeps their files


class CommitRecords:
    """Judges the files that one input led to. All paths are real ones."""

    def __init__(self, store: Store, start: str) -> None:
        """`start` is the folder that the input names. Other partitions are not judged."""
        self._store = store
        self._partition = partition_of(store.join(start, ""))
        self._transactions = cache(self._read_transactions)
        self._streamed = cache(self._read_stream_log)
        self._summarised = cache(self._read_summary)
        self._roots = cache(self._table_folders)
        self.refuse_staged = cache(self._refuse_staged)

    def is_current(self, path: str) -> bool:
        """False for a file that was replaced or never committed; DataError if that is unknown."""
        folder, name = self._store.split(path)
        for root in self._roots(folder):
            self.refuse_staged(root)
            if (streamed := self._streamed(root)) is not None:
                return _tail(path) in streamed
            summarised = self._summarised(root)
            if summarised is not None and path not in summarised:
                raise DataError(
                    f"{redact(path)} is not listed in its table's {_SUMMARY} file, so it may hold"
                    f" old rows. Move it away. If {_SUMMARY} is out of date, delete that."
                )
        records = self._transactions(folder)
        if records is None or name in records.removed:
            return records is None
        if name in records.added:
            return True
        transaction = _TRANSACTION.search(name)
        if transaction and transaction[1] in records.known:
            return False
        if records.vacuumed:
            return True
        raise DataError(
            f"{redact(path)} is not in the commit records of its folder (the _committed_ files), so"
            " it may hold old rows. Move it away, or write the table again."
        )

    def _table_folders(self, folder: str) -> Sequence[str]:
        """The folder and, if it is a partition, those above it as far as the table's own."""
        parent, name = self._store.split(folder)
        return [folder, *(self._roots(parent) if "=" in name else ())]

    def _concerns_the_run(self, path: str) -> bool:
        own = partition_of(path)
        return all(own.get(key, value) == value for key, value in self._partition.items())

    def _refuse_staged(self, folder: str) -> None:
        """Raise DataError if a job has files here that it has not moved into place."""
        listing = self._store.glance([folder])[0] or {}
        for name, kind in listing.items():
            if kind != "folder" or not (name == STAGING or name.startswith(_OTHER_STAGING)):
                continue
            for path in self._files_below(self._store.join(folder, name)):
                # A failed attempt of a job that went on to succeed can leave an empty file.
                harmless = "_SUCCESS" in listing and not self._store.read(path, 1)
                if self._concerns_the_run(path) and not harmless:
                    raise DataError(
                        f"{redact(folder)} is not finished: {redact(path)} has not been moved into"
                        f" place. Wait for the job that writes it. If that job failed, delete"
                        f" {name} and run it again."
                    )

    def _files_below(self, folder: str) -> Iterator[str]:
        for name, kind in self._store.listing(folder).items():
            if kind == "folder":
                yield from self._files_below(self._store.join(folder, name))
            elif not is_hidden(name) or name.startswith("_tmp."):
                yield self._store.join(folder, name)

    def _read_transactions(self, folder: str) -> _Transactions | None:
        listing = self._store.glance([folder])[0] or {}
        records = [name for name in listing if name.startswith(("_started_", "_committed_"))]
        if not records:
            return None
        added: set[str] = set()
        removed: set[str] = set()
        for name in (name for name in records if name.startswith("_committed_")):
            path = self._store.join(folder, name)
            try:
                record = json.loads(self._store.read(path))
                added.update(record["added"])
                removed.update(record.get("removed", ()))
            except (ValueError, LookupError, TypeError):
                raise _damaged(path) from None
        if missing := sorted(added - removed - listing.keys()):
            raise _missing(self._store.join(folder, missing[0]))
        known = frozenset(name.rpartition("_")[2] for name in records)
        vacuumed = any(each.startswith("vacuum") for each in known)
        return _Transactions(frozenset(added), frozenset(removed), known, vacuumed)

    def _read_stream_log(self, root: str) -> frozenset[tuple[str, ...]] | None:
        """The files that Spark's streaming sink has committed, if it wrote this table."""
        if STREAM_LOG not in (self._store.glance([root])[0] or {}):
            return None
        log = self._store.join(root, STREAM_LOG)
        files: set[tuple[str, ...]] = set()
        for name in _batches(log, self._store.listing(log)):
            path = self._store.join(log, name)
            try:
                _version, *lines = self._store.read(path).splitlines()
                for entry in map(json.loads, lines):
                    keep = files.discard if entry.get("action") == "delete" else files.add
                    keep(_tail(unquote(entry["path"])))
            except (ValueError, LookupError, TypeError, AttributeError):
                raise _damaged(path) from None
        self._refuse_missing(
            self._store.join(root, *tail[_partition_depth(root) :]) for tail in files
        )
        return frozenset(files)

    def _read_summary(self, root: str) -> frozenset[str] | None:
        """The files whose footers Dask or PyArrow gathered when it wrote the table, if one did."""
        if (self._store.glance([root])[0] or {}).get(_SUMMARY) != "file":
            return None
        import pyarrow.parquet

        with self._store.open(self._store.join(root, _SUMMARY)) as file:
            try:
                footer = pyarrow.parquet.read_metadata(file)
            except pyarrow.ArrowInvalid:  # other programs use the name too
                return None
        names = {footer.row_group(at).column(0).file_path for at in range(footer.num_row_groups)}
        paths = frozenset(self._store.join(root, *name.split("/")) for name in names if name)
        self._refuse_missing(paths)
        return frozenset(map(self._store.real, paths)) or None

    def _refuse_missing(self, committed: Iterable[str]) -> None:
        for path in sorted(filter(self._concerns_the_run, committed)):
            folder, name = self._store.split(path)
            if name not in (self._store.glance([folder])[0] or {}):
                raise _missing(path)


def _batches(log: str, listing: Mapping[str, object]) -> list[str]:
    """The log's files from its last compaction on."""
    found = {int(match[1]): match[0] for name in listing if (match := _BATCH.fullmatch(name))}
    first = max((n for n, name in found.items() if name.endswith(".compact")), default=0)
    numbers = range(first, max(found, default=-1) + 1)
    if (lost := next((number for number in numbers if number not in found), None)) is not None:
        raise DataError(f"The commit log {redact(log)} lacks batch {lost}. {_WRITE_AGAIN}")
    return [found[number] for number in numbers]


def _tail(path: str) -> tuple[str, ...]:
    """A file's partition folders and name, which stay the same when the table is moved."""
    *folders, name = re.split(r"[/\\]", path)
    depth = _partition_depth("/".join(folders))
    return (*folders[len(folders) - depth :], name)


def _partition_depth(folder: str) -> int:
    names = re.split(r"[/\\]", folder)
    return next((depth for depth, name in enumerate(reversed(names)) if "=" not in name), 0)


def _damaged(path: str) -> DataError:
    return DataError(
        f"The commit record {redact(path)} is damaged or unfinished, so the table's current files"
        f" are unknown. {_WRITE_AGAIN}"
    )


def _missing(path: str) -> DataError:
    return DataError(f"{redact(path)} was committed to its table, but is gone. {_WRITE_AGAIN}")
