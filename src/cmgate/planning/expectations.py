"""The parts of `expect` that are told row by row."""

from collections.abc import Iterator

import polars as pl

from cmgate.expressions.columns import Columns
from cmgate.expressions.rules import BoundRule, RequiredRule, Rule
from cmgate.expressions.values import class_name
from cmgate.gate.model import Expectation


def expected_rules(name: str, expect: Expectation, columns: Columns) -> Iterator[Rule]:
    value = columns.get(name)
    fix = f"Fix the data, or change `expect.{name}`."

    def rule(broken: pl.Expr, problem: str) -> Rule:
        return Rule(name, broken, value.expr, problem, fix)

    yield from value.rules
    if not expect.nullable:
        yield RequiredRule(name, columns.missing(name), value.expr, "with no value", fix)
    if expect.type in ("number", "integer") or expect.min is not None or expect.max is not None:
        number = columns.number(name)
        known = number.expr.fill_nan(None) if number.dtype.is_float() else number.expr
        yield from number.rules
        if expect.type == "integer" and number.dtype.is_float():
            yield rule(known != known.floor(), "with a fraction")
        if (low := expect.min) is not None:
            yield BoundRule(name, known < low, value.expr, f"below {low:g}", fix, known, "min", low)
        if (top := expect.max) is not None:
            yield BoundRule(name, known > top, value.expr, f"above {top:g}", fix, known, "max", top)
    if expect.type in ("date", "timestamp") or expect.newer_than:
        yield from columns.time(name).rules
    if expect.type == "boolean" and value.dtype != pl.Boolean:
        named = class_name(value.expr, value.dtype)
        yield rule(~named.is_in(["0", "1"]), "that cannot be read as true or false")
