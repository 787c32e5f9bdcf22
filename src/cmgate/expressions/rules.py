"""Row expressions that carry the conditions under which they can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True, eq=False)
class Rule:
    """Rows that break the schema. They are counted in the scan, and any at all is exit 3.

    It reads: column 'amount' has 3 rows {problem}, such as 'n/a'. {fix}
    """

    column: str
    broken: pl.Expr  # true on such a row
    example: pl.Expr  # the value to show
    problem: str  # "that cannot be read as a number"
    fix: str  # a sentence


@dataclass(frozen=True, eq=False)
class Value:
    """A row-by-row expression over a table's own columns."""

    expr: pl.Expr
    dtype: pl.DataType
    rules: tuple[Rule, ...] = ()


def unless(broken: pl.Expr, earlier: Iterable[Rule]) -> pl.Expr:
    """Leave out the rows that earlier rules report, so that one fault gives one message."""
    return pl.all_horizontal(broken, *(~rule.broken.fill_null(False) for rule in earlier))
