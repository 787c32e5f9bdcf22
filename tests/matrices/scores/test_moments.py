"""Variances of score metrics, against DeLong's formula and the jackknife."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import cmgate
from cmgate.counting import influences, ranking
from cmgate.matrices.scores import measure
from tests.matrices.scores.tables import delong, entries, scored

PAIRED = {"baseline": {"score": "old"}}


@pytest.fixture
def moments(monkeypatch):
    """`moments(frame, metric)` is the candidate's counts: those of class 1, or the totals."""
    found, original = [], measure._with_moments
    monkeypatch.setattr(
        measure, "_with_moments", lambda *sides: found.append(original(*sides)) or found[-1]
    )

    def run(frame, metric, columns=None, **settings):
        limit = {"max_regression": 1} if settings else {"max": 1}
        entries(frame, {"metric": metric, "by": "group", **limit}, columns, **settings)
        counts = found[-1]
        of_class = f"{metric}:variance" in counts.classes
        return counts.classes.filter(pl.col("class") == "1") if of_class else counts.totals

    return run


@pytest.mark.parametrize(("rows", "within"), [(300, 1e-9), (6000, 0.02)])
@pytest.mark.parametrize("digits", [1, 12])
def test_the_variance_of_auc_is_delongs(moments, monkeypatch, rows, within, digits):
    monkeypatch.setattr(ranking, "RANGE_ROWS", 2500)
    monkeypatch.setattr(ranking, "BLOCK_ROWS", 900)
    monkeypatch.setattr(influences, "_SLICE_SCORES", 700)
    frame = scored(1, rows).with_columns(pl.col("score", "old").round(digits))
    found = moments(frame, "roc_auc", **PAIRED)
    parts = [frame, *(frame.filter(group=name) for name in "abc")]
    for column, paired in (("roc_auc:variance", False), ("roc_auc:change:variance", True)):
        expected = [delong(part, paired) for part in parts]
        assert found[column].to_list() == pytest.approx(expected, rel=within)


ORACLES = {
    "average_precision": sk.average_precision_score,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "roc_auc_macro": sk.roc_auc_score,
}


@pytest.mark.parametrize("metric", ORACLES)
def test_variances_match_the_jackknife_over_clusters(moments, metric):
    frame = scored(2, 1500, clusters=25)
    found = moments(frame, metric, {"cluster": "user", "weight": "weight"}, **PAIRED)
    rests = [frame.filter(pl.col("user") != user) for user in range(25)]
    own, other = (
        np.array([ORACLES[metric](r["label"], r[name], sample_weight=r["weight"]) for r in rests])
        for name in ("score", "old")
    )
    # A few clusters share a bucket, which changes the estimate but not what it estimates.
    assert found[f"{metric}:variance"][0] == pytest.approx(24 * own.var(), rel=0.3)
    assert found[f"{metric}:change:variance"][0] == pytest.approx(24 * (own - other).var(), rel=0.3)


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "brier", "precision_at_k@40"])
def test_counts_are_repeated_rows_in_any_order(moments, metric):
    frame = scored(3, 200)
    repeated = frame[np.repeat(np.arange(200), frame["weight"])].reverse()
    counted, plain = (
        moments(table, metric, columns, **PAIRED).select(f"^{metric}.*$")
        for table, columns in ((frame, {"count": "weight"}), (repeated, None))
    )
    assert counted.width == 11
    assert counted.to_numpy() == pytest.approx(plain.to_numpy())


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_averages_over_classes_match_the_jackknife(moments, average):
    rng = np.random.default_rng(4)
    label = rng.choice(3, 150, p=[0.5, 0.3, 0.2])
    chances = np.exp(rng.normal(size=(150, 3)) + np.eye(3)[label] * [0.3, 1, 2])
    chances /= chances.sum(axis=1, keepdims=True)
    frame = pl.DataFrame({"label": label, "score": chances, "group": "a"})
    left_out = np.array(
        [
            sk.roc_auc_score(np.eye(3)[label][kept], chances[kept], average=average)
            for kept in ~np.eye(150, dtype=bool)
        ]
    )
    found = moments(frame, f"roc_auc_{average}")[f"roc_auc_{average}:variance"][0]
    assert found == pytest.approx(149 * left_out.var(), rel=0.06)


def test_a_change_has_no_variance_in_segments_that_no_check_compares(moments):
    found = moments(
        scored(5, 300).with_columns(side=pl.col("user") % 2), "roc_auc", segments=["side"], **PAIRED
    )
    assert found["roc_auc:change:variance"].null_count() == 2
    assert found["roc_auc:variance"].null_count() == 0


def test_rows_where_a_model_abstains_have_no_influence():
    said = pl.when(pl.col("user") % 5 == 0).then(pl.lit("ABSTAIN"))
    frame = scored(6, 300).with_columns(
        said=said.otherwise((pl.col("score") > 0.3).cast(pl.Int8).cast(pl.String)),
    )
    gate = {
        "columns": {"label": "label", "score": "score", "prediction": "said", "cluster": "user"},
        "abstain": ["ABSTAIN"],
        "checks": [
            {"metric": "roc_auc", "min": 0, "evidence": "proven"},
            {"metric": "coverage", "min": 0.5},
        ],
    }
    with_them, without = (
        cmgate.check(gate, rows).checks.select("value", "low", "high").row(0)
        for rows in (frame, frame.filter(pl.col("said") != "ABSTAIN"))
    )
    assert with_them == pytest.approx(without)


def test_variances_do_not_depend_on_how_the_rows_are_split(moments, monkeypatch):
    frame = scored(7, 5000).with_columns(pl.col("score").round(4))
    whole = moments(frame, "average_precision").select("^average.*$")
    monkeypatch.setattr(ranking, "RANGE_ROWS", 1500)
    monkeypatch.setattr(ranking, "BLOCK_ROWS", 130)
    split = moments(frame, "average_precision").select("^average.*$")
    assert split.to_numpy() == pytest.approx(whole.to_numpy(), rel=1e-9)
