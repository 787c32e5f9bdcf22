import pickle
import random
from bisect import bisect_right
from datetime import UTC, date, datetime

import polars as pl
import pytest

from cmgate.errors import ConfigError
from cmgate.expressions.bins import binned
from tests.expressions.tables import Table, exported


def names(table, spec):
    bins = pickle.loads(pickle.dumps(binned(table.columns, "x", spec)))
    keys = pl.DataFrame({"key": pl.Series(table.values(bins.key), dtype=bins.key.dtype)})
    return keys.select(bins.name(pl.col("key"))).to_series().to_list()


def test_ranges_include_their_lower_edge():
    typed = pl.DataFrame({"x": [24.9, 25, 45, 65, float("inf"), float("nan"), None]})
    for frame in (typed, exported(typed)):
        expected = ["<25", "[25, 45)", "[45, 65)", ">=65", ">=65", None, None]
        assert names(Table(frame), [25.0, 45, 65]) == expected


def test_float32_is_cut_in_its_own_precision():
    assert names(Table({"x": pl.Series([0.7], dtype=pl.Float32)}), [0.7]) == [">=0.7"]


@pytest.mark.parametrize("count", [1, 5, 255, 256])
@pytest.mark.parametrize("dtype", [pl.UInt8, pl.Int64, pl.Float64])
def test_keys_agree_with_bisection(count, dtype):
    edges = sorted(n / 2 for n in random.Random(count).sample(range(-50, 700), count))
    table = Table({"x": pl.Series(range(256)).cast(dtype)})
    key = binned(table.columns, "x", edges).key
    assert table.values(key) == [bisect_right(edges, x) for x in range(256)]


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("hour", "2026-12-31T23:00Z"),
        ("day", "2026-12-31"),
        ("week", "2026-12-28"),
        ("month", "2026-12"),
        ("quarter", "2026-Q4"),
        ("year", "2026"),
    ],
)
def test_periods_are_in_utc(period, expected):
    moment = pl.Series([datetime(2026, 12, 31, 23, 30, tzinfo=UTC), None])
    typed = pl.DataFrame({"x": moment.dt.convert_time_zone("Asia/Tokyo")})
    for frame in (typed, exported(typed)):
        assert names(Table(frame), period) == [expected, None]
    assert names(Table({"x": [date(2026, 12, 31)]}), period) == [expected.replace("T23", "T00")]


@pytest.mark.parametrize("spec", [[], [2, 1], [1, 1], [float("nan")], range(1001), "weekly"])
def test_wrong_bins(spec):
    with pytest.raises(ConfigError, match="bins of 'x'"):
        binned(Table({"x": [1]}).columns, "x", spec)


def test_too_many_edges_are_refused_by_the_limit():
    with pytest.raises(ConfigError, match="1,001 edges, and the limit is 1,000"):
        binned(Table({"x": [1]}).columns, "x", list(range(1001)))


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("us"), pl.Datetime("ms", "UTC")])
def test_an_open_end_falls_in_the_last_period(dtype):
    ticks = pl.Series([0, 2**31 - 1], dtype=pl.Int32) if dtype == pl.Date else [0, 2**63 - 1]
    table = Table({"t": pl.Series(ticks).cast(dtype)}, year="strftime(t, '%Y')")
    months = binned(table.columns, "t", "month")
    names = table.frame.select(months.name(months.key.expr)).to_series()
    assert names.to_list() == ["1970-01", "9999-12"]
    assert table.values(table.columns.get("year")) == ["1970", "9999"]
