"""Limits on values: what is judged, skipped, tolerated and waived."""

import pytest

from tests.verdicts.gates import entries, only, rows, run, statuses, table

SHOPS = table(a=(90, 10, 5, 95), b=(7, 3, 1, 9), c=(0, 0, 0, 20))
ANIMALS = rows(
    ("x", "cat", "cat", 90),
    ("x", "cat", "dog", 10),
    ("x", "dog", "dog", 50),
    ("y", "fox", "fox", 4),
    ("y", "fox", "cat", 6),
)
RECALL = {"metric": "recall", "by": "g", "min": 0.8}


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"min": 0.7}, "pass"),
        ({"max": 0.7}, "pass"),
        ({"min": 0.7000001}, "fail"),
        ({"max": 0.6999999}, "fail"),
        ({"min": 0.1, "max": 0.6}, "fail"),
    ],
)
def test_limits_are_inclusive(limit, status):
    assert only(table(a=(7, 3, 0, 5)), {"metric": "recall", **limit})["status"] == status


def test_a_reason_names_the_value_the_limit_breached_and_the_rows():
    entry = only(table(a=(700, 300, 0, 5)), {"metric": "recall", "min": 0.8, "max": 0.99})
    assert entry["reason"] == (
        "recall is 0.7, below min 0.8, on 1,000 positives (interval 0.6705 to 0.7283)"
    )


def test_a_near_miss_shows_enough_digits():
    entry = only(table(a=(799_999, 200_001, 0, 5)), {"metric": "recall", "min": 0.8})
    assert entry["reason"].startswith("recall is 0.799999, below min 0.8")
    assert entry["reason"].endswith("within sampling noise")


def test_a_metric_that_the_labels_leave_undefined_is_skipped():
    assert statuses(run(SHOPS, RECALL)) == {"a": "pass", "b": "fail", "c": "skipped"}
    assert statuses(run(SHOPS, {"metric": "mcc", "by": "g", "min": 0.1}))["c"] == "skipped"


def test_skipped_rows_are_counted_and_warn_above_a_tenth():
    few, many = (run(SHOPS, RECALL | {"min_support": least}) for least in (10, 11))
    assert (few.summary[0]["skipped_rows"], many.summary[0]["skipped_rows"]) == (20, 40)
    assert not few.warnings
    assert many.passed
    assert "skipped 16.7% of its rows" in many.warnings[0]


@pytest.mark.parametrize(
    ("metric", "support"), [("precision", 10), ("f1", 10), ("fpr", 30), ("accuracy", 40)]
)
def test_support_is_unweighted_and_from_the_labels(metric, support):
    data = table(a=(1, 9, 2, 28)).with_columns(w=2.5)
    assert only(data, {"metric": metric, "min": 0}, columns={"weight": "w"})["support"] == support


@pytest.mark.parametrize("metric", ["precision", "false_discovery_rate", "mcc"])
@pytest.mark.parametrize("evidence", ["observed", "significant", "proven"])
def test_a_model_cannot_duck_a_check_by_silence(metric, evidence):
    data = table(a=(90, 10, 5, 95), mute=(0, 60, 0, 80))
    check = {"metric": metric, "by": "g", "max": 1, "min_support": 50, "evidence": evidence}
    assert statuses(run(data, check)) == {"a": "pass", "mute": "fail"}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"min_support": 1000}, "judged nothing"),
        ({"exclude": {"g": ["a", "b", "c"]}}, "covers no segment"),
        ({"segment": {"g": "c"}}, "no actual positives"),
        ({"segment": {"g": ["a", "bb"]}}, "the values found are 'a', 'b', 'c'. Did you mean 'b'?"),
        ({"class": 2}, "the classes found are '0', '1'"),
    ],
)
def test_a_check_that_judged_nothing_fails_whatever_max_failing_allows(keys, words):
    result = run(SHOPS, RECALL | keys | {"max_failing": 1})
    assert result.exit_code == 1
    assert any(words in e["reason"] for e in entries(result) if e["status"] == "fail")


def test_a_named_class_that_is_only_declared_fails():
    check = {"metric": "specificity", "class": "owl", "min": 0.5}
    assert not run(ANIMALS, check, classes=["cat", "dog", "fox", "owl"]).passed


def test_a_named_segment_without_labels_fails():
    data = rows(("a", 1, 1, 9), ("a", 0, 0, 9), ("b", None, 1, 1))
    result = run(data, RECALL | {"segment": {"g": ["a", "b"]}}, max_missing_labels=0.5)
    assert [entry["status"] for entry in entries(result)] == ["pass", "fail"]


def test_exclude_leaves_segments_out():
    assert statuses(run(SHOPS, RECALL | {"exclude": {"g": ["b", "c"]}})) == {"a": "pass"}


def test_each_class_is_judged_where_it_has_labels():
    found = entries(run(ANIMALS, RECALL | {"per_class": True}))
    assert {(e["segment"]["g"], e["class"]): e["status"] for e in found} == {
        ("x", "cat"): "pass",
        ("x", "dog"): "pass",
        ("y", "cat"): "skipped",
        ("y", "fox"): "fail",
    }


@pytest.mark.parametrize(("share", "status"), [(0.33, "fail"), (1 / 3, "warn")])
def test_max_failing_is_a_share_of_the_entries_judged(share, status):
    assert run(ANIMALS, RECALL | {"per_class": True, "max_failing": share}).status == status


def test_severity_warn_never_fails():
    result = run(SHOPS, RECALL | {"severity": "warn", "segment": {"g": ["b", "gone"]}})
    assert (result.status, result.exit_code) == ("warn", 0)
    assert set(statuses(result).values()) == {"warn"}


def waived(as_of, **keys):
    waiver = {"check": "floor", "until": "2027-03-01", "reason": "retraining", **keys}
    return run(SHOPS, RECALL | {"name": "floor", "min": 0.95}, waivers=[waiver], as_of=as_of)


def test_a_waiver_lasts_through_its_last_day_in_utc():
    result = waived("2027-03-02T00:59:00+01:00")
    assert (result.status, result.waivers[0]["waived"]) == ("warn", 2)
    assert entries(result)[0]["reason"].endswith("waived until 2027-03-01: retraining")


def test_an_expired_waiver_says_so():
    result = waived("2027-03-02T00:00:00Z")
    assert not result.passed
    assert result.waivers[0]["expired"]
    assert "expired on 2027-03-01" in result.warnings[0]
    assert "expired on 2027-03-01" in entries(result)[0]["reason"]


def test_a_waiver_of_one_segment_spares_no_other():
    result = waived("2027-01-01", segment={"g": "b"})
    assert statuses(result) == {"a": "fail", "b": "waived", "c": "skipped"}
