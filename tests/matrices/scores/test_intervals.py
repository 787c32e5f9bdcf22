"""The intervals of score metrics: their width beside DeLong's, and how often they miss."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from benchmarks.score_intervals import Setting, misses
from tests.matrices.scores.tables import delong, entries, scored

PAIRED = {"baseline": {"score": "old"}}
PROVEN = {"evidence": "proven"}


@pytest.mark.parametrize("gap", [1, 2.5, 3.3])
@pytest.mark.parametrize("alike", [0.3, 0.99])
@pytest.mark.parametrize(("positives", "paired", "most"), [(105, True, 1.2), (520, False, 1.3)])
def test_auc_intervals_are_about_as_wide_as_delongs(gap, alike, positives, paired, most):
    frame = scored(5, positives * 5, share=0.2, gap=gap, alike=alike)
    limit = {"max_regression": 0.5} if paired else {"min": 0.5}
    found = entries(frame, {"metric": "roc_auc", **limit, **PROVEN}, **(PAIRED if paired else {}))
    width = (found["high"] - found["low"]).item()
    assert 1 <= width / (2 * norm.ppf(0.95) * np.sqrt(delong(frame, paired))) <= most


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "log_loss", "ece"])
@pytest.mark.parametrize("columns", [None, {"cluster": "user"}])
def test_a_copy_of_the_baseline_is_proven_no_worse(metric, columns):
    frame = scored(6, 300, clusters=40).with_columns(old="score")
    check = {"metric": metric, "by": "group", "max_regression": 0, "min_support": 1, **PROVEN}
    assert set(entries(frame, check, columns, **PAIRED)["status"]) == {"pass"}


def test_a_few_rows_that_both_models_rank_perfectly_prove_nothing():
    frame = pl.DataFrame({"label": [0, 1] * 6, "score": [0.1, 0.9] * 6, "old": [0.2, 0.8] * 6})
    check = {"metric": "roc_auc", "max_regression": 0.05, "min_support": 1, **PROVEN}
    assert entries(frame, check, **PAIRED)["status"].item() == "fail"


def test_a_small_paired_drop_is_significant():
    frame = scored(7, 20_000, worse=0.08, alike=0.9)
    check = {"metric": "roc_auc", "max_regression": 0, "evidence": "significant"}
    found = entries(frame, check, **PAIRED)
    assert -0.02 < found["value"].item() < 0
    assert found["status"].item() == "fail"


@pytest.mark.parametrize("setting", [Setting(150), Setting(200, worse=0.3, clusters=20)], ids=str)
def test_bounds_miss_no_more_often_than_they_say(setting):
    for case, shares in misses(setting, runs=300).items():
        assert max(shares) <= 0.085, case  # 5%, and the noise of 300 runs


@pytest.mark.parametrize("limit", [{"min": 0.99}, {"max_regression": 0.01}])
def test_perfect_separation_leaves_room_for_a_rare_miss(limit):
    """A model that ranks 1% of positives last gets all of 200 right in one run out of eight."""
    frame = pl.DataFrame(
        {"label": [0, 1] * 200, "score": [0.1, 0.9] * 200, "old": [0.2, 0.8] * 200}
    )
    found = entries(frame, {"metric": "roc_auc", **limit, **PROVEN}, **PAIRED)
    assert found["status"].item() == "fail"
