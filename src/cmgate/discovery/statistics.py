"""Whether rows are worse than other rows, for many segments at once.

Each row is in one of a few states. Sums over rows have the shape (..., 2, STATES): the weights in
each state, and their squares. Every test gives z, a normal deviate that is high for "worse".
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cmgate.metrics.intervals.bounds import Floats

# What a row is to the metric, under one model. A state is the candidate's x 3 + the baseline's.
APART, BAD, GOOD = range(3)
STATES = 9
NOW, BEFORE = np.divmod(np.arange(STATES), 3)

# "paired": the metric is over the same rows for both models. "overlapping": the rows are paired,
# but each model picks its own denominator, as for precision.
Design = Literal["alone", "paired", "overlapping", "independent"]


def remainder(whole: Floats, part: Floats) -> Floats:
    """`whole - part`, where what is left may be rounding noise in sums of weights."""
    return np.where(whole - part > whole * 1e-12, whole - part, 0.0)


@dataclass(frozen=True)
class Share:
    """Bad rows against good ones: the sums of their weights, and of the squares."""

    bad: Floats
    good: Floats
    bad_sq: Floats
    good_sq: Floats

    @classmethod
    def of(cls, sums: Floats, side: np.ndarray = NOW) -> "Share":
        bad, good = (sums[..., side == kind].sum(axis=-1) for kind in (BAD, GOOD))
        return cls(bad[..., 0], good[..., 0], bad[..., 1], good[..., 1])

    @property
    def total(self) -> Floats:
        return self.bad + self.good

    @property
    def rate(self) -> Floats:
        return self.bad / self.total

    @property
    def worth(self) -> Floats:
        """The rows of equal weight that would give the rate as precisely; without weights, all.

        A heavy row is allowed for on each side, since its absence may be luck.
        """
        heavy = (self.bad_sq + self.good_sq) / self.total
        bad, good = self.bad + heavy, self.good + heavy
        spread = good**2 * (self.bad_sq + heavy**2) + bad**2 * (self.good_sq + heavy**2)
        return self.total * bad * good * (bad + good) / spread


def _deviance(seen: Floats, expected: Floats) -> Floats:
    return 2 * (seen * np.log(np.where(seen > 0, seen / expected, 1.0)) - seen + expected)


def _above(first: Share, second: Share) -> Floats:
    """The root of the likelihood ratio, with a continuity correction: close to Fisher's test."""
    sizes = first.worth, second.worth
    bad = first.rate * sizes[0] - 0.5, second.rate * sizes[1] + 0.5
    pooled = (bad[0] + bad[1]) / (sizes[0] + sizes[1])
    deviance = sum(
        _deviance(b, n * pooled) + _deviance(n - b, n * (1 - pooled))
        for b, n in zip(bad, sizes, strict=True)
    )
    return np.where(bad[0] > sizes[0] * pooled, np.sqrt(deviance), 0.0)


def _moves(sums: Floats) -> Share:
    """Rows broken, as bad, against rows fixed."""
    return Share.of(sums, np.where(NOW == BEFORE, APART, NOW))


def _above_half(share: Share) -> Floats:
    """As `_above`, against a fair coin: McNemar's test."""
    size = share.worth
    bad = share.rate * size - 0.5
    deviance = _deviance(bad, size / 2) + _deviance(size - bad, size / 2)
    return np.where(bad > size / 2, np.sqrt(deviance), 0.0)


def level(design: Design, sums: Floats) -> Floats:
    """The share of bad rows, or its rise from the baseline."""
    with np.errstate(all="ignore"):
        now = Share.of(sums).rate
        return now if design == "alone" else now - Share.of(sums, BEFORE).rate


def _variance(design: Design, sums: Floats) -> Floats:
    """Of `level`, with a few rows added that keep it from reaching zero."""
    now = Share.of(sums)
    if design == "paired":
        moves, rise = _moves(sums), level(design, sums)
        squares = now.bad_sq + now.good_sq
        spread = moves.bad_sq * (1 - 2 * rise) + moves.good_sq * (1 + 2 * rise) + squares * rise**2
        return (spread + 4 * (squares / now.total) ** 2) / now.total**2
    variance = np.zeros_like(now.total)
    for share in [now] if design == "alone" else [now, Share.of(sums, BEFORE)]:
        size = share.worth
        rate = (share.rate * size + 2) / (size + 4)
        variance = variance + rate * (1 - rate) / size
    return variance


def _safe(design: Design, z: Floats) -> Floats:
    # However two rates depend on each other, their difference has at most twice the variance.
    return np.nan_to_num(z / np.sqrt(2) if design == "overlapping" else z, posinf=0.0)


def regressed(design: Design, sums: Floats) -> Floats:
    """z for "worse than the baseline"."""
    with np.errstate(all="ignore"):
        if design == "paired":
            return _safe(design, _above_half(_moves(sums)))
        return _safe(design, _above(Share.of(sums), Share.of(sums, BEFORE)))


def worse(design: Design, inside: Floats, outside: Floats) -> Floats:
    """z for "worse inside than outside"; 0 where either has no rows to tell.

    Against a baseline two things must hold: it got worse inside, and by more than outside.
    """
    with np.errstate(all="ignore"):
        if design == "alone":
            return _safe(design, _above(Share.of(inside), Share.of(outside)))
        gap = level(design, inside) - level(design, outside)
        z = gap / np.sqrt(_variance(design, inside) + _variance(design, outside))
        return np.minimum(regressed(design, inside), _safe(design, z))


def worse_across_clusters(design: Design, inside: Floats, whole: Floats) -> Floats:
    """`worse`, with clusters as the units. The sums have an axis of clusters before their last two.

    It is the score test with a cluster-robust (sandwich) variance: each cluster's residuals are
    taken around the rate of all rows, summed, and held against their own spread. Since z is then
    at most the root of the number of clusters, a few bad clusters make no weak segment.
    """
    residuals: Floats = np.zeros(1)
    with np.errstate(all="ignore"):
        for side, sign in [(NOW, 1)] if design == "alone" else [(NOW, 1), (BEFORE, -1)]:
            rate = Share.of(whole.sum(axis=0), side).rate
            for sums, towards in ((inside, sign), (remainder(whole, inside), -sign)):
                share = Share.of(sums, side)
                size = share.total.sum(axis=-1, keepdims=True)
                residuals = residuals + towards * (share.bad - rate * share.total) / size
        z: Floats = np.sum(residuals, -1) / np.sqrt(np.sum(np.square(residuals), -1))
        return np.nan_to_num(z)


def worse_than_both(design: Design, both: Floats, *others: Floats) -> Floats:
    """z for "worse where two weaknesses meet than they add up to", in rates and in odds.

    `others` are the rows with only the first, with only the second, and with neither.
    """
    with np.errstate(all="ignore"):
        first, second, neither = (level(design, sums) for sums in others)
        expected = first + second - neither
        if design == "alone":
            odds = first / (1 - first) * second / (1 - second) * (1 - neither) / neither
            expected = np.fmax(expected, odds / (1 + odds))
        variance = sum(_variance(design, sums) for sums in (both, *others))
        return np.nan_to_num((level(design, both) - expected) / np.sqrt(variance))


def worse_within(design: Design, inside: Floats, outside: Floats) -> Floats:
    """`worse`, comparing like with like. The sums have an axis of strata before their last two.

    Both sides are reweighted to one mix of strata, with Mantel and Haenszel's weights.
    """

    def sizes(sums: Floats) -> Floats:
        """For each state, the weight of the rows that its rate is taken over."""
        now = Share.of(sums).total[..., None]
        if design != "independent":
            return now
        return np.where(NOW == APART, Share.of(sums, BEFORE).total[..., None], now)

    with np.errstate(all="ignore"):
        arms = [(sums, sizes(sums)) for sums in (inside, outside)]
        mix = 1 / sum((1 / size).mean(axis=-1, keepdims=True) for _, size in arms)
        pooled = []
        for sums, size in arms:
            factor = np.nan_to_num(mix / size)
            pooled.append((sums * np.stack([factor, factor**2], axis=-2)).sum(axis=-3))
    return worse(design, *pooled)
