"""A quick pass of the simulation: with the truth at the limit, verdicts are rarely wrong."""

from dataclasses import replace

import pytest
from scipy import stats

from benchmarks.simulate import FAMILIES, one_weak_segment, rates

QUICK = {
    "binary": ("recall", "f1", "mcc"),
    "5 uneven classes": ("f1_macro", "balanced_accuracy"),
    "heavy-tailed weights": ("recall",),
    "paired": ("accuracy", "f1"),
    "unpaired": ("recall",),
    "gap": ("recall",),
}


@pytest.mark.parametrize("name", QUICK)
@pytest.mark.parametrize(("segments", "runs"), [(1, 2000), (20, 300), (200, 60)])
def test_verdicts_are_wrong_in_at_most_a_twentieth_of_runs(name, segments, runs):
    allowed = stats.binom.ppf(0.99, runs, 0.05) / runs
    family = replace(FAMILIES[name], metrics=QUICK[name])
    for metric, alarms, passes, power in rates(family, segments, runs):
        assert max(alarms, passes) <= allowed, metric
        assert power > alarms, metric


def test_one_weak_segment_among_200_is_caught():
    caught, alarms, naive_alarms = one_weak_segment(300)
    assert caught >= 0.9
    assert alarms <= 0.05 < naive_alarms
