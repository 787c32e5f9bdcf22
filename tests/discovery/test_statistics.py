"""The tests of significance, against exact ones."""

import numpy as np
import pytest
from scipy import stats

from cmgate.discovery.cuts import roundest
from cmgate.discovery.statistics import BAD, GOOD, STATES, worse, worse_within


def sums(counts, weight=1.0):
    """From {(candidate, baseline): rows}."""
    rows = np.zeros((*np.shape(next(iter(counts.values()))), STATES))
    for (now, before), number in counts.items():
        rows[..., now * 3 + before] = number
    return np.stack([rows * weight, rows * weight**2], axis=-2)


def alone(bad, rows, weight=1.0):
    return sums({(BAD, 0): bad, (GOOD, 0): rows - bad}, weight)


@pytest.mark.parametrize("rate", [0.002, 0.1, 0.5, 0.95])
@pytest.mark.parametrize(("n", "m"), [(3, 500), (30, 30), (100, 500)])
def test_the_exact_chance_of_a_false_alarm_is_within_alpha(n, m, rate):
    a, b = np.meshgrid(np.arange(n + 1), np.arange(m + 1))
    z = worse("alone", alone(a, n), alone(b, m))
    chance = stats.binom.pmf(a, n, rate) * stats.binom.pmf(b, m, rate)
    for alpha in (1e-2, 1e-4, 1e-7):
        assert chance[z >= stats.norm.isf(alpha)].sum() <= alpha


def test_p_values_are_close_to_fishers_and_mcnemars():
    bad = np.arange(15, 40)
    ours = stats.norm.sf(worse("alone", alone(bad, 100), alone(500, 5000)))
    assert ours == pytest.approx(stats.hypergeom.sf(bad - 1, 5100, bad + 500, 100), rel=0.3, abs=0)
    inside = sums({(BAD, GOOD): bad, (GOOD, BAD): 5, (GOOD, GOOD): 100})
    outside = sums({(BAD, GOOD): 1e3, (GOOD, BAD): 1e5, (GOOD, GOOD): 1e5})
    ours = stats.norm.sf(worse("paired", inside, outside))
    assert ours == pytest.approx(stats.binom.cdf(5, bad + 5, 0.5), rel=0.3, abs=0)


def test_the_scale_of_weights_does_not_matter():
    z = [worse("alone", alone(30, 100, w), alone(100, 1000, w)) for w in (1, 1e-9, 1e40)]
    assert z == pytest.approx([z[0]] * 3)


def test_one_heavy_error_proves_nothing():
    inside = alone(1, 1, weight=1000) + alone(5, 50)
    assert worse("alone", inside, alone(1000, 10_000)) < 2


def test_strata_undo_simpsons_paradox():
    inside = alone(np.array([450, 10]), np.array([900, 100]))
    outside = alone(np.array([50, 90]), np.array([100, 900]))
    assert worse("alone", inside.sum(axis=0), outside.sum(axis=0)) > 10
    assert worse_within("alone", inside, outside) == 0


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(23, 29, 25), (0.113, 0.152, 0.15), (-3, 8, 0), (870, 1300, 1000), (-71.3, -68, -70)],
)
def test_roundest(low, high, expected):
    assert roundest(low, high) == expected
