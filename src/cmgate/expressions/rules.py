"""Row expressions that carry the conditions under which they can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import polars as pl


@dataclass(frozen=True, eq=False)
class Rule:
    """A check of the table's schema, row by row. Any row that breaks it is exit 3.

    It reads: column 'amount' has 3 rows {problem}, such as 'n/a'. {fix}
    """

    column: str
    broken: pl.Expr  # true on such a row
    example: pl.Expr  # the value to show
    problem: str  # "that cannot be read as a number"
    fix: str  # a sentence


@dataclass(frozen=True, eq=False)
class RequiredRule(Rule):
    """The column must have no missing value."""


@dataclass(frozen=True, eq=False)
class BoundRule(Rule):
    """A number must keep a floor or a ceiling, so its lowest or highest value settles the rule."""

    number: pl.Expr
    side: Literal["min", "max"]
    bound: float


@dataclass(frozen=True, eq=False)
class Value:
    """A row-by-row expression over a table's own columns."""

    expr: pl.Expr
    dtype: pl.DataType
    rules: tuple[Rule, ...] = ()


def unless(broken: pl.Expr, earlier: Iterable[Rule]) -> pl.Expr:
    """Leave out the rows that earlier rules report, so that one fault gives one message."""
    return pl.all_horizontal(broken, *(~rule.broken.fill_null(False) for rule in earlier))
