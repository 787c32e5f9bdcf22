"""A backtest gives what `check` gives at each time."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import cmgate
from cmgate.counting.local_engine import LocalRows
from cmgate.pipeline.backtest import backtest
from cmgate.pipeline.request import Request

START = datetime(2027, 1, 1, tzinfo=UTC)
GATE = {
    "columns": {"label": "y", "prediction": "p"},
    "window": {"column": "at", "last": "2d", "lag": "12h"},
    "checks": [{"metric": "recall", "by": "g", "min": 0.7, "evidence": "significant"}],
}
CHANGE = [{"metric": "recall", "by": "g", "max_regression": 0, "evidence": "significant"}]
VARIANTS = {
    "plain": {},
    "fresh": {"expect": {"at": {"newer_than": "26h"}, "w": {"max": 5}}, "where": "w > 0.1"},
    "weights and ids": {"columns": {"label": "y", "prediction": "p", "weight": "w", "id": "id"}},
    "scores": {
        "columns": {"label": "y", "score": "s"},
        "cutoff": 0.5,
        "checks": [{"metric": "roc_auc", "by": "g", "min": 0.7}],
    },
    "paired": {"baseline": {"prediction": "q"}, "checks": CHANGE},
    "recent": {"baseline": {"recent": 5}, "checks": CHANGE},
    "clock": {"where": "at < now() - INTERVAL '1 day'"},
    "no window": {"window": None, "expect": {"at": {"newer_than": "6h"}}},
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Twenty days, of which two have no rows and one a bad value. NO breaks on day 16."""
    random, size = np.random.default_rng(5), 6000
    hours, g = random.integers(0, 20 * 24, size), random.choice(["NO", "US"], size)
    y = random.integers(2, size=size)
    p = np.where(
        random.random(size) < np.where((g == "NO") & (hours >= 16 * 24), 0.3, 0.9), y, 1 - y
    )
    rows = pl.DataFrame({"y": y, "p": p, "g": g, "hours": hours, "w": random.random(size)})
    rows = rows.with_row_index("id").with_columns(
        at=pl.when(pl.col("id") > 3).then(pl.lit(START) + pl.duration(hours="hours")),
        q=pl.when(pl.col("id") % 9 == 0).then(1 - pl.col("y")).otherwise("y"),
        s=(pl.col("p") + pl.col("w")) / 2,
        w=pl.when(pl.col("hours") == 18 * 24).then(9.0).otherwise("w"),
    )
    path = tmp_path_factory.mktemp("backtest") / "rows.parquet"
    rows.filter(~pl.col("hours").is_between(12 * 24, 14 * 24 + 20)).write_parquet(path)
    return path


def verdict(run):
    try:
        result = run()
    except cmgate.DataError as error:
        return str(error)
    if result.error:
        return result.error["message"]
    entries = result.checks.select("label", "status", pl.col("value", "low", "high").round(9))
    return result.status, result.rows, result.warnings, entries.rows()


@pytest.mark.parametrize("variant", VARIANTS)
def test_verdicts_equal_those_of_check(variant, table):
    gate, first = GATE | VARIANTS[variant], START + timedelta(days=13)
    results = list(backtest(Request("check", gate, table), first, "2027-01-22", "2d"))
    times = [first + timedelta(days=days) for days in range(0, 9, 2)]
    assert [datetime.fromisoformat(result.run["as_of"]) for result in results] == times
    for result, as_of in zip(results, times, strict=True):
        assert verdict(lambda r=result: r) == verdict(
            lambda at=as_of: cmgate.check(gate, table, as_of=at)
        )
    assert len({result.status for result in results}) > 1


def test_the_number_of_scans_does_not_grow_with_the_runs(table, monkeypatch):
    scans, fold = [], LocalRows.fold
    monkeypatch.setattr(LocalRows, "fold", lambda *a, **k: scans.append(a[1]) or fold(*a, **k))
    results = list(backtest(Request("check", GATE, table), "2027-01-03", "2027-01-12", "1d"))
    assert len(results) == 10
    assert len([columns for columns in scans if "y" in columns]) == 1


@pytest.mark.parametrize(
    ("end", "every", "message"),
    [("2026-01-01", "1d", "before"), ("2028-01-01", "1m", "limit"), ("2028-01-01", "0d", "longer")],
)
def test_refusals(table, end, every, message):
    with pytest.raises(cmgate.ConfigError, match=message):
        next(backtest(Request("check", GATE, table), "2027-01-01", end, every))
