"""Expressions under construction, and the two ways in which Polars SQL builds them."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from cmgate.expressions.rules import Rule, Value

UTC_TIME = pl.Datetime("us", "UTC")


@dataclass(frozen=True, eq=False)
class Term(Value):
    """A value with a name for messages. One that is the same on every row knows its constant."""

    name: str = ""
    constant: Any = None

    @classmethod
    def of(cls, constant: object) -> Self:
        expr = pl.lit(constant)
        return cls(expr, pl.select(expr).dtypes[0], name=str(constant), constant=constant)

    def becomes(self, expr: pl.Expr, dtype: pl.DataType, *rules: Rule) -> Self:
        return replace(self, expr=expr, dtype=dtype, rules=self.rules + rules, constant=None)

    def rule(self, broken: pl.Expr, problem: str, fix: str) -> Rule:
        return Rule(self.name, broken.fill_null(False), self.expr, problem, fix)


def rules_of(terms: Iterable[Value]) -> tuple[Rule, ...]:
    """The rules of all the terms, each once."""
    return tuple(dict.fromkeys(rule for term in terms for rule in term.rules))


def slot(index: int) -> str:
    """The name that stands for an argument in a template."""
    return f"_slot{index}_"


def filled(template: str, arguments: Sequence[pl.Expr]) -> pl.Expr:
    """Polars' own reading of a piece of SQL, with expressions in its slots.

    Polars has no call that replaces a column with an expression, but its serialised form nests
    without offsets or lengths, so one expression can be written in the place of another.
    """
    slots = {pl.col(slot(i)).meta.serialize(): expr for i, expr in enumerate(arguments)}
    parsed = pl.sql_expr(template)
    if not slots:
        return parsed
    pattern = re.compile(b"|".join(map(re.escape, slots)))
    whole = pattern.sub(lambda found: slots[found[0]].meta.serialize(), parsed.meta.serialize())
    return pl.Expr.deserialize(io.BytesIO(whole))
