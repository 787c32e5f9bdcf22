"""Adding the cells of a tally up into `Counts`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from cmgate.metrics.counts import (
    BUCKET,
    CELLS,
    COST,
    COST_STEP,
    FORMS,
    OF_SEGMENT,
    STEP,
    Counts,
    Sums,
    difference,
    farthest,
    summed_columns,
)


def sums(cells: Mapping[str, pl.Expr], weighted: bool) -> list[pl.Expr]:
    """Aggregations of a tally: for each named condition, its measures where that holds."""
    forms = FORMS if weighted else {"": "count"}
    return [
        (pl.col(measure) * holds).sum().cast(pl.Float64).alias(cell + form)
        for cell, holds in cells.items()
        for form, measure in forms.items()
    ]


def row_totals(
    tally: pl.LazyFrame, right: pl.Expr, was_right: pl.Expr | None, weighted: bool, *more: pl.Expr
) -> pl.LazyFrame:
    """The rows' own cells per segment and any bucket.

    The tally has the Boolean key `invalid`, and may have `labelled` and `abstained`.
    """
    given = tally.collect_schema()
    labelled = pl.col("labelled") if "labelled" in given else None
    cells = _row_cells(right, was_right, labelled, "abstained" in given)
    step = [pl.col(STEP).max().alias("step")] if weighted else []
    keys = [key for key in ("id", BUCKET) if key in given]
    return tally.group_by(keys).agg(*sums(cells, weighted), *step, *more)


def _row_cells(
    right: pl.Expr, was_right: pl.Expr | None, labelled: pl.Expr | None, abstains: bool
) -> dict[str, pl.Expr]:
    """`labelled` is None where every row is."""
    has_label = pl.lit(True) if labelled is None else labelled
    answered = ~pl.col("abstained") if abstains else pl.lit(True)
    cells = {"total": pl.lit(True), "right": right, "wrong": ~right}
    if was_right is not None:
        cells |= {"to_right": right & ~was_right, "to_wrong": ~right & was_right}
    cells = {name: holds & has_label & answered for name, holds in cells.items()}
    cells |= {"invalid": pl.col("invalid") & answered, "valid": ~pl.col("invalid") & answered}
    if labelled is not None:
        cells["unlabelled"] = ~labelled & answered
    if abstains:
        cells |= {"abstained": ~answered, "withheld": ~answered & has_label}
    return cells


def membership(
    cell: str, actual: pl.Expr, predicted: pl.Expr, baseline: pl.Expr
) -> tuple[pl.Expr, pl.Expr]:
    """Whether a row with one label is in a cell, and for a cell of one class, of which."""
    right, was_right = predicted.eq_missing(actual), baseline.eq_missing(actual)
    moved = predicted.ne_missing(baseline)
    return {
        "total": (pl.lit(True), actual),
        "wrong": (~right, actual),
        "tp": (right, actual),
        "fn": (~right, actual),
        "fp": (~right, predicted),
        "to_right": (right & moved, actual),
        "to_wrong": (was_right & moved, actual),
        "to_tp": (right & moved, actual),
        "to_fn": (was_right & moved, actual),
        "to_fp": (~right & moved, predicted),
        "to_tn": (~was_right & moved, baseline),
    }[cell]


def from_matrix(
    matrix: pl.DataFrame,
    segments: int,
    names: Sequence[str],
    costs: pl.Expr | None = None,
    labelled: bool = True,
) -> Counts:
    """Counts from the cells of confusion matrices.

    `matrix` has `id`, then `actual`, `predicted` and perhaps `baseline` as positions in `names`
    (null for no label, or a prediction of no class), `invalid`, and the measures. It may have
    `BUCKET` and a Boolean `abstained`. The rows of two paired models' matrices are in one order.
    `labelled` says whether the table has a column of labels.
    """
    weighted = "weight" in matrix
    if costs is not None:
        matrix = matrix.with_columns(
            (costs * pl.col("weight" if weighted else "count")).alias(COST)
        )
    if COST in matrix and COST_STEP not in matrix:
        price = (pl.col(COST) / pl.col("weight" if weighted else "count")).fill_nan(0).abs()
        matrix = matrix.with_columns((price * (pl.col(STEP) if weighted else 1)).alias(COST_STEP))
    summed = matrix_sums(matrix, len(names))
    counts = assemble(summed.classes, summed.totals, segments, names, weighted, labelled=labelled)
    if BUCKET not in matrix:
        return replace(counts, matrix=matrix)
    # The jackknife needs only each bucket's sums of weights.
    plain = matrix.with_columns(count="weight") if weighted else matrix
    buckets = matrix_sums(plain.drop("weight", "baseline", strict=False), len(names), BUCKET)
    return replace(counts, matrix=matrix, by_bucket=_computed(buckets))


def _computed(summed: Sums) -> Sums:
    """Computed once, and sorted, which speeds up each metric's jackknife."""
    classes, totals = pl.collect_all(f.sort("id", BUCKET) for f in (summed.classes, summed.totals))
    return Sums(classes.lazy(), totals.lazy())


def matrix_sums(matrix: pl.DataFrame, classes: int, *keys: str) -> Sums:
    """Add up the cells of `from_matrix` by `id` and these keys."""
    weighted, paired = "weight" in matrix, "baseline" in matrix
    actual, predicted, baseline = outcome = (
        pl.col("actual"),
        pl.col("predicted"),
        pl.col("baseline"),
    )
    labelled = actual.is_not_null() if matrix["actual"].has_nulls() else pl.lit(True)
    answered = ~pl.col("abstained") if "abstained" in matrix else pl.lit(True)
    amount = pl.col("weight" if weighted else "count") * (labelled & answered)

    sides: dict[str, list[pl.Expr]] = {"actual": _distances(amount, classes)}
    for cell in ("tp", "fn", "fp", *(f"to_{cell}" for cell in CELLS if paired)):
        holds, of = membership(cell, *outcome)
        summed = sums({cell: holds & labelled & answered}, weighted)
        sides.setdefault(of.meta.output_name(), []).extend(summed)
    of_rows = _row_cells(
        predicted.eq_missing(actual),
        baseline.eq_missing(actual) if paired else None,
        labelled if matrix["actual"].has_nulls() else None,
        "abstained" in matrix,
    )
    if matrix["actual"].has_nulls():
        sides["predicted"] += sums({"chosen": ~labelled & answered}, weighted)
    if "abstained" in matrix:
        sides["actual"] += sums({"unanswered": ~answered & labelled}, weighted)
    more = [pl.col(STEP).max().alias("step")] if weighted else []
    if COST in matrix:
        more.append((pl.col(COST) * (labelled & answered)).sum().alias("costs"))
        more.append(pl.col(COST_STEP).max().alias("cost_step"))

    cells = matrix.lazy()
    pieces = [
        cells.group_by("id", *keys, pl.col(side).alias("class")).agg(summed)
        for side, summed in sides.items()
    ]
    totals = cells.group_by("id", *keys).agg(*sums(of_rows, weighted), *more)
    return Sums(pl.concat(pieces, how="diagonal").drop_nulls("class"), totals)


def _distances(amount: pl.Expr, classes: int) -> list[pl.Expr]:
    actual, predicted = (pl.col(side).cast(pl.Float64) for side in ("actual", "predicted"))
    distance = (actual - predicted).abs().fill_null(farthest(actual, classes))
    return [
        (amount * distance).sum().alias("off_by"),
        (amount * distance**2).sum().alias("off_by_squared"),
    ]


def assemble(
    pieces: pl.LazyFrame,
    totals: pl.LazyFrame,
    segments: int,
    names: Sequence[str],
    weighted: bool,
    *,
    strays: bool = False,
    labelled: bool = True,
) -> Counts:
    """Counts from pieces that add up to tp, fp and fn per `id` and `class` (its position).

    With `strays`, the pieces of no class are false positives of the totals.
    """
    by_bucket = _computed(Sums(pieces, totals)) if BUCKET in totals.collect_schema() else None
    if by_bucket:
        pieces, totals = by_bucket.classes.drop(BUCKET), by_bucket.totals
        step = [pl.col("step").max()] if weighted else []
        totals = totals.group_by("id").agg(pl.exclude(BUCKET, "step").sum(), *step)
    ids = pl.LazyFrame().select(id=pl.int_range(segments, dtype=pl.UInt32))
    positions = pl.LazyFrame().select(pl.int_range(len(names), dtype=pl.UInt32).alias("class"))
    always_listed = (ids if len(names) <= 2 else ids.head(1)).join(positions, how="cross")
    classes, whole = pl.collect_all(
        [
            pl.concat([pieces.drop_nulls("class"), always_listed], how="diagonal")
            .group_by("id", "class")
            .sum()
            .sort("id", "class"),
            ids.join(totals, on="id", how="left", maintain_order="left"),
        ]
    )
    whole = _in_every_form(whole, weighted, "unlabelled", "abstained", "withheld")
    classes = _in_every_form(classes, weighted, "chosen", "unanswered")
    every_row = pl.col("valid_n") + pl.col("invalid_n") + pl.col("abstained_n")
    whole = whole.with_columns(
        rows=_whole(pl.col("total_n") + pl.col("withheld_n") if labelled else every_row),
        labelled_rows=_whole(pl.col("total_n")),
        predicted_rows=_whole(every_row),
        step=pl.col("step") if weighted else 1.0,
        labels=len(names),
    )
    seen = pl.sum_horizontal("tp_n", "fn_n", "fp_n") if labelled else pl.col("chosen_n")
    classes = classes.with_columns(
        pl.lit(pl.Series(names, dtype=pl.String)).gather(pl.col("class")).alias("class"),
        *(_rest(whole, "total", form, "tp", "fp", "fn").alias("tn" + form) for form in FORMS),
        *(_rest(whole, "unlabelled", form, "chosen").alias("unchosen" + form) for form in FORMS),
        position=pl.col("class"),
        support=_whole(pl.col("tp_n") + pl.col("fn_n")),
        present=seen > 0,
    )
    counts = replace(_with_sums(classes, whole, weighted), by_bucket=by_bucket)
    if strays:
        return counts.with_strays(pieces.filter(pl.col("class").is_null()).collect())
    return counts


def _with_sums(classes: pl.DataFrame, totals: pl.DataFrame, weighted: bool) -> Counts:
    """Give each class its segment's sizes, and `totals` the cells of the classes present."""
    classes = classes.hstack(totals.select(OF_SEGMENT)[classes["id"]])
    names = summed_columns(classes.columns)
    summed = classes.filter("present").group_by("id").agg(pl.col(names).sum())
    totals = totals.join(summed, on="id", how="left", maintain_order="left")
    answered = {
        "answered" + form: pl.col("valid" + form) + pl.col("invalid" + form) for form in FORMS
    }
    return Counts(classes, totals.with_columns(pl.col(names).fill_null(0), **answered), weighted)


def _in_every_form(frame: pl.DataFrame, weighted: bool, *optional: str) -> pl.DataFrame:
    """Without weights, a cell's three forms are the same. Optional cells are 0 unless given."""
    cells = [name for name in frame.columns if name not in ("id", "class")]
    frame = frame.with_columns(pl.col(cells).fill_null(0))
    copies = {} if weighted else {c + form: pl.col(c) for c in cells for form in ("_sq", "_n")}
    zeros = {c + form: pl.lit(0.0) for c in optional for form in FORMS if c not in frame}
    return frame.with_columns(**(copies | zeros))


def _rest(totals: pl.DataFrame, whole: str, form: str, *cells: str) -> pl.Expr:
    """What is left of a cell of the totals, after these cells of a class."""
    others = pl.sum_horizontal(cell + form for cell in cells)
    return difference(pl.lit(totals[whole + form]).gather("id"), others)


def _whole(rows: pl.Expr) -> pl.Expr:
    """The expected counts of an estimate are fractions."""
    return rows.round().cast(pl.Int64)
