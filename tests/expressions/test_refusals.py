import random

import polars as pl
import pytest

from cmgate.errors import ConfigError, DataError
from cmgate.expressions.sql import named_columns
from tests.expressions.tables import Table, exported

TYPED = pl.DataFrame(
    {"n": [1, 20], "x": [0.5, None], "s": ["a", "b"], "f": [True, False], "d": ["2027-01-02", None]}
).with_columns(pl.col("d").str.to_date())


def test_named_columns():
    sql = """a > 1 AND lower("B c") IN ('d', m.e) AND extract(year FROM a) = 2 -- f"""
    assert named_columns(sql, "where") == ["a", "B c", "m.e"]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("n IN (SELECT n FROM read_csv('other.csv'))", "query"),
        ("EXISTS (FROM read_csv('other.csv'))", "Expected"),
        ("read_parquet('other.parquet')", "no function"),
        ("n > avg(n)", "one row at a time"),
        ("round(sum(n)) > 1", "one row at a time"),
        ("count(*) > 1", "one row at a time"),
        ("count(1) > 1", "one row at a time"),
        ("rank() OVER (ORDER BY n) = 1", "one row at a time"),
        ("random() < 0.5", "one row at a time"),
        ("unnest([1, 2]) = n", "one row at a time"),
        ("columns('n') = 1", "one row at a time"),
        ("n > arg_max(n, x)", "one row at a time"),
        ("chr(stddev_samp(n)) = 'a'", "one row at a time"),
        ("n = 1 foo", "found 'foo'"),
        ("n = 1 AS foo", "found 'AS foo'"),
        ("n = 1; DROP TABLE t", "cannot be read"),
        ("s = 'open", "single quotes"),
        ("s = \u2018a\u2019", "single quotes"),
        ("n >", "it ends"),
        ("", "it ends"),
        pytest.param("(" * 5000 + "f" + ")" * 5000, "nested", id="deep"),
        pytest.param("n" + " + 1" * 5000, "nested", id="chain"),
        pytest.param("CASE " + "WHEN f THEN f " * 501 + "END", "branches", id="case"),
        pytest.param("n = 1 OR " * 3000 + "f", "use IN", id="many"),
        pytest.param("f OR " * 50_000, "longer", id="long"),
    ],
)
def test_refused_without_a_table(sql, message):
    with pytest.raises(ConfigError, match=f"in baseline.where.*{message}"):
        named_columns(sql, "baseline.where")
    with pytest.raises(ConfigError, match=message):
        Table(TYPED).columns.condition(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "n",
        "s",
        "n + 1",
        "'a'",
        "f AND n",
        "NOT x",
        "d > 2027-01-02",
        "n + 'a' > 1",
        "d - d > 7",
        "d > '01/02/2027'",
    ],
)
def test_conditions_that_make_no_sense(sql):
    for frame in (TYPED, exported(TYPED)):
        with pytest.raises(ConfigError, match="in where"):
            Table(frame).columns.condition(sql)


def test_a_leading_zero_cannot_match_a_number():
    with pytest.raises(ConfigError, match="leading zero"):
        Table(TYPED).columns.condition("n != '01'")


def test_long_lists():
    table = Table(TYPED)
    assert table.rows(f"n IN ({', '.join(map(str, range(2, 5000)))})") == [1]
    assert table.rows(" OR ".join(f"n = {i}" for i in range(2, 500))) == [1]
    branches = " ".join(f"WHEN {i} THEN {-i}" for i in range(490))
    assert table.rows(f"CASE n {branches} END = -20") == [1]


ATOMS = """n;x;s;f;d;nope;0;1;-1;2.5;1e999;99999999999999999999999;NULL;TRUE;'';'a';'1';'%';'day'
'2027-01-02';'0001-01-01';now();current_date;[1,2];INTERVAL '1 day'
"""
SHAPES = """? = ?;? != ?;? < ?;? >= ?;? <=> ?;? + ?;? - ?;? * ?;? / ?;? % ?;? // ?;? || ?;? & ?;-?
? AND ?;? OR ?;NOT ?;? IS NULL;? IS TRUE;? IN (?, ?);? BETWEEN ? AND ?;? LIKE ?;? ~ ?;?[?];?::date
CAST(? AS INT);CAST(? AS BOOLEAN);TRY_CAST(? AS TIME);?::text;CASE WHEN ? THEN ? ELSE ? END
if(?, ?, ?);coalesce(?, ?);nullif(?, ?);greatest(?, ?);round(?, ?);abs(?);lower(?);substr(?, ?)
year(?);date_trunc(?, ?);date_part(?, ?);strftime(?, ?);? AT TIME ZONE 'UTC';? ?;? (?"""


def pick(rng, choices):
    return rng.choice(choices.strip().replace("\n", ";").split(";"))


def random_sql(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return pick(rng, ATOMS)
    first, *rest = pick(rng, SHAPES).split("?")
    return "(" + first + "".join(random_sql(rng, depth - 1) + piece for piece in rest) + ")"


def test_any_sql_gives_a_value_or_a_message():
    rng = random.Random(3)
    tables, outcomes = [Table(TYPED), Table(exported(TYPED))], set()
    for _ in range(600):
        try:
            outcomes.add(rng.choice(tables).columns.condition(random_sql(rng, 2)).dtype)
        except (ConfigError, DataError) as error:
            outcomes.add(type(error))
    assert outcomes == {pl.Boolean(), ConfigError, DataError}
