"""Exact ranking metrics in bounded memory: ranges of the score, with running totals carried."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from cmgate.plan.scores import Ranking
from cmgate.tally import MAX, Tallies, Tally, merge

RANKED = ("ranked", ())  # by segment `id`: the metrics
CURVE = ("curve", ())  # by `score`: the overall `tp` and `fp` at the points kept
RANGE_ROWS = 12_000_000
_CURVE_STEPS = 200
_score = pl.col("score")


def sweep_ranges(parts: Sequence[pl.LazyFrame], ranking: Ranking) -> Tallies:
    """Sweep all of `Ranking.rows`, from the highest scores down."""
    above = no_rows(ranking)
    tallies: Tallies = {}
    for rows in _ranges(parts):
        found, above = sweep(rows, ranking, above)
        tallies = merge(tallies, found)
    return tallies


def no_rows(ranking: Ranking) -> pl.DataFrame:
    """The running totals before the first range."""
    zeros = np.zeros(ranking.sizes.height)
    return pl.DataFrame({"tp": zeros, "fp": zeros})


def _ranges(parts: Sequence[pl.LazyFrame]) -> Iterator[pl.DataFrame]:
    """The rows in falling ranges of the score, each of a bounded size."""
    every = 1000  # evenly spaced scores place the bounds, which change no result
    spaced = pl.concat(
        p.select(_score.gather_every(every)).collect(engine="streaming") for p in parts
    )
    marks = spaced["score"].sort(descending=True)
    per_range = max(RANGE_ROWS // every, 1)
    bounds = marks.gather_every(per_range, per_range).unique(maintain_order=True)
    high = pl.lit(True)
    for i in range(len(bounds) + 1):
        inside = high
        if i < len(bounds):
            bound = pl.lit(bounds[i], bounds.dtype)
            inside, high = high & (_score >= bound), _score < bound
        frames = [part.filter(inside) for part in parts]
        if marks.to_frame().filter(inside).height > 1.5 * per_range:
            frames = [_pooled(frame) for frame in frames]
        yield pl.concat(frame.collect(engine="streaming") for frame in frames)


def _pooled(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Rows with one score cannot be split between ranges, but they can be added up."""
    weight = pl.col("weight").sum() if "weight" in rows.collect_schema() else pl.len()
    return rows.group_by(pl.exclude("weight")).agg(weight=weight.cast(pl.Float64))


def sweep(
    rows: pl.DataFrame, ranking: Ranking, above: pl.DataFrame
) -> tuple[Tallies, pl.DataFrame]:
    """Tally one range. `above` holds each segment's `tp` and `fp` among all higher scores.

    Returns the tallies, and `above` for the next range.
    """
    weight = pl.col("weight") if "weight" in rows else pl.lit(1.0)
    ordered = rows.sort("score", descending=True).lazy()
    ordered = ordered.with_columns(tp=weight * pl.col("positive"), fp=weight * ~pl.col("positive"))
    known = above.hstack(ranking.sizes)
    measures = {
        (MAX if w.metric.combine == "max" else "") + w.key: (
            w.metric.point(w.argument),
            w.metric.combine,
        )
        for w in ranking.metrics
        if w.metric.point
    }
    rising = pl.col("tp_rise") > 0
    totals = [pl.col("tp", "fp").last()] + [
        getattr(pl.when(rising).then(point), how)().alias(name)
        for name, (point, how) in measures.items()
    ]
    tallies: Tallies = {}
    found = []
    for i, segment in enumerate([pl.repeat(0, pl.len(), dtype=pl.UInt32), *ranking.ids]):
        points = _points(ordered.select("score", "tp", "fp", id=segment), known).collect()
        found.append(points.group_by("id").agg(totals))
        if i == 0 and ranking.keep is not None:
            kept = points.filter(
                ranking.keep | _new_step("tp", "positives") | _new_step("fp", "negatives")
            )
            tallies[CURVE] = Tally(("score",), kept.select("score", "tp", "fp"))
    ranked = pl.concat(found)
    tallies[RANKED] = Tally(("id",), ranked.drop("tp", "fp"))
    return tallies, pl.DataFrame(
        above[c].clone().scatter(ranked["id"], ranked[c]) for c in ("tp", "fp")
    )


def _points(ordered: pl.LazyFrame, known: pl.DataFrame) -> pl.LazyFrame:
    """The points of each segment's ROC curve: one for each score, however many rows tie on it."""
    segment = pl.col("id")

    def of_segment(name: str) -> pl.Expr:
        return pl.lit(known[name]).gather(segment)

    last_of_tie = _score.ne_missing(_score.shift(-1)) | segment.ne_missing(segment.shift(-1))
    cells = ("tp", "fp")
    return (
        ordered.sort("id", maintain_order=True)
        .with_columns(pl.col(cells).cum_sum().over("id"))
        .filter(last_of_tie)
        .with_columns(
            **{
                f"{c}_rise": pl.col(c)
                - pl.when(segment == segment.shift()).then(pl.col(c).shift()).otherwise(0)
                for c in cells
            },
            **{c: pl.col(c) + of_segment(c) for c in cells},
            **{size: of_segment(size) for size in ("positives", "negatives")},
        )
    )


def _new_step(cell: str, size: str) -> pl.Expr:
    """Points where a rate passes into another of its evenly spaced steps, and those just before."""
    after, scale = pl.col(cell), _CURVE_STEPS / pl.col(size)
    crossed = (after * scale).floor() != ((after - pl.col(f"{cell}_rise")) * scale).floor()
    leaps = pl.col(f"{cell}_rise") * scale >= 1
    return crossed | leaps.shift(-1, fill_value=True)
