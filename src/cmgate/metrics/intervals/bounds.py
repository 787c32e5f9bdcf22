"""One-sided confidence bounds from counts, for all segments at once.

Every metric with an interval reduces to a share: `hit` against `miss`, with the sums of their
squared weights and `step`, the largest weight. Without weights the bound is Clopper-Pearson's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# (alpha, upper) -> the bounds that the truth exceeds (or undercuts) with a chance of at most alpha
Bound = Callable[[float, bool], Floats]
Compare = Callable[[Floats, Floats], Floats]  # np.subtract or np.divide

_NORMAL = NormalDist()
_ANGLES = np.linspace(0, np.pi / 2, 13)
_HALVINGS = 20


def floats(frame: pl.DataFrame, *names: str) -> list[Floats]:
    """Columns as arrays, with NaN for null."""
    return [frame[name].cast(pl.Float64).to_numpy() for name in names]


@dataclass(frozen=True)
class Shares:
    hit: Floats
    miss: Floats
    hit_sq: Floats
    miss_sq: Floats
    step: Floats
    link: Callable[[Floats], Floats]  # from the share to the metric; rising
    # An average over classes: the part of it that the share covers, and the most the rest can add.
    known: Floats | float = 1.0
    doubt: Floats | float = 0.0

    @classmethod
    def of(
        cls, frame: pl.DataFrame, link: Callable[[Floats], Floats], prefix: str = ""
    ) -> "Shares":
        names = (prefix + name for name in ("hit", "miss", "hit_sq", "miss_sq", "step"))
        hit, miss, hit_sq, miss_sq, step = floats(frame, *names)
        more = floats(frame, *(prefix + n for n in ("known", "doubt") if prefix + n in frame))
        return cls(hit, miss, hit_sq, miss_sq, step, link, *more)

    def bound(self, alpha: float, upper: bool) -> Floats:
        if upper:
            share = 1 - _lower(self.miss, self.hit, self.miss_sq, self.hit_sq, self.step, alpha)
            return self.link(np.minimum(share * self.known + self.doubt, 1))
        share = _lower(self.hit, self.miss, self.hit_sq, self.miss_sq, self.step, alpha)
        return self.link(share * self.known)


def _lower(
    hit: Floats, miss: Floats, hit_sq: Floats, miss_sq: Floats, step: Floats, alpha: float
) -> Floats:
    """Add one miss at the largest weight, and take the beta with that mean and variance."""
    miss, miss_sq = miss + step, miss_sq + step**2
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = hit * miss * (hit + miss) / (miss**2 * hit_sq + hit**2 * miss_sq)
        bounds = np.where(hit <= 0, 0.0, np.nan)
        some = np.isfinite(scale) & (hit > 0)
        bounds[some] = _beta_quantile((hit * scale)[some], (miss * scale)[some], alpha)
        return bounds


def _beta_quantile(a: Floats, b: Floats, tail: float) -> Floats:
    z = _NORMAL.inv_cdf(tail)
    large = np.minimum(a, b) >= max(200, 50 * z**2)
    quantiles = np.empty_like(a)
    quantiles[large] = _large_beta_quantile(a[large], b[large], z)
    if not large.all():
        from scipy.special import betaincinv

        # Small segments repeat the same few counts, and each quantile takes microseconds.
        shapes, position = np.unique(a[~large] + 1j * b[~large], return_inverse=True)
        quantiles[~large] = betaincinv(shapes.real, shapes.imag, tail)[position]
    return quantiles


def _large_beta_quantile(a: Floats, b: Floats, z: float) -> Floats:
    """Cornish-Fisher on the logit, whose cumulants are polygamma functions of the shapes.

    It is within 1e-7 of SciPy's, which is slow to import and slows as the shapes grow.
    """
    x, y = 1 / a, 1 / b
    mean = np.log(a / b) - (x - y) / 2 - (x**2 - y**2) / 12
    sd = np.sqrt(x + y + (x**2 + y**2) / 2 + (x**3 + y**3) / 6)
    g1 = (y**2 - x**2 + y**3 - x**3) / sd**3
    g2 = (2 * (x**3 + y**3) + 3 * (x**4 + y**4)) / sd**4
    g3 = 6 * (y**4 - x**4) / sd**5
    corrected = (
        z
        + g1 * (z**2 - 1) / 6
        + g2 * (z**3 - 3 * z) / 24
        - g1**2 * (2 * z**3 - 5 * z) / 36
        + g3 * (z**4 - 6 * z**2 + 3) / 120
        - g1 * g2 * (z**4 - 5 * z**2 + 2) / 24
        + g1**3 * (12 * z**4 - 53 * z**2 + 17) / 324
    )
    quantiles: Floats = 1 / (1 + np.exp(-mean - sd * corrected))
    return quantiles


def independent(first: Shares, second: Shares, compare: Compare = np.subtract) -> Bound:
    """First against second, from separate rows: the extreme over all ways to split the tail."""

    @np.errstate(divide="ignore", invalid="ignore")
    def bound(alpha: float, upper: bool) -> Floats:
        splits = compare(
            _on_the_way(first, alpha, upper, np.cos(_ANGLES)),
            _on_the_way(second, alpha, not upper, np.sin(_ANGLES)),
        )
        extreme: Floats = splits.max(axis=0) if upper else splits.min(axis=0)
        return extreme

    return bound


def spread(shares: Shares, sizes: NDArray[np.int64], compare: Compare) -> Bound:
    """The highest share against the lowest, in consecutive groups of these sizes."""
    starts, group = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    pairs = max(int((sizes * (sizes - 1)).max()), 1)

    @np.errstate(divide="ignore", invalid="ignore")
    def bound(alpha: float, upper: bool) -> Floats:
        # Any pair may show that the spread is wide, so the pairs share that tail.
        tail = alpha if upper else alpha / pairs
        high = _on_the_way(shares, tail, upper, np.cos(_ANGLES))
        low = _on_the_way(shares, tail, not upper, np.sin(_ANGLES))
        if upper:
            ends = np.maximum.reduceat(high, starts, 1), np.minimum.reduceat(low, starts, 1)
            extreme = compare(*ends).max(axis=0)
        else:
            even = len(_ANGLES) // 2
            top, bottom = (np.lexsort((key, group))[starts] for key in (-high[even], low[even]))
            equal = compare(np.ones(1), np.ones(1))
            extreme = np.fmax(compare(high[:, top], low[:, bottom]).min(axis=0), equal)
        return np.asarray(extreme)

    return bound


def _on_the_way(shares: Shares, alpha: float, upper: bool, parts: Floats) -> Floats:
    """The bounds at these parts of the tail's z-score, read off a parabola through three."""
    z = _NORMAL.inv_cdf(alpha)
    start, middle, end = (shares.bound(_NORMAL.cdf(z * at), upper) for at in (0, 0.5, 1))
    part = parts[:, None]
    curve = start + part * (end - start) + 2 * part * (1 - part) * (2 * middle - start - end)
    between: Floats = np.clip(curve, np.minimum(start, end), np.maximum(start, end))
    return between


def any_difference(first: Shares, second: Shares) -> Bound:
    """First minus second, however they depend on each other."""
    return lambda alpha, upper: first.bound(alpha / 2, upper) - second.bound(alpha / 2, not upper)


@dataclass(frozen=True)
class Moves:
    """A change on the same rows, as a sum of what each row adds to it."""

    change: Floats
    moved: Floats  # the variance from rows on which the two models disagree
    skew: Floats  # their third moment
    rest: Floats  # the variance from the other rows
    leap: Floats  # the most that one row can add
    unseen: Floats  # the most that classes without evidence can add

    def bound(self, alpha: float, upper: bool) -> Floats:
        """A score bound with a continuity correction of one row.

        The variance is that of the rows tilted to make the bound the truth. For a plain share
        without weights, the bound is past 0 just where McNemar's corrected test rejects.
        """
        z, sign = -_NORMAL.inv_cdf(alpha), 1 if upper else -1
        variance = self.moved + self.rest
        with np.errstate(divide="ignore", invalid="ignore"):
            leap = np.fmax(self.leap, np.abs(self.skew) / np.where(variance > 0, variance, np.inf))
        tilt = sign * self.skew + leap * self.rest
        short, reach = np.zeros_like(leap), (2 + z**2) * leap + z * np.sqrt(variance)
        for _ in range(_HALVINGS):
            middle = (short + reach) / 2
            square = np.maximum(variance**2 + 4 * middle * (tilt + middle * leap**2), 0)
            enough = middle >= leap + z * np.sqrt((variance + np.sqrt(square)) / 2)
            short, reach = np.where(enough, short, middle), np.where(enough, middle, reach)
        bounds: Floats = self.change + sign * (reach + self.unseen)
        return bounds
