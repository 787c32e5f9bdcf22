import io
import json
import os
import random
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cmgate.errors import ConfigError, DataError
from cmgate.tables.open_table import open_table

FRAME = pl.DataFrame({"label": [1, 0, 1], "pred": [1, 1, None], "country": ["NA", "US", "US"]})
WRITERS = ["write_parquet", "write_ipc", "write_ipc_stream", "write_ndjson", "write_json"]


def written(writer):
    buffer = io.BytesIO()
    getattr(FRAME, writer)(buffer)
    return buffer.getvalue()


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["no ending [1]", "misnamed.csv"])
def test_content_tells_the_format(writer, name, put, read):
    assert read(put(name, written(writer))).equals(FRAME)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.xlsx", b"PK\x03\x04....", "Excel workbook"),
        ("t.parquet", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("t.parquet", b"label,pred\n1,1\n", "not Parquet"),
        ("t.csv", b"", "empty"),
        ("t.csv", b"\n\n", "no header"),
        ("t.jsonl", b'{"label": 1}\n{"label": ', "line 2 is not valid JSON"),
        ("t.jsonl", b'{"label": 1}\n7\n', "line 2 holds '7'"),
        ("t.jsonl", b'{"label": "\xe9"}\n', "--encoding"),
    ],
)
def test_what_is_no_table_is_named(name, content, words, put, refusal):
    message = refusal(put(name, content))
    assert name in message
    assert words in message


def test_json_keys_and_types_may_come_late(put, read):
    early = {"label": 1, "tags": [], "meta": {"a": 1}, "none": {}}
    late = {"label": 0.5, "tags": ["x"], "meta": {"b": "y"}, "pred": "z"}
    frame = read(put("t.jsonl", lines(*[early] * 5000, late)), list(late))
    assert frame.row(-1) == (0.5, ["x"], {"a": None, "b": "y"}, "z")


def test_json_as_python_writes_it(put, read):
    rows = [
        {"label": 1, "score": float("nan"), "meta": {"x": [1]}},
        {"label": True, "score": 0.5, "meta": {"x": 2}},
    ]
    frame = read(put("t.jsonl", lines(*rows).encode("utf-16")))
    assert frame.rows() == [("1", None, {"x": "[1]"}), ("true", 0.5, {"x": "2"})]


def test_an_arrow_stream_from_polars_whole_and_cut(put, read, refusal):
    whole = FRAME.cast({"country": pl.Categorical}).write_ipc_stream(None).getvalue()
    assert read(put("t.arrows", whole)).rows() == FRAME.rows()
    assert "cut short" in refusal(put("t.arrows", whole[:-8]))


def test_a_damaged_entry_in_a_footer_does_not_end_the_process(put, read):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"tags": [["a"], []]}), buffer, write_page_checksum=True)
    whole = buffer.getvalue()
    # A list without repetition no longer agrees with the level counts stored for its chunk.
    put("t.parquet", whole.replace(b"\x35\x04\x18\x04list", b"\x35\x00\x18\x04list"))
    with pytest.raises(DataError, match=r"t\.parquet"):
        read("t.parquet")


def test_an_arrow_stream_may_change_its_dictionary(put, read):
    batches = [pa.record_batch({"label": pa.array([x]).dictionary_encode()}) for x in "ab"]
    with pa.ipc.new_stream("t.arrows", batches[0].schema) as writer:
        for batch in batches:
            writer.write(batch)
    assert read("t.arrows")["label"].to_list() == ["a", "b"]


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet"])
def test_standard_input_can_be_opened_twice(writer, read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(written(writer))))
    assert read("-").height == read(["-", "-"]).height == 3
    table = open_table("-", [])
    assert (table.name, table.files) == ("standard input", [])


def test_a_pipe_can_be_opened_twice(read):
    for rows in (1, 2):
        source, sink = os.pipe()
        os.write(sink, b"label\n" + b"1\n" * rows)
        os.close(sink)
        assert read(f"/dev/fd/{source}").height == read(f"/dev/fd/{source}").height == rows
        os.close(source)


@pytest.mark.parametrize("convert", ["clone", "lazy", "to_arrow", "to_pandas"])
def test_frames(convert, read):
    assert read(getattr(FRAME, convert)()).rows() == FRAME.rows()


def test_pandas_with_an_index_mixed_objects_and_odd_names(read):
    frame = pd.DataFrame({"label": [1, "1"], 7: [object(), None], "country": ["NO", "US"]})
    found = read(frame.set_index("country"), ["label", "country"])
    assert found.rows() == [("1", "NO"), ("1", "US")]


@pytest.mark.parametrize("data", [7, {"label": [1]}, [], [1, 2], "", b"x", pd.Series([1]), None])
def test_other_objects_are_wrong_usage(data):
    with pytest.raises(ConfigError):
        open_table(data, [])


def test_names_that_look_like_patterns(put, read):
    name = put("t.parquet", {"*": [1], "^a.*$": [2], "ab": [3]})
    assert read(name, ["^a.*$", "*"]).rows() == [(2, 1)]
    assert read(put("t.csv", "*,^a.*$,ab\n1,2,3\n"), ["^a.*$", "*"]).rows() == [("2", "1")]


@pytest.mark.parametrize("writer", [*WRITERS, "write_csv"])
def test_damage_gives_a_table_or_a_data_error(writer, put, read):
    rng, whole = random.Random(1), written(writer)
    refused = 0
    for _ in range(40):
        data = bytearray(whole)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        try:
            read(put("t", bytes(data if rng.random() < 0.7 else whole[: rng.randrange(len(data))])))
        except DataError:
            refused += 1
    assert refused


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
