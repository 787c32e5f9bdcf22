"""Pairing a baseline's rows with the candidate's, by id."""

from dataclasses import replace

import polars as pl

from cmgate.counting.totals import row_count
from cmgate.dataset.joins import joined
from cmgate.dataset.source import Source, model_columns
from cmgate.errors import ConfigError
from cmgate.expressions.rules import Rule
from cmgate.expressions.sql import named_columns
from cmgate.gate.model import Gate
from cmgate.planning.added_columns import added_column
from cmgate.planning.main_scan import filters, keeping
from cmgate.validation.columns import validate_columns

_MATCHED = added_column("matched")


def pair(source: Source, other: Source, may_be_itself: bool) -> tuple[Source, Source]:
    """Join the baseline's columns to the candidate's rows. Every id must be on both sides, once."""
    gate, theirs = source.gate, other.gate
    ids, roles = gate.columns.id or [], theirs.columns
    validate_columns(
        other.rows.name, other.columns, [(name, None) for name in model_columns(roles)]
    )
    # A table of just ids and predictions cannot be filtered, so it may hold more than the gate's
    # rows.
    needs = named_columns(theirs.where, "where") if theirs.where else []
    needs += [theirs.window.column] if theirs.window else []
    filtered = bool(gate.baseline and gate.baseline.where) or all(map(other.columns.has, needs))
    if filtered:
        other = _kept(other)
    kept = _kept(source)
    if may_be_itself and theirs.where:
        both = kept.rows.where(source.columns.condition(theirs.where).expr)
        if row_count(both):
            raise baseline_is_candidate(gate)
    fix = (
        "A baseline is paired by `id`. Make ids unique, or set `baseline.paired: false` to compare"
        " independent samples."
    )

    def unmatched(side: Source, lacking: str) -> Rule:
        fix = (
            "Score the same rows with both models, or set `baseline.paired: false` to compare"
            " independent samples."
        )
        return Rule(
            ids[0],
            pl.col(_MATCHED).is_null(),
            side.columns.get(ids[0]).expr,
            f"whose id {lacking} lacks",
            fix,
        )

    # The scan finds each of the candidate's ids once, and in the baseline. If the two sides are
    # as long, the baseline then has no other id, and the join back can be spared.
    may_repeat = gate.columns.cluster is not None
    if may_repeat or (filtered and row_count(other.rows) != row_count(kept.rows)):
        back = joined(other, kept, ids, {_MATCHED: pl.lit(True)}, fix)
        if filtered:
            back.enforce([unmatched(other, "the candidate")])
    values = {name: other.columns.get(name) for name in model_columns(roles)}
    other.enforce([rule for value in values.values() for rule in value.rules])
    renamed = {name: f"{name} (baseline)" for name in values}
    take = {renamed[name]: value.expr for name, value in values.items()}
    paired = joined(source, other, ids, take | {_MATCHED: pl.lit(True)}, fix)
    paired = replace(
        paired, rules=(*paired.rules, unmatched(source, f"the baseline {other.rows.name}"))
    )
    score = (
        {c: renamed[n] for c, n in roles.score.items()}
        if isinstance(roles.score, dict)
        else renamed.get(roles.score or "")
    )
    return paired, other.with_roles(prediction=renamed.get(roles.prediction or ""), score=score)


def _kept(source: Source) -> Source:
    """Just the rows that the source's gate selects."""
    conditions = [c for c in filters(source.gate, source.columns, source.as_of) if c]
    for condition in conditions:
        source = replace(source, rows=source.rows.where(keeping(condition)))
    source.enforce([rule for condition in conditions for rule in condition.rules])
    return source


def baseline_is_candidate(gate: Gate) -> ConfigError:
    return ConfigError(
        f"{gate.locate('baseline')}the baseline is the candidate itself, so no change could ever"
        " show. Name another column, other rows or another table."
    )
