"""How far a change on the same rows may be off, from the rows on which the models disagree.

Each row adds to the change the slope of the metric in its cell under the candidate, less that in
its cell under the baseline. The slopes come from the metric's own formula: the delta method.
"""

from collections.abc import Callable

import polars as pl

from cmgate.metrics.counts import CELLS, FORMS, UNLABELLED, Counts, difference
from cmgate.metrics.definition import PREDICTED_ROWS, Wanted, divide
from cmgate.metrics.intervals.methods import (
    ENOUGH_FOR_ZERO,
    cells,
    missing_classes,
    with_context,
)
from cmgate.metrics.intervals.shifts import OTHER_CELL
from cmgate.metrics.registry import find
from cmgate.result.run_result import Task

MOVES = (
    "change",
    "moved",
    "skew",
    "rest",
    "leap",
    "grain",
    "unseen",
)  # the fields of `bounds.Moves`
_LIKE_ACCURACY = ("precision_micro", "recall_micro", "f1_micro", "recall_weighted")
_HEAVY = {"tp": "positive_heavy", "fp": "negative_heavy"}
_NUDGE = 1e-6  # of the smallest margin of the matrix

_Formula = Callable[[pl.DataFrame], pl.Series]  # of the four cells


def moves(
    wanted: Wanted, candidate: Counts, baseline: Counts, task: Task, of: str | None
) -> pl.DataFrame | None:
    """`MOVES` for each `id` and `class`; None where the moved rows do not tell the change."""

    def occurs(cell: str) -> bool:
        return any(side.totals[cell].sum() for side in (candidate, baseline))

    metric = wanted.metric
    if metric.value is None or metric.uses or occurs("abstained"):
        return None
    if metric.support is PREDICTED_ROWS and occurs("unlabelled"):
        return None
    counts, one_label = with_context(candidate), task != "multilabel"
    pooled = wanted.name in _LIKE_ACCURACY and one_label and not occurs("invalid")
    if metric.name in ("accuracy", "subset_accuracy", "error_rate") or pooled:
        return _of_rows(counts, "fnr" if metric.name == "error_rate" else "recall")
    if "to_tp" not in counts.classes:
        return None
    if wanted.of_class:
        classes = counts.classes if of is None else counts.of_class(of)
        return _moments(classes, _of_class(wanted)).select("id", "class", *MOVES)
    if metric.name == "balanced_accuracy":
        return _of_mean(counts, find("recall"), pl.col("support") > 0)
    if wanted.average == "macro" and one_label and "macro" in metric.averaged:
        return _of_mean(counts, wanted, pl.col("present") | (pl.col("to_tn") > 0))
    if metric.name in ("mcc", "kappa") and counts.totals["labels"][0] == 2:
        first = counts.of_class(counts.classes["class"][0])
        return _of_segments(_moments(first, _of_two_classes(metric.value(wanted.argument))))
    return None


def _of_segments(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select("id", pl.lit(None, pl.String).alias("class"), *MOVES)


def _of_class(wanted: Wanted) -> _Formula:
    assert wanted.metric.value is not None
    value = wanted.metric.value(wanted.argument)
    return lambda frame: (
        frame.with_columns(**dict.fromkeys(UNLABELLED, 0.0)).select(value).to_series()
    )


def _of_two_classes(value: pl.Expr) -> _Formula:
    def formula(frame: pl.DataFrame) -> pl.Series:
        one = frame.lazy().select(CELLS).with_row_index()
        other = one.select("index", tp="tn", fp="fn", fn="fp", tn="tp")
        both = pl.concat([one, other]).group_by("index").agg(value=value)
        return both.sort("index").collect()["value"]

    return formula


def _of_rows(counts: Counts, metric: str) -> pl.DataFrame | None:
    """Rows that are right or wrong are like the positives of a class."""
    if "to_right" not in counts.totals:
        return None
    named = {
        moved + cell + form: pl.col(moved + source + form) if source else pl.lit(0.0)
        for cell, source in {"tp": "right", "fn": "wrong", "fp": None, "tn": None}.items()
        for moved in ("", "to_")
        for form in FORMS
    } | dict.fromkeys(_HEAVY.values(), pl.col("heavy"))
    return _of_segments(_moments(counts.totals.with_columns(**named), _of_class(find(metric))))


def _of_mean(counts: Counts, wanted: Wanted, among: pl.Expr) -> pl.DataFrame:
    rows = pl.col("support") + pl.col("fp_n") + pl.col("to_tn_n")
    known = among & (pl.col("defined") | (rows >= ENOUGH_FOR_ZERO))
    classes = (among.sum() + missing_classes(among)).cast(pl.Float64)
    # A row counts for its label and its prediction alike, except in recall.
    overlap = 1 if wanted.metric.name == "recall" else 2

    def summed(name: str) -> pl.Expr:
        return (pl.col(name) * known).sum()

    means = (
        _moments(counts.classes, _of_class(wanted))
        .group_by("id")
        .agg(
            change=divide(summed("change"), classes),
            moved=divide(overlap * summed("moved"), classes**2),
            skew=divide(overlap**2 * summed("skew"), classes**3),
            rest=divide(overlap * summed("rest"), classes**2),
            leap=divide((pl.col("leap") * known).max(), classes),
            grain=divide((pl.col("grain") * known).max(), classes),
            unseen=divide(classes - known.sum(), classes),
        )
    )
    return _of_segments(means)


def _slopes(frame: pl.DataFrame, formula: _Formula, prefix: str) -> list[pl.Series]:
    """The metric's value, and its slope in each cell; 0 where it is undefined."""
    margins = (pl.col(a) + pl.col(b) for a in ("tp", "tn") for b in ("fp", "fn"))
    smallest = pl.min_horizontal(pl.when(margin > 0).then(margin) for margin in margins)
    nudge, value = frame.select(_NUDGE * smallest).to_series(), formula(frame)
    slopes = (
        ((formula(frame.with_columns(frame[cell] + nudge)) - value) / nudge).alias(prefix + cell)
        for cell in CELLS
    )
    return [value.alias(prefix + "value"), *(slope.fill_null(0) for slope in slopes)]


def _moments(frame: pl.DataFrame, formula: _Formula) -> pl.DataFrame:
    """Add `MOVES` to rows of four cells."""
    before = frame.select(
        difference(pl.col(cell) + pl.col(f"to_{other}"), pl.col(f"to_{cell}")).alias(cell)
        for cell, other in OTHER_CELL.items()
    )
    frame = frame.with_columns(
        *_slopes(frame.select(CELLS), formula, "now_"), *_slopes(before, formula, "then_")
    )
    now, then = ({cell: pl.col(side + cell) for cell in CELLS} for side in ("now_", "then_"))

    def total(term: Callable[[str, str], pl.Expr]) -> pl.Expr:
        return pl.sum_horizontal(term(cell, other) for cell, other in OTHER_CELL.items())

    def gain(cell: str, other: str) -> pl.Expr:
        return (now[cell] - now[other] + then[cell] - then[other]) / 2

    def squares(cell: str) -> pl.Expr:
        return pl.col(f"to_{cell}_sq")

    def one_row(weight: Callable[[str], pl.Expr]) -> pl.Expr:
        return pl.max_horizontal(
            (slope[cell] - slope[OTHER_CELL[cell]]).abs() * weight(cell)
            for slope in (now, then)
            for cell in _HEAVY
        )

    def mean_weight(cell: str) -> pl.Expr:
        label = [cell, OTHER_CELL[cell]]
        return divide(cells(label), cells(label, "_n")).fill_null(pl.col(_HEAVY[cell]))

    moved = total(lambda c, o: squares(c) * gain(c, o) ** 2)
    variance = total(
        lambda c, o: (
            squares(c) * (now[c] - then[o]) ** 2
            + difference(pl.col(f"{c}_sq"), squares(c)) * (now[c] - then[c]) ** 2
        )
    )
    values = pl.col("now_value"), pl.col("then_value")
    return frame.with_columns(
        defined=values[0].is_not_null() & values[1].is_not_null(),
        change=values[0].fill_null(0) - values[1].fill_null(0),
        moved=moved,
        skew=total(lambda c, o: divide(squares(c) ** 2, pl.col(f"to_{c}")) * gain(c, o) ** 3),
        rest=(variance - moved).clip(lower_bound=0),
        leap=one_row(lambda cell: pl.col(_HEAVY[cell])),
        grain=one_row(mean_weight),
        unseen=0.0,
    )
