"""Every kind of gate gives on Spark what it gives on one machine."""

import polars as pl
import pytest

import cmgate
from tests.spark.compare import (
    COLUMNS,
    assert_equal,
    assert_same,
    assert_same_error,
    gate,
    predictions,
    saved,
)

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("spark")]

WITH_ID = COLUMNS | {"id": "id"}
REGRESSION = {"metric": "accuracy", "by": "shop", "max_regression": 0.05}
RANKED = [
    {"metric": "roc_auc", "by": ["shop", "size"], "min": 0.8},
    {"metric": "average_precision", "by": "shop", "min": 0.8},
    {"metric": "recall_at_fpr", "at": 0.1, "min": 0.5},
]
GATES = {
    "binary": gate({"metric": "recall", "by": "shop", "min": 0.75}, where="size < 2"),
    "multiclass": gate(columns={"label": "animal", "prediction": "guess"}),
    "weighted": gate(columns=COLUMNS | {"weight": "weight"}),
    "multilabel": gate(
        {"metric": "f1_macro", "min": 0.5}, columns={"label": "tags", "prediction": "tagged"}
    ),
    "paired columns": gate(
        REGRESSION, columns=COLUMNS | {"score": "score"}, baseline={"score": "dog", "cutoff": 0.3}
    ),
    "scored": gate(*RANKED, {"metric": "brier", "max": 0.2}, columns=COLUMNS | {"score": "score"}),
}


@pytest.fixture
def path(tmp_path):
    return saved(predictions(), tmp_path / "predictions.parquet")


@pytest.mark.parametrize("kind", GATES)
def test_gate(kind, path):
    assert_same(GATES[kind], path)


def test_audit_with_curves(path):
    settings = {"score": "score", "cutoff": 0.5, "by": ["shop"]}
    assert_equal(cmgate.audit(path, engine="spark", **settings), cmgate.audit(path, **settings))


def test_discover(tmp_path):
    weak = (pl.col("shop") == "b") & (pl.col("size") == 1)
    rows = predictions().with_columns(
        pred=pl.when(weak).then(1 - pl.col("label")).otherwise("pred")
    )
    path = saved(rows.select("label", "pred", "shop", "size", "weight"), tmp_path / "weak.parquet")
    found = cmgate.discover(path, engine="spark")
    assert_equal(found, cmgate.discover(path))
    assert found.to_dict()["findings"][0]["segment"] == {"shop": "b", "size": "1"}


@pytest.mark.parametrize("weight", [None, "weight"])
def test_scores_in_many_ranges_with_a_tie_larger_than_a_range(weight, tmp_path, monkeypatch):
    monkeypatch.setattr("cmgate.spark.ranges.RANGE_ROWS", 150)
    tied = pl.when(pl.col("id") < 250).then(0.5).otherwise("score").cast(pl.Float32)
    path = saved(predictions().with_columns(score=tied), tmp_path / "tied.parquet")
    assert_same(gate(*RANKED, columns=COLUMNS | {"score": "score", "weight": weight}), path)


def test_scores_of_all_classes_pooled(path, monkeypatch):
    monkeypatch.setattr("cmgate.spark.ranges.RANGE_ROWS", 1000)
    columns = {"label": "animal", "score": {name: name for name in ("cat", "dog", "emu")}}
    assert_same(gate({"metric": "roc_auc_micro", "by": "shop", "min": 0.4}, columns=columns), path)


def test_late_labels_with_the_latest_winning(tmp_path):
    rows = predictions()
    final = rows.head(550).select(pl.col("id").cast(pl.String), "label", "size", at=2.0)
    earlier = final.head(200).with_columns(label=1 - pl.col("label"), at=1.0)
    undated = earlier.head(20).with_columns(at=float("nan"))
    nameless = final.head(5).with_columns(id=pl.lit(None, pl.String))
    labels = pl.concat([earlier, final, final.head(30), undated, nameless])
    table = {"path": saved(labels, tmp_path / "labels.parquet"), "latest_by": "at"}
    config = gate(
        RANKED[1], columns=WITH_ID | {"score": "score"}, label_table=table, max_missing_labels=0.5
    )
    assert_same(config, saved(rows.drop("label", "size"), tmp_path / "unlabelled.parquet"))


def test_repeated_ids(path, tmp_path):
    labels = predictions().select("id", "label")
    labels = pl.concat([labels, labels.filter(pl.col("id").is_in([9, 10, 500]))])
    config = gate(columns=WITH_ID, label_table=saved(labels, tmp_path / "labels.parquet"))
    assert_same_error(config, path, saying="3 ids on more than one row, such as '9'")


def test_paired_with_other_rows_by_id(tmp_path):
    new = predictions().with_columns(version=2)
    old = new.with_columns(pred=(pl.col("score") > 0.6).cast(pl.Int64), version=1).reverse()
    config = gate(
        REGRESSION, columns=WITH_ID, where="version = 2", baseline={"where": "version = 1"}
    )
    assert_same(config, saved(pl.concat([new, old]), tmp_path / "versions.parquet"))


def test_broken_rule(tmp_path):
    rows = predictions().with_columns(weight=pl.col("id") - 2.5)
    path = saved(rows, tmp_path / "negative.parquet")
    assert_same_error(GATES["weighted"], path, saying="3 rows")
