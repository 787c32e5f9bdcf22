"""The three kinds of evidence, and the intervals behind them."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import cmgate
from cmgate.errors import ConfigError
from cmgate.metrics.definition import same
from cmgate.metrics.intervals.bounds import Shares
from tests.verdicts.gates import entries, only, rows, run, statuses, table

FLOOR = {"metric": "recall", "by": "g", "min": 0.8}


def exact(hits, n, confidence=0.95):
    return pytest.approx(list(stats.binomtest(hits, n).proportion_ci(confidence)), abs=1e-8)


@pytest.mark.parametrize("alpha", [0.5, 0.025, 1e-8])
def test_bounds_are_clopper_pearsons_at_every_size(alpha):
    hit, miss = (np.round(10 ** np.random.default_rng(i).uniform(0, 8, 2000)) for i in (1, 2))
    shares = Shares(hit, miss, hit, miss, np.ones(2000), same)
    assert shares.bound(alpha, False) == pytest.approx(
        stats.beta.ppf(alpha, hit, miss + 1), abs=1e-7
    )
    assert shares.bound(alpha, True) == pytest.approx(
        stats.beta.isf(alpha, hit + 1, miss), abs=1e-7
    )


def test_the_published_interval_of_the_pathology_table(public_data):
    path = public_data / "pathology.csv"
    result = cmgate.audit(path, label="pathology", prediction="scan", positive="abnorm")
    found = result.to_dict()["segments"][0]["intervals"]
    assert found["accuracy"] == pytest.approx([0.7844, 0.8668], abs=5e-5)
    assert found["recall"] == exact(231, 258)


@pytest.mark.parametrize("hits", [0, 13, 20])
def test_a_segments_interval_is_two_sided_at_the_gates_confidence(hits):
    result = run(table(a=(hits, 20 - hits, 1, 5)), FLOOR, confidence=0.9, evidence="proven")
    assert result.to_dict()["segments"][0]["intervals"]["recall"] == exact(hits, 20, 0.9)


@pytest.mark.parametrize(
    "metric", ["recall", "f1", "f1_macro", "balanced_accuracy", "mcc", "kappa"]
)
def test_equal_weights_change_no_interval(metric):
    data, check = table(a=(30, 9, 5, 60)).with_columns(w=0.37), {"metric": metric, "min": 0}
    weighted = only(data, check, columns={"weight": "w"})
    assert weighted["interval"] == pytest.approx(only(data, check)["interval"], abs=1e-6)


def test_the_weight_of_negatives_does_not_blur_recall():
    data = table(a=(30, 9, 5, 60)).with_columns(w=100 - 99 * pl.col("label"))
    assert only(data, FLOOR, columns={"weight": "w"})["interval"] == exact(30, 39)


def test_significant_fails_only_beyond_noise():
    data = table(fine=(85, 15, 0, 9), noisy=(15, 5, 0, 9), weak=(55, 45, 0, 9), tiny=(0, 2, 0, 9))
    result = run(data, FLOOR, FLOOR | {"min": 0.1}, evidence="significant")
    assert [e["status"] for e in entries(result)[:4]] == [
        "pass",
        "inconclusive",
        "inconclusive",
        "fail",
    ]
    assert result.summary[0]["too_small"] == 1
    assert entries(result)[0]["interval"] == exact(85, 100, 1 - 2 * 0.05 / 8)


def test_inconclusive_warns():
    result = run(table(a=(15, 5, 0, 9)), FLOOR, evidence="significant")
    assert (result.status, result.exit_code) == ("warn", 0)


def test_checks_that_only_warn_leave_the_budget_to_the_rest():
    data = table(a=(85, 15, 0, 9))
    result = run(data, FLOOR, FLOOR | {"severity": "warn"}, evidence="significant")
    assert entries(result)[0]["interval"] == exact(85, 100, 0.9)


def test_silence_in_a_tiny_segment_is_inconclusive_however_good_the_rest():
    data = table(a=(9990, 10, 5, 95), tiny=(0, 3, 0, 9), mute=(0, 30, 0, 9))
    result = run(data, FLOOR | {"metric": "precision"}, evidence="significant")
    assert statuses(result) == {"a": "pass", "tiny": "inconclusive", "mute": "fail"}


def test_proven_estimates_the_rows_that_would_settle_it():
    entry = only(table(a=(85, 15, 0, 100)), FLOOR, evidence="proven")
    assert entry["status"] == "fail"
    needed = int(entry["reason"].split("would take about ")[1].split()[0])
    scale = needed / 200
    enough = table(a=(round(85 * scale), round(15 * scale), 0, 100))
    assert scale < 3
    assert only(enough, FLOOR, evidence="proven")["status"] == "pass"


def test_a_value_at_the_limit_is_never_proven():
    entry = only(table(a=(8_000_000, 2_000_000, 0, 9)), FLOOR, evidence="proven")
    assert entry["status"] == "fail"
    assert "no number of rows" in entry["reason"]


def test_a_plain_count_refuses_evidence_but_not_the_default():
    data, check = table(a=(8, 2, 1, 9)), {"metric": "tp", "min": 9}
    with pytest.raises(ConfigError, match="interval"):
        run(data, check | {"evidence": "significant"})
    result = run(data, check, evidence="significant")
    assert (result.status, result.summary[0]["evidence"]) == ("fail", "observed")


COMMON = [("big", c, c, n) for c, n in (("a", 5000), ("b", 5000), ("rare", 50))]


@pytest.mark.parametrize("metric", ["f1_macro", "recall_macro", "balanced_accuracy"])
def test_a_class_that_is_missing_by_chance_leaves_an_average_unproven(metric):
    data = rows(
        *COMMON, ("small", "a", "a", 100), ("small", "b", "b", 100), ("only", "a", "a", 200)
    )
    result = run(data, FLOOR | {"metric": metric}, evidence="proven")
    assert statuses(result) == {"big": "pass", "small": "fail", "only": "pass"}


def test_one_stray_prediction_does_not_fail_a_macro_average():
    data = rows(*COMMON, ("s", "a", "a", 500), ("s", "b", "b", 500), ("s", "a", "rare", 1))
    result = run(data, FLOOR | {"metric": "recall_macro"}, evidence="significant")
    assert statuses(result)["s"] == "inconclusive"


def test_a_class_that_the_model_never_predicts_fails_macro_precision():
    data = rows(("s", "a", "a", 500), ("s", "b", "b", 500), ("s", "c", "a", 60))
    assert not run(data, FLOOR | {"metric": "precision_macro"}, evidence="significant").passed
