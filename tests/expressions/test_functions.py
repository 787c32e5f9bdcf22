"""Functions and operators give DuckDB's values, from a typed table and from its export."""

import math
import random
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pytest

from cmgate.errors import ConfigError
from cmgate.expressions.formula import formula
from cmgate.expressions.functions import FUNCTIONS
from cmgate.expressions.terms import merged
from tests.expressions.tables import Table, exported

TYPED = pl.DataFrame(
    {
        "i": [7, -7, 0, 3, None, 2, -1, 12],
        "j": [2, 2, -3, -2, 1, None, 4, 1],
        "x": [2.5, -2.5, 2.7, 0.125, 1234.5, None, 8.0, -0.4],
        "s": ["abc", "a%c", "Øst_1", None, "x", "a,b,c", "ABSTAIN", "ba"],
        "t": [
            *(
                datetime(2026 + n % 3, 1 + 2 * n, 31 - 3 * n, 4 * n, 9 * n, 11 * n)
                for n in range(6)
            ),
            datetime(2027, 1, 3),
            None,
        ],
    }
)
# The leaves and the shapes of each type. A letter in braces is an expression of that type.
LEAVES = {
    "i": "i; j; 1; 2; -1; 0; -3",
    "x": "x; x; 0.5e0; -1.75e0; (i * 1e0)",
    "s": "s; s; 'a'; 'bc'; ''; ','",
    "t": "t; t; TIMESTAMP '2027-02-28 10:00:00'",
    "b": "(i > 0); (s IS NULL); (x < 1)",
}
SHAPES = {
    "i": """{i} + {i}; {i} - {i}; {i} * {i}; -({i}); {i} % 3; {i} % -2; {i} // 2; {i} // -3
        abs({i})
        sign({i})::BIGINT; {i} & {i}; {i} | {i}; length({s}); strpos({s}, {s}); coalesce({i}, {i})
        nullif({i}, {i}); greatest({i}, {i}); least({i}, {i}); if({b}, {i}, {i}); year({t})
        month({t}); day({t}); quarter({t}); week({t}); weekday({t}); dayofweek({t}); isodow({t})
        dayofyear({t}); hour({t}); minute({t}); second({t}); date_part('isoyear', {t})
        date_diff('day', {t}, {t}); date_diff('month', {t}, {t}); date_diff('hour', {t}, {t})
        date_diff('week', {t}, {t}); date_diff('year', {t}, {t}); bit_length({s}::text)
        CAST({x} + 0.01 AS BIGINT); CAST({b} AS INT); array_length(string_split({s}, ','))""",
    "x": """{x} + {x}; {x} * {i}; {x} - {i}; {i} / 4; {x} % 2; round({x}); round({x}, 2)
        round({x}, -1); trunc({x}); floor({x}); ceil({x}); abs({x}); sqrt(abs({x})); cbrt({x})
        log(2, abs({x}) + 1); log(abs({x}) + 1); ln(abs({x}) + 1); log2(abs({x}) + 1); sin({x})
        pow({x}, 2); pow(2, j); atan2({x}, 2); coalesce({x}, {i}); greatest({x}, {i}); epoch({t})
        CASE WHEN {b} THEN {x} WHEN {b} THEN {i} END""",
    "s": """{s} || {s}; concat({s}, {s}); concat_ws('-', {s}, {s}); lower({s}); upper({s})
        reverse({s}); substr({s}, {i}); substr({s}, {i}, {i}); left({s}, {i}); right({s}, {i})
        replace({s}, 'a', '$1'); split_part({s}, ',', {i}); lpad({s}, 4, 'xy'); rpad({s}, 4, '0')
        trim({s}, 'a'); ltrim({s}, 'ab'); rtrim({s}, 'c'); coalesce({s}, {s}); nullif({s}, 'abc')
        regexp_extract({s}, '(a)(.)', 2); regexp_replace({s}, '(a|c)', '<\\1$>')
        regexp_replace({s}, 'A', '', 'gi'); strftime({t}, '%Y-%m'); CAST({i} AS VARCHAR)
        string_split({s}, ',')[j]; CASE WHEN {b} THEN {s} ELSE {s} END""",
    "t": """{t} + INTERVAL '1 month'; {t} - INTERVAL '1.5 hours'; {t} + INTERVAL '-2 days'
        date_trunc('week', {t})::TIMESTAMP; date_trunc('quarter', {t})::TIMESTAMP
        epoch_ms({i} * 1000); coalesce({t}, {t}); greatest({t}, {t})""",
    "b": """{i} < {i}; {x} >= {i}; {s} != 'abc'; {s} IN ('a', 'x'); {s} < 'b'; {t} > {t}; NOT {b}
        {b} AND {b}; {b} OR {b}; {s} LIKE 'a%'; {s} LIKE '%!%%' ESCAPE '!'
        {s} ILIKE 'øst!__' ESCAPE '!'
        {s} NOT LIKE '_'; {s} LIKE {s}; regexp_matches({s}, '^a.'); contains({s}, {s}); {s} IS NULL
        starts_with({s}, {s}); {i} BETWEEN {i} AND {i}; {i} NOT IN (1, {i}); {x} IS NULL
        {i} IS DISTINCT FROM {i}; lower({s} || 'a') = s
        list_contains(string_split({s}, ','), 'b')""",
}


def options(text):
    return [option.strip() for line in text.splitlines() for option in line.split(";")]


def filled(shape, rng, depth):
    def part(kind):
        if depth == 0:
            return rng.choice(options(LEAVES[kind]))
        return filled(rng.choice(options(SHAPES[kind])), rng, depth - 1)

    first, *rest = shape.split("{")
    return "(" + first + "".join(part(piece[0]) + piece[2:] for piece in rest) + ")"


def comparable(value):
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    if isinstance(value, float | Decimal):
        return pytest.approx(float(value), rel=1e-9, abs=1e-9)
    return value


@pytest.fixture(scope="module")
def database():
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("t", TYPED.to_arrow())
        yield connection


@pytest.mark.parametrize("shape", [shape for text in SHAPES.values() for shape in options(text)])
def test_values_agree_with_duckdb(database, shape):
    rng = random.Random(shape)
    for depth in (0, 0, 1):
        sql = filled(shape, rng, depth)
        expected = [
            comparable(value) for (value,) in database.sql(f"SELECT {sql} FROM t").fetchall()
        ]
        table = Table(TYPED, out=sql)
        found = table.frame.with_columns(out=table.columns.get("out").expr)["out"]
        assert [comparable(v) if isinstance(v, datetime) else v for v in found] == expected, sql


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("coalesce(s, '') != 'ABSTAIN'", [0, 1, 2, 3, 4, 5, 7]),
        ("NOT coalesce(s, '') IN ('ABSTAIN', 'x')", [0, 1, 2, 3, 5, 7]),
        ("length(coalesce(s, '')) = 0", [3]),
        ("coalesce(s, '') = coalesce(nullif(s, s), '')", [3]),
        ("round(x) = 3", [0, 2]),
        ("CAST(x AS INT) = -3", [1]),
        ("log(2, x) = 3", [6]),
        ("substr(s, -1) = 'c'", [0, 1, 5]),
        ("weekday(t) = 0", [1, 4, 6]),
    ],
)
def test_conditions_on_a_table_and_its_export(sql, expected):
    for frame in (TYPED, exported(TYPED)):
        assert Table(frame).rows(sql) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "CASE WHEN n ~ '^[0-9]+$' THEN CAST(n AS INT) END > 5",
        "CASE WHEN n = 'many' THEN false WHEN n > 5 THEN true END",
        "if(n = 'many', 0, n + 0) > 5",
        "n != 'many' AND n > 5",
        "NOT (n = 'many' OR n <= 5)",
    ],
)
def test_a_guard_keeps_other_rows_from_a_cast(sql):
    assert Table({"n": ["3", "many", "12"]}).rows(sql) == [2]


def test_a_guard_excuses_only_the_rows_and_the_use_that_it_guards():
    table = Table({"n": ["3", "many", "12", "few", "4"]})
    guarded = table.columns.condition("n != 'many' AND n > 5")
    assert table.broken(guarded) == ["few"]
    (rule,) = merged([*table.columns.number("n").rules, *guarded.rules])
    assert table.frame.filter(rule.broken)["n"].to_list() == ["many", "few"]


@pytest.mark.parametrize("sql", ["a * a", "a * 2147483648", "a * 2147483647 + a", "-a * a * a"])
def test_whole_numbers_never_wrap(sql):
    table = Table({"a": [2**32, 5]}, out=sql)
    assert table.broken(table.columns.get("out"))


def test_whole_numbers_are_exact_up_to_the_limit():
    table = Table({"a": [2**63 - 2]}, out="a + 1", big="100000 * 100000")
    assert table.values(table.columns.get("out")) == [2**63 - 1]
    assert table.values(table.columns.get("big")) == [10**10]
    with pytest.raises(ConfigError, match="too large"):
        table.columns.condition("a < 4294967296 * 4294967296")


def test_long_decimals():
    ids = pl.Series([Decimal(10**30), Decimal(10**30 + 1)], dtype=pl.Decimal(38, 0))
    table = Table({"id": ids})
    assert table.rows(f"id = {10**30 + 1}") == [1]
    assert table.values(table.columns.number("id")) == [1e30, 1e30]


def test_times_from_the_epoch():
    frame = pl.DataFrame({"ms": [1_799_020_800_500, None]})
    for data in (frame, exported(frame.with_row_index())):
        table = Table(data, t="to_timestamp(ms / 1000)", wrong="to_timestamp(ms)")
        moment = datetime(2027, 1, 4, 0, 0, 0, 500_000, UTC)
        assert table.values(table.columns.time("t")) == [moment, None]
        assert table.broken(table.columns.time("wrong")) == [1_799_020_800_500]


def test_utc_needs_no_database_of_zones():
    program = """
import sys, zoneinfo
sys.modules["tzdata"] = None
zoneinfo.reset_tzpath([])
from tests.expressions.tables import Table
print(Table({"t": ["2027-01-10 09:00"]}).rows("t > now() - INTERVAL '1 day'"))"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[0]\n", done.stderr


def test_every_function_builds():
    arguments = {"text": "s", "time": "t", "list": "[i, j]", "word": "'day'", "whole": "j"}
    for name, function in FUNCTIONS.items():
        takes = function.takes[: len(function.takes) - function.optional]
        sql = f"{name}({', '.join(arguments.get(kind, '2') for kind in takes)})"
        assert Table(TYPED, out=sql).columns.get("out").dtype != pl.Null, sql


def test_the_manual_lists_every_function():
    page = (Path(__file__).parents[2] / "docs" / "shaping.md").read_text(encoding="utf-8")
    assert [name for name in FUNCTIONS if f"`{name}`" not in page] == []


def test_formulas():
    cells = pl.DataFrame({"tp": [3, 0, 2], "fp": [4, 0, 0]})
    names = {name: pl.col(name) for name in cells.columns}

    def values(sql):
        return cells.with_columns(out=formula(sql, names, "metrics.mine"))["out"].to_list()

    assert values("(TP - 0.25 * fp) / (tp + fp)") == [2 / 7, None, 1]
    assert values("1 / (tp / fp)") == [4 / 3, None, None]
    assert values("ln(tp)") == [math.log(3), None, math.log(2)]
    for sql, message in [("tp / fq", "Did you mean|can use"), ("tp > 1", "must give a number")]:
        with pytest.raises(ConfigError, match=f"metrics.mine.*({message})"):
            values(sql)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("chr(n)", ["A", "B", None]),
        ("repeat(s, 2)", ["abab", "b'b'", None]),
        ("printf('%s!', upper(s))", ["AB!", "B'!", None]),
        ("round(erf(n - 65), 3)", [0.0, 0.843, None]),
        ("round(atan2d(n, n))", [45.0, 45.0, None]),
        ("replace('abc', s, '-')", ["-c", "abc", None]),
        ("lpad(s, n - 62, '0')", ["0ab", "00b'", None]),
        ("date_part('millennium', t)", [3, 3, None]),
        ("s || repeat('-', 2)", ["ab--", "b'--", None]),
    ],
)
def test_other_functions_come_from_polars_sql(sql, expected):
    times = [datetime(2027, 1, 2)] * 2
    typed = pl.DataFrame({"n": [65, 66, None], "s": ["ab", "b'", None], "t": [*times, None]})
    for frame in (typed, exported(typed)):
        table = Table(frame, out=sql)
        assert table.values(table.columns.get("out")) == expected
