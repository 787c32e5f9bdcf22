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

_NORMAL = NormalDist()
_ANGLES = np.linspace(0, np.pi / 2, 9)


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

    @classmethod
    def of(
        cls, frame: pl.DataFrame, link: Callable[[Floats], Floats], prefix: str = ""
    ) -> "Shares":
        names = (prefix + name for name in ("hit", "miss", "hit_sq", "miss_sq", "step"))
        hit, miss, hit_sq, miss_sq, step = floats(frame, *names)
        return cls(hit, miss, hit_sq, miss_sq, step, link)

    def bound(self, alpha: float, upper: bool) -> Floats:
        if upper:
            lower = _lower(self.miss, self.hit, self.miss_sq, self.hit_sq, self.step, alpha)
            return self.link(1 - lower)
        return self.link(_lower(self.hit, self.miss, self.hit_sq, self.miss_sq, self.step, alpha))


def _lower(
    hit: Floats, miss: Floats, hit_sq: Floats, miss_sq: Floats, step: Floats, alpha: float
) -> Floats:
    """Add one miss at the largest weight, and take the beta with that mean and variance."""
    miss, miss_sq = miss + step, miss_sq + step**2
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = hit * miss * (hit + miss) / (miss**2 * hit_sq + hit**2 * miss_sq)
        return np.where(hit <= 0, 0.0, _beta_quantile(hit * scale, miss * scale, alpha))


def _beta_quantile(a: Floats, b: Floats, tail: float) -> Floats:
    from scipy.special import betaincinv

    # Small segments repeat the same few counts, and each quantile takes microseconds.
    shapes, position = np.unique(np.nan_to_num(a) + 1j * np.nan_to_num(b), return_inverse=True)
    quantiles: Floats = betaincinv(shapes.real, shapes.imag, tail)[position]
    return quantiles


def independent_difference(first: Shares, second: Shares) -> Bound:
    """First minus second, from separate rows: the extreme over all ways to split the tail."""

    def bound(alpha: float, upper: bool) -> Floats:
        z = _NORMAL.inv_cdf(alpha)
        splits = [
            first.bound(_NORMAL.cdf(z * np.cos(angle)), upper)
            - second.bound(_NORMAL.cdf(z * np.sin(angle)), not upper)
            for angle in _ANGLES
        ]
        extreme: Floats = np.max(splits, axis=0) if upper else np.min(splits, axis=0)
        return extreme

    return bound


def any_difference(first: Shares, second: Shares) -> Bound:
    """First minus second, however they depend on each other."""
    return lambda alpha, upper: first.bound(alpha / 2, upper) - second.bound(alpha / 2, not upper)


def ratio(first: Shares, second: Shares) -> Bound:
    def bound(alpha: float, upper: bool) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return first.bound(alpha / 2, upper) / np.maximum(second.bound(alpha / 2, not upper), 0)

    return bound


def paired_difference(
    up: Floats, down: Floats, moved_sq: Floats, total: Floats, step: Floats
) -> Bound:
    """(up - down) / total over the same rows: Tango's score bound, with a continuity correction.

    Weights count in units of the typical weight among the rows that moved, plus one at the largest.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        unit = (moved_sq + step**2) / (up + down + step)
        up, down, n, slack = up / unit, down / unit, total / unit, step / unit

    def lower(gains: Floats, losses: Floats, z: float) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = np.full_like(n, -1.0), (gains - losses) / n
            for _ in range(40):
                delta = (low + high) / 2
                b = (2 * n - gains + losses) * delta - gains - losses
                root = np.sqrt(np.maximum(b**2 + 8 * n * losses * delta * (1 - delta), 0))
                variance = np.maximum((root - b) / 2 + n * delta * (1 - delta), 0)
                rejected = gains - losses - n * delta - slack > z * np.sqrt(variance)
                low, high = np.where(rejected, delta, low), np.where(rejected, high, delta)
        return low

    def bound(alpha: float, upper: bool) -> Floats:
        z = -_NORMAL.inv_cdf(alpha)
        return -lower(down, up, z) if upper else lower(up, down, z)

    return bound
