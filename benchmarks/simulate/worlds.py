"""Synthetic populations, and tables drawn from them as the counts that a scan would give.

Many runs are laid side by side as the segments of one table.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cmgate.matrices.classes import Classes
from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.matrices.segments import SegmentIndex
from cmgate.metrics.counts import BUCKET, BUCKETS, STEP
from cmgate.metrics.summing import from_matrix
from cmgate.result.frames import segment_columns

_MISS, _ALARM = pl.col("actual") > pl.col("predicted"), pl.col("actual") < pl.col("predicted")
COSTS = 10.0 * _MISS + 1.0 * _ALARM


@dataclass(frozen=True)
class Clusters:
    """Rows in groups. Some of a group's rows are copies of one row, which correlates them."""

    correlation: float
    heavy_tail: bool = False  # sizes are log-normal around 6; otherwise each has about 12 rows
    # Whether a run's segments share their clusters: 1 with the same luck, -1 with the opposite.
    shared: int = 0

    def sizes(self, rng, clusters):
        if self.heavy_tail:
            return np.ceil(rng.lognormal(np.log(6), 1.3, clusters)).astype(int)
        return 1 + rng.poisson(11, clusters)


@dataclass(frozen=True)
class World:
    """A population of rows, and a model of it."""

    shares: tuple[float, ...]  # of each class among the labels
    recalls: tuple[float, ...]  # a miss is any other class, in proportion to its share
    class_weights: tuple[float, ...] = ()
    heavy_tail: bool = False  # weights of 1, 3, 9 ... 243, each a quarter as common as the last
    heavy_errors: float = 1.0  # how many times as often rows that weigh 27 or more are missed
    before: tuple[float, ...] = ()  # the baseline's recalls
    agreement: float | None = None  # of a paired baseline: how often it shares the candidate's luck
    clusters: Clusters | None = None

    def _predictions(self, recalls):
        """Chances by weight, label and prediction."""
        right = np.eye(len(self.shares))
        others = np.array(self.shares) * (1 - right)
        misses = (1 - np.array(recalls))[:, None] * np.where(
            self._levels() >= 27, self.heavy_errors, 1
        )[:, None, None]
        return right * (1 - misses) + misses * others / others.sum(axis=1, keepdims=True)

    def _levels(self):
        return 3.0 ** np.arange(6 if self.heavy_tail else 1)

    def cells(self):
        """The chance and the weight of a row, by weight, label, prediction and the baseline's."""
        joint = now = self._predictions(self.recalls)[..., None]
        if self.agreement is not None:
            then = self._predictions(self.before)[..., None, :]
            ends = np.minimum(now.cumsum(-2), then.cumsum(-1))
            starts = np.maximum(now.cumsum(-2) - now, then.cumsum(-1) - then)
            joint = self.agreement * (ends - starts).clip(0) + (1 - self.agreement) * now * then
        levels = self._levels()[:, None, None, None]
        chances = joint * np.array(self.shares)[:, None, None] / 4 ** np.emath.logn(3, levels)
        weights = levels * np.array(self.class_weights or 1.0).reshape(-1, 1, 1)
        return chances / chances.sum(), np.broadcast_to(weights, chances.shape)


def long_tailed(rng, segments, runs, size=None):
    """Rows by run and segment. A lone segment has 10 to 3,000; others a median of 100."""
    if size:
        return np.full((runs, segments), size)
    if segments == 1:
        return np.exp(rng.uniform(np.log(10), np.log(3000), (runs, 1))).astype(int)
    return np.ceil(rng.lognormal(np.log(100), 1.5, (runs, segments))).astype(int)


def draw(rng, world, sizes, seed=0):
    """A frame of rows by segment `id`, any bucket and `cell`. Clusters have 12 of `sizes` each."""
    chances = world.cells()[0].ravel()
    if world.clusters is None:
        return listed(rng.multinomial(sizes.ravel(), chances), id=np.arange(sizes.size) + 1)
    spec, clusters = world.clusters, np.maximum(sizes.ravel() // 12, 1)
    segment = np.repeat(np.arange(sizes.size), clusters)
    luck, bucket = rng.random(len(segment)), rng.integers(BUCKETS, size=len(segment))
    if spec.shared:
        # The nth cluster of each of a run's segments is the same one, also in another draw.
        run, place = np.divmod(segment, sizes.shape[1])
        nth = np.arange(len(segment)) - np.repeat(clusters.cumsum() - clusters, clusters)
        both = np.random.default_rng(seed).random((2, len(sizes), clusters.max()))[:, run, nth]
        luck = np.where((place % 2 == 1) & (spec.shared < 0), _opposite(world, both[0]), both[0])
        bucket = (both[1] * BUCKETS).astype(int)
    rows = spec.sizes(rng, len(segment))
    copies = rng.binomial(rows, np.sqrt(spec.correlation))
    drawn = rng.multinomial(rows - copies, chances)
    model = np.searchsorted(chances.cumsum(), luck).clip(max=len(chances) - 1)
    drawn[np.arange(len(drawn)), model] += copies
    return listed(drawn, id=segment + 1, **{BUCKET: bucket})


def _opposite(world, luck):
    """The same label, from the other end of its predictions."""
    ends = np.append(0, np.cumsum(world.shares))
    label = np.searchsorted(ends, luck).clip(1, len(ends) - 1)
    return ends[label - 1] + ends[label] - luck


def listed(drawn, **keys):
    at, cell = np.nonzero(drawn)
    columns = {name: key[at].astype(np.uint32) for name, key in keys.items()}
    return pl.DataFrame({**columns, "cell": cell, "count": drawn[at, cell]})


def measured(world, drawn, sizes):
    """What cmgate holds after a scan: the candidate, and any paired baseline.

    The first run stands in for each run's whole table; a lone segment has only itself.
    """
    whole = drawn.filter(pl.col("id") <= (sizes.shape[1] if sizes.shape[1] > 1 else 0))
    drawn = pl.concat([whole.with_columns(id=pl.lit(0, pl.UInt32)), drawn])
    chances, weights = world.cells()
    _, *outcomes = np.unravel_index(drawn["cell"].to_numpy(), chances.shape)
    keys = dict(zip(("actual", "predicted", "baseline"), np.uint32(outcomes), strict=True))
    weight, count = pl.col("each"), pl.col("count")
    measures = {"count": count.sum()}
    if world.class_weights or world.heavy_tail:
        measures |= {"weight": (weight * count).sum(), "weight_sq": (weight**2 * count).sum()}
        measures[STEP] = weight.max()
    matrix = (
        drawn.with_columns(**keys, each=weights.ravel()[drawn["cell"].to_numpy()], invalid=False)
        .group_by(pl.exclude("cell", "count", "each"), maintain_order=True)
        .agg(**measures)
    )
    sides = [matrix.drop("baseline")]
    if world.agreement is not None:
        sides = [matrix, matrix.with_columns(predicted="baseline").drop("baseline")]
    names = [str(i) for i in range(len(world.shares))]
    classes = Classes(names, *(("1", "binary") if len(names) == 2 else (None, "multiclass")))
    counts = [from_matrix(side, sizes.size + 1, names, COSTS) for side in sides]
    ids = counts[0].totals.select("id", "rows")
    index = pl.concat(
        [
            ids[:1].with_columns(**segment_columns([], [])),
            ids[1:].with_columns(**segment_columns(["s"], [pl.col("id").cast(pl.String)])),
        ]
    )
    provides = {"label", "prediction", "costs", "order"}
    return [Evaluation(classes, SegmentIndex(index), own, provides) for own in counts]


def sample(rng, world, sizes):
    """Every run's table, and its baseline if the world has one."""
    candidate, *paired = measured(world, draw(rng, world, sizes), sizes)
    if paired or not world.before:
        return Comparison(candidate, *paired, paired=bool(paired))
    old = replace(world, recalls=world.before, before=())
    return Comparison(candidate, sample(rng, old, sizes).candidate)


def sample_of_two(rng, world, other, sizes, is_other):
    """Tables in which the segments at some places of each run are of another world."""
    seed, theirs = rng.integers(2**32), is_other((pl.col("id") - 1) % sizes.shape[1])
    drawn = [
        draw(rng, world, sizes, seed).filter(~theirs),
        draw(rng, other, sizes, seed).filter(theirs),
    ]
    return Comparison(*measured(world, pl.concat(drawn), sizes))
