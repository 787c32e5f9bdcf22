import numpy as np
import pytest

from cmgate.counting.score_steps import ScoreSteps

SPREADS = {
    "even": lambda rng, n: rng.random(n),
    "crowded near 1": lambda rng, n: 1 - rng.random(n) ** 30,
    "vast": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-300, 308, n),
    "constant": lambda rng, n: np.full(n, 0.25),
}


@pytest.mark.parametrize("spread", SPREADS)
def test_each_score_gets_the_first_step_that_it_reaches(spread):
    rng = np.random.default_rng(1)
    own = [np.append(np.unique(SPREADS[spread](rng, n))[::-1], -np.inf) for n in (0, 700, 1, 40)]
    lengths = np.array([len(floors) for floors in own])
    scores = np.concatenate([SPREADS[spread](rng, 2000), own[1][:-1]])
    curves = rng.integers(0, 4, len(scores))
    found = ScoreSteps(np.concatenate(own), lengths).finder(scores)(curves)
    expected = [lengths[:c].sum() + (own[c] > s).sum() for c, s in zip(curves, scores, strict=True)]
    assert found.tolist() == expected
