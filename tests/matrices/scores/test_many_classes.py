import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import cmgate
from cmgate.counting import ranking
from cmgate.counting.local_engine import LocalRows
from tests.matrices.scores.tables import entries

CLASSES = 60


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    label = np.arange(600) % CLASSES
    chances = np.exp(rng.normal(size=(600, CLASSES)) + 2 * np.eye(CLASSES)[label]).round()
    return label, (chances + 1) / (chances + 1).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("form", ["array", "columns"])
@pytest.mark.parametrize("at_once", [17_000_000, 7000, 500])
def test_values_in_one_sweep_of_all_classes(table, monkeypatch, form, at_once):
    label, chances = table
    monkeypatch.setattr(ranking, "RANGE_ROWS", at_once)
    sweeps, rank = [], LocalRows.rank
    monkeypatch.setattr(LocalRows, "rank", lambda *args: sweeps.append(1) or rank(*args))
    columns = {f"p_{i}": chances[:, i] for i in range(CLASSES)}
    frame = pl.DataFrame({"label": label} | ({"p": chances} if form == "array" else columns))
    expected = {
        "roc_auc_macro": sk.roc_auc_score(label, chances, multi_class="ovr"),
        "top_k_accuracy@5": sk.top_k_accuracy_score(label, chances, k=5),
        "log_loss": sk.log_loss(label, chances),
        "brier": sk.brier_score_loss(label, chances),
    }
    result = cmgate.audit(frame, score="p" if form == "array" else "p_*", metric=list(expected))
    assert result.metrics.select(*expected).row(0, named=True) == pytest.approx(expected)
    assert len(sweeps) == 1


def test_top_k_of_ranked_predictions():
    ranked = [["a", "b", "c"], ["b", "a", "c"], ["a", "b"], ["a", "b", "c"]]
    frame = pl.DataFrame({"label": list("aacc"), "ranked": ranked})
    columns = {"score": None, "prediction": "ranked"}
    for k, expected in ((1, 0.25), (2, 0.5), (5, 0.75)):
        check = {"metric": "top_k_accuracy", "k": k, "min": 0, "min_support": 1}
        assert entries(frame, check, columns)["value"].to_list() == [expected]
