"""The general interval, against a bootstrap of scikit-learn's metrics."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import cmgate
from cmgate.errors import ConfigError
from tests.synthetic import audit, gate, random_table, rows_of, table

ROWS, CLASSES = 20_000, 4
ORACLES = {
    "f1_weighted": partial(sk.f1_score, average="weighted"),
    "jaccard_macro": partial(sk.jaccard_score, average="macro"),
    "kappa_quadratic": partial(sk.cohen_kappa_score, weights="quadratic"),
    "kappa_linear": partial(sk.cohen_kappa_score, weights="linear"),
    "mcc": sk.matthews_corrcoef,
}


def interval(frame, metric, paired, **keys):
    limit = {"max_change": 1} if paired else {"max": 1}
    baseline = {"baseline": {"prediction": "old"}} if paired else {}
    checks = cmgate.check(gate({"metric": metric, **limit}, **baseline, **keys), frame).checks
    return checks["high"][0] - checks["low"][0]


def bootstrapped(statistic, sizes):
    """The width of a 95% interval, from resampled sizes of the distinct kinds of row."""
    draws = np.random.default_rng(0).multinomial(sizes.sum(), sizes / sizes.sum(), 150)
    return 2 * 1.96 * np.std([statistic(drawn) for drawn in draws])


def models(rng):
    label = rng.choice(CLASSES, ROWS, p=[0.4, 0.3, 0.2, 0.1])
    pred = np.where(rng.random(ROWS) < 0.7, label, rng.integers(CLASSES, size=ROWS))
    old = np.where(rng.random(ROWS) < 0.9, pred, rng.integers(CLASSES, size=ROWS))
    return table(label, pred, old=old)


@pytest.mark.parametrize(
    ("metric", "paired"),
    [(m, paired) for m in ORACLES for paired in (False, True) if paired or m != "mcc"],
)
def test_the_width_is_that_of_a_bootstrap(metric, paired):
    frame = models(np.random.default_rng(1))
    label, pred, old, sizes = frame.group_by(pl.all()).len().sort(pl.all()).to_numpy().T

    def statistic(drawn):
        score = partial(ORACLES[metric], label, sample_weight=drawn)
        return score(pred) - (score(old) if paired else 0)

    assert 0.9 < interval(frame, metric, paired) / bootstrapped(statistic, sizes) < 1.35


@pytest.mark.parametrize("paired", [False, True])
def test_costs_from_the_rows_vary_within_a_cell(paired):
    rng = np.random.default_rng(2)
    frame = (models(rng) > 1).cast(pl.Int8).with_columns(amount=rng.exponential(100, ROWS))
    costs = [{"actual": 1, "predicted": 0, "cost": "amount"}]
    now, then = (
        ((frame["label"] > frame[s]) * frame["amount"]).to_numpy() for s in ("pred", "old")
    )
    normal = 2 * 1.96 * np.std(now - then * paired) / ROWS**0.5
    assert (
        1 < interval(frame, "cost", paired, costs=costs) / normal < 1.8
    )  # the largest amount could recur


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("average", ["micro", "macro"])
def test_tags_that_err_together_count_as_one_row(average, paired):
    rng = np.random.default_rng(3)
    label = rng.random((ROWS, 3)) < 0.5
    pred = label ^ (rng.random((ROWS, 1)) < 0.2)
    old = pred ^ (rng.random((ROWS, 1)) < 0.1)
    sides = [[[f"t{i}" for i in np.flatnonzero(row)] for row in s] for s in (label, pred, old)]
    kinds, sizes = np.unique(np.hstack([label, pred, old]), axis=0, return_counts=True)

    def statistic(drawn):
        score = partial(sk.f1_score, kinds[:, :3], average=average, sample_weight=drawn)
        return score(kinds[:, 3:6]) - (score(kinds[:, 6:]) if paired else 0)

    found = interval(table(*sides[:2], old=sides[2]), f"f1_{average}", paired)
    assert 0.9 < found / bootstrapped(statistic, sizes) < 1.5


@pytest.mark.parametrize("metric", [*ORACLES, "kappa"])
def test_a_copy_of_the_baseline_is_proven_no_worse(metric):
    frame = models(np.random.default_rng(4)).with_columns(old="pred")
    check = {"metric": metric, "max_regression": 0.005, "evidence": "proven"}
    assert cmgate.check(gate(check, baseline={"prediction": "old"}), frame).passed


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("kind", ["linear", "quadratic"])
def test_weighted_kappa_is_scikit_learns(kind, weight):
    grades = pl.col("label", "pred").replace_strict([0, 1, 2, 3, 4], [-2, -1, 0, 9, 10])
    frame = random_table(5, 5).with_columns(grades)
    for found in audit(frame, by="shop", weight=weight, metric=f"kappa_{kind}")["segments"]:
        rows = rows_of(frame, found)
        expected = sk.cohen_kappa_score(
            rows["label"],
            rows["pred"],
            labels=[-2, -1, 0, 9, 10],
            weights=kind,
            sample_weight=weight and rows[weight],
        )
        assert found["metrics"][f"kappa_{kind}"] == pytest.approx(expected)


def test_grades_in_words_need_their_order():
    order = ["poor", "fair", "good"]
    frame = random_table(6, 3).with_columns(
        pl.col("label", "pred").replace_strict([0, 1, 2], order)
    )
    check = {"metric": "kappa_quadratic", "min": 0}
    with pytest.raises(ConfigError, match="List them in `classes`"):
        cmgate.check(gate(check), frame)
    expected = sk.cohen_kappa_score(
        frame["label"], frame["pred"], labels=order, weights="quadratic"
    )
    assert cmgate.check(gate(check, classes=order), frame).checks["value"][0] == pytest.approx(
        expected
    )


def test_an_invalid_grade_is_as_bad_as_the_worst():
    def kappa(said):
        frame = table([1, 2, 3, 1] * 5, [1, 2, 3, 1] * 4 + [1, 2, 3, said])
        check = {"metric": "kappa_quadratic", "min": 0}
        return cmgate.check(gate(check, invalid_predictions="wrong"), frame).checks["value"][0]

    assert kappa(None) < kappa(2) < kappa(1) == 1


def test_one_wrong_row_does_not_settle_kappa():
    frame = table([0, 1] * 50 + [1], [0, 1] * 50 + [0], g=["a"] * 100 + ["b"])
    check = {"metric": "kappa_linear", "by": "g", "min": 0.5, "evidence": "significant"}
    assert cmgate.check(gate(check), frame).checks["status"].to_list() == ["pass", "inconclusive"]
