"""The fairness table of an audit, against Fairlearn and SciPy."""

import numpy as np
import polars as pl
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate
from scipy.stats import binomtest

import cmgate


@pytest.fixture(scope="module")
def rows():
    random, size = np.random.default_rng(2), 3000
    race, sex = random.choice(["a", "b", "c", ""], size), random.choice(["f", "m"], size)
    chance = 0.2 + 0.2 * (race == "b") + 0.1 * (sex == "m") + 0.5 * (race == "")
    frame = {"label": random.integers(2, size=size), "prediction": random.random(size) < chance}
    return pl.DataFrame(frame | {"race": race, "sex": sex})


def table(result, metric):
    labels = result.segments["label"]
    found = result.fairness.filter(metric=metric)
    return found.with_columns(
        group=labels.gather(found["id"]), against=labels.gather(found["reference"])
    )


@pytest.mark.parametrize("metric", [selection_rate, false_positive_rate])
def test_crossed_groups_are_held_against_the_highest_that_is_not_missing(rows, metric):
    found = table(cmgate.audit(rows, reference={"race,sex": ...}), metric.__name__)
    expected = MetricFrame(
        metrics=metric,
        y_true=rows["label"].to_numpy(),
        y_pred=rows["prediction"].cast(int).to_numpy(),
        sensitive_features=rows.select("race", "sex").to_pandas(),
    ).by_group
    assert set(found["against"]) == {"race=b, sex=m"}
    for (race, sex), value in expected.items():
        [ratio] = found.filter(group=f"race={race or '(missing)'}, sex={sex}")["ratio"]
        assert ratio == pytest.approx(value / expected["b", "m"])


def test_a_hiring_audit_has_counts_rates_ratios_and_intervals(rows):
    result = cmgate.audit(rows.drop("label"), reference={"sex": "m"})
    assert set(result.fairness["metric"]) == {"selection_rate"}
    women = table(result, "selection_rate").row(0, named=True)
    said = rows.filter(sex="f")["prediction"]
    assert women["count"] == said.sum()
    exact = binomtest(said.sum(), len(said)).proportion_ci()
    assert (women["low"], women["high"]) == pytest.approx((exact.low, exact.high), abs=1e-6)
    assert women["ratio_low"] < women["ratio"] < women["ratio_high"] < 1
