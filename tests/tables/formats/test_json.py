import json

import pandas as pd
import polars as pl
import pytest

from cmgate.errors import DataError
from cmgate.tables.formats.options import ReadOptions
from cmgate.tables.open_table import open_table

COLUMNS = {"label": [1, 0, 1], "pred": [1, 1, None], "country": ["NA", "US", "US"]}
ROWS = list(zip(*COLUMNS.values(), strict=True))
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("index", [None, ["c", "a", "b"]])
@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
def test_each_orientation_of_pandas(orient, index, indent, put, read):
    text = pd.DataFrame(COLUMNS, index).to_json(orient=orient, indent=indent)
    assert read(put("t.json", text), list(COLUMNS)).rows() == ROWS


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_the_index_is_a_column(orient, put, read):
    text = pd.DataFrame(COLUMNS, ["c", "a", "b"]).to_json(orient=orient)
    assert read(put("t.json", text))["index"].to_list() == ["c", "a", "b"]


@pytest.mark.parametrize("orient", ["columns", "index", "values"])
def test_columns_named_by_number(orient, put):
    table = open_table(put("t.json", pd.DataFrame(ROWS * 2).to_json(orient=orient)), ["0", "1"])
    assert table.parts(["0", "1", "2"])[0].frame.collect().rows() == ROWS * 2


def test_rows_as_arrays_need_a_header(put, refusal):
    name = put("t.json", json.dumps(ROWS))
    assert "--header" in refusal(name)
    table = open_table(name, ["label"], ReadOptions(header=tuple(COLUMNS)))
    assert table.parts(list(COLUMNS))[0].frame.collect().rows() == ROWS


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(COLUMNS),
        json.dumps(COLUMNS, indent=1),
        json.dumps({"model": "v3", "classes": [0, 1], **COLUMNS}),
        json.dumps({"model": "v3", **{n: dict(enumerate(c)) for n, c in COLUMNS.items()}}),
        json.dumps({"model": "v3", "predictions": RECORDS}),
        json.dumps({"classes": [0, 1], "rows": RECORDS}),
        json.dumps([list(COLUMNS), *ROWS]),
        "\n".join(json.dumps(row, indent=1) for row in RECORDS),
        lines(*RECORDS),
    ],
)
@pytest.mark.parametrize("name", ["t.json", "no ending"])
def test_other_layouts(text, name, put, read):
    assert read(put(name, text), list(COLUMNS)).rows() == ROWS


@pytest.mark.parametrize("odd", [{"pred": [1, 1]}, {"country": "US"}])
def test_columns_of_unequal_lengths_are_not_taken_for_one_row(odd, put, refusal):
    assert f"but {next(iter(odd))!r} has" in refusal(put("t.json", json.dumps(COLUMNS | odd)))


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("t.jsonl", {"label": ["a", "b"], "pred": ["a", "c"]}),
        ("part-00000.json", {"label": ["a", "b"], "pred": ["a", "c"]}),
        ("t.json", {"label": 1, "pred": [0.25, 0.75]}),
        ("t.json", {"label": 1, "pred": 0}),
    ],
)
def test_one_row_stays_one_row(name, row, put, read):
    assert read(put(name, lines(row))).to_dicts() == [row]


def test_objects_with_differing_keys(put, read):
    rows = [{"scores": {"a": 1, "b": 0.5}}, {"scores": {"c": 0.25}}]
    expected = [(1.0, 0.5, None), (None, None, 0.25)]
    assert read(put("t.jsonl", lines(*rows))).unnest("scores").rows() == expected
    assert read(put("t.json", json.dumps(rows))).unnest("scores").rows() == expected


def test_objects_with_keys_of_their_own_stay_text(put, read):
    frame = read(put("t.jsonl", lines(*({"label": 1, "by_id": {n: 1}} for n in range(4000)))))
    assert frame.schema == {"label": pl.Int64, "by_id": pl.String}
    assert frame.row(-1) == (1, '{"3999": 1}')


@pytest.mark.parametrize("write", [lambda rows: lines(*rows), json.dumps])
def test_half_an_emoji_is_no_obstacle(write, put, read):
    rows = [{"label": 1, "text": text} for text in ("\U0001f600\ud83d", "\\ud83d")]
    cut, escaped = read(put("t.json", write(rows)))["text"]
    assert (cut[0], escaped) == ("\U0001f600", "\\ud83d")


def test_integers_keep_their_digits_beside_fractions(put, read):
    name = put("t.json", json.dumps({"label": [2**53 + 1, 0.5], "pred": [2**62, 1]}))
    assert read(name).rows() == [(str(2**53 + 1), 2**62), ("0.5", 1)]


@pytest.mark.parametrize(
    "text",
    ['{"label": 1}\n{"label": secret}', '{"label": 1}\n"secret"', '[{"label": 1}, "secret"]'],
)
def test_a_quoted_line_is_private(text, put, read):
    with pytest.raises(DataError, match="secret") as caught:
        read(put("t.json", text))
    assert "secret" not in caught.value.shareable


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
def test_endless_nesting_is_refused(name, put, refusal):
    deep = '{"label": ' + "[" * 100_000 + "]" * 100_000 + "}\n"
    assert "nested too deeply" in refusal(put(name, deep))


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
