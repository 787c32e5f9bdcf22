"""Nothing vanishes from a check."""

import polars as pl
import pytest

from tests.verdicts.gates import entries, only, rows, run, statuses, table

# Group b is never given the class z, and has no label of it.
UNEVEN = rows(
    *((g, c, c, 100) for g in "ab" for c in "xy"),
    ("a", "z", "z", 20),
)
THREE = [("a", "x", "x", 95), ("a", "x", "y", 5), ("a", "y", "y", 100)]
HARD = [("a", "z", "z", 20), ("a", "z", "x", 20)]


def saved(result, folder):
    (folder / "base.json").write_text(result.to_json())
    return str(folder / "base.json")


def failed(result):
    return [(e["segment"], e["class"]) for e in entries(result) if e["status"] == "fail"]


@pytest.mark.parametrize("reference", [{}, {"reference": "a"}])
@pytest.mark.parametrize("evidence", ["observed", "significant"])
def test_a_group_that_is_never_given_a_class_has_a_ratio_of_0(reference, evidence):
    check = {"metric": "selection_rate", "by": "g", "min_ratio": 0.8, **reference}
    each = entries(run(UNEVEN, check | {"per_class": True}, evidence=evidence))
    (found,) = (entry for entry in each if entry["status"] == "fail")
    assert (found["class"], found["value"]) == ("z", 0)
    assert only(UNEVEN, check | {"class": "z"}, evidence=evidence)["status"] == "fail"


def test_a_class_that_a_group_lacks_has_a_support_of_0():
    result = run(UNEVEN, {"metric": "support", "by": "g", "per_class": True, "min": 1})
    assert failed(result) == [({"g": "b"}, "z")]


def test_a_class_that_a_group_is_no_longer_given_is_a_change(tmp_path):
    before = pl.concat([UNEVEN, rows(("b", "x", "z", 30))])
    check = {"metric": "selection_rate", "by": "g", "per_class": True, "max_change": 0.1}
    baseline = saved(run(before, {"metric": "rows", "by": "g", "min": 1}), tmp_path)
    assert failed(run(UNEVEN, check, baseline=baseline)) == [({"g": "b"}, "z")]


@pytest.mark.parametrize("by", ["g", ["g", "h"]])
def test_a_column_that_is_null_on_every_row_fails(by):
    data = table(a=(9, 1, 1, 9)).with_columns(h="g", g=pl.lit(None, pl.String))
    result = run(data, {"metric": "recall", "by": by, "min": 0.5})
    assert result.status == "fail"
    assert "judged no value of 'g'" in entries(result)[-1]["reason"]
    assert run(data, {"metric": "recall", "segment": {"g": None}, "min": 0.5}).passed


def test_a_check_that_judged_only_the_missing_value_fails():
    data = table(a=(1, 0, 0, 1), b=(90, 1, 1, 90)).with_columns(pl.col("g").replace("b", None))
    assert not run(data, {"metric": "recall", "by": "g", "min": 0.5, "min_support": 30}).passed


@pytest.mark.parametrize(
    "check", [{"metric": "f1", "per_class": True}, {"metric": "recall", "per_class": True}]
)
@pytest.mark.parametrize("classes", [None, ["x", "y", "z"]])
def test_a_class_of_the_baseline_that_the_candidate_lacks_fails(tmp_path, check, classes):
    baseline = saved(run(rows(*THREE, *HARD), {"metric": "rows", "min": 1}), tmp_path)
    settings = {"baseline": baseline, "classes": classes, "evidence": "significant"}
    assert failed(run(rows(*THREE), check | {"max_regression": 0.1}, **settings)) == [({}, "z")]


@pytest.mark.parametrize("metric", ["f1_macro", "balanced_accuracy"])
def test_an_average_does_not_rise_by_losing_a_class(tmp_path, metric):
    baseline = saved(run(rows(*THREE, *HARD), {"metric": "rows", "min": 1}), tmp_path)
    result = run(rows(*THREE), {"metric": metric, "max_regression": 0}, baseline=baseline)
    assert result.status == "fail"
    assert "no labels of 'z'" in entries(result)[-1]["reason"]


def test_a_segment_that_lost_its_many_positives_fails_but_not_one_that_had_few(tmp_path):
    before = table(a=(90, 10, 5, 95), many=(90, 10, 5, 95), few=(2, 0, 5, 95))
    now = table(a=(90, 10, 5, 96), many=(0, 0, 5, 195), few=(0, 0, 5, 97))
    baseline = saved(run(before, {"metric": "rows", "by": "g", "min": 1}), tmp_path)
    result = run(now, {"metric": "recall", "by": "g", "max_regression": 0.1}, baseline=baseline)
    assert statuses(result) == {"a": "pass", "few": "skipped", "many": "fail"}


@pytest.mark.parametrize(
    "check",
    [
        {"by": "g", "min": 0.5, "min_support": 1000},
        {"by": "g", "max_gap": 0.1},
        {"class": "7", "min": 0.5},
        {"segment": {"g": "typo"}, "min": 0.5},
        {"by": "nothing", "min": 0.5},
    ],
)
def test_a_waiver_does_not_excuse_a_check_that_judged_nothing(check):
    data = table(a=(9, 1, 1, 9)).with_columns(nothing=pl.lit(None, pl.String))
    waiver = {"check": "c", "until": "2999-01-01", "reason": "known"}
    assert run(data, {"name": "c", "metric": "recall", **check}, waivers=[waiver]).status == "fail"


@pytest.mark.parametrize("min_support", [0, 30])
def test_abstaining_on_a_segments_positives_does_not_hide_it(min_support):
    data = rows(
        *(("a", label, label, 5000) for label in ("0", "1")),
        ("b", "0", "0", 50),
        ("b", "1", "PASS", 50),
    )
    checks = [
        {"metric": "recall", "by": "g", "min": 0.5, "min_support": min_support},
        {"metric": "coverage", "min": 0.9},
    ]
    assert failed(run(data, *checks, abstain=["PASS"])) == [({"g": "b"}, None)]


def with_missing(**segments):
    return table(**segments).with_columns(pl.col("g").replace("none", None))


@pytest.mark.parametrize("limit", [{"max_gap": 0.1}, {"min_ratio": 0.85}, {"max_ratio": 1.15}])
def test_no_group_is_held_against_the_missing_value(limit):
    check, groups = (
        {"metric": "recall", "by": "g", **limit},
        {"a": (7, 3, 0, 1), "b": (15, 5, 0, 1)},
    )
    best = only(with_missing(**groups, none=(10, 0, 0, 1)), check)
    assert best["status"] == "pass"
    assert "g=(missing) has 1" in best["reason"]
    assert only(with_missing(**groups, none=(2, 8, 0, 1)), check)["status"] == "fail"


def test_the_missing_value_is_no_reference():
    data = with_missing(a=(7, 3, 0, 1), none=(7, 3, 0, 1))
    check = {"metric": "recall", "by": "g", "max_gap": 0.1, "reference": {"g": None}}
    assert "no group to compare with" in only(data, check)["reason"]


def test_a_check_may_name_many_absent_segments():
    named = {"g": ["a", *(f"s{i}" for i in range(9999))], "h": list(range(10))}
    data = table(a=(9, 1, 1, 9)).with_columns(h=3)
    result = run(data, {"metric": "recall", "segment": named, "min": 0.5})
    assert result.summary[0]["entries"] == {"fail": 99_999, "pass": 1}
    assert "no row has 's9998' in 'g'" in result.checks["reason"][-1]
