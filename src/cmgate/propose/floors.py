"""Floors that another sample of the same source clears, by the intervals that will judge it."""

from math import floor, log10, sqrt

import numpy as np

from cmgate.metrics.intervals.bounds import Floats, Margin
from cmgate.metrics.intervals.quantiles import NORMAL

ROW_SHARE = 0.5  # of today's rows, that a later run must have
# A later value differs from today's by the noise of both samples, and the later may be smaller.
_BOTH_SAMPLES = sqrt(1 + 1 / ROW_SHARE)
_TAIL = NORMAL.cdf(_BOTH_SAMPLES * NORMAL.inv_cdf(0.01))
_FURTHEST_FALL = 0.3  # or one unlucky handful of rows would lower the floor for every segment


def lowest_value(margin: Margin) -> Floats:
    """The lowest value that a later sample is likely to show."""
    return margin.bound(_TAIL, upper=False)


def highest_value(margin: Margin) -> Floats:
    return margin.bound(_TAIL, upper=True)


def highest_floor(margin: Margin, values: Floats, tail: float) -> Floats:
    """The highest floor that an unlucky later sample clears under `significant`, at this tail."""
    unlucky = np.maximum(lowest_value(margin), values - _FURTHEST_FALL)
    return margin.at(unlucky).bound(tail, upper=True)


def rounded(limit: float) -> float:
    """Down, to two decimals, or more where it is that near to 0 or 1."""
    if not limit > 1e-6:
        return 0.0
    digits = min(max(-floor(log10(max(min(limit, 1 - limit), 1e-6))), 2), 6)
    return float(floor(limit * 10**digits) / 10**digits)


def row_floor(rows: int) -> int:
    """Rounded down to two digits."""
    least = max(int(rows * ROW_SHARE), 1)
    return int(str(least)[:2].ljust(len(str(least)), "0"))
