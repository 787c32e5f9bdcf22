import random

import polars as pl
import pytest

from cmgate.errors import DataError
from cmgate.expressions.coerce import FIRST_ROWS
from tests.expressions.tables import Table


@pytest.mark.parametrize(
    "spelt",
    [
        {"1": 1, "-2.5": -2.5, "+.5": 0.5, "1e-3": 0.001, "1.5E+2": 150, "1.234": 1.234},
        {"1.234": 1.234, "7": 7},
        {"1,5": 1.5, "-0,25": -0.25, "3": 3, "1,234": 1.234, "1,5E-03": 0.0015},
        {"0,123": 0.123, "1,234": 1.234},
        {"1.234,5": 1234.5, "1.234": 1234, "2,5": 2.5},
        {"1.234.567": 1234567, "1.234": 1234},
        {"1,234.5": 1234.5, "1,234": 1234, "12,34,567": 1234567},
        {"1,234,567": 1234567, "1,234": 1234},
        {"1 234,567": 1234.567, "1\u00a0234": 1234, "1\u202f234,5": 1234.5},
        {"1'234.5": 1234.5, " 12 ": 12, "\u22123": -3},
        {"0.7%": 0.007, "12 %": 0.12},
        {"0,7 %": 0.007, "12,50 €": 12.5},
        {"$1,234.50": 1234.5, "-$3": -3},
        {"1.5": 1.5, **dict.fromkeys(["", " ", "NA", "NaN", "null", "#N/A", "None", None])},
        {"TRUE": 1, "false": 0, "": None},
        {"": None},
    ],
)
def test_spellings(spelt):
    table = Table({"x": list(spelt)})
    assert table.values(table.columns.number("x")) == list(spelt.values())


@pytest.mark.parametrize("marks", [("", "."), (",", "."), ("", ","), (".", ","), (" ", ",")])
def test_formatted_numbers_come_back(marks):
    rng = random.Random(1)
    numbers = [round(rng.uniform(-1, 1) * 10 ** rng.randrange(8), 3) for _ in range(300)]
    swap = str.maketrans(dict(zip(",.", marks, strict=True)))
    table = Table({"x": [f"{number:,.3f}".translate(swap) for number in numbers]})
    assert table.values(table.columns.number("x")) == numbers


@pytest.mark.parametrize("texts", [["1,234", "7"], ["1.234", "1,5"], ["1,234", "1.234"]])
def test_ambiguous_numbers_get_a_message(texts):
    with pytest.raises(DataError, match=f"'x'.*'{texts[0]}'.*decimal point"):
        Table({"x": texts}).columns.number("x")


@pytest.mark.parametrize(
    ("first", "later"),
    [("1", "1,5"), ("1", "1,234"), ("1.5", "1,5"), ("1,5", "1.5"), ("1,5", "1.234"), ("1", "x")],
)
def test_a_later_value_that_does_not_fit_breaks_a_rule(first, later):
    table = Table({"x": [first] * FIRST_ROWS + [later]})
    assert table.broken(table.columns.number("x")) == [later]
    assert table.peeks == [FIRST_ROWS]


@pytest.mark.parametrize(("first", "expected"), [("1,234", 1.234), ("", None)])
def test_reads_on_while_the_spelling_is_open(first, expected):
    table = Table({"x": [first] * FIRST_ROWS + ["1,5"]})
    assert table.values(table.columns.number("x"))[-2:] == [expected, 1.5]


def test_typed_columns():
    narrow, price = pl.Series([0.5], dtype=pl.Float32), pl.Series([2]).cast(pl.Decimal(5, 2))
    table = Table({"f": narrow, "i": [1], "d": price, "b": [True], "l": [[1]]})
    numbers = [table.columns.number(name) for name in "fidb"]
    assert [number.dtype for number in numbers] == [pl.Float32, pl.Int64, pl.Float64, pl.Float64]
    assert [table.values(number) for number in numbers] == [[0.5], [1], [2], [1]]
    assert table.peeks == []
    with pytest.raises(DataError, match=r"'l' of t\.csv holds List"):
        table.columns.number("l")


@pytest.mark.parametrize(
    ("texts", "sql", "expected"),
    [
        (["1,234"], "replace(x, ',', '')", [1234]),
        (["1,234"], "replace(x, ',', '.')", [1.234]),
        (["1.234", "1,5"], "replace(replace(x, '.', ''), ',', '.')", [1234, 1.5]),
    ],
)
def test_a_derived_column_settles_the_doubt(texts, sql, expected):
    table = Table({"x": texts}, x=sql)
    assert table.values(table.columns.number("x")) == expected
