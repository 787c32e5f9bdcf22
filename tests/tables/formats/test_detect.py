import io
import os
import random
import sys

import polars as pl
import pyarrow as pa
import pytest

from cmgate.errors import DataError
from cmgate.tables.open_table import open_table

FRAME = pl.DataFrame({"label": [1, 0, 1], "pred": [1, 1, None], "country": ["NA", "US", "US"]})
WRITERS = ["write_parquet", "write_ipc", "write_ipc_stream", "write_ndjson", "write_json"]


def written(writer):
    buffer = io.BytesIO()
    getattr(FRAME, writer)(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["no ending [1]", "misnamed.csv"])
def test_content_tells_the_format(writer, name, put, read):
    assert read(put(name, written(writer))).equals(FRAME)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.orc", b"ORC\n....", "an ORC file"),
        ("t.parquet", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("t.parquet", b"label,pred\n1,1\n", "not Parquet"),
        ("t.csv", b"", "empty"),
        ("t.json", b"[]", "holds no rows"),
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


def test_an_arrow_stream_from_polars_whole_and_cut(put, read, refusal):
    whole = FRAME.cast({"country": pl.Categorical}).write_ipc_stream(None).getvalue()
    assert read(put("t.arrows", whole)).rows() == FRAME.rows()
    assert "cut short" in refusal(put("t.arrows", whole[:-8]))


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
