"""Bounds on a difference or a ratio, from the margins of its two sides."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cmgate.metrics.intervals.bounds import Bound, Floats, Margin
from cmgate.metrics.intervals.quantiles import NORMAL

Compare = Callable[[Floats, Floats], Floats]  # np.subtract or ratio
_ANGLES = np.linspace(0, np.pi / 2, 13)


@np.errstate(divide="ignore", invalid="ignore")
def ratio(top: Floats, bottom: Floats) -> Floats:
    """Only values from 0 up have a ratio, so a bound below 0 counts as 0."""
    return np.maximum(top, 0) / np.maximum(bottom, 0)


def rescaled(bound: Bound, value: Floats, factor: Floats) -> Bound:
    """So many times as far from the value."""

    @np.errstate(invalid="ignore")
    def scaled(alpha: float, upper: bool) -> Floats:
        found = bound(alpha, upper)
        return np.where(np.isfinite(value), value + (found - value) * factor, found)

    return scaled


def independent(first: Margin, second: Margin, compare: Compare = np.subtract) -> Bound:
    """First against second, from separate rows.

    It is MOVER (Zou and Donner), taken at the worst way to split the tail between the two.
    """

    @np.errstate(divide="ignore", invalid="ignore")
    def bound(alpha: float, upper: bool) -> Floats:
        splits = compare(
            _on_the_way(first, alpha, upper, np.cos(_ANGLES)),
            _on_the_way(second, alpha, not upper, np.sin(_ANGLES)),
        )
        extreme: Floats = splits.max(axis=0) if upper else splits.min(axis=0)
        return extreme

    return bound


def spread(margin: Margin, sizes: NDArray[np.int64], compare: Compare) -> Bound:
    """The highest value against the lowest, in consecutive groups of these sizes."""
    starts, group = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    pairs = max(int((sizes * (sizes - 1)).max()), 1)

    @np.errstate(divide="ignore", invalid="ignore")
    def bound(alpha: float, upper: bool) -> Floats:
        # Any pair may show that the spread is wide, so the pairs share that tail.
        tail = alpha if upper else alpha / pairs
        high = _on_the_way(margin, tail, upper, np.cos(_ANGLES))
        low = _on_the_way(margin, tail, not upper, np.sin(_ANGLES))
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


def _on_the_way(margin: Margin, alpha: float, upper: bool, parts: Floats) -> Floats:
    """The bounds at these parts of the tail's z-score, read off a parabola through three."""
    z = NORMAL.inv_cdf(alpha)
    start, middle, end = (margin.bound(NORMAL.cdf(z * at), upper) for at in (0, 0.5, 1))
    part = parts[:, None]
    curve = start + part * (end - start) + 2 * part * (1 - part) * (2 * middle - start - end)
    between: Floats = np.clip(curve, np.minimum(start, end), np.maximum(start, end))
    return between


def any_difference(first: Margin, second: Margin) -> Bound:
    """First minus second, however they depend on each other: Bonferroni's bound."""
    return lambda alpha, upper: first.bound(alpha / 2, upper) - second.bound(alpha / 2, not upper)
