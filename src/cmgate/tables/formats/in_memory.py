"""Tables that are already in memory."""

from collections.abc import Collection
from typing import Any

import polars as pl

from cmgate.tables.formats.converted import ConvertedFragment
from cmgate.tables.fragment import Fragment, Origin, reading

FRAME = Origin("the data frame", "")


def open_frame(data: Any, wanted: Collection[str] | None = None) -> Fragment:
    """A Polars or pandas frame, a dict of columns, or anything that streams Arrow."""
    with reading(FRAME, "Check that the frame can be collected."):
        if not isinstance(data, pl.DataFrame | pl.LazyFrame):
            from cmgate.tables.formats.arrays import open_arrays  # which imports PyArrow

            return open_arrays(FRAME, data, wanted)
        fragment = ConvertedFragment(FRAME, data.lazy(), wanted=wanted)
    if isinstance(data, pl.DataFrame):
        fragment.rows = data.height
    return fragment
