"""Several runs as one: their counts added up."""

from collections.abc import Sequence

import polars as pl

from cmgate.matrices.classes import Classes
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.segments import SegmentIndex
from cmgate.metrics.counts import FORMS, moment
from cmgate.metrics.definition import divide
from cmgate.metrics.registry import is_of_scores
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
    of_classes, of_rows = (
        pl.concat(
            [
                f.with_columns(id=pl.lit(new).gather("id"))
                for f, new in zip(frames, ids, strict=True)
            ],
            how="diagonal_relaxed",
        )
        for frames in ([r.counts.classes for r in runs], [r.counts.totals for r in runs])
    )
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
        weight = rows.cast(pl.Float64) * pl.col(key).is_not_null()
        means.append(divide((pl.col(key) * weight).sum(), weight.sum()).alias(key))
        if (variance := moment(key, "variance")) in frame:
            known = weight * pl.col(variance).is_not_null()
            mean = divide((pl.col(variance) * weight**2).sum(), known.sum() * weight.sum())
            means.append(mean.alias(variance))
    return means
