"""The variance of a metric of scores, and what else its interval needs, from rows' influences.

It is the sandwich estimator: for ROC AUC that is DeLong's, and with clusters Obuchowski's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import pi

import polars as pl

from cmgate.counting.influences import Influence
from cmgate.metrics.counts import BUCKET, BUCKETS, Counts, moment
from cmgate.metrics.definition import Wanted
from cmgate.metrics.score_entries import ScoreMetric

_worth, _squares = pl.col("worth"), pl.col("squares")
# Independent rows or clusters. With no more, their spread says little of the next one.
_FEW, _FEW_PAIRS = 80, 12
# Influences have heavy tails, so their variance is as unsteady as that of fewer normal values.
_ROWS_PER_DEGREE, _FULL_DEGREES = 4, 14


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """How one metric of one model depends on the rows."""

    wanted: Wanted
    influence: Influence
    # By the `id` of `InfluenceSums`: how many independent rows the value is `worth`, the variance
    # that is `unseen` in classes with very few rows, and how many sums are `folded` to their size.
    units: pl.DataFrame
    # The `squares` and `cubes` of the influences, if they need no scan.
    known: pl.DataFrame | None = None


def by_class(counts: Counts, names: Sequence[str], frame: pl.DataFrame) -> Counts:
    """Add columns whose `id` is the segment times the number of `names`, plus the class's place."""
    place = pl.col("id") % len(names)
    named = frame.with_columns(
        (pl.col("id") // len(names)).cast(pl.UInt32),
        pl.lit(pl.Series(names, dtype=pl.String)).gather(place).alias("class"),
    )
    return counts.with_scores(named, None)


def by_segment(counts: Counts, frame: pl.DataFrame) -> Counts:
    return counts.with_scores(None, frame.cast({"id": pl.UInt32}))


def moments(of: Sensitivity, sums: pl.DataFrame, change: bool) -> pl.DataFrame:
    """From a tally of `InfluenceSums`: `id`, and the columns that `moment` names."""
    metric = of.wanted.metric
    assert isinstance(metric, ScoreMetric)
    units = of.units.cast({"id": pl.Int64})
    sums = sums.cast({"id": pl.Int64})
    if BUCKET in sums:
        frame = _of_buckets(sums).join(units, on="id")
        frame = frame.with_columns(worth=pl.min_horizontal(_worth, "clusters"))
        freedom = pl.min_horizontal(_worth, "buckets") - 1
    else:
        frame, freedom = units.join(sums, on="id", how="left").fill_null(0), _worth - 1
    variance = _squares + pl.col("unseen")
    leap = metric.reach * _fading(metric, change) / _worth
    # Noise in a sum adds to its size: by sqrt(2 / pi) standard deviations, if its truth is 0.
    bias = (2 / pi * pl.col("folded") * _squares).sqrt()
    columns = {"variance": variance, "skew": pl.col("cubes"), "leap": leap, "bias": bias}
    if change:
        columns = {name: value * (pl.col("differing") > 0) for name, value in columns.items()}
    columns["df"] = pl.max_horizontal(freedom / _ROWS_PER_DEGREE, freedom.clip(1, _FULL_DEGREES))
    named = {moment(of.wanted.key, name, change): value for name, value in columns.items()}
    return frame.filter(_worth > 0).select("id", **named)


def _fading(metric: ScoreMetric, change: bool) -> pl.Expr:
    """How much is left of the allowance for one more bad row. It stays where the rows show next to
    no spread, as when a score parts the classes perfectly."""
    few, power = (_FEW_PAIRS, metric.paired_fading) if change else (_FEW, metric.fading)
    spread = _squares * _worth**2  # about 1 for each row that is badly wrong
    unspread = (spread < 1e-12).cast(pl.Float64) if change else 1 / (1 + (20 * spread) ** 2)
    return pl.max_horizontal((few / _worth).clip(0, 1) ** power, unspread)


def _of_buckets(sums: pl.DataFrame) -> pl.DataFrame:
    """Each bucket's influence is what leaving it out would change, as in the jackknife."""
    sides = ("positives", "negatives")
    shares = sums.with_columns((pl.col(sides) / pl.col(sides).sum().over("id")).fill_nan(0))
    rest = (1 - pl.max_horizontal(sides)).clip(0.1)
    # Hashing alone gives the buckets' squared shares a sum of 1 / BUCKETS. The rest is clusters'.
    crowding = pl.max_horizontal((pl.col(side) ** 2).sum() for side in sides)
    return (
        shares.with_columns(pl.col("influence") / rest)
        .group_by("id")
        .agg(
            *(pl.col(name).sum() for name in sums.columns if name == "differing"),
            squares=(pl.col("influence") ** 2).sum() * (1 - crowding).clip(0.5),
            cubes=(pl.col("influence") ** 3).sum(),
            buckets=1 / crowding,
            clusters=(1 - 1 / BUCKETS) / (crowding - 1 / BUCKETS).clip(1e-18),
        )
    )
