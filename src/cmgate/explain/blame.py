"""Which rows stand behind a check's entries: a segment, perhaps a class, and cells of its counts.

The cells are those of `metrics.counts.Counts`: tp, fp, fn, tn and `chosen` of one class; `total`,
`wrong` and `invalid` of whole rows; and, as `to_fn` or `to_wrong`, the rows that moved there from a
baseline.
"""

import polars as pl

from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.metrics.counts import CELLS
from cmgate.metrics.definition import Wanted
from cmgate.verdicts.entries import class_of, estimated, with_every_class
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.selection import covered

MOVED = "to_"
MISTAKES = [move + cell for move in ("", MOVED) for cell in ("fp", "fn", "wrong")]
_OF_LABEL = (("tp", "fn"), ("tn", "fp"))  # the right and the wrong cell of positives and negatives
_OF_COUNT = {"tp": ("fn",), "tn": ("fp",), "fp": ("fp",), "fn": ("fn",), "support": ("tp", "fn")}


def everywhere(limit: Limit, measured: Evaluation) -> pl.DataFrame:
    """Each segment and class that a limit covers, with the metric there."""
    segments = covered(limit.check, measured.segments.slicing(limit.check.slicing))
    return estimated(limit, with_every_class(limit, measured), class_of(limit, measured), segments)


def places(limit: Limit, measured: Evaluation, entries: pl.DataFrame) -> pl.DataFrame:
    """Entries of `Result.checks`, with the `id` and `values` of their segments.

    A gap or ratio over a whole slicing points to its worse end. Absent segments drop out.
    """
    entries = entries.filter(pl.col("rows") > 0)
    if limit.kind in ("gap", "ratio") and limit.check.reference is None:
        members = everywhere(limit, measured).filter(pl.col("skip").is_null())
        worst = members.sort(
            "value", descending=limit.wanted.metric.better == "lower", maintain_order=True
        ).filter(pl.col("class").is_first_distinct())
        return entries.drop("value", "values").join(
            worst.select("id", "class", "value", "values"), on="class", nulls_equal=True
        )
    segments = measured.segments.slicing(limit.check.slicing).select("id", "values")
    return entries.join(segments, on="values", nulls_equal=True)


def blamed(limit: Limit, measurement: Comparison, found: pl.DataFrame) -> pl.DataFrame:
    """A row for each of the places found and each `cell` that holds its rows."""
    wanted = limit.wanted
    moves = _moves(limit, measurement)
    cells = pl.lit(list(moves or _errors(wanted, measurement.candidate)))
    if wanted.of_class and wanted.metric.silence and not moves:
        # A model that predicts no positives has no false ones: its misses are what is wrong.
        cells = pl.when(pl.col("value").is_null()).then(pl.lit(["fp", "fn"])).otherwise(cells)
    return found.with_columns(cell=cells).explode("cell")


def _errors(wanted: Wanted, measured: Evaluation) -> tuple[str, ...]:
    metric = wanted.metric
    if "abstained" in metric.misses:
        return ("abstained",)
    if metric.is_count:
        return _OF_COUNT.get(metric.name, ("total",))
    if metric.better is None:
        unlabelled = () if "label" in metric.needs else ("chosen",)
        return ("total",) if wanted.average else (*metric.hits, *unlabelled)
    if "prediction" not in measured.provides or _has_own_cutoff(wanted):
        return ("total",)
    if metric.hits and not wanted.average:
        return metric.misses if metric.better == "higher" else metric.hits
    return ("fp", "fn") if wanted.of_class else ("wrong",)


def _has_own_cutoff(wanted: Wanted) -> bool:
    """As `precision_at_k` has. Its errors are then not those of the model's predictions."""
    return wanted.metric.value is None and wanted.metric.parameter is not None


def _moves(limit: Limit, measurement: Comparison) -> tuple[str, ...]:
    """The cells of the rows that a paired baseline had otherwise, where those were counted."""
    metric = limit.wanted.metric
    if limit.kind != "change" or not compares_rows(measurement) or "prediction" not in metric.needs:
        return ()
    if "label" not in measurement.candidate.provides:
        return ()
    if "invalid" in metric.hits or "abstained" in metric.misses:
        return ()
    reads = {*metric.hits, *metric.misses, *_OF_COUNT.get(metric.name, ())} or set(CELLS)
    pairs = [("right", "wrong")]
    if limit.wanted.of_class:
        pairs = [pair for pair in _OF_LABEL if reads.intersection(pair)]
    either_way = limit.sides == 2
    moves = tuple(MOVED + cell for pair in pairs for cell in (pair if either_way else pair[1:]))
    return moves if moves[0] in measurement.candidate.counts.totals else ()


def compares_rows(measurement: Comparison) -> bool:
    """Whether each row has a prediction of both models."""
    models = (measurement.candidate, measurement.baseline)
    return measurement.paired and all(m and "prediction" in m.provides for m in models)


def of_one_class(cell: str) -> bool:
    return cell.removeprefix(MOVED) in (*CELLS, "chosen")


def amounts(measured: Evaluation, cell: str) -> pl.DataFrame:
    """A cell's `count` and `weight` by `id` and `class`, which is null for a cell of whole rows."""
    counts = measured.counts
    sizes = {"count": pl.col(f"{cell}_n").cast(pl.Int64), "weight": pl.col(cell)}
    if of_one_class(cell):
        return counts.classes.select("id", "class", **sizes)
    return counts.totals.select("id", pl.lit(None, pl.String).alias("class"), **sizes)


def by_cell(blame: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    """Each cell with its places, whose `class` is null unless the cell is of one class."""
    return [
        (cell, part if of_one_class(cell) else part.with_columns(_NO_CLASS))
        for (cell,), part in blame.group_by("cell", maintain_order=True)
    ]


_NO_CLASS = pl.lit(None, pl.String).alias("class")
