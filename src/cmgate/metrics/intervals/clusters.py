"""What it does to a value that rows come in clusters, from the counts of each bucket of clusters.

A cluster falls in any of the buckets by chance, so the variance among the buckets of a sum
estimates the sum of its squares over the clusters.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from cmgate.metrics.counts import BUCKET, BUCKETS, Counts
from cmgate.metrics.definition import POSITIVES, PREDICTED_ROWS, Wanted, divide
from cmgate.metrics.evaluate import ENTRY_KEYS, aligned
from cmgate.metrics.intervals import jackknife
from cmgate.metrics.intervals.bounds import Clustering, Floats, floats
from cmgate.metrics.intervals.methods import cells
from cmgate.metrics.intervals.shifts import of_buckets

_influence = pl.col("influence")


def _products(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    """From sums by bucket, the sum over the clusters of their products. Empty buckets are 0."""
    centred = (first * second).sum() - first.sum() * second.sum() / BUCKETS
    return centred * BUCKETS / (BUCKETS - 1)


def _influences(
    counts: Counts, wanted: Wanted, of: str | None, baseline: Counts | None = None
) -> Iterator[pl.DataFrame]:
    """Each bucket's influence on the value, or on its change from a paired baseline, in batches."""
    sides = [jackknife.narrowed(side, wanted, of) for side in (counts, baseline) if side]
    for batch in jackknife.batches(sides[0], BUCKETS):
        parts = map(batch, sides)
        yield jackknife.net([jackknife.influences(p, wanted, of, of_buckets(p)) for p in parts])


def clustering(
    counts: Counts,
    wanted: Wanted,
    of: str | None,
    entries: pl.DataFrame,
    baseline: Counts | None = None,
) -> Clustering:
    """For each of these estimates; with a paired baseline, for its change."""
    size, clusters = sizes(counts, wanted, entries)
    variance = np.full(entries.height, np.nan)
    if wanted.metric.value is not None:
        variances = pl.concat(
            found.group_by(ENTRY_KEYS).agg(variance=_products(_influence, _influence))
            for found in _influences(counts, wanted, of, baseline)
        )
        (variance,) = floats(aligned(entries, variances), "variance")
    return Clustering(variance, size, clusters)


def sizes(counts: Counts, wanted: Wanted, entries: pl.DataFrame) -> list[Floats]:
    """The size-weighted mean size of a cluster, and the effective number of clusters (Kish's).

    Only the rows that the metric rests on count: for recall, the positives.
    """
    assert counts.by_bucket is not None
    metric = wanted.metric
    of_positives = wanted.of_class and metric.support is POSITIVES and not metric.uses
    balanced = wanted.average == "macro" or (metric.level == "across" and not metric.uses)
    if metric.support is PREDICTED_ROWS or not (of_positives or balanced):
        names = ["valid", "invalid"] if metric.support is PREDICTED_ROWS else ["total"]
        found = _shares(counts.by_bucket.totals, counts.totals, names, ["id"])
        found = entries.lazy().select(ENTRY_KEYS).join(found, on="id")
    else:
        # Where precision is undefined, the size is that of the positives that were missed.
        names = [*metric.hits, *metric.misses] if of_positives and not metric.silence else []
        by_class = counts.by_bucket.classes.rename({"class": "position"})
        found = _shares(by_class, counts.classes, names or ["tp", "fp", "fn"], ["id", "position"])
        if balanced:
            found = found.with_columns(pl.lit(None, pl.String).alias("class"))
    # Where each class counts alike, the rare ones decide: Satterthwaite's approximation.
    of_clusters, of_rows = pl.col("of_clusters"), pl.col("of_rows")
    found = found.group_by(ENTRY_KEYS).agg(
        size=divide(of_clusters.sum(), of_rows.sum()),
        clusters=divide(of_clusters.sum() ** 2, (of_clusters**3).sum()),
    )
    return floats(aligned(entries, found.collect()).fill_null(1.0), "size", "clusters")


def _shares(
    by_bucket: pl.LazyFrame, whole: pl.DataFrame, names: list[str], keys: list[str]
) -> pl.LazyFrame:
    """The sums of the squared shares that the clusters, and the rows, have of these cells."""
    mass = pl.col("mass")
    clusters = (
        by_bucket.group_by(*keys, BUCKET)
        .agg(mass=cells(names).sum())
        .group_by(keys)
        .agg(of_clusters=divide(_products(mass, mass), mass.sum() ** 2))
    )
    rows = whole.lazy().select(
        *keys,
        *{"class"} & set(whole.columns),
        of_rows=divide(cells(names, "_sq"), cells(names) ** 2),
    )
    both = rows.join(clusters, on=keys).drop_nulls("of_rows")
    return both.with_columns(of_clusters=pl.max_horizontal("of_clusters", "of_rows"))


def covariances(counts: Counts, wanted: Wanted, of: str | None, pairs: pl.DataFrame) -> Floats:
    """Between the values of a `class` in each segment `id` and in one of a few `their_id`."""

    def of_segments(ids: pl.Series) -> Iterator[pl.DataFrame]:
        whole = jackknife.narrowed(counts, wanted, of)
        return _influences(jackknife.only(whole, pl.col("id").is_in(ids.implode())), wanted, of)

    theirs = pl.concat(of_segments(pairs["their_id"])).select(
        "class",
        "unit",
        their_id="id",
        theirs="influence",
        their_sum=_influence.sum().over(ENTRY_KEYS),
    )
    found = pl.concat(
        ours.join(pairs.select(*ENTRY_KEYS, "their_id"), on=ENTRY_KEYS, nulls_equal=True)
        .join(theirs, on=["their_id", "class", "unit"], how="left", nulls_equal=True)
        .group_by(ENTRY_KEYS)
        .agg(
            covariance=(_influence * pl.col("theirs")).sum()
            - _influence.sum() * pl.col("their_sum").max().fill_null(0) / BUCKETS
        )
        for ours in of_segments(pairs["id"])
    )
    return floats(aligned(pairs, found).fill_null(0.0), "covariance")[0]
