"""How much a metric varies among recent runs: a t prediction bound for the next run's value."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmgate.matrices.evaluation import EarlierRun
from cmgate.metrics.intervals.bounds import Bound, Floats, floats
from cmgate.metrics.intervals.quantiles import NORMAL, t_over_z
from cmgate.verdicts.entries import with_every_class
from cmgate.verdicts.limits import Limit

ENOUGH_RUNS = 5  # with fewer, limits on change only warn
_BRIEF = 7  # an outage that has ended may cover one run in this many
_KEYS = ["values", "class"]

_Scale = tuple[Floats, Callable[[Floats], Floats]]  # the values on it, and the way back


@dataclass(frozen=True, eq=False)
class RecentValues:
    """Arrays with a row for each run, newest first, and a column for each entry of the baseline."""

    limit: Limit
    entries: pl.DataFrame  # `values`, `class` and `entry`, in the order of the columns
    values: Floats  # NaN where the run has none
    support: Floats
    overlap: Floats  # between each two runs: the correlation that their shared time gives them

    @classmethod
    def of(
        cls, limit: Limit, runs: Sequence[EarlierRun], pooled: pl.DataFrame, of: str | None
    ) -> "RecentValues":
        entries, wanted, slicing = pooled.select(*_KEYS, "entry"), limit.wanted, limit.check.slicing
        values, support = np.full((2, len(runs), entries.height), np.nan)
        names = pooled["class"].drop_nulls().unique(maintain_order=True).to_list()
        for i, earlier in enumerate(run.evaluation for run in runs):
            if earlier.lacks(wanted) or not earlier.segments.has(slicing):
                continue
            run = with_every_class(limit, earlier, names)
            own = run.estimates(wanted, of and (run.classes.find(of) or of))
            own = run.segments.slicing(slicing).select("id", "values").join(own, on="id")
            on = _KEYS if limit.check.per_class else ["values"]
            found = entries.join(own, on=on, how="left", nulls_equal=True, maintain_order="left")
            found = found.with_columns(pl.col("support").fill_null(0))
            if wanted.metric.is_count or wanted.metric.adds_up:
                found = found.with_columns(pl.col("value").fill_null(0))
            values[i], support[i] = floats(found, "value", "support")
        return cls(limit, entries, values, support, _overlap(runs))

    def per_run(self, pooled: pl.DataFrame) -> pl.DataFrame:
        """A count or a total is compared with that of the mean run, not with their sum."""
        metric = self.limit.wanted.metric
        if not (metric.is_count or metric.adds_up):
            return pooled
        return pooled.with_columns(value=pl.Series(_mean(self.values), nan_to_null=True))

    def usually_there(self, lost: pl.DataFrame) -> pl.DataFrame:
        """Of the segments that the candidate lacks, those that most runs had."""
        runs = np.isfinite(self.support).sum(axis=0)
        missed = (self.support == 0).sum(axis=0) / np.maximum(runs, 1)
        seen = self.entries.select(*_KEYS, missed=missed)
        lost = lost.join(seen, on=_KEYS, nulls_equal=True, maintain_order="left")
        usual = lost.filter(pl.col("missed") < 0.5)
        return usual.with_columns(chance=pl.max_horizontal("chance", "missed")).drop("missed")

    def widened(self, sampling: Bound, rows: pl.DataFrame) -> Bound:
        """A bound on the change that is beyond both sampling noise and the runs' own variation."""
        order = self.entries["entry"].to_numpy().argsort()
        at = order[self.entries["entry"].gather(order).search_sorted(rows["their_entry"])]
        values = self.values[:, at]
        support = np.where(np.isnan(values), np.nan, self.support[:, at])
        change, before, today = floats(rows, "value", "baseline_value", "support")
        # The runs vary by their own sampling noise too. A smaller run has more of it.
        more_noise = np.clip(1 - today * _mean(1 / np.maximum(support, 1)), 0, 1)
        lowest, highest = self.limit.wanted.metric.range

        def bound(alpha: float, upper: bool) -> Floats:
            sign = 1 if upper else -1
            noise = sign * (sampling(alpha, upper) - change)
            scales = _scales(values, support, lowest, highest)
            # The change may be higher than it looks if the run was unusually low.
            ends = [back(self._usual_end(found, alpha, not upper)) for found, back in scales]
            usual = np.fmax.reduce([sign * (before - end) for end in ends]).clip(0)
            reach = np.maximum(noise, np.sqrt(usual**2 + more_noise * noise**2))
            reach = np.where(np.isnan(usual), np.inf, reach)
            bounds: Floats = np.clip(change + sign * reach, lowest - highest, highest - lowest)
            return bounds

        return bound

    def _usual_end(self, values: Floats, alpha: float, upper: bool) -> Floats:
        """The prediction bound, without an outage that lies beyond the bound of the other runs.

        Otherwise one broken day would pass for ordinary variation, and excuse the next.
        """
        sign = 1 if upper else -1
        end, suspects = self._prediction(values, alpha, upper), _outage(sign * values)
        at = np.flatnonzero(suspects.any(axis=0))
        values, suspects = values[:, at], suspects[:, at]
        without, strict = (
            self._prediction(np.where(suspects, np.nan, values), level, upper)
            for level in (alpha, alpha / (2 * len(values)))
        )
        # One that has ended could have been anywhere among the runs, so it takes more evidence.
        edge = np.where(suspects[0], without, strict)
        broken = (~suspects | (sign * values > sign * edge)).all(axis=0)
        end[at[broken]] = without[broken]
        return end

    @np.errstate(divide="ignore", invalid="ignore")
    def _prediction(self, values: Floats, alpha: float, upper: bool) -> Floats:
        """What the next run stays within; NaN without two runs that differ in their rows.

        Overlapping runs vary less than separate ones, and are worth fewer. The variance and its
        degrees of freedom allow for both, by Satterthwaite's approximation.
        """
        known = np.isfinite(values).astype(float)
        runs, shared = known.sum(axis=0), known * (self.overlap @ known)
        mean_overlap = shared.sum(axis=0) / runs**2
        trace = runs * (1 - mean_overlap)
        squares = (known * (self.overlap**2 @ known)).sum(axis=0)
        squares += (runs * mean_overlap) ** 2 - 2 * (shared**2).sum(axis=0) / runs
        variance = np.nansum((values - _mean(values)) ** 2, axis=0) / trace
        usable = trace > 1e-6
        quantile = -NORMAL.inv_cdf(alpha) * t_over_z(np.where(usable, trace**2 / squares, 1), alpha)
        reach = np.where(usable, quantile * np.sqrt(variance * (1 + mean_overlap)), np.nan)
        return _mean(values) + (reach if upper else -reach)


@np.errstate(divide="ignore", invalid="ignore")
def _mean(values: Floats) -> Floats:
    """Over the runs that have a value."""
    means: Floats = np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)
    return means


def _outage(values: Floats) -> NDArray[np.bool_]:
    """The runs above the widest gap between the values, if they look like one outage.

    That is one unbroken stretch, which either goes on or was brief. Weekends are neither.
    """
    if len(values) <= ENOUGH_RUNS:
        return np.zeros(values.shape, bool)
    ordered = np.sort(values, axis=0)[ENOUGH_RUNS - 1 :]
    widest = np.nan_to_num(np.diff(ordered, axis=0)).argmax(axis=0)
    high = values > np.take_along_axis(ordered, widest[None], axis=0)
    others = np.isfinite(values) & ~high
    newer = np.ma.masked_array(others.cumsum(axis=0), ~high)  # other runs since each high one
    least, most = newer.min(axis=0).filled(0), newer.max(axis=0).filled(0)
    brief = high.sum(axis=0) * _BRIEF <= np.isfinite(values).sum(axis=0)
    outage: NDArray[np.bool_] = high & (least == most) & ((most == 0) | brief)
    return outage


def _scales(values: Floats, support: Floats, lowest: float, highest: float) -> Iterator[_Scale]:
    """Scales on which the runs may be normal. The widest of their bounds is used.

    Sampling noise is even on the arcsine scale, and true shares tend to vary evenly in log odds.
    """
    width = highest - lowest
    if isfinite(width):
        share = ((values - lowest) / width).clip(0, 1)
        yield (
            np.arcsin(np.sqrt(share)),
            lambda x: lowest + width * np.sin(x.clip(0, np.pi / 2)) ** 2,
        )
        smoothed = (share * support + 0.5) / (support + 1)
        yield np.log(smoothed / (1 - smoothed)), lambda x: lowest + width * (1 + np.tanh(x / 2)) / 2
    else:
        yield values, lambda x: x
        positive = np.where((values <= 0).any(axis=0), np.nan, values)
        yield np.log(positive), lambda x: np.exp(x.clip(max=700))


def _overlap(runs: Sequence[EarlierRun]) -> Floats:
    """Runs without a window are taken to share no rows."""
    start, end = np.array(
        [
            (r.start.timestamp(), r.end.timestamp()) if r.start and r.end else (np.nan,) * 2
            for r in runs
        ]
    ).T
    shared = (np.minimum.outer(end, end) - np.maximum.outer(start, start)).clip(0)
    overlap: Floats = np.nan_to_num(shared / np.sqrt(np.outer(end - start, end - start)))
    np.fill_diagonal(overlap, 1)
    return overlap
