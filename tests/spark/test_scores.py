"""Metrics of scores, with their intervals, are the same on Spark."""

import polars as pl
import pytest

import cmgate
from tests.spark.compare import assert_equal, assert_same, gate, predictions, saved

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("spark")]


@pytest.mark.parametrize("cluster", [None, "user"])
def test_paired_intervals_and_queues(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("cmgate.spark.ranges.RANGE_ROWS", 350)
    rows = predictions().with_columns(old=pl.col("score") + pl.col("cat"), user=pl.col("id") // 4)
    limits = {"by": "shop", "max_regression": 0.1, "evidence": "proven"}
    config = gate(
        {"metric": "roc_auc", **limits},
        {"metric": "precision_at_k", "k": 25, **limits},
        columns={"label": "label", "score": "score", "cluster": cluster},
        baseline={"score": "old"},
    )
    assert_same(config, saved(rows, tmp_path / "paired.parquet"))


def test_an_array_of_scores(tmp_path, monkeypatch):
    monkeypatch.setattr("cmgate.spark.ranges.RANGE_ROWS", 1000)
    rows = predictions().with_columns(p=pl.concat_list("cat", "dog", "emu"))
    config = gate(
        *({"metric": name, "max": 1} for name in ("roc_auc_macro", "top_k_accuracy", "ece")),
        columns={"label": "animal", "score": "p"},
        classes=["cat", "dog", "emu"],
    )
    assert_same(config, saved(rows, tmp_path / "array.parquet"))


def test_cutoffs_by_segment(tmp_path):
    path = saved(predictions(), tmp_path / "scored.parquet")
    costs = [
        {"actual": 1, "predicted": 0, "cost": "weight"},
        {"actual": 0, "predicted": 1, "cost": 1},
    ]
    settings = {"score": "score", "by": "shop", "costs": costs}
    assert_equal(cmgate.audit(path, engine="spark", **settings), cmgate.audit(path, **settings))
