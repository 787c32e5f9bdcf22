import io
import json
import random
import uuid
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cmgate.errors import DataError
from cmgate.tables.formats import parquet
from cmgate.tables.open_table import open_table

TIMES = [datetime(1, 1, 1), datetime(2026, 6, 1, 0, 0, 0, 1), datetime(9999, 12, 31)]


def by_duckdb(path, unused, options=""):
    rows = f"SELECT i % 2 AS label, i % 3 AS k, {unused} AS odd FROM range(6) AS t(i)"
    duckdb.sql(f"COPY ({rows}) TO '{path}' (FORMAT parquet{options})")
    return path


@pytest.mark.parametrize(
    "unused", ["{'a': i}::VARIANT", "'POINT(1 2)'::GEOMETRY", "INTERVAL 3 DAY", "[INTERVAL 3 DAY]"]
)
def test_types_that_polars_cannot_open(unused, read, capfd):
    path = by_duckdb("t.parquet", unused)
    assert read(path, ["label"])["label"].to_list() == [0, 1] * 3
    assert read(path).height == 6
    assert "panicked" not in capfd.readouterr().err


def test_an_interval_reads_as_iso_8601(read):
    path = by_duckdb(
        "t.parquet", "if(i = 0, NULL, INTERVAL '1 month 3 days' + to_milliseconds(500 * i))"
    )
    assert read(path)["odd"].to_list()[:3] == [None, "P1M3DT0.5S", "P1M3DT1S"]


def test_such_files_keep_their_partitions_filters_and_slices(read):
    by_duckdb("t", "INTERVAL 3 DAY", ", PARTITION_BY (k)")
    pl.DataFrame({"label": [7]}).write_parquet("t/k=3/plain.parquet", mkdir=True)
    assert read("t", ["k", "label"]).sort("k", "label").rows()[-3:] == [(2, 0), (2, 1), (3, 7)]
    (part,) = open_table("t", []).parts(["label", "k"])
    assert part.frame.filter(pl.col("k") == 1, pl.col("label") == 1).collect().height == 1
    assert part.frame.slice(3, 2).collect()["k"].to_list() == [1, 2]
    assert part.frame.select(pl.len()).collect().item() == 7


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_times_reach_beyond_2262(store_schema, read):
    table = pa.table({"at": TIMES, "within": [{"at": at} for at in TIMES], "label": [1, 0, 1]})
    for name in "ab":
        options = {"use_deprecated_int96_timestamps": True, "store_schema": store_schema}
        pq.write_table(table, f"{name}.parquet", **options)
    assert read(["a.parquet", "b.parquet"], ["at", "label"])["at"].to_list() == TIMES * 2
    assert read("a.parquet", ["within"]).unnest("within")["at"].to_list() == TIMES


@pytest.mark.parametrize("writer", ["pandas", "polars", "duckdb"])
def test_what_the_usual_writers_write_is_left_to_polars(writer):
    frame = pd.DataFrame(
        {
            "text": ["a"],
            "category": pd.Categorical(["a"]),
            "ordered": pd.Categorical(["a"], ordered=True),
            "numbered": pd.Categorical([1]),
            "small": np.uint8([1]),
            "at": pd.to_datetime(["2026-01-02"]).as_unit("s"),
            "zoned": pd.to_datetime(["2026-01-02"]).tz_localize("Europe/Oslo"),
            "day": [TIMES[1].date()],
            "scores": [[0.5]],
            "meta": [{"a": [1]}],
        }
    )
    if writer == "pandas":
        frame.to_parquet("t.parquet")
    elif writer == "polars":
        pl.from_pandas(frame).cast({"ordered": pl.Enum(["a"])}).write_parquet("t.parquet")
    else:
        duckdb.from_df(frame).write_parquet("t.parquet")
    table = open_table("t.parquet", [])
    scans = {name: table.parts([name])[0].frame.explain() for name in frame}
    assert [name for name, plan in scans.items() if "Parquet SCAN" not in plan] == []


def test_converted_columns_are_left_to_polars():
    table = pa.table({"at": TIMES, "amount": [Decimal(1)] * 3, "id": [uuid.uuid4()] * 3})
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True)
    (part,) = open_table("t.parquet", []).parts(table.column_names)
    assert "Parquet SCAN" in part.frame.explain()


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"])
def test_encodings_that_polars_lacks(encoding, read):
    table = pa.table({"amount": [Decimal("1.5"), None]})
    pq.write_table(table, "t.parquet", use_dictionary=False, column_encoding=encoding)
    assert read("t.parquet")["amount"].to_list() == [Decimal("1.5"), None]


def test_files_that_store_a_column_differently(read):
    one = uuid.uuid4()
    pq.write_table(pa.table({"id": [one], "p": np.float16([0.1])}), "a.parquet")
    pq.write_table(pa.table({"id": [str(one)], "p": np.float32([0.1])}), "b.parquet")
    assert read(["a.parquet", "b.parquet"]).rows() == [(str(one), np.float32(0.1))] * 2


@pytest.mark.parametrize(
    "stale",
    [{"label": [1]}, {"pred": [1], "label": [1]}, {"label": ["a"], "pred": [0.5]}],
    ids=["fewer columns", "another order", "other types"],
)
def test_an_arrow_schema_left_from_an_earlier_file(stale, read):
    earlier = io.BytesIO()
    pq.write_table(pa.table(stale), earlier)
    table = pa.table({"label": [1, 0], "pred": [5, 6]})
    with pq.ParquetWriter("t.parquet", table.schema, store_schema=False) as writer:
        writer.write(table)
        writer.add_key_value_metadata(pq.read_metadata(earlier).metadata)
    assert read("t.parquet").to_dict(as_series=False) == table.to_pydict()


@pytest.mark.parametrize(("stated", "fine"), [(0, True), (36, False)])
def test_a_footer_with_another_total(stated, fine, put, read, refusal):
    whole = Path(put("t.parquet", {"label": [1] * 37})).read_bytes()
    total = b"\x16%c\x19\x1c"  # the number of rows, doubled, and then the list of row groups
    assert whole.count(total % 74) == 1
    put("t.parquet", whole.replace(total % 74, total % (2 * stated)))
    assert read("t.parquet").height == 37 if fine else "row counts" in refusal("t.parquet")


@pytest.mark.parametrize("form", ["to_parquet", "to_feather", "arrow table"])
def test_a_named_range_index_is_a_column(form, read):
    frame = pd.DataFrame({"pred": [1, 0, 1]}, pd.RangeIndex(100, 94, -2, name="row_id"))
    data = pa.table(frame) if form == "arrow table" else getattr(frame, form)("t") or "t"
    assert read(data, ["row_id", "pred"]).rows() == [(100, 1), (98, 0), (96, 1)]
    assert read(data, ["row_id"]).height == 3


def test_each_file_has_its_own_range_and_a_stale_one_is_ignored(read):
    frame = pd.DataFrame({"pred": range(5)}).rename_axis("row_id")
    frame[:2].to_parquet("a.parquet")
    frame[2:].to_parquet("b.parquet", row_group_size=2)
    assert read(["a.parquet", "b.parquet"])["row_id"].to_list() == [0, 1, 2, 3, 4]
    pq.write_table(pa.table(frame).take([4, 1]), "c.parquet")
    assert read("c.parquet").columns == ["pred"]


def test_class_labels_of_hugging_face(read):
    names = {"names": ["bad", "good"], "_type": "ClassLabel"}
    features = {
        "label": names,
        "tags": {"feature": names, "_type": "List"},
        "n": {"_type": "Value"},
    }
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"label": [1, -1], "tags": [[0], [1]], "n": [-1, 0]}, metadata=metadata)
    pq.write_table(table, "t.parquet")
    for data in ("t.parquet", table):
        opened = open_table(data, [])
        assert [opened.class_names(name) for name in features] == [("bad", "good")] * 2 + [()]
        assert read(data, ["label", "n"]).rows() == [(1, -1), (None, 0)]


@pytest.mark.parametrize("checksums", [False, True])
def test_only_a_file_with_checksums_is_read_twice(checksums, read, monkeypatch):
    verified = []
    monkeypatch.setattr(parquet, "verify_checksums", lambda _, due: verified.append(due))
    table = pa.table({"label": range(50_000), "pred": range(50_000)})
    pq.write_table(table, "t.parquet", write_page_checksum=checksums)
    read("t.parquet", ["pred"])
    assert verified == [{"pred"}] * checksums


def test_a_damaged_entry_in_a_footer_does_not_end_the_process(put, read):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"tags": [["a"], []]}), buffer, write_page_checksum=True)
    whole = buffer.getvalue()
    # A list without repetition no longer agrees with the level counts stored for its chunk.
    put("t.parquet", whole.replace(b"\x35\x04\x18\x04list", b"\x35\x00\x18\x04list"))
    with pytest.raises(DataError, match=r"t\.parquet"):
        read("t.parquet")


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_checksums_catch_any_flipped_byte_that_changes_a_needed_column(version, put, read):
    rng = random.Random(2)
    table = pa.table(
        {
            "id": range(300),
            "meta": [{"label": rng.choice("abc")} for _ in range(300)],
            "score": [rng.random() for _ in range(300)],
        }
    )
    pq.write_table(
        table,
        "t.parquet",
        write_page_checksum=True,
        compression="none",
        data_page_version=version,
        row_group_size=200,
        max_rows_per_page=50,
    )
    with open("t.parquet", "rb") as file:
        whole = file.read()
    columns = ["meta", "score"]
    expected = pl.from_arrow(table).select(columns)
    footer = int.from_bytes(whole[-8:-4], "little") + 8
    caught = []
    for at in rng.sample(range(len(whole) - footer), 150):
        put("t.parquet", whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        try:
            assert read("t.parquet", columns).equals(expected)
        except DataError as error:
            caught.append(str(error))
    assert any("'meta.label' does not match its checksum in row group 2" in m for m in caught)
    assert not any("'id'" in message for message in caught)
