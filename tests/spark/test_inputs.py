"""Files, frames and catalogue tables all reach the executors unchanged."""

import gzip
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from deltalake import write_deltalake
from polars.testing import assert_frame_equal

import cmgate
from cmgate.counting.engine import Join
from cmgate.spark import spark_opener
from tests.spark.compare import assert_equal, assert_same, gate, predictions, saved
from tests.tables.lakes import delete_by_vector, iceberg_table

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("spark")]

PLAIN = ["label", "pred", "shop", "size"]


def test_hive_folder_whose_types_drift(tmp_path):
    for (size,), rows in predictions().group_by("size"):
        (folder := tmp_path / f"size={size}").mkdir()
        label = [pl.Int8, pl.Int64, pl.Float64][size]
        saved(rows.drop("size").cast({"label": label}), folder / "part [1].parquet")
    assert_same(gate(), tmp_path)


def test_text_read_in_place_and_text_that_only_the_driver_can_read(tmp_path):
    text = "Report\n\n" + predictions().select(PLAIN).write_csv(separator=";")
    (tmp_path / "plain.csv").write_text(text)
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress(text.encode()))
    opener = spark_opener(None, None, None)[1]
    for name, tasks in (("plain.csv", 2), ("packed.csv.gz", None)):
        assert opener(tmp_path / name, PLAIN, None).input.stream(PLAIN).tasks == tasks
        assert_same(gate(), tmp_path / name)


@pytest.mark.parametrize("lake", ["delta", "iceberg"])
def test_a_lake_table_is_split_by_its_files(lake, tmp_path):
    files = list(predictions().select(PLAIN).iter_slices(200))
    if lake == "iceberg":
        iceberg_table(tmp_path, *files)
    else:
        for rows in files:
            write_deltalake(tmp_path, rows.to_arrow(), mode="append")
        delete_by_vector(tmp_path, [0, 5])
    assert spark_opener(None, None, None)[1](tmp_path, PLAIN, None).input.stream(PLAIN).tasks == 2
    assert_same(gate(), tmp_path)


def test_spark_frame_of_awkward_types_and_names(spark, tmp_path):
    n = pl.col("id")
    rows = predictions().select(
        "tags",
        "tagged",
        (n % 2).alias("a.b `c`"),
        at=pl.lit(datetime(2027, 1, 1, 20, tzinfo=UTC)) + pl.duration(hours=n % 9),
        naive=pl.lit(datetime(2027, 1, 1, 23, 30)) + pl.duration(hours=n % 2),
        price=(n % 3 / 4).cast(pl.Decimal(10, 2)),
        ratio=(n % 2) / (n % 3),
        user=pl.struct("shop", "size"),
    )
    path = saved(rows, tmp_path / "awkward.parquet")
    config = gate(
        {"metric": "subset_accuracy", "min": 0.1},
        columns={"label": "tags", "prediction": "tagged"},
        bins={"at": "day"},
        where="user.size < 2",
    ) | {"segments": ["at", "naive", "price", "ratio", "user.shop", "a.b `c`"]}
    unused = ["map(1, 2) AS pairs", "INTERVAL 1 YEAR AS span", "NULL AS nothing", "price"]
    frame = spark.read.parquet(path).selectExpr("*", *unused).repartition(3)
    assert_equal(cmgate.check(config, frame), cmgate.check(config, path))


def test_every_type_survives_a_join():
    instant = datetime(2027, 3, 28, 1, 30, tzinfo=UTC)
    values = pl.DataFrame(
        [
            pl.Series("id", [2**64 - 1, 1], pl.UInt64),
            pl.Series("^wide.*$", [2**127 - 1, None], pl.Int128),
            pl.Series("small", [255, 0], pl.UInt8),
            pl.Series("ns", [1_800_000_000_000_000_001, None]).cast(pl.Datetime("ns")),
            pl.Series("zoned", [instant, None]).dt.convert_time_zone("Europe/Oslo"),
            pl.Series("day", [date(1500, 1, 1), None]),
            pl.Series("clock", [time(1, 2), None]),
            pl.Series("span", [timedelta(days=-1), None]),
            pl.Series("price", [Decimal("1.10"), None]),
            pl.Series("single", [0.7, float("nan")], pl.Float32),
            pl.Series("half", [0.5, None], pl.Float16),
            pl.Series("bytes", [b"\xff", None]),
            pl.Series("nothing", [None, None]),
            pl.Series("kind", ["b", None], pl.Enum(["b", "a"])),
            pl.Series("tags", [["x", None], []], pl.List(pl.Categorical)),
            pl.Series("pair", [[1, 2], None], pl.Array(pl.UInt16, 2)),
            pl.Series("user", [{"a.b": instant, "none": None}, None]),
        ]
    )
    opener = spark_opener(None, None, None)[1]
    left, right = opener(values, (), None), opener(values.select("id", copy="tags"), (), None)
    joined = left.join(right, Join([pl.col("id")], [pl.col("id")], {"copy": pl.col("copy")}))
    found = joined.peek(joined.schema.names(), 5).sort("id", descending=True)
    assert_frame_equal(found, left.peek(values.columns, 5).with_columns(copy="tags"))


def test_catalogue_table(spark, tmp_path):
    path = saved(predictions(), tmp_path / "predictions.parquet")
    spark.read.parquet(path).write.saveAsTable("scored")
    config = gate({"metric": "roc_auc", "min": 0.5}, columns={"label": "label", "score": "score"})
    found = cmgate.check(config | {"data": "elsewhere.parquet"}, table="scored")
    assert_equal(found, cmgate.check(config, path))
    assert found.to_dict()["run"]["inputs"] == ["scored"]
    with pytest.raises(cmgate.DataError, match=r"Spark cannot read absent: .*cannot be found"):
        cmgate.check(config, table="absent")


def test_spark_frame_of_text_joined_to_a_file(spark, tmp_path):
    """The driver learns how numbers are spelt from the first rows, of a filter and a join too."""
    rows = predictions().with_columns(pl.col("score").cast(pl.String).str.replace(r"\.", ","))
    path = saved(rows.drop("label"), tmp_path / "text.parquet")
    config = gate(
        {"metric": "recall", "max_regression": 0.1},
        columns={"label": "label", "score": "score", "id": "id"},
        cutoff=0.5,
        where="size < 2",
        label_table=saved(rows.select("id", "label"), tmp_path / "labels.parquet"),
        baseline={"path": saved(rows.reverse(), tmp_path / "old.parquet"), "cutoff": 0.4},
    )
    assert_same(config, path, spark.read.parquet(path))


def test_frame_without_rows(spark):
    frame = spark.createDataFrame([], "label int, pred int, shop string, size int")
    with pytest.raises(cmgate.DataError, match="no rows to evaluate"):
        cmgate.check(gate(), frame)
