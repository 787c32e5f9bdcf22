"""One condition selects the same rows from a typed table, from its export and in DuckDB."""

from datetime import UTC, datetime

import duckdb
import polars as pl
import pytest

from tests.expressions.tables import Table, exported

MOMENTS = [(1, 23, 30), (2, 0, 0), (2, 10, 15), (9, 23, 59)]
TIMES = pl.Series([*(datetime(2027, 1, *at, tzinfo=UTC) for at in MOMENTS), None])
CLEAN = pl.DataFrame(
    {
        "amount": [999.5, 1000.0, 20000.25, -3.0, None],
        "a": pl.Series([9, 10, 100, 7, None], dtype=pl.Int8),
        "b": pl.Series([10, 9, 100, 20, 1], dtype=pl.UInt8),
        "p": pl.Series([0.7, 0.1, 0.9, None, 0.5], dtype=pl.Float32),
        "price": pl.Series(["1.10", "2.50", "10.00", None, "0.30"]).cast(pl.Decimal(9, 2)),
        "id": [2**60, 2**60 + 1, 3, 4, None],
        "zip": ["01234", "1234", "99999", None, "00501"],
        "version": [6, 7, 6, 10, None],
        "release": [6.0, 7.0, 6.5, None, 6.0],
        "day": TIMES.dt.date(),
        "ymd": [20270101, 20270102, 20270102, 20270109, None],
        "naive": TIMES.dt.replace_time_zone(None).dt.cast_time_unit("ms"),
        "zoned": TIMES.dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns"),
        "flag": [True, False, True, None, False],
        "country": ["NO", "NA", "US", None, "Côte"],
        "plan": pl.Series(["pro", "free", None, "pro", "team"], dtype=pl.Categorical),
        "tier": pl.Series(["b", "a", "c", None, "a"], dtype=pl.Enum(["c", "b", "a"])),
    }
)
UNTIDY = CLEAN.with_columns(
    pl.col("amount", "p", "release").fill_null(float("nan")),
    country=pl.Series([" NO", "NA ", "US", " ", "Co\u0302te"]),
)
FORMS = {
    "typed": CLEAN,
    "text": exported(CLEAN),
    "untidy typed": UNTIDY,
    "untidy text": exported(UNTIDY).select(pl.all().str.replace("true", "TRUE") + " "),
}

STANDARD = """
amount >= 1000; 1000 <= AMOUNT; amount < 1000; amount != 1000; NOT amount >= 1000; amount = -3
amount >= '1000'; amount IS NULL; amount IS NOT NULL; amount BETWEEN -3 AND 1e3
amount NOT BETWEEN 0 AND 1000; amount IN (1000, 999.5); amount NOT IN (1000, 5); a IN (9, 9.5, 999)
a > b; a = b; a <> b; a * b > 200; b - a < 0; a / 2 = 4.5; a % 2 = 1; -a < -9; a > 9.5; a < 1000
a IN (b, 9); a NOT IN (9, NULL); a = NULL; a IS DISTINCT FROM b; a IS NOT DISTINCT FROM 9; b > -1
(a & 1) = 1; a // 2 = 4; amount > a; p >= 0.7; p = 0.7; p IN (0.7, 0.1); p > 0.5; price > 2.4
price = 1.1; id = 1152921504606846977; id IN (1152921504606846976, 3); id > 1152921504606846976
zip = '01234'; zip != '1234'; zip IN ('00501', '1234'); zip LIKE '0%'; length(zip) = 5
version = '6'; version = 6; version IN ('6', '10'); version > '7'; release = '6'; release = version
flag; NOT flag; flag = true; flag = 'true'; flag = 1; flag != false; flag IS TRUE; flag IS NOT FALSE
flag IS NULL; flag AND a > 9; flag OR a > 9; NOT (flag OR amount > 0); coalesce(flag, true)
country = 'NO'; country != 'NO'; country IN ('NO', 'NA'); country NOT IN ('NO', 'NA')
country IS NULL; country = 'Côte'; country LIKE 'N_'; country NOT LIKE 'N%'; country ILIKE 'n%'
country > 'NB'; lower(country) = 'no'; coalesce(country, 'none') = 'none'; "Country" = 'US'
country || '-' || plan = 'NO-pro'; substr(country, 1, 1) = 'N'; substring(plan FROM 2 FOR 1) = 'r'
position('r' IN plan) = 2; trim(LEADING 'p' FROM plan) = 'ro'; trim(country) = 'NO'
trim(BOTH 'e' FROM plan) = 'fr'; starts_with(plan, 'p'); nullif(plan, 'pro') IS NULL
plan = 'pro'; plan IN ('pro', 'absent'); plan LIKE '%e%'; upper(plan) = 'PRO'; plan IS NULL
CASE WHEN amount > 1000 THEN 'big' WHEN amount > 0 THEN 'small' ELSE 'none' END = 'none'
CASE country WHEN 'NO' THEN a ELSE b END > 9; CASE WHEN flag THEN a ELSE 0 END > 9
if(flag, a, b) = 9; abs(amount) = 3; round(amount / 1000, 1) = 1; floor(amount) = 999
coalesce(amount, 0) = 0; greatest(a, b) = 10; least(a, 9) = 9; sqrt(a) = 3; pow(a, 2) > 99
CAST(a AS DOUBLE) > 9
version::text = '6'; CAST(zip AS INT) = 1234; TRY_CAST(country AS INT) IS NULL
day = '2027-01-02'; day != '2027-01-02'; day IN ('2027-01-01', '2027-01-09'); day + 1 = '2027-01-03'
day < naive; naive = zoned; day - INTERVAL '1 month' < '2026-12-02'; naive - day > INTERVAL 11 HOUR
1 = 1; true; NULL; a > 1 + 8 -- nine
"""
TIMED = """
{} >= '2027-01-02'; {} > DATE '2027-01-02'; {} < '2027-01-02'; {} <= TIMESTAMP '2027-01-02 10:15:00'
{} BETWEEN '2027-01-02' AND '2027-01-09'; {} < '9999-12-31'; {} IS NULL; extract(day FROM {}) = 2
hour({}) = 23; CAST({} AS DATE) = '2027-01-02'; strftime({}, '%d') = '01'; year({}) = 2027
date_trunc('week', {}) = '2027-01-04'
"""


def split(text):
    return [sql.strip() for line in text.strip().splitlines() for sql in line.split(";")]


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as connection:
        reference = CLEAN.with_row_index("i").with_columns(
            pl.col("a", "b").cast(pl.Int64), pl.col("plan").cast(pl.String), zoned="naive"
        )
        connection.register("t", reference.drop("tier").to_arrow())
        yield connection


@pytest.mark.parametrize(
    "sql",
    split(STANDARD)
    + [sql.format(name) for sql in split(TIMED) for name in ("day", "naive", "zoned")],
)
def test_agrees_with_duckdb(database, sql):
    expected = [i for (i,) in database.sql(f"SELECT i FROM t WHERE {sql}\nORDER BY i").fetchall()]
    for form, frame in FORMS.items():
        assert Table(frame).rows(sql) == expected, form


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("day >= '2027-01-02 10:00'", [3]),
        ("day < '2027-01-02 10:00'", [0, 1, 2]),
        ("zoned >= '2027-01-02T11:15:00+01:00'", [2, 3]),
        ("naive > '2027-01-02 00:00:00.0005'", [2, 3]),
        ("hour(zoned AT TIME ZONE 'Europe/Oslo') = 0", [0, 3]),
        ("date(zoned) = '2027-01-02'", [1, 2]),
        ("ymd >= '2027-01-02'", [1, 2, 3]),
        ("ymd >= 20270109", [3]),
        ("day >= current_date - INTERVAL '8 days'", [1, 2, 3]),
        ("naive > now() - INTERVAL '1 day'", [3]),
        ("day > '2027-01'", [1, 2, 3]),
        ("flag = '1'", [0, 2]),
        ("b // (a - 9) IS NULL", [0, 4]),
        ("version LIKE '1%'", [3]),
        ("tier > 'a'", [0, 2]),
        ("tier = 'absent'", []),
        ("country != ''", [0, 1, 2, 4]),
        ("country = ''", [3]),
        ("country ~ '^N'", [0, 1]),
        ("(amount - amount) / 0 > 1", []),
        ("coalesce(version, 'none') = 'none'", [4]),
    ],
)
def test_beyond_standard_sql(sql, expected):
    for form, frame in FORMS.items():
        assert Table(frame).rows(sql) == expected, form


@pytest.mark.parametrize("sql", ["s = 'a b'", "s = 'a\xa0b'", "s IN ('a b', 'c')", "s LIKE 'a %'"])
def test_a_no_break_space_is_a_space(sql):
    assert Table({"s": ["a b", "a\xa0b", "ab"]}).rows(sql) == [0, 1]
