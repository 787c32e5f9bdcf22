"""Delta and Iceberg tables are read at one version, whole or in a cluster's tasks."""

import datetime as dt
import pickle
import shutil
import sys
import uuid
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.manifest import DataFileContent
from pyiceberg.types import DoubleType, LongType, UUIDType

import cmgate
from cmgate.tables.open_table import open_table
from tests.tables.lakes import (
    add_to_delta_log,
    delete_by_file,
    delete_by_vector,
    delta_protocol,
    iceberg_table,
)


def tasks_of(data, columns, fewest=2):
    """The scans that a cluster's executors would be sent."""
    return [pickle.dumps(part) for part in open_table(data, []).shares(columns, 1000, fewest)]


def rows_of(tasks):
    return sorted(row for task in tasks for row in pickle.loads(task).frame.collect().rows())


@pytest.fixture
def assert_rows(read):
    def compare(data, columns, expected):
        assert sorted(read(data, columns).rows()) == expected
        assert rows_of(tasks_of(data, columns)) == expected

    return compare


@pytest.fixture
def delta():
    frame = pl.DataFrame({"label": [1, 2, 3], "day": ["a", "a", "b c/%é"]})
    write_deltalake("lake/t", frame.to_arrow(), partition_by=["day"])
    DeltaTable("lake/t").delete("label = 2")
    return "lake/t"


def test_delta_leaves_out_deleted_rows(delta, assert_rows):
    for data in (delta, "lake", "lake/*", [delta, f"{delta}/"]):
        assert_rows(data, ["label", "day"], [(1, "a"), (3, "b c/%é")])


@pytest.mark.parametrize("inside", ["day=a", "*", "**/*.parquet"])
def test_delta_is_never_plain_parquet(inside, delta, refusal):
    assert "Delta table" in refusal(f"{delta}/{inside}")


def test_delta_deletion_vectors(assert_rows):
    frame = pl.DataFrame({"label": [0, 1, 2, 3], "day": "b c%"})
    write_deltalake("t 1", frame.to_arrow(), partition_by=["day"])
    delete_by_vector("t 1", [0, 2])
    assert_rows("t 1", ["label"], [(1,), (3,)])


def test_delta_deletion_vectors_in_several_files(assert_rows):
    for start in (0, 10, 20):
        write_deltalake("t", pa.table({"label": range(start, start + 3)}), mode="append")
    delete_by_vector("t", [0], version=0)
    delete_by_vector("t", [1, 2], version=2)
    assert_rows("t", ["label"], [(1,), (2,), (10,), (11,), (12,), (20,)])


# Spark writes times as INT96, and 9999-12-31 is the usual end of a row that is still valid.
FAR = pa.table({"since": [dt.datetime(2027, 1, 2)], "until": [dt.datetime(9999, 12, 31)]})


def rewrite_as_int96(path):
    rows = pq.read_table(path)
    pq.write_table(rows, path, use_deprecated_int96_timestamps=True, store_schema=False)


def test_delta_times_after_2262(assert_rows):
    write_deltalake("t", FAR)
    rewrite_as_int96(DeltaTable("t").file_uris()[0])
    assert_rows("t", ["until"], [(dt.datetime(9999, 12, 31),)])


def test_iceberg_times_after_2262_are_refused(assert_rows, refusal):
    iceberg_table("t", FAR)
    rewrite_as_int96(next(Path("t/data").iterdir()))
    assert_rows("t", ["since"], [(dt.datetime(2027, 1, 2),)])
    assert "'until' of" in refusal("t", ["until"])


def test_delta_with_a_new_column_and_typed_partitions(assert_rows):
    day = dt.date(2027, 1, 2)
    write_deltalake("t", pl.DataFrame({"label": [0], "day": day}).to_arrow(), partition_by=["day"])
    later = pl.DataFrame({"label": [1], "day": pl.Series([None], dtype=pl.Date), "new": ["x"]})
    write_deltalake("t", later.to_arrow(), mode="append", schema_mode="merge")
    assert_rows("t", ["label", "day", "new"], [(0, day, None), (1, None, "x")])
    DeltaTable("t").delete()
    assert_rows("t", ["label", "day"], [])


def test_delta_tasks_keep_their_version(read):
    for label in range(4):
        write_deltalake("t", pa.table({"label": [label]}), mode="append")
    table, tasks = open_table("t", []), tasks_of("t", ["label"], fewest=4)
    write_deltalake("t", pa.table({"label": [9]}), mode="overwrite")
    assert len(tasks) == 4
    assert rows_of(tasks) == [(0,), (1,), (2,), (3,)]
    assert table.parts(["label"])[0].frame.collect().height == 4


@pytest.mark.parametrize("feature", ["columnMapping", "typeWidening", "fromTheFuture"])
def test_a_delta_feature_that_cannot_be_read_is_named(feature, delta, refusal):
    add_to_delta_log(delta, delta_protocol(feature))
    message = refusal(delta)
    assert feature in message
    assert "--table" in message


def test_a_damaged_delta_table(delta, put, refusal):
    next(Path(delta).glob("day=b*/*")).unlink()
    assert delta in refusal(delta)
    put(f"{delta}/_delta_log/{1:020}.json", "{")
    assert delta in refusal(delta)


def test_a_missing_extra_is_named(delta, refusal, monkeypatch):
    iceberg_table("ice", {"label": [1]})
    monkeypatch.setitem(sys.modules, "deltalake", None)
    monkeypatch.setitem(sys.modules, "pyiceberg", None)
    assert "cmgate[delta]" in refusal(delta)
    assert "cmgate[iceberg]" in refusal("ice")


def test_iceberg_by_folder_or_metadata_file(assert_rows, refusal):
    table = iceberg_table(
        "lake/t", {"label": [1, 2, 3], "day": ["a", "a", "b c/é"]}, partition_by="day"
    )
    before = table.metadata_location
    table.delete("label = 2")
    for data in ("lake/t", "lake", "lake/*", table.metadata_location):
        assert_rows(data, ["label", "day"], [(1, "a"), (3, "b c/é")])
    assert_rows(before, ["label"], [(1,), (2,), (3,)])
    assert "count twice" in refusal([before, "lake/t"])


@pytest.mark.parametrize("inside", ["data", "data/*.parquet", "*", "metadata", "metadata/*.json"])
def test_iceberg_is_never_plain_files(inside, refusal):
    iceberg_table("t", {"label": [1]})
    assert "reaches into the Iceberg table" in refusal(f"t/{inside}")


def test_iceberg_columns_are_matched_by_id(assert_rows):
    table = iceberg_table("t", {"a": pl.Series([1], dtype=pl.Int32), "b": [10], "gone": [0.5]})
    table.update_schema().rename_column("a", "x").delete_column("gone").commit()
    table.update_schema().rename_column("b", "a").update_column("x", LongType()).commit()
    table.update_schema().add_column("gone", DoubleType()).commit()
    table.append(pa.table({"x": [2**40], "a": [20], "gone": [0.25]}))
    assert_rows("t", ["x", "a", "gone"], [(1, 10, None), (2**40, 20, 0.25)])


def test_iceberg_types():
    tenant, moment = uuid.UUID(int=2**127 + 5), dt.datetime(9999, 12, 31, tzinfo=dt.UTC)
    table = iceberg_table("t", {"at": [moment]})
    table.update_schema().add_column("tenant", UUIDType()).commit()
    table.append(pa.table({"at": [moment], "tenant": pa.array([tenant.bytes], pa.uuid())}))
    table.delete("tenant IS NULL")
    found = open_table("t", ["tenant"]).parts(["tenant", "at"])[0]
    assert (found.rows, found.frame.collect().rows()) == (1, [(str(tenant), moment)])


def test_iceberg_position_deletes(assert_rows, monkeypatch):
    delete_by_file(iceberg_table("t", {"label": [0, 1, 2, 3]}), [0, 2], monkeypatch)
    assert_rows("t", ["label"], [(1,), (3,)])
    shutil.move("t", "moved")
    assert_rows("moved", ["label"], [(1,), (3,)])


def test_iceberg_equality_deletes_are_refused(refusal, monkeypatch):
    table = iceberg_table("t", {"label": [0, 1]})
    delete_by_file(table, [0], monkeypatch, DataFileContent.EQUALITY_DELETES)
    assert "equality deletes" in refusal("t")
    assert "--table" in refusal("t")


def test_an_iceberg_version_in_doubt_is_refused(put, read, refusal):
    newest = Path(iceberg_table("t", {"label": [0]}).metadata_location.removeprefix("file://"))
    put("t/metadata/version-hint.text", "00000-other")
    assert "does not name the newest" in refusal("t")
    put("t/metadata/version-hint.text", newest.name.removesuffix(".metadata.json"))
    assert read("t").height == 1
    Path("t/metadata/version-hint.text").unlink()
    shutil.copy(newest, f"t/metadata/00001-{uuid.uuid4()}.metadata.json")
    assert "could be the newest" in refusal("t")


def test_a_damaged_iceberg_table(put, refusal):
    iceberg_table("t", {"label": [0]})
    next(Path("t/data").iterdir()).unlink()
    assert "No such file" in refusal("t")
    put("t/metadata/v7.metadata.json", "{}")
    assert "Iceberg table's metadata" in refusal("t")


def test_iceberg_tasks_follow_its_files():
    iceberg_table("t", *({"label": [label]} for label in range(4)))
    assert len(tasks_of("t", ["label"], fewest=4)) == 4


def test_a_gate_on_iceberg_equals_one_on_its_rows():
    rows = pl.DataFrame(
        {
            "label": [1, 1, 0, 0, 1, 0],
            "score": [0.9, 0.4, 0.6, 0.1, 0.8, 0.7],
            "user": [{"shop": shop} for shop in "aabbab"],
            "tags": [["x"]] * 6,
        }
    )
    iceberg_table("t", rows.head(3), rows.tail(3))
    settings = {"score": "score", "cutoff": 0.5, "by": ["user.shop"], "where": "score < 0.85"}
    found, expected = (cmgate.audit(data, **settings).to_dict() for data in ("t", rows))
    assert [s["matrix"] for s in found["segments"]] == [s["matrix"] for s in expected["segments"]]


def test_an_iceberg_table_without_rows(assert_rows):
    iceberg_table("t", {"label": [0]}).delete()
    assert_rows("t", ["label"], [])
