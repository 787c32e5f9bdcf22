import json

import polars as pl
import pyarrow as pa
import pytest

from cmgate.errors import ConfigError, DataError
from tests.expressions.tables import Table

ROWS = [
    {"b": [{"c": 1}, {"c": 2}], "tags": {"region": "north", "a b": "x"}},
    {"b": [{"c": 3}], "tags": {"region": "south", "a b": None}},
    None,
]
WITH_MAP = pl.Struct(
    {"b": pl.List(pl.Struct({"c": pl.Int64})), "tags": pl.Map(pl.String, pl.String)}
)
FORMS = {
    "struct": pl.Series(ROWS),
    "map": pl.Series(ROWS, dtype=WITH_MAP),
    "json": pl.Series([row and json.dumps(row) for row in ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a.b[1].c", ["1", "3", None]),
        ("a.b[2].c", ["2", None, None]),
        ("a.b[-1]['c']", ["2", "3", None]),
        ("A.tags.region", ["north", "south", None]),
        ("a.tags['region']", ["north", "south", None]),
        ("a['tags']['a b']", ["x", None, None]),
    ],
)
def test_a_name_and_sql_reach_the_same_place(form, path, expected):
    table = Table({"a": FORMS[form]}, derived=path)
    for name in (path, "derived"):
        assert table.columns.has(name)
        found = table.values(table.columns.get(name))
        assert [value and str(value) for value in found] == expected


@pytest.mark.parametrize("form", FORMS)
def test_conditions(form):
    table = Table({"a": FORMS[form]})
    assert table.rows("a.b[1].c > 2") == [1]
    assert table.rows("a -> 'tags' ->> 'region' = 'north'") == [0]
    assert table.rows("a.b[2] IS NULL") == [1, 2]


def test_places_that_do_not_exist():
    table = Table({"a": FORMS["struct"], "word": ["x", "y", "z"]})
    assert not any(map(table.columns.has, ["a.z", "a.b[0]", "a.b.c", "word.x", "word[1]", "a.b["]))
    with pytest.raises(DataError, match=r"Did you mean 'a\.tags\.region'"):
        table.columns.get("a.tags.regoin")
    with pytest.raises(ConfigError, match="count from 1"):
        table.columns.condition("a.b[0].c = 1")


def test_text_that_is_not_json_breaks_a_rule():
    table = Table({"a": ['{"k": 1}', "{}", "{k: 2}", "", "null", "NA"]})
    assert table.broken(table.columns.get("a.k")) == ["{k: 2}"]


def test_a_json_path_and_a_map_of_numbers():
    scores = pl.Series([{1: 0.25}, {0: 0.5}], dtype=pl.Map(pl.Int64, pl.Float64))
    table = Table({"p": scores, "a": ['{"b": [5]}', '{"b": [6]}'], "k": [1, 1]})
    assert table.values(table.columns.get("p[1]")) == [0.25, None]
    assert table.rows("p[k] = 0.25") == [0]
    assert table.rows("json_extract(a, '$.b[0]') = 6") == [1]


def test_a_tensor_is_an_array():
    stored = pa.array([[0.25, 0.75]], pa.list_(pa.float64(), 2))
    tensor = pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(pa.float64(), [2]), stored)
    table = Table(pl.from_arrow(pa.table({"p": tensor})))
    assert table.columns.get("p").dtype == pl.Array(pl.Float64, 2)
    assert table.values(table.columns.get("p[2]")) == [0.75]
