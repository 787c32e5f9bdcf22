"""A table's own columns, beyond those that the gate names."""

from functools import partial

import polars as pl

from cmgate.counting.engine import Rows
from cmgate.errors import DataError
from cmgate.matrices.segments import Coding
from cmgate.planning.added_columns import is_added
from cmgate.planning.main_scan import LISTED
from cmgate.planning.plan import Key, Plan


def own_columns(rows: Rows) -> list[str]:
    """Without those that a join added for its own use."""
    return [name for name in rows.schema if name != LISTED and not is_added(name)]


def readable(rows: Rows, names: list[str]) -> list[str]:
    """These columns, but for those that the table's files lack or disagree on."""
    try:
        rows.size(names)
    except DataError:
        half = len(names) // 2
        return [*readable(rows, names[:half]), *readable(rows, names[half:])] if half else []
    return names


def segment_of_row(plan: Plan, column: str) -> pl.Expr:
    """The name of a row's segment in one of the plan's segment columns."""
    key = plan.keys[plan.slicing([column])[0]]
    return key.expr.map_batches(partial(_names, key), pl.String, is_elementwise=True)


def _names(key: Key, stored: pl.Series) -> pl.Series:
    """The segment of each value. Naming is slow, so each distinct value is named once."""
    if stored.is_empty():
        return pl.Series(dtype=pl.String)
    stored = stored.alias("stored")  # Polars reads some names as patterns
    coding = Coding.of(key, stored)
    return coding.names.gather(stored.to_frame().select(coding.code(pl.first())).to_series())
