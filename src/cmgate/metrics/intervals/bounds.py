"""Margins of error: what one-sided confidence bounds are computed from, for many values at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmgate.metrics.counts import BUCKETS
from cmgate.metrics.intervals.quantiles import NORMAL, beta_quantile, t_over_z

Floats = NDArray[np.float64]
Positions = NDArray[np.integer[Any]]
# (alpha, upper) -> the bounds that the truth exceeds (or undercuts) with a chance of at most alpha
Bound = Callable[[float, bool], Floats]

_HALVINGS = 20
_GRID = np.linspace(0, 1, 2049)  # of shares, to read a link backwards


def floats(frame: pl.DataFrame, *names: str) -> list[Floats]:
    """Columns as arrays, with NaN for null."""
    return [frame[name].cast(pl.Float64).to_numpy() for name in names]


@dataclass(frozen=True)
class Clustering:
    """What the clusters behind each value are like."""

    variance: Floats  # of the value, from cluster to cluster
    size: Floats  # how many rows a typical row's cluster has
    count: Floats  # how many clusters of equal size they are worth

    @property
    def df(self) -> Floats:
        """The degrees of freedom of the variance."""
        return np.clip(self.count - 1, 1, BUCKETS - 1)


@dataclass(frozen=True)
class Margin(ABC):
    """How far each of some values may be from the truth. Its arrays have an item for each."""

    @abstractmethod
    def bound(self, alpha: float, upper: bool) -> Floats:
        """A `Bound`. It is NaN where nothing is known."""

    @abstractmethod
    def at(self, values: Floats) -> Self:
        """The margin of the same rows, had they shown these values."""

    @abstractmethod
    def row_variance(self) -> Floats:
        """The variance that it takes the values to have."""

    @abstractmethod
    def inflated(self, effect: Floats, size: Floats, df: Floats | float) -> Self:
        """With `effect` times the variance, for rows that go wrong `size` at a time."""

    @np.errstate(divide="ignore", invalid="ignore")
    def design_effect(self, clusters: Clustering) -> Floats:
        """How many times its own variance that of the clusters is, and at least 1.

        Where that is not known, a cluster counts as one row.
        """
        own = self.row_variance()
        effect = np.where(own > 0, np.fmax(clusters.variance / own, 1), 1.0)
        return np.where(np.isnan(clusters.variance), clusters.size, effect)

    def clustered(self, clusters: Clustering) -> Self:
        """Korn and Graubard's adjustment, with one more adverse cluster in place of a row."""
        return self.inflated(self.design_effect(clusters), clusters.size, clusters.df)

    def __getitem__(self, positions: Positions) -> Self:
        parts = vars(self).items()
        taken = {name: v[positions] for name, v in parts if isinstance(v, np.ndarray | Margin)}
        return replace(self, **taken)


@dataclass(frozen=True)
class Shares(Margin):
    """A share: `hit` against `miss`, with the sums of their squared weights and the largest weight.

    Without weights the bound is Clopper and Pearson's. With them it is Fay and Feuer's.
    """

    hit: Floats
    miss: Floats
    hit_sq: Floats
    miss_sq: Floats
    step: Floats
    link: Callable[[Floats], Floats]  # from the share to the metric; rising
    # An average over classes: the part of it that the share covers, and the most the rest can add.
    known: Floats | float = 1.0
    doubt: Floats | float = 0.0
    df: Floats | float = inf

    @classmethod
    def of(cls, frame: pl.DataFrame, link: Callable[[Floats], Floats]) -> "Shares":
        """From columns with the names of its fields."""
        hit, miss, hit_sq, miss_sq, step = floats(frame, "hit", "miss", "hit_sq", "miss_sq", "step")
        more = floats(frame, *(name for name in ("known", "doubt") if name in frame))
        return cls(hit, miss, hit_sq, miss_sq, step, link, *more)

    def bound(self, alpha: float, upper: bool) -> Floats:
        hit_sq, miss_sq = (sq * t_over_z(self.df, alpha) ** 2 for sq in (self.hit_sq, self.miss_sq))
        if upper:
            share = 1 - _lower(self.miss, self.hit, miss_sq, hit_sq, self.step, alpha)
            return self.link(np.minimum(share * self.known + self.doubt, 1))
        share = _lower(self.hit, self.miss, hit_sq, miss_sq, self.step, alpha)
        return self.link(share * self.known)

    @np.errstate(divide="ignore", invalid="ignore")
    def at(self, values: Floats) -> Self:
        share = np.minimum(np.interp(values, self.link(_GRID), _GRID) / self.known, 1)
        total, squares = self.hit + self.miss, self.hit_sq + self.miss_sq
        return replace(
            self,
            hit=share * total,
            miss=(1 - share) * total,
            hit_sq=share * squares,
            miss_sq=(1 - share) * squares,
        )

    @np.errstate(divide="ignore", invalid="ignore")
    def row_variance(self) -> Floats:
        total, nudge = self.hit + self.miss, 1e-6
        share = self.hit / total
        slope = (self.link((share + nudge) * self.known) - self.link(share * self.known)) / nudge
        own = (self.miss**2 * self.hit_sq + self.hit**2 * self.miss_sq) / total**4
        return own * slope**2

    def inflated(self, effect: Floats, size: Floats, df: Floats | float) -> Self:
        squares = {"hit_sq": self.hit_sq * effect, "miss_sq": self.miss_sq * effect}
        return replace(self, **squares, step=self.step * size, df=df)  # type: ignore[arg-type]


def _lower(
    hit: Floats, miss: Floats, hit_sq: Floats, miss_sq: Floats, step: Floats, alpha: float
) -> Floats:
    """Add one miss at the largest weight, and take the beta with that mean and variance."""
    miss, miss_sq = miss + step, miss_sq + step**2
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = hit * miss * (hit + miss) / (miss**2 * hit_sq + hit**2 * miss_sq)
        bounds = np.where(hit <= 0, 0.0, np.nan)
        some = np.isfinite(scale) & (hit > 0)
        bounds[some] = beta_quantile((hit * scale)[some], (miss * scale)[some], alpha)
        return bounds


@dataclass(frozen=True)
class Moments(Margin):
    """Any value whose variance is known: the general method.

    It is a score bound with a continuity correction, as in Bernstein's inequality. The variance is
    taken at the bound, which the value reaches by way of the rows that move it most.
    """

    value: Floats
    variance: Floats
    # The most that one more row can lower the value, and raise it.
    fall: Floats
    rise: Floats
    range: tuple[float, float]
    skew: Floats | float = 0.0  # the third central moment
    df: Floats | float = inf
    # How much lower and higher the truth may be for other reasons than noise.
    below: Floats | float = 0.0
    above: Floats | float = 0.0

    @np.errstate(divide="ignore", invalid="ignore")
    def bound(self, alpha: float, upper: bool) -> Floats:
        z = -NORMAL.inv_cdf(alpha)
        sign, leap, bias = (1, self.rise, self.above) if upper else (-1, self.fall, self.below)
        variance = self.variance * t_over_z(self.df, alpha) ** 2
        tilt = np.fmax(np.where(self.variance > 0, sign * self.skew / self.variance, 0), leap)
        # The root of reach = leap + z * sqrt(variance + reach * tilt).
        reach = leap + z**2 * tilt / 2 + z * np.sqrt(variance + leap * tilt + (z * tilt / 2) ** 2)
        bounds: Floats = np.clip(self.value + sign * (reach + bias), *self.range)
        return bounds

    def at(self, values: Floats) -> Self:
        """A row that is unlike the rest may then move it either way."""
        leap = np.maximum(self.fall, self.rise)
        return replace(self, value=values, fall=leap, rise=leap)

    def row_variance(self) -> Floats:
        return self.variance

    def inflated(self, effect: Floats, size: Floats, df: Floats | float) -> Self:
        leaps = self.fall * size, self.rise * size
        return replace(self, variance=self.variance * effect, fall=leaps[0], rise=leaps[1], df=df)


@dataclass(frozen=True)
class Moves(Margin):
    """A change on the same rows, as a sum of what each row adds to it."""

    change: Floats
    moved: Floats  # the variance from rows on which the two models disagree
    skew: Floats  # their third moment
    rest: Floats  # the variance from the other rows
    leap: Floats  # what one heavy row can add
    grain: Floats  # what a row of the mean weight adds
    unseen: Floats  # the most that classes without evidence can add
    range: tuple[float, float]
    df: Floats | float = inf

    def bound(self, alpha: float, upper: bool) -> Floats:
        """Tango's score bound, with a continuity correction of one row.

        The variance is that of the rows tilted to make the bound the truth. For a plain share
        without weights, the bound is past 0 just where McNemar's corrected test rejects.
        """
        z, sign = -NORMAL.inv_cdf(alpha), 1 if upper else -1
        variance = self.moved + self.rest
        with np.errstate(divide="ignore", invalid="ignore"):
            leap = np.fmax(self.leap, np.abs(self.skew) / np.where(variance > 0, variance, np.inf))
        variance = variance * t_over_z(self.df, alpha) ** 2
        tilt = sign * self.skew + leap * self.rest
        short, reach = np.zeros_like(leap), (2 + z**2) * leap + z * np.sqrt(variance)
        for _ in range(_HALVINGS):
            middle = (short + reach) / 2
            square = np.maximum(variance**2 + 4 * middle * (tilt + middle * leap**2), 0)
            enough = middle >= self.grain + z * np.sqrt((variance + np.sqrt(square)) / 2)
            short, reach = np.where(enough, short, middle), np.where(enough, middle, reach)
        bounds: Floats = np.clip(self.change + sign * (reach + self.unseen), *self.range)
        return bounds

    def at(self, values: Floats) -> Self:
        moved = np.abs(values) * self.leap
        skew = moved * self.leap * np.sign(values)
        return replace(self, change=values, moved=moved, skew=skew, rest=np.zeros_like(moved))

    def row_variance(self) -> Floats:
        return self.moved + self.rest

    def inflated(self, effect: Floats, size: Floats, df: Floats | float) -> Self:
        return replace(
            self,
            moved=self.moved * effect,
            rest=self.rest * effect,
            skew=self.skew * effect * np.minimum(effect, size),
            leap=self.leap * size,
            grain=self.grain * size,
            df=df,
        )


@dataclass(frozen=True)
class Widened(Margin):
    """A margin with one more, independent source of variance. Distances add as in MOVER."""

    margin: Margin
    value: Floats
    variance: Floats
    df: float
    range: tuple[float, float]

    @classmethod
    def by_refits(
        cls,
        margin: Margin,
        value: Floats,
        refits: Floats,
        possible: tuple[float, float] = (-inf, inf),
    ) -> "Widened":
        """By the variance among bootstrap refits, each a row of values."""
        variance = np.nan_to_num(refits.var(axis=0, ddof=1))
        return cls(margin, value, variance, len(refits) - 1, possible)

    def bound(self, alpha: float, upper: bool) -> Floats:
        more = NORMAL.inv_cdf(alpha) * t_over_z(self.df, alpha) * np.sqrt(self.variance)
        reach = np.hypot(self.margin.bound(alpha, upper) - self.value, more)
        bounds: Floats = np.clip(self.value + (reach if upper else -reach), *self.range)
        return bounds

    def at(self, values: Floats) -> Self:
        return replace(self, margin=self.margin.at(values), value=values)

    def row_variance(self) -> Floats:
        return self.margin.row_variance()

    def inflated(self, effect: Floats, size: Floats, df: Floats | float) -> Self:
        return replace(self, margin=self.margin.inflated(effect, size, df))
