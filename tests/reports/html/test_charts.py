import random

import pytest

from cmgate.reports.html.charts import UNIT, Chart, Scale


@pytest.mark.parametrize("seed", range(5))
def test_ticks_are_distinct_and_sit_at_their_values(seed):
    rng = random.Random(seed)
    for _ in range(200):
        size = 10 ** rng.uniform(-6, 10)
        values = [rng.uniform(-1, 1) * size for _ in range(rng.randint(1, 4))]
        scale = Scale.around(values)
        ticks = scale.ticks()
        assert 2 <= len({label for _, label in ticks}) == len(ticks) <= 6
        for at, label in ticks:
            assert scale.at(float(label.replace(",", ""))) == pytest.approx(at, abs=0.02)
        assert all(0 < scale.at(value) < 100 for value in values)


@pytest.mark.parametrize("values", [[], [None], [0, 0], [float("inf"), float("nan")]])
def test_a_scale_without_a_range_centres_zero(values):
    assert Scale.around(values).at(0) == 50


def test_a_line_and_its_band_break_where_a_value_is_missing():
    points = [(0, 0), (0.25, 1), (0.5, None), (1, 0.5)]
    band = [(0, 0, 0.5), (0.25, 0.5, 1), (0.5, None, None)]
    chart = Chart("recall", UNIT, UNIT, [], points, band=band)
    assert chart.path(points) == "M0,100 25,0h0M100,50h0"
    assert chart.band_path() == "M0,100 25,50 25,0 0,50Z"
