"""A quick pass of the simulation: with the truth at the limit, verdicts are rarely wrong."""

from dataclasses import replace

import pytest
from scipy import stats

from benchmarks.simulate import of_recent_runs, of_rows
from benchmarks.simulate.of_counts import FAMILIES, one_weak_segment, rates
from benchmarks.simulate.worlds import Clusters

QUICK = {
    "binary": ("recall", "mcc", "net_benefit"),
    "5 uneven classes": ("f1_macro", "f1_weighted"),
    "12 even classes": ("kappa_linear",),
    "heavy-tailed weights": ("recall",),
    "positives weigh 19": ("accuracy",),
    "paired": ("f1",),
    "paired, 5 classes": ("kappa",),
    "unpaired": ("recall",),
    "gap": ("recall",),
    "equal clusters, correlation 0.33": ("recall",),
    "heavy-tailed clusters, correlation 1": ("accuracy",),
    "clusters, paired": ("f1",),
}


def allowed(runs):
    return stats.binom.ppf(0.99, runs, 0.05) / runs


@pytest.mark.parametrize("name", QUICK)
@pytest.mark.parametrize(("segments", "runs"), [(1, 1000), (20, 100)])
def test_verdicts_are_wrong_in_at_most_a_twentieth_of_runs(name, segments, runs):
    family = replace(FAMILIES[name], metrics=QUICK[name])
    for metric, alarms, passes, power in rates(family, segments, runs):
        assert max(alarms, passes) <= allowed(runs), metric
        assert power > alarms, metric


def test_the_tags_of_a_row_may_err_together():
    for metric, *wrong, power in of_rows.rates(of_rows.TABLES["paired tags"], 1, 300, 0, 300_000):
        assert max(wrong) <= allowed(300) < power, metric


def test_a_paired_change_of_weighted_rows_can_be_found():
    family = replace(FAMILIES["paired, heavy-tailed weights"], metrics=("f1",))
    ((_, alarms, passes, power),) = rates(family, 1, 500, size=3000)
    assert max(alarms, passes) <= allowed(500)
    assert power > 0.6


@pytest.mark.parametrize(
    ("segments", "rows", "recall", "clusters"),
    [(200, 280, 0.55, None), (20, 1440, 0.6, Clusters(0.33))],
)
def test_one_weak_segment_is_caught(segments, rows, recall, clusters):
    caught, alarms, naive_alarms = one_weak_segment(segments, rows, recall, 100, clusters)
    assert caught >= 0.88
    assert alarms <= 0.05 < naive_alarms


@pytest.mark.parametrize(("window", "segments", "runs"), [(1, 1, 1000), (1, 200, 60), (7, 20, 200)])
def test_healthy_days_that_vary_rarely_fail_against_recent_runs(window, segments, runs):
    alarms, power = of_recent_runs.rates(0.2, window, segments, runs)
    assert alarms <= allowed(runs) < power
