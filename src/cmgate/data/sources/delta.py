"""Delta tables, whose folders also hold files of rows that were deleted."""

from importlib.util import find_spec

import polars as pl

from cmgate.data.sources.source import FrameSource, Location, shown, unreadable
from cmgate.errors import DataError

LOG = "_delta_log"


def open_delta(location: Location) -> FrameSource:
    """The table's latest version, which every scan of the run then shares."""
    if find_spec("deltalake") is None:
        raise DataError(
            f"{shown(location)} is a Delta table, and reading one needs the deltalake package. "
            "Install it with: pip install 'cmgate[delta]'"
        )
    import deltalake

    try:
        return FrameSource(location, pl.scan_delta(deltalake.DeltaTable(location.path)))
    except deltalake.exceptions.DeltaError as error:
        raise unreadable(location, error, f"Check the table's {LOG} folder.") from None


def inside_delta(location: Location, root: str) -> DataError:
    return DataError(
        f"{shown(location)} reaches into the Delta table {root!r}, whose files include deleted "
        "rows. Give the table's own folder, and choose rows with `where`."
    )
