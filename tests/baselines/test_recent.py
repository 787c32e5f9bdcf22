"""Recent runs as a baseline."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import recall_score, roc_auc_score

import cmgate
from cmgate.history.recording import record

FIRST = date(2027, 1, 1)
GATE = {
    "name": "nightly",
    "columns": {"label": "y", "prediction": "p", "score": "s"},
    "window": {"column": "day", "last": "1d"},
    "baseline": {"recent": 7},
    "checks": [{"metric": "recall", "by": "g", "max_regression": 0, "evidence": "significant"}],
}


@pytest.fixture(scope="module")
def rows():
    """Twelve days. NO breaks on the last two."""
    random, size = np.random.default_rng(0), 12_000
    day, g = random.integers(12, size=size), random.choice(["NO", "US"], size)
    y = random.integers(2, size=size)
    score = random.normal(np.where((g == "NO") & (day >= 10), 0.2, 1.0) * y, 0.4)
    days = [FIRST + timedelta(int(number)) for number in day]
    return pl.DataFrame({"y": y, "s": score, "p": score > 0.5, "g": g, "day": days})


def after(days):
    return FIRST + timedelta(days)


def during(rows, first, end):
    return rows.filter(pl.col("day").is_between(after(first), after(end), "left"))


def test_the_baseline_is_the_earlier_windows_pooled(rows):
    checks = [*GATE["checks"], {"metric": "roc_auc", "max_regression": 0.5}]
    result = cmgate.check(GATE | {"checks": checks}, rows, as_of=after(11))
    earlier = during(rows, 3, 10)
    assert result.baseline["recall"][0] == pytest.approx(recall_score(earlier["y"], earlier["p"]))
    assert result.baseline["roc_auc"][0] == pytest.approx(roc_auc_score(earlier["y"], earlier["s"]))
    assert result.checks.filter(status="fail")["label"].to_list() == ["g=NO"]
    assert (result.run["paired"], result.run["baseline"]) == (False, "7 earlier windows")
    assert cmgate.check(GATE, rows, as_of=after(10)).passed


@pytest.mark.parametrize("first", [6, 10])
def test_with_fewer_than_five_windows_a_change_only_warns(rows, first):
    assert cmgate.check(GATE, during(rows, first, 12), as_of=after(11)).status == "warn"


def test_a_broken_earlier_window_is_left_out(rows):
    broken = rows.with_columns(y=pl.when(pl.col("day") != after(5)).then("y"))
    result = cmgate.check(GATE, broken, as_of=after(11))
    earlier = during(broken, 3, 10).drop_nulls()
    assert result.status == "fail"
    assert result.baseline["recall"][0] == pytest.approx(recall_score(earlier["y"], earlier["p"]))


def test_recorded_runs_that_failed_or_came_later_are_no_baseline(rows, tmp_path):
    gate = GATE | {"baseline": {"recent": 7, "history": tmp_path / "runs"}}
    results = []
    for day in (*range(2, 13), 11):
        results.append(cmgate.check(gate, rows, as_of=after(day)))
        record(results[-1], tmp_path / "runs")
    assert [result.passed for result in results] == [True] * 9 + [False] * 3
    earlier = during(rows, 3, 10)
    for result in results[-3:]:
        assert result.baseline["recall"][0] == pytest.approx(
            recall_score(earlier["y"], earlier["p"])
        )


def test_runs_recorded_with_another_filter_are_left_out(rows, tmp_path):
    gate = GATE | {"baseline": {"recent": 7, "history": tmp_path}}
    record(cmgate.check(gate, rows, as_of=after(3), where="s > 0"), tmp_path)
    result = cmgate.check(gate, rows, as_of=after(4))
    assert any("`where` was" in warning for warning in result.warnings)
    assert result.baseline.is_empty()


def nightly_statuses(recalls, nights, recent):
    """The last nights' statuses, where each day has 600 positives with its own true recall."""
    random = np.random.default_rng(1)
    day = np.repeat(np.arange(len(recalls)), 1200)
    y = np.arange(day.size) % 2
    right = random.random(day.size) < np.where(y, np.array(recalls)[day], 0.9)
    days = [after(int(number)) for number in day]
    table = pl.DataFrame({"y": y, "p": np.where(right, y, 1 - y), "g": "NO", "day": days})
    gate = GATE | {"columns": {"label": "y", "prediction": "p"}, "baseline": {"recent": recent}}
    last = len(recalls)
    runs = cmgate.backtest(gate, table, start=after(last - nights + 1), end=after(last))
    return [run.status for run in runs]


def test_a_lasting_fall_keeps_failing_while_five_healthy_runs_remain():
    assert nightly_statuses([0.9] * 8 + [0.7] * 4, nights=4, recent=8) == ["fail"] * 4


def test_one_broken_day_does_not_excuse_a_later_one():
    assert nightly_statuses([0.9] * 3 + [0.2] + [0.9] * 3 + [0.7], nights=1, recent=7) == ["fail"]


@pytest.mark.parametrize("recent", [7, 14])
def test_weekends_are_ordinary_variation(recent):
    assert "fail" not in nightly_statuses(([0.9] * 5 + [0.8] * 2) * 3, nights=2, recent=recent)


def test_a_large_segment_is_not_called_too_small_to_fail(rows):
    assert cmgate.check(GATE, rows, as_of=after(10)).summary[0]["too_small"] == 0


def test_a_queue_is_compared_with_the_earlier_queues(rows):
    checks = [{"metric": "recall_at_k", "k": 100, "max_regression": 0.05}]
    result = cmgate.check(GATE | {"checks": checks}, rows, as_of=after(10))
    earlier = during(rows, 2, 9)
    queued = earlier.filter(pl.col("s").rank(descending=True).over("day") <= 100)
    assert result.baseline["recall_at_k@100"][0] == pytest.approx(
        queued["y"].sum() / earlier["y"].sum()
    )
