"""Exact ranking metrics in bounded memory: ranges of the score, with running totals carried."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl

from cmgate.counting.roc_points import block_points
from cmgate.counting.tally import Tallies, Tally, merge, roll_up
from cmgate.metrics.intervals.bounds import Floats
from cmgate.planning.score_scans import Ranking

RANKED = ("ranked", ())  # by the `id` of a curve: the metrics
POINTS = ("points", ())  # by `id` and `score`: the points kept, as `RocPoints.thinned` gives them
RANGE_ROWS = 17_000_000  # scores sorted at once
BLOCK_ROWS = 400_000  # regrouped by segment at once, which is quick while they fit the CPU's cache
_HELD_RANGES = 4  # arrays of scores take about this much less memory than their entries
_score = pl.col("score")


def sweep_ranges(parts: Sequence[pl.LazyFrame], ranking: Ranking, rows: int | None) -> Tallies:
    """Sweep all of `Ranking.rows`: a few classes at a time, each from its highest score down."""
    targets, rows = ranking.targets, max(min(rows or ranking.scope.most, ranking.scope.most), 1)
    at_once = RANGE_ROWS
    if targets.width > 1 and rows * targets.width <= _HELD_RANGES * RANGE_ROWS:
        parts = [part.collect(engine="streaming").lazy() for part in parts]
        at_once = 4 * BLOCK_ROWS
    together = targets.width if targets.pooled else max(at_once // rows, 1)
    above = no_rows(ranking)
    tallies: Tallies = {}
    for first in range(0, targets.width, together):
        places = range(first, min(first + together, targets.width))
        entries = [targets.entries(part, places) for part in parts]
        for frames in [entries] if rows * len(places) <= RANGE_ROWS else _ranges(entries):
            frame = (
                frames[0]
                if len(frames) == 1
                else pl.concat(f.collect(engine="streaming") for f in frames)
            )
            found, above = sweep(frame, ranking, above)
            tallies = merge(tallies, found)
    return tallies


def no_rows(ranking: Ranking) -> pl.DataFrame:
    """The running totals before the first range."""
    return pl.DataFrame({total: np.zeros(ranking.sizes.height) for total in ranking.running})


def _ranges(parts: Sequence[pl.LazyFrame]) -> Iterator[Sequence[pl.LazyFrame]]:
    """The rows in falling ranges of the score, each of a bounded size."""
    every = 997  # evenly spaced scores place the bounds, which change no result
    spaced = (part.select(_score.gather_every(every)).collect(engine="streaming") for part in parts)
    marks = pl.concat(spaced).sort("score", descending=True)
    per_range = max(RANGE_ROWS // every, 1)
    bounds = marks["score"].gather_every(per_range, per_range).unique(maintain_order=True)
    lower = [pl.lit(bound, bounds.dtype) for bound in bounds]
    for high, low in zip([None, *lower], [*lower, None], strict=True):
        inside = pl.all_horizontal(
            True if high is None else _score < high, True if low is None else _score >= low
        )
        frames = [part.filter(inside) for part in parts]
        crowded = marks.filter(inside).height > 1.2 * per_range
        yield [pooled(frame) for frame in frames] if crowded else frames


def pooled(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Rows with one score cannot be split between ranges, but they can be added up."""
    names = rows.collect_schema().names()
    sums = {"weight": pl.len().cast(pl.Float64)}
    sums |= {name: pl.col(name).sum() for name in names if name in ("weight", "surcharge")}
    return rows.group_by(pl.exclude(*sums)).agg(**sums)


def sweep(
    entries: pl.DataFrame | pl.LazyFrame, ranking: Ranking, above: pl.DataFrame
) -> tuple[Tallies, pl.DataFrame]:
    """Tally one range. `above` holds each curve's running totals among all higher scores.

    Returns the tallies, and `above` for the next range.
    """
    ordered = entries.lazy().sort("score", descending=True).collect(engine="streaming")
    totals = {total: above[total].to_numpy().copy() for total in ranking.running}
    # Slicings share no curve, so their walks write to different places in `totals`.
    walk = partial(_walk, _blocks(ordered), ranking, totals)
    with ThreadPoolExecutor(min(pl.thread_pool_size() + 1, 8)) as pool:
        walks = [block for blocks in pool.map(walk, ranking.curves) for block in blocks]
    if not walks:
        return {}, above
    shares, points = (pl.concat(frames) for frames in zip(*walks, strict=True))
    metrics = roll_up(shares.lazy(), ["id"], shares.columns[1:]).collect()
    found: Tallies = {RANKED: Tally(("id",), metrics), POINTS: Tally(("id", "score"), points)}
    return found, pl.DataFrame(totals)


def _blocks(ordered: pl.DataFrame) -> list[pl.DataFrame]:
    """Cut the sorted rows, but never between rows that tie."""
    scores = ordered["score"]
    marks = scores.gather_every(BLOCK_ROWS, BLOCK_ROWS)
    cuts = sorted({0, *scores.search_sorted(marks, "left", descending=True)})
    blocks = (ordered[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True))
    return [block for block in blocks if block.height]


def _walk(
    blocks: Sequence[pl.DataFrame],
    ranking: Ranking,
    totals: dict[str, Floats],
    curve: pl.Expr | None,
) -> list[tuple[pl.DataFrame, pl.DataFrame]]:
    """For one slicing: each block's share of the metrics, and the points of it to keep."""
    found = (block_points(block, curve, ranking.sizes, totals) for block in blocks)
    return [
        (points.shares(ranking.metrics), points.thinned(ranking.steps, ranking.goals))
        for points in found
    ]
