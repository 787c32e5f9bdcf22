from datetime import date

import polars as pl
import pytest

from cmgate.errors import ConfigError, DataError
from cmgate.expressions import names
from cmgate.expressions.names import find_column
from tests.expressions.tables import AS_OF, Table


def test_find_column():
    assert find_column("age", ["Age", "age"]) == "age"
    assert find_column("année", [" ANNE\u0301E "]) == " ANNE\u0301E "
    assert find_column("age", ["wage"]) is None
    with pytest.raises(DataError, match="'Age', 'AGE'"):
        find_column("age", ["Age", "AGE"])


@pytest.mark.parametrize("name", ["*", "^a.*$", 'a "b"', "a.b", "_slot1_", "end", ""])
def test_any_name_is_just_a_name(name):
    table = Table({name: ["1"], "ab": ["2"], "s": [{name: 3}]})
    in_sql = '"' + name.replace('"', '""') + '"'
    assert table.columns.get(name).expr.meta.root_names() == [name]
    assert table.values(table.columns.number(name)) == [1]
    assert table.values(table.columns.get(f"s.{name}")) == [3]
    assert table.rows(f"least({in_sql}, ab, 5) = 1 AND s.{in_sql} = 3") == [0]


def test_struct_fields():
    table = Table({"m": [{"Geo": {"lat": "1,5"}, "k": 1}], "m.k": [2]})
    assert table.columns.has("M.geo.lat")
    assert not table.columns.has("m.geo.lon")
    assert table.values(table.columns.number("m.geo.lat")) == [1.5]
    assert table.values(table.columns.get("m.k")) == [2]
    assert table.rows("m.geo.lat > 1 AND m->'Geo' IS NOT NULL") == [0]


def test_lists():
    table = Table({"tags": [["a", "b"], ["c"]]})
    assert table.rows("array_contains(tags, 'c')") == [1]
    assert table.rows("tags[2] = 'b' AND array_length(tags) = 2") == [0]


def test_an_absent_column_is_named_with_those_found():
    table = Table({"country": ["NO"], "m": [{"score": 1}]})
    with pytest.raises(DataError, match=r"t\.csv.*Did you mean 'm\.score'.*'country', 'm'"):
        table.columns.get("m.scor")
    with pytest.raises(DataError, match="single quotes"):
        table.columns.condition('country = "NO"')


def test_derived_columns_are_written_out_with_their_rules():
    table = Table({"cents": ["150", "x", "50"]}, big="Euros >= 1", euros="cents / 100")
    value = table.columns.condition("big OR euros < 0")
    assert set(value.expr.meta.root_names()) == {"cents"}
    assert table.frame.select(value.expr).to_series().to_list() == [True, None, False]
    assert table.broken(value) == ["x"]
    assert value.rules[0].column == "cents"


def test_derived_text_is_read_like_a_column():
    table = Table({"key": ["a:1,5", "b:12"]}, size="split_part(key, ':', 2)", one="1", no="NULL")
    assert table.rows("size > 2") == [1]
    assert table.values(table.columns.number("one")) == [1, 1]
    assert table.values(table.columns.number("no")) == [None, None]


def test_a_derived_column_can_replace_the_one_it_is_made_from():
    table = Table({"x": [1]}, x="x + 1", y="x * 10")
    assert table.values(table.columns.get("y")) == [20]


@pytest.mark.parametrize(
    ("derive", "message"),
    [
        ({"c0": "c0 + 1"}, "'c0' -> 'c0'"),
        ({"c0": "c1", "c1": "c0"}, "'c0' -> 'c1' -> 'c0'"),
        ({f"c{i}": f"c{i + 1}" for i in range(500)}, "limit"),
        ({f"c{i}": f"c{i + 1} * c{i + 1}" for i in range(25)} | {"c25": "x"}, "too large"),
    ],
)
def test_derivations_that_never_end(derive, message):
    with pytest.raises(ConfigError, match=message):
        Table({"x": ["1"]}, **derive).columns.get("c0")


def test_flags_in_text():
    table = Table({"f": ["Yes", "no", " t", "", "NA"], "g": ["TRUE", "FALSE", "maybe", "", ""]})
    assert (table.rows("f"), table.rows("NOT f")) == ([0, 2], [1])
    assert table.broken(table.columns.condition("g")) == ["maybe"]


def test_na_is_missing_only_among_numbers():
    table = Table({"country": ["NO", "NA"], "amount": ["1", "NA"]})
    assert (table.rows("country IS NULL"), table.rows("amount IS NULL")) == ([], [1])


def test_junk_does_not_turn_numbers_into_text():
    table = Table({"a": ["9", "10", "oops"], "b": ["10", "9", "1"]})
    assert table.broken(table.columns.condition("a > b")) == ["oops"]
    assert table.rows("TRY_CAST(a AS INT) > b") == [1]


@pytest.mark.parametrize("hive_schema", [{"day": pl.String}, {"day": pl.Date}])
def test_conditions_and_windows_skip_partitions(tmp_path, hive_schema):
    frame = pl.DataFrame({"day": [date(2027, 1, 1), date(2027, 1, 20)], "x": [1, 2]})
    frame.write_parquet(tmp_path, partition_by="day")
    columns = Table(frame.cast(hive_schema)).columns
    for value in (columns.condition("day < '2027-01-02'"), columns.within("day", None, AS_OF)):
        plan = pl.scan_parquet(tmp_path, hive_schema=hive_schema).filter(value.expr).explain()
        assert "day=2027-01-01" in plan
        assert "day=2027-01-20" not in plan
        assert "other sources" not in plan


def test_looking_up_many_columns_folds_each_name_once(monkeypatch):
    table, calls, folded = Table({f"C{i}": [i] for i in range(2000)}), [], names.folded
    monkeypatch.setattr(names, "folded", lambda name: calls.append(name) or folded(name))
    assert all(table.columns.has(f"c{i}") for i in range(2000))
    assert len(calls) < 10 * 2000
