"""Exact ranking metrics in bounded memory: ranges of the score, with running totals carried."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl

from cmgate.counting.tally import MAX, Tallies, Tally, merge, roll_up
from cmgate.metrics.intervals.bounds import Floats
from cmgate.planning.score_scans import CURVE_STEPS, Ranking

RANKED = ("ranked", ())  # by segment `id`: the metrics
CURVE = ("curve", ())  # by `score`: the overall `tp` and `fp` at the points kept
RANGE_ROWS = 17_000_000  # sorted at once
BLOCK_ROWS = 400_000  # regrouped by segment at once, which is quick while they fit the CPU's cache
RUNNING = ("tp", "fp")  # the totals that carry over from range to range
_score, _id = pl.col("score"), pl.col("id")


def sweep_ranges(parts: Sequence[pl.LazyFrame], ranking: Ranking, rows: int | None) -> Tallies:
    """Sweep all of `Ranking.rows`, from the highest scores down."""
    above = no_rows(ranking)
    tallies: Tallies = {}
    small = rows is not None and rows * len(ranking.targets) <= RANGE_ROWS
    for frames in [parts] if small else _ranges(parts):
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
    return pl.DataFrame({cell: np.zeros(ranking.sizes.height) for cell in RUNNING})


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
    weight = pl.col("weight").sum() if "weight" in rows.collect_schema() else pl.len()
    return rows.group_by(pl.exclude("weight")).agg(weight=weight.cast(pl.Float64))


def sweep(
    rows: pl.DataFrame | pl.LazyFrame, ranking: Ranking, above: pl.DataFrame
) -> tuple[Tallies, pl.DataFrame]:
    """Tally one range. `above` holds each segment's `tp` and `fp` among all higher scores.

    Returns the tallies, and `above` for the next range.
    """
    ordered = rows.lazy().sort("score", descending=True).collect(engine="streaming")
    totals = {cell: above[cell].to_numpy().copy() for cell in RUNNING}
    # Slicings share no segment, so their walks write to different places in `totals`.
    walk = partial(_walk, _blocks(ordered), ranking, totals)
    with ThreadPoolExecutor(min(pl.thread_pool_size(), 8)) as pool:
        walks = list(pool.map(walk, [None, *ranking.ids]))
    ranked = pl.concat(frame for found, _ in walks for frame in found)
    tallies: Tallies = {
        RANKED: Tally(("id",), roll_up(ranked.lazy(), ["id"], ranked.columns[1:]).collect())
    }
    if curve := walks[0][1]:
        tallies[CURVE] = Tally(("score",), pl.concat(curve))
    return tallies, pl.DataFrame(totals)


def _blocks(ordered: pl.DataFrame) -> list[pl.DataFrame]:
    """Cut the sorted rows, but never between rows that tie."""
    scores = ordered["score"]
    marks = scores.gather_every(BLOCK_ROWS, BLOCK_ROWS)
    cuts = sorted({0, *scores.search_sorted(marks, "left", descending=True)})
    return [ordered[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]


def _walk(
    blocks: Sequence[pl.DataFrame],
    ranking: Ranking,
    totals: dict[str, Floats],
    segment: pl.Expr | None,
) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
    """For one slicing, or overall: each block's share of the metrics, and of the curve."""
    metrics = []
    for wanted in ranking.metrics:
        assert wanted.metric.point is not None
        point = wanted.metric.point(wanted.argument)
        best = wanted.metric.combine == "max"
        metrics.append(
            point.max().alias(MAX + wanted.key) if best else point.sum().alias(wanted.key)
        )
    found, curve = [], []
    for block in blocks:
        points = _points(block, segment, ranking, totals)
        if segment is None and ranking.keep is not None:
            points = points.collect(engine="in-memory").lazy()
            kept = ranking.keep | _new_step("tp", "positives") | _new_step("fp", "negatives")
            curve.append(points.filter(kept).select("score", *RUNNING).collect(engine="in-memory"))
        rising = points.filter(pl.col("tp_rise") > 0).set_sorted("id")
        found.append(rising.group_by("id").agg(metrics).collect(engine="in-memory"))
    return found, curve


def _points(
    block: pl.DataFrame, segment: pl.Expr | None, ranking: Ranking, totals: dict[str, Floats]
) -> pl.LazyFrame:
    """The points of each segment's ROC curve, one for each score. It adds the block to `totals`."""
    weighted = "weight" in block
    sides = {"tp": pl.col("positive"), "fp": ~pl.col("positive")}
    rows = (
        block.lazy()
        .select(
            "score",
            "positive",
            *["weight"] * weighted,
            id=pl.lit(0, pl.UInt32) if segment is None else segment,
        )
        .collect(engine="in-memory")
    )
    if segment is not None and rows.height:
        ids = rows["id"].to_numpy()
        ids = ids - ids.min()
        # On narrow integers this is a radix sort, ten times as quick as Polars' stable sort.
        rows = rows[np.argsort(ids.astype(np.min_scalar_type(ids.max())), kind="stable")]
    amounts = {
        c: side * pl.col("weight") if weighted else side.cast(pl.UInt32)
        for c, side in sides.items()
    }
    last = _id.ne_missing(_id.shift(-1))
    running = (
        rows.lazy()
        .select(
            "score", "id", last=last, **{cell: amount.cum_sum() for cell, amount in amounts.items()}
        )
        .filter(pl.col("last") | (_score != _score.shift(-1)))
        .collect(engine="in-memory")
    )

    # The sums run on across segments. Each segment's `base` takes that out, and its total in.
    ends = running.filter("last")
    segments = ends["id"].to_numpy()
    bases = {}
    for cell in RUNNING:
        reached = ends[cell].to_numpy().astype(np.float64)
        bases[cell] = np.empty_like(totals[cell])
        bases[cell][segments] = totals[cell][segments] - np.append(0, reached)[:-1]
        totals[cell][segments] = bases[cell][segments] + reached
    rises = {f"{cell}_rise": pl.col(cell) - pl.col(cell).shift(fill_value=0) for cell in RUNNING}
    points = running.lazy().with_columns(**rises)
    if segment is not None or ranking.keep is None:
        points = points.filter(pl.col("tp_rise") > 0)
    return points.with_columns(
        pl.col(*rises).cast(pl.Float64),
        *(pl.col(cell) + pl.lit(pl.Series(bases[cell])).gather(_id) for cell in RUNNING),
        *(pl.lit(size).gather(_id) for size in ranking.sizes),
    )


def _new_step(cell: str, size: str) -> pl.Expr:
    """Points where a rate passes into another of its evenly spaced steps, and those just before."""
    after, rise, scale = pl.col(cell), pl.col(f"{cell}_rise"), CURVE_STEPS / pl.col(size)
    crossed = (after * scale).floor() != ((after - rise) * scale).floor()
    return crossed | (rise * scale >= 1).shift(-1, fill_value=True)
