import numpy as np
import polars as pl
import pytest
from ruamel.yaml import YAML
from sklearn import metrics as sk

import cmgate
from tests.matrices.scores.tables import scored

COSTS = [
    {"actual": 1, "predicted": 0, "cost": "weight * 3"},
    {"actual": 0, "predicted": 1, "cost": 2},
]


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_every_cutoff_reproduces_its_row(dtype):
    frame = scored(1, 500).with_columns(((pl.col("score") * 3).round() / 3).cast(dtype))
    rows = cmgate.audit(frame, score="score").cutoffs
    assert "best F1" in {mark for row in rows for mark in row["marks"]}
    for row in rows:
        again = cmgate.audit(frame, score="score", cutoff=float(repr(row["cutoff"]))).metrics
        for name in ("precision", "recall", "f1", "false_positive_rate"):
            assert again[name][0] == pytest.approx(row[name])


def test_the_table_follows_the_scores_of_a_rare_event():
    frame = scored(2, 40_000, share=0.005, gap=1)
    assert frame["score"].quantile(0.999) < 0.1
    rows = [row for row in cmgate.audit(frame, score="score").cutoffs if not row["marks"]]
    assert [row["recall"] for row in rows] == pytest.approx(
        [0.99, 0.95, *np.arange(9, 0, -1) / 10], abs=0.035
    )
    assert all(len(repr(row["cutoff"])) <= 8 for row in rows)


@pytest.mark.parametrize("goal", ["f1", "cost"])
def test_each_segment_gets_its_best_cutoff_as_yaml(goal):
    names = {"a": "NO", "b": "01", "c": 'x: "y"'}
    frame = scored(3, 900).with_columns(pl.col("group").replace(names), pl.col("score").round(2))
    settings = {"score": "score", "by": "group"} | ({"costs": COSTS} if goal == "cost" else {})
    (proposal,) = cmgate.audit(frame, cutoff=0.5, **settings).segment_cutoffs
    assert proposal["goal"] == goal
    for segment in proposal["segments"]:
        label, score, weight = (
            frame.filter(group=segment["value"]).select("label", "score", "weight").to_numpy().T
        )
        said = score >= score[:, None]
        f1 = 2 * said @ label / (said.sum(axis=1) + label.sum())
        cost = (~said @ (label * weight * 3) + said @ (1 - label) * 2) / len(label)
        assert segment["best"] == pytest.approx(f1.max() if goal == "f1" else cost.min())
    pasted = cmgate.audit(frame, **YAML(typ="safe").load(proposal["yaml"]), **settings)
    assert pasted.metrics[goal][1:].to_list() == pytest.approx(
        [segment["best"] for segment in proposal["segments"]]
    )


def test_a_curve_marks_the_cutoff_in_use():
    frame = scored(4, 500)
    label, said = frame["label"], frame["score"] >= 0.4
    expected = [
        said.filter(label == 0).mean(),
        sk.recall_score(label, said),
        sk.precision_score(label, said),
    ]
    assert cmgate.audit(frame, score="score", cutoff=0.4).curves[0]["in_use"] == pytest.approx(
        expected, abs=1e-6
    )
    assert cmgate.audit(frame, score="score").curves[0]["in_use"] is None
