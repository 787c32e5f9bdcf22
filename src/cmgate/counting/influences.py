"""Summing each row's influence on a metric, for its variance. One scan serves all metrics.

A row's influence on a ranking metric is looked up in its segment's thinned ROC curve. So the same
row of two models is paired without a join, and the sums do not depend on the order of the rows.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmgate.counting.roc_points import Places
from cmgate.counting.score_steps import ScoreSteps
from cmgate.counting.tally import Tallies, Tally, merge, roll_up
from cmgate.metrics.counts import BUCKET, BUCKETS
from cmgate.metrics.intervals.bounds import Floats
from cmgate.planning.score_scans import ScoredRows, Targets

Arrays = Mapping[str, NDArray[Any]]
BySegment = Callable[[Places], Floats]  # from the rows' segments in a slicing, their influences
_BATCH_SCORES = 2_000_000
_SLICE_SCORES = 100_000  # worked on at once, which is quick while they fit the CPU's cache


@dataclass(frozen=True, eq=False)
class CurveInfluence:
    """A row's influence is that of its score's step, on the curve of its segment."""

    targets: Targets
    steps: ScoreSteps
    effects: Floats  # for each step, the influence of a negative and of a positive
    summed: bool  # whether a row's influences on all classes add up, as for an average

    @property
    def columns(self) -> dict[str, pl.Expr]:
        return {"value": self.targets.scores, "truth": self.targets.truth}

    @property
    def width(self) -> int:
        return self.targets.width

    @property
    def classes(self) -> Sequence[int]:
        """The class of each column of the influences; none if one column is for all classes."""
        return () if self.summed else self.targets.classes

    def of(self, rows: Arrays) -> BySegment:
        scores = rows["value"].reshape(len(rows["truth"]), -1).astype(np.float64, copy=False)
        find, each = self.steps.finder(scores), self.targets.curves
        positive = rows["truth"][:, None] == self.targets.classes

        def in_segments(segments: Places) -> Floats:
            step = find(_places(segments, each))
            step *= 2
            step += positive
            found = self.effects.take(step)
            return found.sum(axis=1, keepdims=True) if self.summed else found

        return in_segments


@dataclass(frozen=True, eq=False)
class MeanInfluence:
    """A row's term, less its segment's mean, over its segment's weight."""

    columns: Mapping[str, pl.Expr]  # the term's `value`, its `bin`, and the row's `truth`
    slopes: Floats  # for each segment and bin
    offsets: Floats  # for each segment
    width: int  # of the scores that the term is made from
    classes: Sequence[int] = ()

    def of(self, rows: Arrays) -> BySegment:
        def in_segments(segments: Places) -> Floats:
            found = self.slopes[segments, rows["bin"]] * rows["value"] - self.offsets.take(segments)
            return np.asarray(found[:, None], np.float64)

        return in_segments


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
    change, `differing` counts the rows on which the two models differ. Sums of 0 are left out.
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
        lookups = {influence: _lookup(influence, own) for influence, own in inputs.items()}
        differing = {
            e: _differing(inputs[e.influence]["value"], inputs[e.baseline]["value"])
            for e in self.estimates
            if e.baseline
        }
        found = []
        for slicing in {slicing for estimate in self.estimates for slicing in estimate.slicings}:
            segments = np.zeros(rows.height, np.intp)
            if slicing:
                segments += rows.select(self.scope.ids[slicing - 1]).to_series().to_numpy()
            wanted = [estimate for estimate in self.estimates if slicing in estimate.slicings]
            sides = {side for e in wanted for side in (e.influence, e.baseline) if side}
            effects = {side: lookups[side](segments) for side in sides}
            for estimate in wanted:
                own, effect = inputs[estimate.influence], effects[estimate.influence]
                measures: dict[str, NDArray[Any]] = {}
                if baseline := estimate.baseline:
                    effect = effect - _aligned(effects[baseline], baseline, estimate.influence)
                    measures["differing"] = differing[estimate]
                measures |= _measures(effect, arrays, own["truth"], estimate.influence.classes)
                ids = _places(segments, effect.shape[1])
                found.append((estimate.name, _summed(ids, arrays.get(BUCKET), measures)))
        return found


def _places(segments: Places, each: int) -> Places:
    """For each row, the numbers of its segment's `each` curves."""
    return segments[:, None] if each == 1 else segments[:, None] * each + np.arange(each)


def _lookup(influence: Influence, rows: Arrays) -> BySegment:
    """A model has no `truth` on the rows where it abstains, which have no influence."""
    if rows["truth"].dtype.kind != "f":
        return influence.of(rows)
    scored = ~np.isnan(rows["truth"])[:, None]
    lookup = influence.of({name: np.nan_to_num(values) for name, values in rows.items()})
    return lambda segments: lookup(segments) * scored


def _aligned(effects: Floats, baseline: Influence, candidate: Influence) -> Floats:
    """The baseline's columns in the order of the candidate's classes."""
    if baseline.classes == candidate.classes:
        return effects
    places = {position: place for place, position in enumerate(baseline.classes)}
    return effects[:, [places[position] for position in candidate.classes]]


def _differing(values: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    if values.shape != others.shape:
        return np.ones((len(values), 1))
    differs = (values != others).reshape(len(values), -1).any(axis=1, keepdims=True)
    return np.asarray(differs, np.float64)


def _measures(
    effect: Floats, rows: Arrays, truth: NDArray[Any], classes: Sequence[int]
) -> Iterator[tuple[str, Floats]]:
    weight = rows["weight"][:, None] if "weight" in rows else np.ones((1, 1))
    total = effect * weight if "weight" in rows else effect
    if BUCKET in rows:
        weight = weight * ~np.isnan(truth)[:, None]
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
    if (highest := keys.max()) < 4 * len(keys):
        found, places = np.arange(highest + 1), keys
    else:
        found, places = np.unique(keys, return_inverse=True)
    sums = {
        name: np.bincount(places, np.broadcast_to(values, ids.shape).ravel())
        for name, values in measures.items()
    }
    used = np.any([amounts != 0 for amounts in sums.values()], axis=0)
    named = {"id": found} if buckets is None else {"id": found // BUCKETS, BUCKET: found % BUCKETS}
    return pl.DataFrame(named | sums).filter(pl.Series(used))
