import random
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from cmgate.errors import ConfigError, DataError
from cmgate.expressions.coerce import FIRST_ROWS
from cmgate.expressions.times import parse_as_of, parse_duration
from tests.expressions.tables import Table, exported

DAY = datetime(2027, 1, 31, tzinfo=UTC)
AFTERNOON = DAY.replace(hour=15, minute=4)
DAYS = """2027-01-31
2027/1/31|2027.01.31|20270131|31/01/2027|1/31/2027|31-01-2027|1/31/27|31.01.2027
31.1.27|31. 1. 2027|31 Jan 2027|31-JAN-27|31JAN2027|January 31, 2027|Jan. 31st 2027| 2027-01-31
Sunday, 31 January 2027"""
AFTERNOONS = """2027-01-31T15:04:00Z|2027-01-31 15:04|2027-01-31T15:04Z|2027-01-31 15:04:00.000 UTC
2027-01-31T16:04:00+01:00|2027-01-31 10:04:00-05|2027-01-31 20:34:00 +0530|20270131T150400Z
1/31/2027 3:04 PM|1/31/27, 3:04:00pm|31.01.2027 15:04|Sun, 31 Jan 2027 15:04:00 GMT
2027-01-31 15:04:00,000|2027-02-01T00:04:00.000000000+0900|Jan 31, 2027 at 3:04 PM"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (text, moment)
        for texts, moment in ((DAYS, DAY), (AFTERNOONS, AFTERNOON))
        for text in texts.replace("\n", "|").split("|")
    ],
)
def test_spellings(text, expected):
    table = Table({"t": [text, "", "NaT", None]})
    assert table.values(table.columns.time("t")) == [expected, None, None, None]


@pytest.mark.parametrize(
    "form",
    ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%y %H:%M", "%d %B %Y %H:%M", "%Y-%m-%dT%H:%M"],
)
def test_formatted_times_come_back(form):
    rng = random.Random(2)
    times = [DAY + timedelta(minutes=rng.randrange(-(2 * 10**7), 10**7)) for _ in range(300)]
    table = Table({"t": [time.strftime(form) for time in times]})
    assert table.values(table.columns.time("t")) == times


@pytest.mark.parametrize(("last", "month"), [("13/02/2027", 2), ("02/13/2027", 1)])
def test_a_late_row_settles_the_order(last, month):
    table = Table({"t": ["01/02/2027"] * FIRST_ROWS + [last]})
    assert table.values(table.columns.time("t"))[0].month == month


def test_dots_put_the_day_first():
    table = Table({"t": ["01.02.2027"]})
    assert table.values(table.columns.time("t")) == [datetime(2027, 2, 1, tzinfo=UTC)]


@pytest.mark.parametrize("texts", [["01/02/2027", "03/04/2027"], ["13/01/2027", "01/13/2027"]])
def test_an_open_order_gets_a_message(texts):
    with pytest.raises(DataError, match=f"'t'.*'{texts[0]}'.*strptime"):
        Table({"t": texts}).columns.time("t")


def test_a_value_outside_a_stated_format_breaks_a_rule():
    table = Table({"t": ["01/02/2027", "NA", "01/13/2027"]}, t="strptime(t, '%d/%m/%Y')")
    assert table.broken(table.columns.time("t")) == ["01/13/2027"]


def test_the_advice_for_an_open_order_works():
    table = Table({"t": ["01/02/2027", " "]}, t="strptime(t, '%d/%m/%Y')")
    assert table.values(table.columns.time("t")) == [datetime(2027, 2, 1, tzinfo=UTC), None]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("31/01/2027", "01/31/2027"),
        ("2027-01-31", "01/02/2027"),
        ("2027-01-31", "01-02-27"),
        ("2027-01-31", "2027-02-30"),
        ("2027-01-31", "2027-01-31 10:00 EST"),
        ("2027-01-31", "46418"),
    ],
)
def test_a_later_value_that_does_not_fit_breaks_a_rule(first, later):
    table = Table({"t": [first] * FIRST_ROWS + [later]})
    assert table.broken(table.columns.time("t")) == [later]
    assert table.peeks == [FIRST_ROWS]


@pytest.mark.parametrize(
    "dtype", [pl.Date, pl.Datetime("ms"), pl.Datetime("ns", "UTC"), pl.Datetime("us", "Asia/Tokyo")]
)
@pytest.mark.parametrize("shift", [timedelta(0), timedelta(microseconds=1), timedelta(hours=12)])
def test_a_window_includes_its_start_and_not_its_end(dtype, shift):
    days = [DAY + timedelta(days=n) for n in range(4)]
    typed = pl.DataFrame({"t": pl.Series(days).cast(dtype)})
    start, end = days[1] + shift, days[2] + shift
    for table in (Table(typed), Table(exported(typed))):
        assert table.values(table.columns.time("t")) == days
        inside = table.values(table.columns.within("t", start, end))
        assert inside == [start <= day < end for day in days]
        assert table.values(table.columns.within("t", None, end)) == [day < end for day in days]


def test_as_of():
    for typed in (
        "2027-01-31",
        " 2027-01-31T01:00+01:00",
        date(2027, 1, 31),
        datetime(2027, 1, 31),
    ):
        assert parse_as_of(typed).isoformat() == "2027-01-31T00:00:00+00:00"
    assert datetime.now(UTC) <= parse_as_of(None) <= datetime.now(UTC)
    for typed in ("", "01/02/2027", "0001-01-01T00:00+01:00"):
        with pytest.raises(ConfigError, match="2027-01-31"):
            parse_as_of(typed)


def test_durations():
    hours = {"90m": 1.5, "26h": 26, "7d": 168, "2w": 336, "1d12h": 36, "1.5 d": 36, "0d": 0}
    assert {text: parse_duration(text) / timedelta(hours=1) for text in hours} == hours
    for text in ("", "7", "1M", "1mo", "-1d", "9" * 400 + "w"):
        with pytest.raises(ConfigError):
            parse_duration(text)


def test_a_year_of_two_digits_is_from_1969_to_2068():
    table = Table({"t": ["31.12.69", "31.12.68", "Dec31 70"]})
    assert [time.year for time in table.values(table.columns.time("t"))] == [1969, 2068, 1970]
