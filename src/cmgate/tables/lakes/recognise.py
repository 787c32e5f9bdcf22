"""Telling a lake table's folder, and the files inside one, from plain files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cmgate.errors import DataError
from cmgate.storage.redaction import redact
from cmgate.tables.stores.store import Listing, Store

USE_SPARK = "Read it through Spark with --table, or export it to Parquet."
ICEBERG_METADATA = re.compile(r"(?:v(\d+)|(\d+)-[\w-]+)(?:\.gz)?\.metadata\.json(?:\.gz)?")


@dataclass(frozen=True)
class LakeFormat:
    name: str
    log: str  # the folder in the table's own that says which files are current
    log_file: re.Pattern[str] | None = None  # needed in it, where the folder's name is a common one

    def is_log(self, listing: Listing | None) -> bool:
        if listing is None:
            return False
        return self.log_file is None or any(map(self.log_file.fullmatch, listing))


HUDI = LakeFormat("Hudi", ".hoodie")
DELTA = LakeFormat("Delta", "_delta_log")
ICEBERG = LakeFormat("Iceberg", "metadata", ICEBERG_METADATA)
_FORMATS = (HUDI, DELTA, ICEBERG)  # a table with several logs is the first one's

# Tables that their files' paths give away, even where the log is elsewhere.
_TELLTALE_PATHS = re.compile(
    r"""[/\\](?:
        (?P<Hudi>[\w-]+-\d+_\d+-\d+-\d+_\d{14,17}\.\w+)
      | (?P<DuckLake>ducklake-[0-9a-f-]{36}(?:-delete)?\.parquet)
      | (?P<Paimon>bucket-\d+[/\\]data-[0-9a-f-]{36}-\d+\.\w+)
      | (?P<Hive_ACID>(?:base|(?:delete_)?delta_\d{7})_\d{7}(?:_\w+)?[/\\](?:bucket_)?\d{5,6}\w*)
    )$""",
    re.X,
)


class Lakes:
    """Finds the lake tables of one store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._plain: set[str] = set()  # folders that are in no lake table

    def format_of(self, folder: str) -> LakeFormat | None:
        """The format of the table whose own folder this is."""
        listing = self._store.listing(folder)
        return self._first([(folder, each) for each in _FORMATS if each.log in listing])[1]

    def refuse_inside(self, name: str, path: str) -> None:
        """Raise DataError if the file at this real path is one of a lake table's."""
        folders = []
        for folder in self._store.above(path):
            if folder in self._plain:
                break
            folders.append(folder)
        root, found = self._first([(folder, each) for folder in folders for each in _FORMATS])
        if found is HUDI:
            raise unsupported(redact(root), found.name)
        if found:
            raise DataError(
                f"{name} reaches into the {found.name} table {redact(root)!r}, whose files include"
                " deleted rows. Give the table's own folder, and choose rows with `where`."
            )
        self._plain.update(folders)
        if telltale := _TELLTALE_PATHS.search(path):
            raise unsupported(name, str(telltale.lastgroup).replace("_", " "))

    def _first(self, pairs: Iterable[tuple[str, LakeFormat]]) -> tuple[str, LakeFormat | None]:
        pairs = list(pairs)
        logs = self._store.glance([self._store.join(folder, each.log) for folder, each in pairs])
        found = (pair for pair, log in zip(pairs, logs, strict=True) if pair[1].is_log(log))
        return next(found, ("", None))


def unsupported(name: str, lake_format: str) -> DataError:
    return DataError(
        f"{name} belongs to a {lake_format} table, whose files include old versions of rows."
        f" cmgate cannot read {lake_format} by itself. {USE_SPARK}"
    )


def iceberg_root(store: Store, path: str) -> str:
    """An Iceberg table's folder, given that folder or one of its metadata files."""
    folder, name = store.split(path)
    if not ICEBERG_METADATA.fullmatch(name):
        return path
    return store.split(folder)[0]
