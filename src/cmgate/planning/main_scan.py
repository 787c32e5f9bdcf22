"""The plan of the main scan: matrices for every slicing, and all that validation needs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

import polars as pl

from cmgate.errors import ConfigError
from cmgate.expressions.bins import binned
from cmgate.expressions.columns import Columns
from cmgate.expressions.names import find_column
from cmgate.expressions.rules import Rule, Value, unless
from cmgate.expressions.times import parse_duration
from cmgate.gate.model import Gate
from cmgate.metrics.counts import STEP
from cmgate.planning.expectations import expected_rules
from cmgate.planning.outputs.model_output import Model, tags_of
from cmgate.planning.plan import ROWS, Key, Plan

LISTED = "listed in the label table"  # a column that a label join adds
SIDES = ("predicted", "baseline")  # the outcome of the candidate, and of a paired baseline


def build_plan(
    gate: Gate,
    columns: Columns,
    models: Sequence[Model],
    as_of: datetime,
    rules: Iterable[Rule] = (),
) -> Plan:
    """`models` is the candidate, and after it any paired baseline."""
    where, window = filters(gate, columns, as_of)
    label = tags_of(columns, str(gate.columns.label), gate.separator)
    outcomes = {"actual": Key.of(str(gate.columns.label), label)}
    outcomes |= {side: m.predicted for side, m in zip(SIDES, models, strict=False) if m.predicted}
    if gate.label_table and gate.label_table.fill_missing is not None:
        outcomes["listed"] = Key(LISTED, pl.col(LISTED).is_not_null(), pl.Boolean())
    measures, measure_rules = _measures(gate, columns)
    keys, key_rules = _keys(gate, columns)
    flags = {}
    for side, model in zip(SIDES, models, strict=False):
        if model.scores:
            flags[f"{side} unscored"] = model.unscored & has_label(gate, columns)
            flags[f"{side} improbable"] = model.improbable
    every_rule = [
        *rules,
        *(rule for value in (where, window, label) if value for rule in value.rules),
        *(rule for model in models for rule in model.rules),
        *measure_rules,
        *key_rules,
        *(r for name, expect in gate.expect.items() for r in expected_rules(name, expect, columns)),
    ]
    plan = Plan(
        where=keeping(where) if where else None,
        window=keeping(window) if window else None,
        keys=keys,
        slicings=(),
        outcomes=outcomes,
        tallies={ROWS: tuple(outcomes)},
        measures=measures,
        rules=tuple({(rule.column, rule.problem): rule for rule in every_rule}.values()),
        flags=flags,
        expects_junk=gate.invalid_predictions == "wrong",
        newest={
            n: _recent(columns.time(n).expr, e.newer_than, as_of)
            for n, e in gate.expect.items()
            if e.newer_than
        },
        untimed=columns.time(gate.window.column).expr.is_null() if gate.window else None,
    )
    slicings = [*map(plan.slicing, gate.slicings), *((key,) for key in keys if key.startswith("e"))]
    return replace(plan, slicings=tuple(slicings))


def has_label(gate: Gate, columns: Columns) -> pl.Expr:
    """Rows whose label is not null, or comes from `fill_missing`."""
    given = columns.get(str(gate.columns.label)).expr.is_not_null()
    filled = gate.label_table and gate.label_table.fill_missing is not None
    return given | pl.col(LISTED).is_null() if filled else given


def _recent(time: pl.Expr, limit: str, as_of: datetime) -> pl.Expr:
    """Leave out times well after `as_of`: in a backfill, they say nothing of that day's table."""
    return pl.when(time - pl.lit(as_of) <= parse_duration(limit)).then(time)


def filters(gate: Gate, columns: Columns, as_of: datetime) -> tuple[Value | None, Value | None]:
    """The gate's `where` and its `window`."""
    where = columns.condition(gate.where) if gate.where else None
    if gate.window is None:
        return where, None
    try:
        end = as_of - parse_duration(gate.window.lag) if gate.window.lag else as_of
        start = end - parse_duration(gate.window.last)
    except OverflowError:
        raise ConfigError(
            gate.locate("window") + "it starts before the year 1. Shorten it."
        ) from None
    return where, columns.within(gate.window.column, start, end)


def keeping(condition: Value) -> pl.Expr:
    """Also keep rows on which the condition cannot be trusted, so that its rules see them."""
    if not condition.rules:
        return condition.expr
    return pl.any_horizontal(condition.expr, *(rule.broken for rule in condition.rules))


def expected_key(gate: Gate, column: str) -> str:
    """The key that counts the values of a column under `expect`."""
    return f"e{list(gate.expect).index(column)}"


def segment_key(gate: Gate, columns: Columns, name: str) -> tuple[Key, tuple[Rule, ...]]:
    """A column as a segment, cut if `bins` says so."""
    cut = find_column(name, gate.bins)
    bins = binned(columns, name, gate.bins[cut]) if cut else None
    value = bins.key if bins else columns.get(name)
    return Key.of(name, value, bins), value.rules


def _keys(gate: Gate, columns: Columns) -> tuple[dict[str, Key], list[Rule]]:
    keys: dict[str, Key] = {}
    rules: list[Rule] = []
    for i, name in enumerate(dict.fromkeys(name for by in gate.slicings for name in by)):
        keys[f"k{i}"], own = segment_key(gate, columns, name)
        rules += own
    for name, expect in gate.expect.items():
        if expect.values or expect.present:
            keys[expected_key(gate, name)] = Key.of(name, columns.get(name))
    return keys, rules


def _measures(gate: Gate, columns: Columns) -> tuple[dict[str, pl.Expr], list[Rule]]:
    measures: dict[str, pl.Expr] = {}
    rules: list[Rule] = []
    for role, name in (("count", gate.columns.count), ("weight", gate.columns.weight)):
        if name is None:
            continue
        number = columns.number(name)
        value = number.expr.cast(pl.Float64)
        # NaN is above every number in Polars. The ceilings keep sums and squares from overflowing.
        valid = value.is_between(0, 1e15 if role == "count" else 1e50)
        problem = f"whose {role} is missing, negative or infinite"
        if role == "count":
            valid &= value == value.floor()
            problem = "whose count is missing, negative, infinite or not whole"
        fix = f"Give every row a {role} of 0 or more, or leave such rows out with `where`."
        broken = unless(~valid.fill_null(False), number.rules)
        rules += [*number.rules, Rule(name, broken, number.expr, problem, fix)]
        if role == "count":
            measures["count"] = number.expr.cast(pl.Int64, strict=False)
        else:
            weight = value * measures["count"] if "count" in measures else value
            measures |= {"weight": weight, "weight_sq": weight * value, STEP: value}
    return measures, rules
