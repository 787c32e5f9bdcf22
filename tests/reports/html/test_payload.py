import numpy as np
import polars as pl
import pytest

from cmgate.reports.html.payload import written
from cmgate.reports.wording import number, signed


@pytest.mark.parametrize("write", [number, signed])
def test_a_column_is_written_as_its_numbers_are_one_by_one(write):
    random = np.random.default_rng(0)
    ties = [n / 2000 for n in range(2001)]
    values = [*ties, *random.normal(0, 1, 2000), *random.normal(0, 2000, 200), 0.99996, 2e-5, None]
    assert written(pl.Series(values), write).to_list() == [write(value) for value in values]
