"""Whether a check looks at one row at a time, and at which columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import pandera.polars as pa
import polars as pl

# Pandera's own checks of single values. Those of order hold if they do at both extremes.
ORDER_CHECKS = frozenset(
    {"greater_than", "greater_than_or_equal_to", "less_than", "less_than_or_equal_to", "in_range"}
)
_VALUE_CHECKS = ORDER_CHECKS | {
    *("equal_to", "not_equal_to", "isin", "notin"),
    *("str_matches", "str_contains", "str_startswith", "str_endswith", "str_length"),
}


@dataclass(frozen=True)
class Scope:
    reads: Sequence[str]
    by_row: bool  # proven; a check that may span rows needs all of them at once


def is_value_check(check: Any) -> bool:
    """Whether it is one of Pandera's own, and judges each value alone."""
    return check.name in _VALUE_CHECKS and bool(check.statistics) and check.groupby is None


def scope_of(check: Any, column: str | None, stored: pl.Schema, is_pandas: bool) -> Scope:
    """`column` is None for a check of the whole frame."""
    own = [column] if column else stored.names()
    if check.groupby is not None:
        return Scope(stored.names(), by_row=False)
    if is_value_check(check) or check.element_wise:
        return Scope(own, by_row=True)
    if is_pandas or (check.name == "unique_values_eq" and check.statistics):
        return Scope(own, by_row=False)
    trace = _Trace(pl.LazyFrame(schema=stored))
    try:
        data = pa.PolarsData(trace, column or "*")  # type: ignore[arg-type]
        answer = check._check_fn(data, **check._check_kwargs)
    except Exception:  # it does more with the frame than a trace can follow
        answer = None
    if not isinstance(answer, _Trace):
        return Scope(stored.names(), by_row=False)
    reads = [name for name in stored if name in answer.reads or name == column]
    return Scope(reads or own, answer.by_row)


@dataclass(frozen=True)
class _Trace:
    """Stands in for the `LazyFrame` of a custom check, and notes the expressions given to it."""

    _frame: pl.LazyFrame
    reads: frozenset[str] = field(default_factory=frozenset)
    by_row: bool = True

    def select(self, *given: Any, **named: Any) -> Self:
        return self._after(self._frame.select(*given, **named), [*given, *named.values()])

    def with_columns(self, *given: Any, **named: Any) -> Self:
        return self._after(self._frame.with_columns(*given, **named), [*given, *named.values()])

    def collect_schema(self) -> pl.Schema:
        return self._frame.collect_schema()

    def _after(self, frame: pl.LazyFrame, given: Sequence[Any]) -> Self:
        items = [item for each in given for item in (each if isinstance(each, list) else [each])]
        exprs = [pl.col(item) if isinstance(item, str) else item for item in items]
        reads = {name for expr in exprs for name in expr.meta.root_names()}
        if any(expr.meta.has_multiple_outputs() or not expr.meta.root_names() for expr in exprs):
            reads = set(self.collect_schema())
        by_row = all(expr.meta.is_row_separable() for expr in exprs)
        return type(self)(frame, self.reads | reads, self.by_row and by_row)
