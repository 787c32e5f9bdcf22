"""Every interval, of every kind of check, holds its value on small and awkward tables."""

from itertools import cycle

import numpy as np
import polars as pl
import pytest

import cmgate
from cmgate.metrics.registry import SPELLINGS

LIMITS = ({"max_change": 1}, {"max_gap": 1}, {"max_gap": 1, "reference": 0}, {"min": 0})


def awkward(rng, task, rows=400):
    def column(like=None):
        if task == "multilabel":
            return [list(np.flatnonzero(row)) for row in rng.random((rows, 3)) < 0.3]
        drawn = np.minimum(rng.geometric(0.7, rows) - 1, 1 if task == "binary" else 4)
        return drawn if like is None else np.where(rng.random(rows) < 0.7, like, drawn)

    label = column()
    return pl.DataFrame(
        {
            "label": label,
            "pred": column(label),
            "old": column(label),
            "g": rng.geometric(0.15, rows) - 1,
            "user": rng.geometric(0.03, rows),
            "w": rng.lognormal(0, 2, rows) * (rng.random(rows) < 0.9),
        }
    )


def checks(task):
    limits = cycle(LIMITS)
    for name, wanted in SPELLINGS.items():
        metric = wanted.metric
        usable = name == wanted.name and task in metric.tasks and metric.value
        # Averages with a method of their own, and one metric's for the general method.
        averaged = wanted.average is None or metric.averaged or metric.name == "jaccard"
        if usable and averaged and wanted.has_interval and "costs" not in metric.needs:
            check = {"metric": name, "by": "g", "per_class": wanted.of_class}
            yield check | next(limits) | ({"beta": 2} if metric.parameter else {})


@pytest.mark.parametrize(
    ("task", "roles"),
    [
        ("binary", {}),
        ("multiclass", {"weight": "w"}),
        ("multiclass", {"weight": "w", "cluster": "user"}),
        ("multilabel", {}),
        ("multilabel", {"cluster": "user"}),
    ],
)
def test_intervals_hold_their_values(task, roles):
    gate = {
        "columns": {"label": "label", "prediction": "pred", **roles},
        "baseline": {"prediction": "old"},
        "evidence": "significant",
        "checks": list(checks(task)),
    }
    result = cmgate.check(gate, awkward(np.random.default_rng(1), task))
    judged = result.checks.filter(pl.col("status") != "skipped", pl.col("value").is_not_null())
    holds = pl.col("value").is_between(pl.col("low") - 1e-9, pl.col("high") + 1e-9)
    assert judged.height > 100
    assert not result.checks["reason"].has_nulls()
    assert judged.filter(~holds.fill_null(False))["reason"].to_list() == []
