"""Each feature of a gate gives the same result on Spark as on one machine."""

import polars as pl
import pytest

import cmgate
from tests.spark.compare import (
    COLUMNS,
    ROWS,
    assert_equal,
    assert_same,
    assert_same_error,
    gate,
    predictions,
    saved,
)

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("spark")]

ANIMALS = ["cat", "dog", "emu"]
SCHEMA = """
schema_type: dataframe
columns:
  score: {dtype: float64, checks: {less_than_or_equal_to: %s}}
"""


@pytest.fixture
def path(tmp_path):
    rows = predictions().with_columns(
        probs=pl.concat_list(ANIMALS),
        customer=pl.col("id") % 40,
        answer=pl.when(pl.col("id") % 7 == 0).then(pl.lit("ABSTAIN")).otherwise("guess"),
    )
    return saved(rows, tmp_path / "predictions.parquet")


def test_vectors_and_maps_of_a_spark_frame(spark, path):
    from pyspark.ml.functions import array_to_vector

    frame = spark.read.parquet(path).withColumn("vector", array_to_vector("probs"))
    frame = frame.selectExpr("*", "map('emu', emu, 'cat', cat, 'dog', dog) AS by_class")

    def config(score):
        columns = {"label": "animal", "score": score}
        return gate({"metric": "log_loss", "max": 2}, columns=columns, classes=ANIMALS)

    expected = cmgate.check(config("probs"), path)
    for score in ("vector", "by_class"):
        assert_equal(cmgate.check(config(score), frame), expected)


def test_a_map_of_scores_survives_a_join(spark, path, tmp_path):
    labels = saved(predictions().select("id", "animal"), tmp_path / "labels.parquet")
    frame = spark.read.parquet(path).selectExpr(
        "id", "shop", "size", "map('emu', emu, 'cat', cat, 'dog', dog) AS probs"
    )
    columns = {"label": "animal", "score": "probs", "id": "id"}
    config = gate(columns=columns, classes=ANIMALS, label_table=labels)
    assert_same(config, path, frame)


def test_clusters(path):
    check = {"metric": "recall", "by": "shop", "min": 0.7, "evidence": "significant"}
    assert_same(gate(check, columns=COLUMNS | {"cluster": "customer"}), path)


def test_a_teams_own_terms(path):
    config = gate(
        {"metric": "net_benefit", "by": "shop", "min": 0.05},
        {"metric": "total_cost", "max": 250},
        {"metric": "precision_at_k", "k": 20, "by": "shop", "min": 0.6},
        columns={"label": "label", "score": "score"},
        cutoff={"by": "shop", "values": {"a": 0.7, "z": 0.4}, "default": 0.5},
        costs=[
            {"actual": 1, "predicted": 0, "cost": "weight * 10"},
            {"actual": 0, "predicted": 1, "cost": 2},
        ],
        metrics={"net_benefit": {"formula": "(tp - 0.25 * fp) / rows", "better": "higher"}},
    )
    assert_same(config, path)


def test_abstentions(path):
    columns = {"label": "animal", "prediction": "answer"}
    assert_same(
        gate({"metric": "coverage", "min": 0.9}, columns=columns, abstain=["ABSTAIN"]), path
    )


def test_no_labels(tmp_path):
    path = saved(predictions().select("pred", "shop", "size"), tmp_path / "unlabelled.parquet")
    check = {"metric": "selection_rate", "by": "shop", "max": 0.6}
    assert_same(gate(check, columns={"prediction": "pred"}), path)


def test_sequences(tmp_path):
    pairs = {name: pl.concat_list(name, "animal", name) for name in ("animal", "guess")}
    path = saved(predictions().with_columns(**pairs), tmp_path / "sequences.parquet")
    config = gate(columns={"label": "animal", "prediction": "guess"}, lists="sequence")
    # The intervals differ a little: rows are dealt to clusters by their place in a task.
    found, expected = (cmgate.check(config, path, engine=each) for each in ("spark", "local"))
    assert found.rows["evaluated"] == 3 * ROWS
    assert found.matrix(shop="a").equals(expected.matrix(shop="a"))


def test_the_users_schema(path, tmp_path):
    (schema := tmp_path / "schema.yaml").write_text(SCHEMA % 1)
    assert_same(gate(schema=str(schema)), path)
    schema.write_text(SCHEMA % 0.9)
    assert_same_error(gate(schema=str(schema)), path, saying="less_than_or_equal_to")


@pytest.mark.parametrize("narrowing", [{"cell": "fp"}, {"check": "recall", "limit": 5}])
def test_rows(narrowing, path):
    check = {"name": "recall", "metric": "recall", "by": "shop", "min": 0.99}
    config = gate(check, columns=COLUMNS | {"score": "score"})
    found, expected = (
        cmgate.rows(path, config=config, engine=each, **narrowing).collect()
        for each in ("spark", "local")
    )
    assert expected.height >= 5
    assert found.equals(expected)
