"""Choosing the columns to watch, where the user names none."""

import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from cmgate.dataset.source import Source
from cmgate.discovery import leaks
from cmgate.errors import DataError
from cmgate.explain.grouping import DATE_OR_FRACTION, NAMES_A_GROUP
from cmgate.explain.table_columns import own_columns, readable
from cmgate.expressions.names import find_column
from cmgate.expressions.rules import Value
from cmgate.expressions.values import is_text, segment_name
from cmgate.planning.plan import columns_of

MOST_COLUMNS = 4
MOST_VALUES = 200
_MOST_LOOKED_AT = 1000  # columns
_MOST_GROUPS = 20  # more users or sessions than that are clusters, not segments
_MOST_NUMBERS = 12  # more are a quantity, not a code
_ROWS_PER_VALUE = 30
_LONGEST_VALUE = 60
_MOST_TOLD = 0.2  # a column that tells more of the outcome is another model, or a copy
_OF_A_RUN = re.compile(r"(^|_)(model|run|batch|split|fold|year|month|week|day|date)$|^model_")


def segment_columns(source: Source) -> list[str]:
    """Columns with `bins`; then the first that hold a few values which later runs should share."""
    gate, columns = source.gate, source.columns
    schema = source.rows.schema
    stored = [name for name in own_columns(source.rows) if _may_be_a_code(schema[name])]
    names = list(dict.fromkeys([*gate.derive, *readable(source.rows, stored[:_MOST_LOOKED_AT])]))
    taken = leaks.by_role(gate, names)
    values = {
        name: columns.get(name)
        for name in names
        if name.strip()
        and not (name in taken or find_column(name, gate.bins))
        and not (leaks.by_name(name) or _OF_A_RUN.search(leaks.words(name)))
    }
    values = {name: value for name, value in values.items() if _may_be_a_code(value.dtype)}
    return [*gate.bins, *islice(_fitting(source, values), max(MOST_COLUMNS - len(gate.bins), 0))]


def recurs(column: str, values: pl.Series) -> bool:
    """Whether later runs should have the same values, which is not so of dates and batches."""
    dated = values.str.contains(DATE_OR_FRACTION).any()
    return not (dated or _OF_A_RUN.search(leaks.words(column))) and len(values) <= MOST_VALUES


def _may_be_a_code(dtype: pl.DataType) -> bool:
    return is_text(dtype) or dtype.is_integer() or dtype == pl.Boolean


def _fitting(source: Source, values: dict[str, Value]) -> Iterator[str]:
    gate, columns = source.gate, source.columns
    told = [columns.get(name) for name in (gate.columns.label, gate.columns.prediction) if name]
    reads = columns_of(value.expr for value in (*values.values(), *told))
    try:
        sample = pl.concat(source.rows.glimpses(reads))
    except DataError:  # the scan that follows names the fault, if it is in a column that matters
        return
    outcomes = [sample.select(told=v.expr).to_series() for v in told if not v.dtype.is_nested()]
    for name, value in values.items():
        distinct = sample.select(value.expr.n_unique()).item()
        if not 1 < distinct <= (_MOST_GROUPS if NAMES_A_GROUP.search(name) else 2 * MOST_VALUES):
            continue
        names = sample.select(name=segment_name(value.expr, value.dtype)).to_series()
        if _is_a_code(names) and all(
            leaks.share_explained(names, o) < _MOST_TOLD for o in outcomes
        ):
            yield name


def _is_a_code(names: pl.Series) -> bool:
    distinct = names.unique().drop_nulls()
    numbers = not distinct.cast(pl.Float64, strict=False).has_nulls()
    most = _MOST_NUMBERS if numbers else MOST_VALUES
    return (
        2 <= len(distinct) <= min(most, max(len(names) // _ROWS_PER_VALUE, 2))
        and bool((distinct.str.len_chars() <= _LONGEST_VALUE).all())
        and not distinct.str.contains(DATE_OR_FRACTION).any()
    )
