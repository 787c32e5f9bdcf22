"""Looking for a column by which rows come in groups, in a run that names no `cluster`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from cmgate.counting.count import count, tally_of
from cmgate.errors import DataError
from cmgate.explain.table_columns import own_columns, readable
from cmgate.expressions.names import column, folded
from cmgate.expressions.values import is_text
from cmgate.matrices.row_outcomes import Outcomes
from cmgate.matrices.scanned import ScannedTable
from cmgate.planning.plan import ROWS, Key, Plan

NAMES_A_GROUP = re.compile(
    r"(?:^|[\W_])(?:id|uid|uuid|key)$|(?-i:[a-z]I[dD]$)|user|customer|client|account|member|patient"
    r"|subject|person|speaker|author|session|conversation|household|document|prompt|cluster",
    re.IGNORECASE,
)
FEWEST_GROUPS = 10
_MOST_LOOKED_AT, _MOST_COUNTED = 100, 4
_FEWEST_IF_UNNAMED, _ROWS_OF_A_SEGMENT = 200, 30
DATE_OR_FRACTION = r"^\d{1,4}[-/.]\d{1,2}([-/.]\d|$)|^-?\d*[.,]\d+$"
_BUCKETS = 1 << 14  # values are hashed into these, so memory does not grow with their number


def possible_groups(table: ScannedTable) -> list[str]:
    """Columns that the gate does not use, whose many values repeat in a glimpse of the rows."""
    rows = table.source.rows
    used = {folded(name) for name in (*table.plan.reads, *(table.source.gate.columns.id or ()))}
    schema = rows.schema
    names = [
        name
        for name in own_columns(rows)
        if folded(name) not in used and (is_text(schema[name]) or schema[name].is_integer())
    ]
    names.sort(key=lambda name: not NAMES_A_GROUP.search(name))
    names = readable(rows, names[:_MOST_LOOKED_AT])
    try:
        seen = pl.concat(rows.glimpses(names)) if names else pl.DataFrame()
    except DataError:  # a column that the run does not use never breaks it
        return []
    return [name for name in names if _may_group(seen[name])][:_MOST_COUNTED]


def _may_group(values: pl.Series) -> bool:
    """A column with a few values, each on many rows, is a segment, unless its name says not."""
    distinct, rows = values.drop_nulls().unique(), values.count()
    many = len(distinct) > min(_FEWEST_IF_UNNAMED, rows / _ROWS_OF_A_SEGMENT)
    return (
        FEWEST_GROUPS <= len(distinct) < rows
        and (many or NAMES_A_GROUP.search(values.name) is not None)
        and not distinct.head(100).cast(pl.String).str.contains(DATE_OR_FRACTION).all()
    )


def errors_by_value(
    table: ScannedTable,
    outcomes: Outcomes,
    values: Mapping[str, pl.Expr],
    errors: Mapping[str, pl.Expr],
) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """For each of `values` and each of `errors`: its `rows` and `errors` in each bucket.

    An expression of `errors` is true for an error, and null for a row that does not count.
    """
    keys = {
        f"group {at}": Key(name, _bucket(value), pl.UInt16())
        for at, (name, value) in enumerate(values.items())
    }
    states = {
        f"error {at}": Key(name, e, pl.Boolean()) for at, (name, e) in enumerate(errors.items())
    }
    plan = replace(
        Plan(table.plan.where, table.plan.window, keys, (), states, {ROWS: tuple(states)}, {}),
        slicings=tuple((key,) for key in keys),
        measures={name: e for name, e in table.plan.measures.items() if name == "count"},
        derived=outcomes.columns,
    )
    try:
        tallies = count(table.source.rows, plan)
    except DataError:
        return
    for key, group in keys.items():
        for state, error in states.items():
            tally = tally_of(tallies, (key,)).frame.drop_nulls([key, state])
            size = pl.col("count").cast(pl.Float64)
            sums = tally.group_by(key).agg(rows=size.sum(), errors=size.filter(state).sum())
            yield group.column, error.column, sums


def _bucket(value: pl.Expr) -> pl.Expr:
    return pl.when(value.is_not_null()).then((value.hash() // 2**32 % _BUCKETS).cast(pl.UInt16))


def stored_values(names: list[str]) -> dict[str, pl.Expr]:
    return {name: column(name).cast(pl.String) for name in names}
