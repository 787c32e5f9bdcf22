"""Which partitions of a table can hold the rows of a run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import polars as pl

from cmgate.errors import CmgateError
from cmgate.expressions.columns import Columns
from cmgate.gate.model import Gate
from cmgate.gate.periods import window_at
from cmgate.planning.main_scan import keeping
from cmgate.tables.partitions import PartitionFilter

_FAR_FUTURE = datetime(2262, 1, 1, tzinfo=UTC)  # which times in nanoseconds can still hold


def partition_filter(gate: Gate, as_of: datetime) -> PartitionFilter | None:
    """For a run at this time alone. It also keeps what a baseline in the same table needs."""
    return partial(_kept, gate, as_of) if gate.where or gate.window else None


def _kept(gate: Gate, as_of: datetime, partitions: pl.DataFrame) -> pl.Series:
    """A condition that needs more than the partition's values rules out nothing."""

    def peek(names: Sequence[str], rows: int) -> pl.DataFrame:
        return partitions[list(names)].head(rows)

    columns = Columns("the partitions", partitions.schema, peek, gate.derive, as_of)
    wheres = [gate.where, *([gate.baseline.where] if gate.baseline and gate.baseline.where else [])]
    selected = pl.any_horizontal(_can_meet(columns, where) for where in wheres)
    kept = pl.all_horizontal(selected, *_in_windows(columns, gate, as_of))
    try:
        return partitions.with_columns(kept.alias("="))["="]  # no key has an =
    except pl.exceptions.PolarsError:  # the scan will say what is wrong
        return pl.repeat(True, partitions.height, eager=True)


def _can_meet(columns: Columns, where: str | None) -> pl.Expr:
    conditions = columns.conjuncts(where) if where else []
    return pl.all_horizontal(True, *map(keeping, conditions)).fill_null(False)


def _in_windows(columns: Columns, gate: Gate, as_of: datetime) -> Iterator[pl.Expr]:
    if gate.window is None:
        return
    baseline = gate.baseline
    earlier = baseline.recent or 0 if baseline and not baseline.history else 0
    start, end = window_at(gate, as_of, earlier)[0], window_at(gate, as_of)[1]
    if any(expect.newer_than for expect in gate.expect.values()):
        end = _FAR_FUTURE  # the newest row may be later than the window
    with suppress(CmgateError):
        # Rows without a time are read, so that the run can say how many there are.
        yield keeping(columns.within(gate.window.column, start, end)).fill_null(True)
