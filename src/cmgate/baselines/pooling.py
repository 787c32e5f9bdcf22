"""Several runs as one: their counts added up."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from cmgate.matrices.classes import Classes
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.segments import SegmentIndex
from cmgate.metrics.counts import FORMS, moment
from cmgate.metrics.definition import ROWS, divide
from cmgate.metrics.registry import find, is_of_scores
from cmgate.metrics.score_entries import RankingMetric
from cmgate.metrics.summing import assemble
from cmgate.result.frames import segment_columns

_OF_CLASSES = ("tp", "fp", "fn", "chosen", "unanswered")
_OF_ROWS = ("total", "right", "wrong", "valid", "invalid", "unlabelled", "abstained", "withheld")


def pooled(runs: Sequence[Evaluation]) -> Evaluation:
    """Segments are matched by their values, and classes by name.

    A score metric does not add up. It is the mean of the runs', weighted by their rows.
    """
    names = list(dict.fromkeys(name for run in runs for name in run.classes.names))
    task = max(runs, key=lambda run: len(run.classes.names)).classes.task
    classes = Classes(names, runs[0].classes.positive, task)
    segments, ids = _segments(runs)
    of_classes = _stacked([run.counts.classes for run in runs], ids)
    of_rows = _stacked([run.counts.totals for run in runs], ids)
    provides = set.intersection(*(run.provides for run in runs))
    weighted = any(run.counts.weighted for run in runs)
    forms = FORMS if weighted else [""]

    # The totals also hold the false positives of no class.
    wrongly = [f"fp{form}" for form in forms]
    strays = pl.concat([of_rows.select("id", *wrongly), of_classes.select("id", -pl.col(wrongly))])
    pieces = of_classes.select(
        "id",
        classes.positions(of_classes["class"]).alias("class"),
        *(cell + form for cell in _OF_CLASSES for form in forms),
        *{"off_by", "off_by_squared"} & set(of_classes.columns),
    )
    totals = of_rows.group_by("id").agg(
        pl.col(cell + form for cell in _OF_ROWS for form in forms).sum(),
        *(pl.col(name).sum() for name in {"costs"} & set(of_rows.columns)),
        *(pl.col(name).max() for name in {"step", "cost_step"} & set(of_rows.columns)),
    )
    counts = assemble(
        pieces.lazy(), totals.lazy(), segments.height, names, weighted, labelled="label" in provides
    )
    if task == "multilabel":
        counts = counts.with_strays(strays)
    effective = [pl.col("effective_rows").sum().replace(0, None)] * ("effective_rows" in of_rows)
    counts = counts.with_scores(
        of_classes.group_by("id", "class").agg(_means(of_classes, pl.col("support"))),
        of_rows.group_by("id").agg(*_means(of_rows, pl.col("labelled_rows")), *effective),
    )
    weight = counts.totals["total"] if weighted else pl.lit(None, pl.Float64)
    segments = segments.with_columns(rows=counts.totals["rows"], weight=weight)
    return Evaluation(classes, SegmentIndex(segments), counts, provides)


def with_pooled_queues(together: Evaluation, runs: Sequence[Evaluation]) -> Evaluation:
    """`together` is the runs' rows measured as one table. But each run had a queue of its own.

    The `k` best rows of a fortnight are far better than those of any day in it.
    """
    classes = together.counts.classes
    if not (keys := [key for key in classes.columns if _queue_length(key)]):
        return together
    own, *ids = _segments([together, *runs])[1]
    of_runs = _stacked([run.counts.classes for run in runs], ids)
    means = of_runs.group_by("id", "class").agg(_means(of_runs, pl.col("support")))
    places = _stacked([classes.select("id", "class")], [own])
    means = places.join(means, on=["id", "class"], how="left", maintain_order="left")
    names = [name for key in keys for name in (key, moment(key, "variance")) if name in means]
    classes = classes.with_columns(means[names])
    return replace(together, counts=replace(together.counts, classes=classes))


def _queue_length(key: str) -> float | None:
    """The `k` of a column that holds a metric of a review queue."""
    if not is_of_scores(key):
        return None
    wanted = find(key)
    of_queue = isinstance(wanted.metric, RankingMetric) and wanted.metric.of_queue
    return wanted.parameter if of_queue else None


def _stacked(frames: Sequence[pl.DataFrame], ids: Sequence[pl.Series]) -> pl.DataFrame:
    """The frames one below the other, each with the new ids of its segments."""
    renumbered = (
        frame.with_columns(id=pl.lit(new).gather("id"))
        for frame, new in zip(frames, ids, strict=True)
    )
    return pl.concat(renumbered, how="diagonal_relaxed")


def _segments(runs: Sequence[Evaluation]) -> tuple[pl.DataFrame, list[pl.Series]]:
    """The segments that any run has; and for each run, the new id of each of its own."""
    slicings: dict[frozenset[str], list[str]] = {}
    for run in runs:
        for by in run.segments.frame["by"].unique(maintain_order=True).to_list():
            slicings.setdefault(frozenset(by), by)
    every = pl.concat(
        run.segments.slicing(by).select(
            **segment_columns(by, [pl.col("values").list.get(i) for i in range(len(by))]),
            run=pl.lit(number),
            old="id",
        )
        for by in slicings.values()
        for number, run in enumerate(runs)
        if run.segments.has(by)
    )
    segments = (
        every.select("by", "values", "label").unique(maintain_order=True).with_row_index("id")
    )
    every = every.join(segments, on=["by", "values"], nulls_equal=True).sort("old")
    return segments, [every.filter(run=number)["id"] for number in range(len(runs))]


def _means(frame: pl.DataFrame, rows: pl.Expr) -> list[pl.Expr]:
    """The weighted mean of each score metric, and its variance."""
    means = []
    for key in filter(is_of_scores, frame.columns):
        behind = rows
        if (length := _queue_length(key)) and find(key).support is ROWS:
            behind = pl.col("labelled_rows").clip(upper_bound=length)
        weight = behind.cast(pl.Float64) * pl.col(key).is_not_null()
        means.append(divide((pl.col(key) * weight).sum(), weight.sum()).alias(key))
        if (variance := moment(key, "variance")) in frame:
            known = weight * pl.col(variance).is_not_null()
            mean = divide((pl.col(variance) * weight**2).sum(), known.sum() * weight.sum())
            means.append(mean.alias(variance))
    return means
