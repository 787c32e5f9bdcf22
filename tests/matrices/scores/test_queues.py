import numpy as np
import polars as pl
import pytest

import cmgate
from cmgate.counting import queues
from tests.matrices.scores.tables import entries, scored


def by_hand(rows, k, weighted):
    """(precision, recall), with the rows that tie for the last places sharing them."""
    score, label = rows["score"].to_numpy(), rows["label"].to_numpy()
    weight = rows["weight"].to_numpy() if weighted else np.ones(len(score))
    last = np.sort(score)[::-1][:k][-1]
    places = min(k, len(score)) - (score > last).sum()
    taken = weight * ((score > last) + (score == last) * places / (score == last).sum())
    return taken @ label / taken.sum(), taken @ label / (weight @ label)


@pytest.mark.parametrize("role", [None, "weight", "count"])
@pytest.mark.parametrize("order", ["shuffled", "rising"])
def test_the_first_k_rows_of_each_segment(monkeypatch, role, order):
    monkeypatch.setattr(queues, "_BATCH_SCORES", 300)
    monkeypatch.setattr(queues, "_FIRST_SCORES", 50)
    frame = scored(1, 2000).with_columns(pl.col("score").round(2).cast(pl.Float32))
    frame = frame.sort("score") if order == "rising" else frame
    sizes = (1, 45, 900)
    names = [f"{metric}_at_k@{k}" for k in sizes for metric in ("precision", "recall")]
    roles = {role: "weight"} if role else {}
    result = cmgate.audit(frame, score="score", by="group", metric=names, **roles)
    if role == "count":
        frame = frame[np.repeat(np.arange(frame.height), frame["weight"])]
    parts = [frame, *(frame.filter(group=name) for name in "abc")]
    for found, rows in zip(result.metrics.select(names).rows(), parts, strict=True):
        expected = [value for k in sizes for value in by_hand(rows, k, role == "weight")]
        assert found == pytest.approx(expected)


def test_a_constant_score_gets_the_base_rate_however_the_rows_are_sorted():
    frame = pl.DataFrame({"label": [1] * 20 + [0] * 80, "score": 0.5})
    found = entries(frame, {"metric": "precision_at_k", "k": 10, "min": 0.6})
    assert found.select("value", "status").row(0) == (pytest.approx(0.2), "fail")


def test_a_day_without_positives_has_a_precision_of_zero():
    frame = scored(2, 300).with_columns(label=pl.col("label") * (pl.col("group") != "c"))
    found = entries(frame, {"metric": "precision_at_k", "k": 10, "by": "group", "min": 0.1})
    assert found.filter(label="group=c").select("value", "status").row(0) == (0, "fail")


def test_each_class_has_its_own_queue():
    scores = [[0.7, 0.2, 0.1], [0.6, 0.3, 0.1], [0.1, 0.5, 0.4], [0.2, 0.2, 0.6]]
    frame = pl.DataFrame({"label": [0, 1, 1, 2], "score": scores})
    check = {"metric": "precision_at_k", "k": 2, "per_class": True, "min": 0, "min_support": 1}
    assert dict(entries(frame, check).select("class", "value").rows()) == {
        "0": 0.5,
        "1": 1,
        "2": 0.5,
    }
