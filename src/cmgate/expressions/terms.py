"""Expressions under construction, and the rules that go with them."""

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
    computed: bool = False  # by SQL. Its blank text is meant, as in coalesce(name, '').

    @classmethod
    def of(cls, constant: object) -> Self:
        expr = pl.lit(constant)
        return cls(
            expr, pl.select(expr).dtypes[0], name=str(constant), constant=constant, computed=True
        )

    def becomes(self, expr: pl.Expr, dtype: pl.DataType, *rules: Rule) -> Self:
        return replace(self, expr=expr, dtype=dtype, rules=self.rules + rules, constant=None)

    def rule(self, broken: pl.Expr, problem: str, fix: str) -> Rule:
        return Rule(self.name, broken.fill_null(False), self.expr, problem, fix)


def rules_of(terms: Iterable[Value]) -> tuple[Rule, ...]:
    """The rules of all the terms, each once."""
    return tuple(dict.fromkeys(rule for term in terms for rule in term.rules))


def merged(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    """One rule for each column and problem, which is broken wherever any of its kind is."""
    return tuple(
        alike[0]
        if len(alike) == 1
        else replace(alike[0], broken=pl.any_horizontal(rule.broken for rule in alike))
        for alike in _by_problem(rules).values()
    )


def guarded(tests: Sequence[Value], values: Sequence[Value]) -> tuple[Rule, ...]:
    """The rules of a choice, each only on the rows that get as far as its test or its value.

    The first test that holds picks the value in its place. The last value is for all other rows.
    """
    always = _by_problem(tests[0].rules if tests else ())
    rules = []
    for problem, alike in _by_problem(rules_of([*tests, *values])).items():
        if problem in always and alike == always[problem]:
            rules += alike
            continue
        broken = _broken(values[-1], problem)
        for test, value in reversed(list(zip(tests, values, strict=False))):
            broken = pl.when(test.expr).then(_broken(value, problem)).otherwise(broken)
            if problem in _by_problem(test.rules):
                broken = _broken(test, problem) | broken
        rules.append(replace(alike[0], broken=broken))
    return tuple(rules)


def _by_problem(rules: Iterable[Rule]) -> dict[tuple[str, str], list[Rule]]:
    found: dict[tuple[str, str], list[Rule]] = {}
    for rule in dict.fromkeys(rules):
        found.setdefault((rule.column, rule.problem), []).append(rule)
    return found


def _broken(value: Value, problem: tuple[str, str]) -> pl.Expr:
    return pl.any_horizontal(False, *(r.broken for r in _by_problem(value.rules).get(problem, ())))


def built(expr: pl.Expr, parts: Sequence[Value]) -> Term:
    """A term whose type the compiler has yet to find."""
    return Term(expr, pl.Unknown(), rules_of(parts))
