"""Delta tables, whose folders also hold files of rows that were deleted."""

import os
from collections.abc import Sequence
from importlib.util import find_spec

import polars as pl

from cmgate.errors import DataError
from cmgate.tables.formats import parquet
from cmgate.tables.formats.detect import head_of
from cmgate.tables.fragment import FrameFragment, Origin, reading, shown, unreadable

LOG = "_delta_log"


class DeltaFragment(FrameFragment):
    """One version of a Delta table, and the files that hold it."""

    def __init__(self, location: Origin, frame: pl.LazyFrame, paths: Sequence[str]) -> None:
        super().__init__(location, frame)
        self._paths = () if location.remote else paths

    def verify(self, columns: Sequence[str]) -> None:
        schemas: parquet.Schemas = {}
        for path in self._paths:
            name = os.path.relpath(path, os.path.realpath(self.location.path))
            file = Origin(os.path.join(self.location.name, name), path)
            with reading(file, "Restore the file, or an earlier version of the table."):
                parquet.open_parquet(file, head_of(path), schemas).verify(columns)


def open_delta(location: Origin) -> DeltaFragment:
    """The table's latest version, which every scan of the run then shares."""
    if find_spec("deltalake") is None:
        raise DataError(
            f"{shown(location)} is a Delta table, and reading one needs the deltalake package. "
            "Install the extra cmgate[delta] with: pip install deltalake"
        )
    import deltalake

    try:
        table = deltalake.DeltaTable(location.path)
        return DeltaFragment(location, pl.scan_delta(table), table.file_uris())
    except deltalake.exceptions.DeltaError as error:
        raise unreadable(location, error, f"Check the table's {LOG} folder.") from None


def inside_delta(location: Origin, root: str) -> DataError:
    return DataError(
        f"{shown(location)} reaches into the Delta table {root!r}, whose files include deleted "
        "rows. Give the table's own folder, and choose rows with `where`."
    )
