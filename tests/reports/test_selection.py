from dataclasses import replace

import polars as pl
import pytest

import cmgate
from cmgate.reports import selection
from cmgate.result.frames import CHECKS
from tests.reports.samples import entry, everything, table


def test_a_check_with_many_breaches_does_not_hide_another():
    entries = [entry(0, "fail", n / 100, f"c{n}") for n in range(50)]
    entries += [entry(1, "fail", 0.79), entry(2, "warn", 0.0), entry(2, "pass", 0.9, "US")]
    result = replace(everything(), checks=pl.DataFrame(entries, schema=CHECKS))
    worst = selection.worst_entries(result, 2)
    assert worst["check", "value"].rows() == [(0, 0.0), (0, 0.01), (1, 0.79), (2, 0.0), (2, 0.9)]


def test_a_breach_without_a_value_comes_first():
    entries = [entry(0, "fail", 0.1, "US"), entry(0, "fail", None, "NO")]
    result = replace(everything(), checks=pl.DataFrame(entries, schema=CHECKS))
    assert selection.worst_entries(result)["label"].to_list() == ["country=NO"]


def test_checks_are_ordered_by_status():
    assert selection.checks_worst_first(everything()) == [0, 2, 1]


def worst_segments(**run):
    unjudged = {"summary": [], "checks": pl.DataFrame(schema=CHECKS)}
    result = replace(everything(), **unjudged, baseline=pl.DataFrame(), changes=pl.DataFrame())
    frame, left_out = selection.worst_segments(replace(result, run=result.run | run), 5)
    return frame["label"].to_list(), left_out


def test_segments_are_ranked_in_the_bad_direction_of_the_metric_with_undefined_ones_last():
    assert worst_segments() == (["country=NO", "country=US"], 0)
    assert worst_segments(lower_is_better=["recall"]) == (["country=US", "country=NO"], 0)
    assert worst_segments(focus=["precision"]) == (["country=US", "country=NO"], 0)


def test_segments_below_the_least_support_count_as_left_out():
    assert worst_segments(min_support=30)[1] == 0
    assert worst_segments(min_support=31) == ([], 2)


def test_commonest_confusions():
    frame, left_out = selection.commonest_confusions(everything(), 1)
    assert (frame["actual", "predicted", "count"].rows(), left_out) == ([("NO", "ok", 15)], 1)


def test_the_worst_gap_and_ratio_of_every_metric_stay_in_a_fairness_table():
    """Thirty groups differ widely in recall. One has 3.5 times the false positive rate."""
    rows = []
    for group in range(30):
        found, alarms = (100 if group in (0, 7) else 90 - group), (7 if group == 7 else 2)
        cells = [(1, 1, found), (1, 0, 100 - found), (0, 1, alarms), (0, 0, 100 - alarms)]
        rows += [(f"g{group}", *cell) for cell in cells]
    data = pl.DataFrame(rows, schema=["group", "label", "prediction", "n"], orient="row")
    result = cmgate.audit(data, count="n", by="group", reference={"group": "g0"})
    [(cells, left_out)] = selection.fairness_groups(result, 5)
    assert cells["id"].n_unique() == 6 == 30 - left_out
    assert cells.filter(metric="false_positive_rate")["ratio"].max() == pytest.approx(3.5)
    assert cells.filter(metric="recall")["gap"].min() == pytest.approx(-0.39)


def test_two_references_make_two_tables():
    reference = {"country": "US", "device": "phone"}
    result = cmgate.audit(table(), by=list(reference), reference=reference)
    tables = [set(cells["label"]) for cells, _ in selection.fairness_groups(result, 5)]
    assert [len(labels) for labels in tables] == [3, 2]
