"""Gaps and ratios between segments, and the fairness table."""

import polars as pl
import pytest

import cmgate
from tests.verdicts.gates import entries, only, rows, run, statuses, table

GROUPS = table(a=(90, 10, 10, 90), b=(60, 40, 20, 80), c=(80, 20, 5, 95))
RECALL = {"metric": "recall", "by": "g"}
COMPAS = {"label": "label_value", "prediction": "score"}


@pytest.mark.parametrize(
    ("key", "value", "tighter"),
    [("max_gap", 0.3, -1e-6), ("min_ratio", 2 / 3, 1e-6), ("max_ratio", 1.5, -1e-6)],
)
def test_a_spread_is_one_entry_that_names_both_ends(key, value, tighter):
    entry = only(GROUPS, RECALL | {key: value})
    assert (entry["status"], entry["value"]) == ("pass", pytest.approx(value))
    assert entry["interval"][0] < value < entry["interval"][1]
    assert "0.9 in g=a" in entry["reason"]
    assert "0.6 in g=b" in entry["reason"]
    assert only(GROUPS, RECALL | {key: value + tighter})["status"] == "fail"


@pytest.mark.parametrize("limit", [{"max_gap": 0.15}, {"min_ratio": 0.8, "max_ratio": 1.2}])
def test_each_segment_is_set_against_the_reference(limit):
    result = run(GROUPS, RECALL | limit | {"reference": "c"})
    assert statuses(result) == {"a": "pass", "b": "fail"}
    assert "0.6 against 0.8 in g=c" in entries(result)[1]["reason"]


@pytest.mark.parametrize(
    "keys",
    [
        {"segment": {"g": "a"}},
        {"min_support": 101},
        {"segment": {"g": ["a", "b", "gone"]}},
        {"reference": "gone"},
        {"reference": "a", "exclude": {"g": ["b", "c"]}},
    ],
)
@pytest.mark.parametrize("limit", [{"max_gap": 1}, {"min_ratio": 0}])
def test_a_disparity_with_nothing_to_compare_fails(keys, limit):
    assert not run(GROUPS, RECALL | limit | keys).passed


@pytest.mark.parametrize("reference", [{}, {"reference": "a"}, {"reference": "mute"}])
def test_a_silent_segment_does_not_drop_out_of_a_gap(reference):
    data = table(a=(90, 10, 10, 90), b=(90, 10, 10, 90), mute=(0, 100, 0, 100))
    check = {"metric": "precision", "by": "g", "max_gap": 0.5, **reference}
    assert not run(data, check, evidence="significant").passed


def test_zero_on_both_sides_is_parity_only_for_errors():
    data = table(a=(0, 50, 0, 50), b=(0, 50, 0, 50))
    assert only(data, {"metric": "fpr", "by": "g", "max_ratio": 1.25})["status"] == "pass"
    assert only(data, {"metric": "selection_rate", "by": "g", "min_ratio": 0.8})["status"] == "fail"


def test_zero_on_both_sides_is_noise_where_selections_are_rare():
    data = table(big=(90, 10, 10, 9890), a=(0, 1, 0, 30), b=(0, 0, 0, 40))
    check = {"metric": "selection_rate", "by": "g", "min_ratio": 0.8, "reference": "a"}
    assert statuses(run(data, check, evidence="significant"))["b"] == "inconclusive"


def test_an_infinite_ratio_fails():
    data = table(a=(5, 5, 0, 50), b=(5, 5, 3, 50))
    entry = only(data, {"metric": "fpr", "by": "g", "max_ratio": 9})
    assert (entry["status"], entry["value"]) == ("fail", None)
    assert "ratio is infinite" in entry["reason"]


def test_a_ratio_of_negative_costs_does_not_pass():
    costs = [{"actual": 1, "predicted": 1, "cost": -1}]
    assert not run(GROUPS, {"metric": "cost", "by": "g", "min_ratio": 0.9}, costs=costs).passed


@pytest.mark.parametrize(
    ("evidence", "gap", "status"),
    [
        ("significant", 0.1, "fail"),
        ("significant", 0.25, "inconclusive"),
        ("proven", 0.35, "fail"),
        ("proven", 0.45, "pass"),
    ],
)
@pytest.mark.parametrize("reference", [{}, {"reference": "a", "segment": {"g": "b"}}])
def test_evidence_applies_to_gaps(evidence, gap, status, reference):
    check = RECALL | {"max_gap": gap, "evidence": evidence} | reference
    assert only(GROUPS, check)["status"] == status


def test_a_gap_per_class():
    data = rows(
        *(("a", c, c, 10) for c in "xyz"),
        ("b", "x", "x", 10),
        ("b", "y", "x", 5),
        ("b", "y", "y", 5),
    )
    found = entries(run(data, RECALL | {"max_gap": 0.1, "per_class": True}))
    assert {e["class"]: e["status"] for e in found} == {"x": "pass", "y": "fail", "z": "skipped"}


def test_disparities_of_compas_equal_fairlearns(public_data):
    from fairlearn import metrics

    data = pl.read_csv(public_data / "compas.csv")
    truth = data["label_value"].to_numpy(), data["score"].cast(pl.Int64).to_numpy()
    race = {"sensitive_features": data["race"].to_numpy()}
    limits = [("selection_rate", "max_gap"), ("selection_rate", "min_ratio")]
    limits += [("recall", "max_gap"), ("fpr", "max_gap")]
    checks = [{"metric": metric, "by": "race", key: 0.5} for metric, key in limits]
    found = [e["value"] for e in entries(cmgate.check({"columns": COMPAS, "checks": checks}, data))]
    assert [*found[:3], max(found[2:])] == pytest.approx(
        [
            metrics.demographic_parity_difference(*truth, **race),
            metrics.demographic_parity_ratio(*truth, **race),
            metrics.equal_opportunity_difference(*truth, **race),
            metrics.equalized_odds_difference(*truth, **race),
        ]
    )


def test_the_fairness_table_has_the_published_rates(public_data):
    result = cmgate.audit(public_data / "compas.csv", **COMPAS, reference={"race": "Caucasian"})
    found = result.fairness.join(result.segments, on="id").filter(
        metric="false_positive_rate", label="race=African-American"
    )
    assert found.select("value", "gap", "ratio").row(0) == pytest.approx(
        (0.4485, 0.4485 - 0.2345, 0.4485 / 0.2345), abs=1e-3
    )


def test_a_gap_names_its_highest_and_lowest_segment():
    data = table(a=(8, 2, 0, 1), b=(9, 1, 0, 1), c=(5, 5, 0, 1))
    result = run(data, {"metric": "recall", "by": "g", "max_gap": 0.1}, {"metric": "f1", "min": 0})
    assert result.checks["ends"].to_list() == [["g=b", "g=c"], None]
