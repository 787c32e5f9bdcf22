"""Floors that another sample of the same source clears, by the intervals that will judge it."""

from dataclasses import replace
from math import floor, log10, sqrt
from statistics import NormalDist

import numpy as np
import polars as pl

from cmgate.matrices.evaluation import Evaluation
from cmgate.metrics.definition import Wanted, same
from cmgate.metrics.intervals.bounds import Floats, Shares

ROW_SHARE = 0.5  # of today's rows, that a later run must have
_NORMAL = NormalDist()
# A later value differs from today's by the noise of both samples, and the later may be smaller.
_BOTH_SAMPLES = sqrt(1 + 1 / ROW_SHARE)
_TAIL = _NORMAL.cdf(_BOTH_SAMPLES * _NORMAL.inv_cdf(0.01))
_FURTHEST_FALL = 0.3  # or one unlucky handful of rows would lower the floor for every segment


def shares_of(measured: Evaluation, wanted: Wanted, estimates: pl.DataFrame) -> Shares:
    if evidence := wanted.evidence(measured.classes.task):
        return Shares.of(estimates, evidence.link)
    # The tags of a row may all go wrong together, so they count as one row of their weight.
    totals = measured.counts.totals[estimates["id"]]
    hit, miss = (
        totals.select(pl.sum_horizontal(cells)).to_series().to_numpy()
        for cells in (wanted.metric.hits, wanted.metric.misses)
    )
    step = totals["step"].to_numpy() * np.maximum((hit + miss) / totals["total"].to_numpy(), 1)
    return Shares(hit, miss, hit * step, miss * step, step, same)


def lowest_value(shares: Shares) -> Floats:
    """The lowest value that a later sample is likely to show."""
    return shares.bound(_TAIL, upper=False)


def highest_value(shares: Shares) -> Floats:
    return shares.bound(_TAIL, upper=True)


def highest_floor(shares: Shares, tail: float) -> Floats:
    """The highest floor that an unlucky later sample clears under `significant`, at this tail."""
    total, squares = shares.hit + shares.miss, shares.hit_sq + shares.miss_sq
    unlucky = lowest_value(replace(shares, link=same))
    unlucky = np.maximum(unlucky, shares.hit / np.maximum(total, 1e-300) - _FURTHEST_FALL)
    later = replace(
        shares,
        hit=unlucky * total,
        miss=(1 - unlucky) * total,
        hit_sq=unlucky * squares,
        miss_sq=(1 - unlucky) * squares,
    )
    return later.bound(tail, upper=True)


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
