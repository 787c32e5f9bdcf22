"""Finding the column whose rows err together."""

from math import sqrt

import polars as pl

from cmgate.explain.grouping import NAMES_A_GROUP, errors_by_value, possible_groups, stored_values
from cmgate.expressions.names import column
from cmgate.matrices.row_outcomes import outcomes_of
from cmgate.matrices.scanned import ScannedTable
from cmgate.metrics.counts import BUCKET

_LEAST_EFFECT = 1.15  # less widens an interval by under 7%
_STANDARD_ERRORS = 4
_NEIGHBOURS = 4


def cluster_column(table: ScannedTable) -> str | None:
    """The column with the largest design effect on the errors, if that is beyond chance."""
    if BUCKET in table.plan.outcomes or not (names := possible_groups(table)):
        return None
    outcomes = outcomes_of(table)
    lean = outcomes.error()
    predicts = "prediction" in table.measured[0].provides
    wrong = outcomes.in_cell("wrong") if predicts or lean is None else lean > 0
    # Errors also follow a quantity, such as an age. Only there do neighbouring values err alike.
    pooled = {
        f"{name}, pooled": column(name).cast(pl.Int64, strict=False) // _NEIGHBOURS
        for name in names
        if not NAMES_A_GROUP.search(name)
    }
    errors = {"wrong": pl.when(outcomes.labelled.is_not_null()).then(wrong)}
    counted = errors_by_value(table, outcomes, stored_values(names) | pooled, errors)
    effects = {name: _design_effect(sums) for name, _, sums in counted}
    clustering = [
        name
        for name in names
        if effects.get(name, 1) >= _LEAST_EFFECT
        and effects.get(f"{name}, pooled", 1) - 1 < 2 * (effects[name] - 1)
    ]
    return max(clustering, key=effects.__getitem__, default=None)


def _design_effect(sums: pl.DataFrame) -> float:
    """Pearson's dispersion of the errors among buckets; 1 unless it is beyond chance."""
    errors, rows = sums["errors"], sums["rows"]
    rate, df = float(errors.sum()) / max(float(rows.sum()), 1), sums.height - 1
    if df < 1 or not 0 < rate < 1:
        return 1.0
    spread = rate * (1 - rate)
    dispersion = float(((errors - rate * rows) ** 2 / rows).sum()) / spread / df
    # Haldane's variance of chi-squared, which allows for buckets that expect few errors.
    variance = 2 * df + max(1 / spread - 6, 0) * float((1 / rows).sum())
    return dispersion if (dispersion - 1) * df > _STANDARD_ERRORS * sqrt(variance) else 1.0
