"""The plan of the main scan: matrices for every slicing, and all that validation needs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime

import polars as pl

from cmgate.expressions.columns import Columns
from cmgate.expressions.rules import Rule, Value
from cmgate.expressions.terms import merged
from cmgate.expressions.times import parse_duration
from cmgate.gate.model import Gate
from cmgate.gate.periods import window_at
from cmgate.metrics.counts import BUCKET
from cmgate.planning.added_columns import added_column
from cmgate.planning.expectations import expected_rules
from cmgate.planning.measures import cost_measures, size_measures
from cmgate.planning.outputs.model_output import Outputs
from cmgate.planning.plan import ROWS, Key, Plan
from cmgate.planning.segment_keys import bucket_key, segment_key

LISTED = "listed in the label table"  # a column that a label join adds
SIDES = ("predicted", "baseline")  # the outcome of the candidate, and of a paired baseline


def outcome_column(outcome: str) -> str:
    """The derived column in which a plan keeps an outcome of each row, such as `actual`."""
    return added_column(outcome)


def build_plan(
    gate: Gate, columns: Columns, outputs: Outputs, as_of: datetime, rules: Iterable[Rule] = ()
) -> Plan:
    """Its outcomes are `actual`, each of `SIDES`, `listed` and `BUCKET`, where it has them."""
    where, window = filters(gate, columns, as_of)
    outcomes, outcome_rules = _outcomes(gate, columns, outputs)
    sizes, size_rules = size_measures(gate, columns)
    costs, cost_rules = cost_measures(gate, columns, sizes)
    segment_keys, key_rules = _segment_keys(gate, columns)
    expected_keys = {
        expected_key(gate, name): Key.of(name, columns.get(name))
        for name, expect in gate.expect.items()
        if expect.values or expect.present
    }
    every_rule = [
        *rules,
        *(rule for value in (where, window) if value for rule in value.rules),
        *outcome_rules,
        *size_rules,
        *cost_rules,
        *key_rules,
        *(r for name, expect in gate.expect.items() for r in expected_rules(name, expect, columns)),
    ]
    plan = Plan(
        where=keeping(where) if where else None,
        window=keeping(window) if window else None,
        keys=segment_keys | expected_keys,
        slicings=(),
        outcomes=outcomes,
        tallies={ROWS: tuple(outcomes)},
        measures=sizes | costs,
        rules=merged(every_rule),
        flags=_score_flags(outputs),
        expects_junk=gate.invalid_predictions == "wrong",
        newest={
            n: _recent(columns.time(n).expr, e.newer_than, as_of)
            for n, e in gate.expect.items()
            if e.newer_than
        },
        untimed=columns.time(gate.window.column).expr.is_null() if gate.window else None,
    )
    slicings = [*map(plan.slicing, gate.slicings), *((key,) for key in expected_keys)]
    return replace(plan, slicings=tuple(slicings))


def _outcomes(gate: Gate, columns: Columns, outputs: Outputs) -> tuple[dict[str, Key], list[Rule]]:
    outcomes = {"actual": outputs.label} if outputs.label else {}
    rules = list(outputs.rules)
    for side, model in zip(SIDES, outputs.models, strict=False):
        outcomes |= {side: model.predicted} if model.predicted else {}
        rules += model.rules
    if outputs.label and gate.label_table and gate.label_table.fill_missing is not None:
        outcomes["listed"] = Key(LISTED, pl.col(LISTED).is_not_null(), pl.Boolean())
    if outputs.cluster:
        outcomes[BUCKET], cluster_rules = bucket_key(columns, outputs.cluster)
        rules += cluster_rules
    return outcomes, rules


def _score_flags(outputs: Outputs) -> Mapping[str, pl.Expr]:
    flags = {}
    for side, model in zip(SIDES, outputs.models, strict=False):
        if model.score:
            flags[f"{side} unscored"] = outputs.unscored(model)
            flags[f"{side} improbable"] = model.score.improbable
        if model.may_be_confidence and model.score:
            flags[unsure_flag(side)] = model.score.below_half
    return flags


def unsure_flag(side: str) -> str:
    """The flag of rows whose score is too low to be the confidence in one of two classes."""
    return f"{side} unsure"


def _recent(time: pl.Expr, limit: str, as_of: datetime) -> pl.Expr:
    """Leave out times well after `as_of`: in a backfill, they say nothing of that day's table."""
    return pl.when(time - pl.lit(as_of) <= parse_duration(limit)).then(time)


def filters(gate: Gate, columns: Columns, as_of: datetime) -> tuple[Value | None, Value | None]:
    """The gate's `where` and its `window`."""
    where = columns.condition(gate.where) if gate.where else None
    if gate.window is None:
        return where, None
    return where, columns.within(gate.window.column, *window_at(gate, as_of))


def keeping(condition: Value) -> pl.Expr:
    """Also keep rows on which the condition cannot be trusted, so that its rules see them."""
    if not condition.rules:
        return condition.expr
    return pl.any_horizontal(condition.expr, *(rule.broken for rule in condition.rules))


def expected_key(gate: Gate, column: str) -> str:
    """The key that counts the values of a column under `expect`."""
    return f"expect {list(gate.expect).index(column)}"


def _segment_keys(gate: Gate, columns: Columns) -> tuple[dict[str, Key], list[Rule]]:
    keys: dict[str, Key] = {}
    rules: list[Rule] = []
    for i, name in enumerate(dict.fromkeys(name for by in gate.slicings for name in by)):
        keys[f"k{i}"], own = segment_key(gate, columns, name)
        rules += own
    return keys, rules
