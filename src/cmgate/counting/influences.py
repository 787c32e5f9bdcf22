"""Summing each row's influence on a metric, for its variance. One scan serves all metrics.

A row's influence on a ranking metric is looked up in its segment's thinned ROC curve. So the same
row of two models is paired without a join, and the sums do not depend on the order of the rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmgate.counting.roc_points import Places
from cmgate.counting.tally import Tallies, Tally, merge, roll_up
from cmgate.metrics.counts import BUCKET, BUCKETS
from cmgate.metrics.intervals.bounds import Floats
from cmgate.planning.score_scans import ScoredRows, Targets

Arrays = Mapping[str, NDArray[Any]]
_BATCH_SCORES = 2_000_000
_SLICE_SCORES = 100_000  # worked on at once, which is quick while they fit the CPU's cache


@dataclass(frozen=True, eq=False)
class CurveInfluence:
    """Each curve is cut into steps of the score, from the highest down. The last has no floor."""

    targets: Targets
    floors: Floats  # the lowest score of each step
    effects: Floats  # for each step, the influence of a negative and of a positive
    bounds: Places  # curve i has the steps from bounds[i] up to bounds[i + 1]
    longest: int  # the most steps in one curve
    summed: bool  # whether a row's influences on all classes add up, as for an average

    @property
    def columns(self) -> dict[str, pl.Expr]:
        return {"value": self.targets.scores, "truth": self.targets.truth}

    @property
    def width(self) -> int:
        return self.targets.width

    @property
    def classes(self) -> Sequence[int]:
        """The class of each column that `of` gives; none if it gives one for all classes."""
        return () if self.summed else self.targets.classes

    def of(self, rows: Arrays, segments: Places) -> Floats:
        scores = rows["value"].reshape(len(segments), -1).astype(np.float64, copy=False)
        curves = segments[:, None] * self.targets.curves + np.arange(self.targets.curves)
        step = self.bounds.take(curves) + np.zeros(scores.shape, np.intp)
        last = self.bounds.take(curves + 1) - 1
        # A binary search of every row's own curve at once.
        for power in reversed(range((self.longest - 1).bit_length())):
            probe = np.minimum(step + (2**power - 1), last)
            step += (self.floors.take(probe) > scores) * 2**power
        positive = rows["truth"][:, None] == self.targets.classes
        found: Floats = self.effects.take(2 * step + positive)
        return found.sum(axis=1, keepdims=True) if self.summed else found


@dataclass(frozen=True, eq=False)
class MeanInfluence:
    """A row's term, less its segment's mean, over its segment's weight."""

    columns: Mapping[str, pl.Expr]  # the term's `value`, its `bin`, and the row's `truth`
    slopes: Floats  # for each segment and bin
    offsets: Floats  # for each segment
    width: int  # of the scores that the term is made from
    classes: Sequence[int] = ()

    def of(self, rows: Arrays, segments: Places) -> Floats:
        found = self.slopes[segments, rows["bin"]] * rows["value"] - self.offsets.take(segments)
        return np.asarray(found[:, None], np.float64)


Influence = CurveInfluence | MeanInfluence


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric of one model or, less that of a `baseline`, its paired change."""

    name: str
    influence: Influence
    baseline: Influence | None
    slicings: Sequence[int]  # which to sum in: 0 is overall, and i is `ScoredRows.ids[i - 1]`


@dataclass(frozen=True, eq=False)
class InfluenceSums:
    """A job with a tally for each estimate, by `id`: the segment, times its classes, plus place.

    For independent rows, it sums the `squares` and `cubes` of their influences. For clusters, it
    sums the `influence` in each bucket, and the weight of its `positives` and `negatives`. For a
    change, `differing` is above 0 if the two models' scores differ on any row.
    """

    scope: ScoredRows
    bucket: pl.Expr | None
    estimates: Sequence[Estimate]

    @property
    def _influences(self) -> list[Influence]:
        both = (side for e in self.estimates for side in (e.influence, e.baseline) if side)
        return list(dict.fromkeys(both))

    @property
    def reads(self) -> list[str]:
        columns = (expr for each in self._influences for expr in each.columns.values())
        return self.scope.reads(self.bucket, *columns)

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        columns = {
            f"{i} {name}": expr
            for i, influence in enumerate(self._influences)
            for name, expr in influence.columns.items()
        }
        optional = {"count": self.scope.count, BUCKET: self.bucket}
        columns |= {name: expr for name, expr in optional.items() if expr is not None}
        rows = self.scope.select(frame, **columns)
        width = max(influence.width for influence in self._influences)
        keys = ("id",) if self.bucket is None else ("id", BUCKET)
        tallies: Tallies = {}
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            for batch in rows.collect_batches(chunk_size=_BATCH_SCORES // width + 1):
                found: dict[str, list[pl.DataFrame]] = {}
                for sums in pool.map(self._sums, batch.iter_slices(_SLICE_SCORES // width + 1)):
                    for name, part in sums:
                        found.setdefault(name, []).append(part)
                for name, parts in found.items():
                    whole = roll_up(pl.concat(parts).lazy(), keys, parts[0].columns[len(keys) :])
                    tallies = merge(tallies, {(name, ()): Tally(keys, whole.collect())})
        return tallies

    def _sums(self, rows: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
        arrays = {series.name: series.to_numpy() for series in rows}
        inputs = {
            influence: {name: arrays[f"{i} {name}"] for name in influence.columns}
            for i, influence in enumerate(self._influences)
        }
        found = []
        for slicing in {slicing for estimate in self.estimates for slicing in estimate.slicings}:
            segments = np.zeros(rows.height, np.intp)
            if slicing:
                segments += rows.select(self.scope.ids[slicing - 1]).to_series().to_numpy()
            wanted = [estimate for estimate in self.estimates if slicing in estimate.slicings]
            sides = {side for e in wanted for side in (e.influence, e.baseline) if side}
            effects = {side: _effects(side, inputs[side], segments) for side in sides}
            for estimate in wanted:
                own, effect = inputs[estimate.influence], effects[estimate.influence]
                measures: dict[str, NDArray[Any]] = {}
                if baseline := estimate.baseline:
                    effect = effect - _aligned(effects[baseline], baseline, estimate.influence)
                    measures["differing"] = _differing(own["value"], inputs[baseline]["value"])
                measures |= _measures(effect, arrays, own["truth"], estimate.influence.classes)
                places = effect.shape[1]
                ids = segments[:, None] * places + np.arange(places)
                found.append((estimate.name, _summed(ids, arrays.get(BUCKET), measures)))
        return found


def _effects(influence: Influence, rows: Arrays, segments: Places) -> Floats:
    """A model has no `truth` on the rows where it abstains, which have no influence."""
    if rows["truth"].dtype.kind != "f":
        return influence.of(rows, segments)
    scored = ~np.isnan(rows["truth"])
    filled = {name: np.nan_to_num(values) for name, values in rows.items()}
    return influence.of(filled, segments) * scored[:, None]


def _aligned(effects: Floats, baseline: Influence, candidate: Influence) -> Floats:
    """The baseline's columns in the order of the candidate's classes."""
    if baseline.classes == candidate.classes:
        return effects
    places = {position: place for place, position in enumerate(baseline.classes)}
    return effects[:, [places[position] for position in candidate.classes]]


def _differing(values: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    if values.shape != others.shape:
        return np.ones((len(values), 1))
    return np.asarray((values != others).reshape(len(values), -1).any(axis=1, keepdims=True))


def _measures(
    effect: Floats, rows: Arrays, truth: NDArray[Any], classes: Sequence[int]
) -> Iterator[tuple[str, Floats]]:
    weight = rows["weight"][:, None] if "weight" in rows else np.ones((1, 1))
    total = effect * weight if "weight" in rows else effect
    if BUCKET in rows:
        positive = truth[:, None] == classes if classes else np.ones((1, 1), bool)
        yield "influence", total
        yield "positives", weight * positive
        yield "negatives", weight * (~positive if classes else positive)
    else:
        # A stored row with a count stands for so many independent rows.
        each = total / rows["count"][:, None] if "count" in rows else total
        squares = each * total
        yield "squares", squares
        yield "cubes", squares * each


def _summed(ids: Places, buckets: NDArray[Any] | None, measures: Arrays) -> pl.DataFrame:
    keys = (ids if buckets is None else ids * BUCKETS + buckets[:, None]).ravel()
    lowest, highest = keys.min(), keys.max()
    if highest - lowest < 4 * len(keys):
        found, places = np.arange(lowest, highest + 1), keys - lowest
    else:
        found, places = np.unique(keys, return_inverse=True)
    sums = {
        name: np.bincount(places, np.broadcast_to(values, ids.shape).ravel())
        for name, values in measures.items()
    }
    named = {"id": found} if buckets is None else {"id": found // BUCKETS, BUCKET: found % BUCKETS}
    return pl.DataFrame(named | sums)
