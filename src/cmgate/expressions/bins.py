"""Cutting a column into ranges of numbers or periods of the calendar."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import polars as pl

from cmgate.errors import ConfigError, listing, quoted, suggestion
from cmgate.expressions.columns import Columns
from cmgate.expressions.functions import CALENDAR
from cmgate.expressions.rules import Value
from cmgate.expressions.values import within_calendar

MOST_EDGES = 1000
_PERIOD_NAMES = {
    "hour": "%Y-%m-%dT%H:00Z",
    "day": "%Y-%m-%d",
    "week": "%Y-%m-%d",
    "month": "%Y-%m",
    "quarter": "%Y-Q%q",
    "year": "%Y",
}


@dataclass(frozen=True)
class Binned:
    """A key that is cheap to count and sorts in natural order, and names for its values."""

    key: Value
    kind: Literal["range", "time"]
    names: tuple[str, ...] | str  # of each range, or the format of a period's start

    def name(self, key: pl.Expr) -> pl.Expr:
        """The key's values as text. Null stays null."""
        if isinstance(self.names, str):
            return key.dt.strftime(self.names)
        return key.replace_strict(dict(enumerate(self.names)), default=None, return_dtype=pl.String)


def binned(columns: Columns, name: str, spec: Sequence[float] | str) -> Binned:
    """A column cut at ascending edges, or by a period: hour, day, week, month, quarter or year."""
    if isinstance(spec, str):
        return _periods(columns, name, spec)
    edges = list(spec)
    if len(edges) > MOST_EDGES:
        raise ConfigError(
            f"The bins of {quoted(name)} have {len(edges):,} edges, and the limit is "
            f"{MOST_EDGES:,}. Use wider bins."
        )
    ascending = all(low < high for low, high in pairwise(edges))
    if not (edges and ascending and all(map(math.isfinite, edges))):
        raise ConfigError(
            f"The bins of {quoted(name)} have the edges {listing(edges)}. Give "
            "finite numbers in ascending order, such as [25, 45, 65]."
        )
    return _ranges(columns.number(name), edges)


def _ranges(number: Value, edges: list[float]) -> Binned:
    dtype = pl.UInt8() if len(edges) < 256 else pl.UInt16()
    # Against whole edges, an integer column is compared as it is stored.
    bounds = [math.ceil(e) if number.dtype.is_integer() else float(e) for e in edges]
    index = _total([(number.expr >= bound).cast(dtype) for bound in bounds])
    if number.dtype.is_float():
        index = pl.when(number.expr.is_not_nan()).then(index)
    spelt = [repr(edge + 0).removesuffix(".0") for edge in edges]
    inner = [f"[{low}, {high})" for low, high in pairwise(spelt)]
    names = (f"<{spelt[0]}", *inner, f">={spelt[-1]}")
    return Binned(Value(index, dtype, number.rules), "range", names)


def _total(parts: list[pl.Expr]) -> pl.Expr:
    half = len(parts) // 2
    return _total(parts[:half]) + _total(parts[half:]) if half else parts[0]


def _periods(columns: Columns, name: str, period: str) -> Binned:
    if period not in CALENDAR:
        raise ConfigError(
            f"The bins of {quoted(name)} cannot be by {quoted(period)}."
            f"{suggestion(period, CALENDAR)} Give a list of numbers, or one of {listing(CALENDAR)}."
        )
    time = columns.get(name)
    if period != "hour" and isinstance(time.dtype, pl.Date):
        time = Value(within_calendar(time.expr, time.dtype), time.dtype, time.rules)
    else:
        time = columns.time(name)
    if period != "hour":  # on dates, Polars needs no zone rules to truncate
        time = Value(time.expr.cast(pl.Date), pl.Date(), time.rules)
    start = time.expr if period == "day" else time.expr.dt.truncate(CALENDAR[period])
    return Binned(Value(start, time.dtype, time.rules), "time", _PERIOD_NAMES[period])
