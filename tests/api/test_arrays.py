"""Arrays, lists and series in place of a table."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

import cmgate

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(0, 2, 300)
SCORE = (TRUTH * 0.3 + RANDOM.random(300) * 0.7).round(3)
GUESS = (SCORE >= 0.5).astype(int)
COUNTRY = RANDOM.choice(["NO", "US", "BR"], 300)
KINDS = [np.asarray, np.ndarray.tolist, tuple, pd.Series, pd.Categorical, pl.Series, pa.array]


def overall(result, metric):
    return result.metrics[metric][0]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_every_kind_of_array_gives_scikit_learns_values(kind):
    by = {"country": kind(COUNTRY)}
    result = cmgate.audit(kind(TRUTH), kind(GUESS), score=SCORE, by=by)
    assert overall(result, "roc_auc") == pytest.approx(metrics.roc_auc_score(TRUTH, SCORE))
    norway = COUNTRY == "NO"
    expected = metrics.confusion_matrix(TRUTH[norway], GUESS[norway])
    assert (result.matrix(country="NO").drop("actual").to_numpy() == expected).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda: cmgate.audit(y_true=TRUTH, y_pred=GUESS),
        lambda: cmgate.audit(label=TRUTH == 1, prediction=GUESS[:, None] == 1),
        lambda: cmgate.audit(TRUTH, score=SCORE, cutoff=np.float64(0.5)),
        lambda: cmgate.audit(TRUTH, score=np.c_[1 - SCORE, SCORE], cutoff=0.5),
        lambda: cmgate.audit({"y_true": TRUTH, "y_pred": list(GUESS)}),
        lambda: cmgate.audit(pl.DataFrame({"label": TRUTH, "prediction": 0}), prediction=GUESS),
        lambda: cmgate.audit(pd.DataFrame({"label": TRUTH}, range(300, 0, -1)), GUESS),
        lambda: cmgate.audit(TRUTH, GUESS, classes=np.array([0, 1]), positive=np.int64(1)),
    ],
)
def test_every_spelling_of_one_call_agrees(call):
    assert overall(call(), "recall") == pytest.approx(metrics.recall_score(TRUTH, GUESS))


@pytest.mark.parametrize(
    ("by", "slicings"),
    [
        (COUNTRY, [["segment"]]),
        (COUNTRY.tolist(), [["segment"]]),
        (pd.Series(COUNTRY, name="country"), [["country"]]),
        (pd.DataFrame({"a": COUNTRY, "b,c": GUESS}), [["a"], ["b,c"]]),
        ([[pl.Series("a", COUNTRY), pl.Series("b", GUESS)]], [["a", "b"]]),
    ],
)
def test_segments_are_named_after_their_arrays(by, slicings):
    found = cmgate.audit(TRUTH, GUESS, by=by).segments["by"].unique(maintain_order=True)
    assert found.to_list() == [[], *slicings]


@pytest.mark.parametrize("names", [["ant", "bee", "cat"], [1, 2, 10]])
def test_a_matrix_of_scores_follows_the_sorted_labels(names):
    scores = np.random.default_rng(1).dirichlet([1, 1, 1], 300)
    truth = np.array(names)[(scores + np.random.default_rng(2).random((300, 3))).argmax(1)]
    guess = np.array(names)[scores.argmax(1)]
    for score in (scores, scores.tolist(), pd.DataFrame(scores, columns=names).iloc[:, ::-1]):
        result = cmgate.audit(truth, score=score)
        assert overall(result, "accuracy") == pytest.approx(metrics.accuracy_score(truth, guess))
        expected = metrics.roc_auc_score(truth, scores, multi_class="ovr")
        assert overall(result, "roc_auc_macro") == pytest.approx(expected)


def test_indicator_matrices_are_multilabel():
    truth, guess = np.random.default_rng(3).integers(0, 2, (2, 200, 4))
    result = cmgate.audit(truth, guess)
    expected = metrics.multilabel_confusion_matrix(truth, guess)
    assert result.matrix()["tp"].to_list() == expected[:, 1, 1].tolist()


def test_weights_and_a_baseline_are_arrays_too():
    weights = SCORE + 0.1
    result = cmgate.audit(TRUTH, GUESS, weight=weights, baseline_prediction=1 - GUESS)
    expected = metrics.confusion_matrix(TRUTH, GUESS, sample_weight=weights)
    assert result.matrix().drop("actual").to_numpy() == pytest.approx(expected)
    assert result.baseline["accuracy"][0] == pytest.approx(1 - overall(result, "accuracy"))


@pytest.mark.parametrize("gap", [None, float("nan"), pd.NA])
def test_a_missing_label_is_missing_however_it_is_written(gap):
    result = cmgate.audit(["a", "b", gap, 1], ["a", "a", "a", "1"], max_missing_labels=0.5)
    assert (result.rows["missing_label"], result.classes) == (1, ["1", "a", "b"])


def test_a_gate_judges_a_dict_of_arrays():
    gate = {
        "columns": {"label": "y", "prediction": "p"},
        "checks": [{"metric": "recall", "min": 1}],
    }
    assert cmgate.check(gate, {"y": TRUTH, "p": GUESS}).status == "fail"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: cmgate.audit(TRUTH, GUESS[1:]), "lengths differ"),
        (lambda: cmgate.audit(TRUTH, GUESS, by={"country": ["NO"]}), "lengths differ"),
        (lambda: cmgate.audit(pd.Series(TRUTH), pd.Series(GUESS)[::-1]), "different orders"),
        (lambda: cmgate.audit(TRUTH), "give the predictions too"),
        (lambda: cmgate.audit(TRUTH, np.zeros((300, 2, 2))), "shape"),
        (lambda: cmgate.audit(TRUTH, GUESS, prediction=GUESS), "given twice"),
        (lambda: cmgate.audit("table.csv", prediction=GUESS), "name of a column"),
        (lambda: cmgate.audit({"label": TRUTH, "prediction": 1}), "Give an array"),
        (lambda: cmgate.audit(TRUTH, GUESS, labell="x"), "Did you mean 'label'"),
        (lambda: cmgate.audit([], []), "no rows"),
        (lambda: cmgate.check({"data": "passing.csv"}, {}), "empty dict"),
    ],
)
def test_a_slip_is_named(call, words):
    with pytest.raises(cmgate.CmgateError, match=words):
        call()
