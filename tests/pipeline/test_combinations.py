"""Features that must work together: abstentions, estimates, missing labels and baselines."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import cmgate

COLUMNS = {"label": "y", "prediction": "p"}
FLOOR = {"metric": "coverage", "min": 0.1}
ABSTAINING = {"columns": COLUMNS, "abstain": ["ABSTAIN"]}
IN_A = pl.col("g") == "a"


@pytest.fixture(scope="module")
def rows():
    random, size = np.random.default_rng(0), 1500
    y = random.integers(2, size=size)
    score = 1 / (1 + np.exp(-random.normal(2 * y - 1)))
    old = np.where(random.random(size) < 0.8, y, 1 - y)
    classes = pl.DataFrame({"y": y, "p": (score > 0.5) * 1, "q": old}).cast(pl.String)
    return classes.with_columns(
        s=score,
        g=random.choice(["a", "b", "c"], size),
        amount=random.integers(1, 99, size),
        day=pl.Series([date(2027, 1, int(day)) for day in random.integers(1, 4, size)]),
    )


def saying(rows, answer, where, column="p"):
    return rows.with_columns(pl.when(where).then(pl.lit(answer)).otherwise(column).alias(column))


def test_an_abstention_needs_no_score(rows):
    silent = saying(rows, "ABSTAIN", IN_A).with_columns(s=pl.when(~IN_A).then("s"))
    gate = {"columns": COLUMNS | {"score": "s"}, "checks": [{"metric": "roc_auc", "min": 0.5}]}
    answered = cmgate.check(gate, rows.filter(~IN_A))
    gate |= {"abstain": ["ABSTAIN"], "checks": [*gate["checks"], FLOOR]}
    assert cmgate.check(gate, silent).metrics["roc_auc"][0] == answered.metrics["roc_auc"][0]


def test_abstaining_on_a_whole_class_warns(rows):
    checks = [FLOOR, {"metric": "balanced_accuracy", "min": 0.5}]
    silent = saying(rows, "ABSTAIN", pl.col("y") == "1")
    assert cmgate.check(ABSTAINING | {"checks": checks}, silent).status == "warn"


def test_a_baseline_that_mostly_abstains_is_a_poor_yardstick(rows):
    checks = [FLOOR, {"metric": "accuracy", "max_regression": 0.5}]
    gate = ABSTAINING | {"baseline": {"prediction": "q"}, "checks": checks}
    assert cmgate.check(gate, saying(rows, "ABSTAIN", ~IN_A, "q")).status == "warn"


def test_discover_finds_where_a_model_abstains(rows):
    found = cmgate.discover(saying(rows, "ABSTAIN", IN_A), config=ABSTAINING, metric="coverage")
    assert [finding["segment"] for finding in found.findings] == [{"g": "a"}]


def test_discover_searches_a_nightly_run_alone(rows):
    gate = {
        "columns": COLUMNS,
        "window": {"column": "day", "last": "1d"},
        "baseline": {"recent": 7},
    }
    found = cmgate.discover(saying(rows, "0", IN_A), config=gate, as_of="2027-01-04", columns="g")
    assert [finding["segment"] for finding in found.findings] == [{"g": "a"}]


def test_estimates_work_in_a_window_of_a_file(rows, tmp_path):
    rows.write_parquet(path := tmp_path / "rows.parquet")
    gate = {
        "columns": COLUMNS | {"score": "s"},
        "estimate_from": path,
        "window": {"column": "day", "last": "1d"},
        "checks": [{"name": "floor", "metric": "recall", "min": 0.5}],
    }
    result = cmgate.check(gate, path, as_of="2027-01-04")
    assert result.passed
    assert result.rows["left_out"] == rows.filter(pl.col("day") < date(2027, 1, 3)).height
    with pytest.raises(cmgate.ConfigError, match="needs labels"):
        cmgate.rows(path, config=gate, check="floor", as_of="2027-01-04")


def test_rates_are_judged_before_any_label_has_come(rows):
    checks = [{"metric": "selection_rate", "by": "g", "min_ratio": 0.8}]
    gate = {"columns": COLUMNS, "max_missing_labels": 1, "checks": checks}
    waiting = rows.with_columns(y=pl.lit(None, pl.String))
    assert cmgate.check(gate, waiting).passed
    assert not cmgate.check(gate, saying(waiting, "0", IN_A)).passed


def test_a_run_without_labels_is_compared_with_a_saved_one_that_had_them(rows, tmp_path):
    cmgate.audit(rows.head(700), by="g", **COLUMNS).save(saved := tmp_path / "saved.json")
    gate = {
        "columns": {"prediction": "p"},
        "invalid_predictions": "wrong",
        "classes": [0, 1],
        "baseline": saved,
        "checks": [{"metric": "selection_rate", "by": "g", "max_change": 0.2}],
    }
    assert cmgate.check(gate, rows).status == "pass"
    assert cmgate.check(gate, saying(rows, "0", IN_A)).status == "fail"
    gate["baseline"] = {"prediction": "q"}
    junk = cmgate.check(gate, saying(rows, "junk", pl.col("amount") > 20, "q"))
    assert any("of its predictions are invalid" in warning for warning in junk.warnings)


def test_a_saved_cost_in_other_money_is_not_comparable(rows, tmp_path):
    def gate(cost):
        return {"columns": COLUMNS, "costs": [{"actual": 1, "predicted": 0, "cost": cost}]}

    cmgate.audit(rows, config=gate("amount")).save(saved := tmp_path / "saved.json")
    change = {"baseline": saved, "checks": [{"metric": "total_cost", "max_regression": 1}]}
    assert cmgate.check(gate("amount") | change, rows).passed
    with pytest.raises(cmgate.ConfigError, match="differs: \\[costs\\]"):
        cmgate.check(gate("amount / 100") | change, rows)


def test_estimates_are_compared_with_recorded_estimates(rows, tmp_path):
    rows.write_parquet(path := tmp_path / "rows.parquet")
    gate = {
        "name": "early",
        "columns": COLUMNS | {"score": "s"},
        "estimate_from": path,
        "window": {"column": "day", "last": "1d"},
        "baseline": {"recent": 5, "history": tmp_path / "runs"},
        "checks": [{"metric": "recall", "max_regression": 0.2}],
    }
    runs = cmgate.backtest(
        gate, path, start="2027-01-03", end="2027-01-04", record=tmp_path / "runs"
    )
    assert [run.run["baseline"] for run in runs] == [None, "1 recorded run"]


def test_the_rows_behind_a_selection_rate_need_no_labels(rows):
    checks = [{"name": "picked", "metric": "selection_rate", "max": 0.1}]
    gate = {"columns": {"prediction": "p"}, "checks": checks}
    found = cmgate.rows(rows, config=gate, check="picked").collect()
    assert found.equals(rows.filter(p="1"))
