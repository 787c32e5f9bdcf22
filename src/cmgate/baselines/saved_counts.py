"""The counts behind a saved result."""

from dataclasses import replace

import polars as pl

from cmgate.errors import DataError
from cmgate.gate.model import Gate
from cmgate.matrices.classes import Classes
from cmgate.matrices.costs import cell_cost
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.segments import SegmentIndex
from cmgate.metrics.counts import CELLS, Counts, moment
from cmgate.metrics.definition import Need, divide
from cmgate.metrics.intervals.quantiles import NORMAL
from cmgate.metrics.registry import is_of_scores
from cmgate.metrics.summing import assemble, matrix_sums
from cmgate.result.run_result import RunResult

_total = pl.col("total")


def measured_before(result: RunResult, path: str, gate: Gate) -> Evaluation:
    """The counts behind a result.

    It holds no squared weights, so each is taken at its most, which widens intervals.
    """
    if result.error or not result.segments.height:
        raise DataError(
            f"The baseline {path} is the result of a run that measured nothing. Use a good one."
        )
    metrics = result.metrics
    classes = Classes(result.classes, result.positive, result.run.get("task", "multiclass"))
    provides: set[Need] = {"score", "probabilities", "class scores", "ranking", "order"}
    if "invalid_rate" in metrics:
        provides.add("prediction")
    if "support" in result.per_class:
        provides.add("label")
    if (costs := _costs(result, gate, classes)) is not None:
        provides.add("costs")

    totals = _totals(result, labelled="label" in provides)
    pieces = _pieces(result, classes, totals)
    if costs is not None:
        totals = totals.with_columns(costs=costs)
    weighted = result.segments["weight"].count() > 0
    counts = assemble(
        pl.concat(
            [_in_forms(pieces, totals, weighted), *_distances(result, classes)], how="diagonal"
        ),
        _in_forms(totals, totals, weighted),
        totals.height,
        classes.names,
        weighted,
        labelled="label" in provides,
    )
    kept = result.segments.select("rows", "effective_rows")
    counts = replace(counts, totals=counts.totals.with_columns(kept))
    if classes.task == "multilabel" and "hamming_loss" in metrics:
        # It also counts the junk tags, which are of no class.
        wrong = metrics["hamming_loss"].fill_null(0) * _total * pl.col("labels")
        stray = (wrong - pl.col("fn") - pl.col("fp")).round(6).clip(0)
        counts = counts.with_strays(counts.totals.select("id", fp=stray))
    counts = _with_scores(counts, result)
    return Evaluation(classes, SegmentIndex(result.segments), counts, provides, result.cells)


def _totals(result: RunResult, labelled: bool) -> pl.DataFrame:
    """The rows' own cells as sums of weights, with the mean and the largest weight of a row."""

    def rate(name: str, otherwise: float = 0.0) -> pl.Expr:
        return pl.lit(result.metrics.get_column(name, default=None)).fill_null(otherwise)

    rows, coverage = pl.col("rows"), rate("coverage", 1.0)
    answered = rows * coverage
    if set(CELLS) <= set(result.per_class.columns):  # exact, whichever rows were abstained on
        sizes = result.per_class.group_by("id").agg(size=pl.sum_horizontal(CELLS).max())
        ids = result.segments.select("id").join(sizes, on="id", how="left", maintain_order="left")
        unweighted = pl.lit(ids["size"]).fill_null(answered)
    else:
        unweighted = answered
    total = pl.col("weight").fill_null(unweighted) * labelled
    mean = pl.when(pl.col("weight") > 0).then(divide(pl.col("weight"), answered)).fill_null(1.0)
    unlabelled = (pl.col("missing_label") if labelled else rows) * coverage * mean
    predicted = total + unlabelled
    return result.segments.select(
        "id",
        mean=mean,
        step=pl.col("max_weight").fill_null(1.0),
        total=total,
        right=total * rate("accuracy"),
        wrong=total * rate("error_rate"),
        unlabelled=unlabelled,
        invalid=predicted * rate("invalid_rate"),
        valid=predicted * (1 - rate("invalid_rate")),
        abstained=divide(predicted * (1 - coverage), coverage).fill_null(rows),
        withheld=(rows * mean - total).clip(0) * (labelled & (coverage < 1)),
    ).cast({pl.Int64: pl.Float64})


def _pieces(result: RunResult, classes: Classes, totals: pl.DataFrame) -> pl.DataFrame:
    """The cells of each class, which is given by its position."""
    per_class = result.per_class
    frame = per_class.hstack(totals.select("total", "unlabelled")[per_class["id"]])
    cells = {cell: pl.col(cell) if cell in frame else pl.lit(0.0) for cell in ("tp", "fp", "fn")}
    if "tp" not in frame and "prevalence" in frame:
        cells["fn"] = pl.col("prevalence").fill_null(0) * _total
    if "selection_rate" in frame:
        selected = pl.col("selection_rate").fill_null(0) * (_total + pl.col("unlabelled"))
        chosen = selected - cells["tp"] - cells["fp"]
        cells["chosen"] = chosen * (pl.col("unlabelled") > 0)
    return frame.select(
        "id",
        classes.positions(per_class["class"]).alias("class"),
        **{name: cell.cast(pl.Float64) for name, cell in cells.items()},
        support=pl.col("support") if "support" in frame else 0,
    )


def _in_forms(frame: pl.DataFrame, totals: pl.DataFrame, weighted: bool) -> pl.LazyFrame:
    """Add the squared weights and the rows of each cell, as far as they can be told."""
    others = ("id", "class", "mean", "step", "costs", "support")
    cells = [name for name in frame.columns if name not in others]
    if weighted:
        step, mean = (pl.lit(totals[name]).gather("id") for name in ("step", "mean"))
        rows = {f"{cell}_n": pl.col(cell) / mean for cell in cells}
        if "support" in frame:
            recall = divide(pl.col("tp"), pl.col("tp") + pl.col("fn")).fill_null(0)
            rows |= {"tp_n": recall * pl.col("support"), "fn_n": (1 - recall) * pl.col("support")}
        frame = frame.with_columns(**{f"{c}_sq": pl.col(c) * step for c in cells}, **rows)
    return frame.lazy().drop("mean", "support", *["step"] * (not weighted), strict=False)


def _cells(result: RunResult, classes: Classes) -> pl.DataFrame:
    cells = result.cells
    return cells.with_columns(**{s: classes.positions(cells[s]) for s in ("actual", "predicted")})


def _distances(result: RunResult, classes: Classes) -> list[pl.LazyFrame]:
    """What weighted kappa needs of the matrix."""
    amount = pl.col("weight" if "weight" in result.cells else "count")
    cells = _cells(result, classes).select("id", "actual", "predicted", count=amount, invalid=False)
    pieces = matrix_sums(cells, len(classes.names)).classes
    return [pieces.select("id", "class", "off_by", "off_by_squared")]


def _costs(result: RunResult, gate: Gate, classes: Classes) -> pl.Series | None:
    """Each segment's cost at today's prices. Costs from the rows' own columns stay as saved."""
    if result.cells.is_empty() or (cost := cell_cost(gate, classes)) is None:
        return result.metrics["total_cost"].fill_null(0) if "total_cost" in result.metrics else None
    amount = pl.col("weight" if "weight" in result.cells else "count")
    summed = _cells(result, classes).group_by("id").agg(cost=(cost * amount).sum())
    ids = result.segments.select("id")
    return ids.join(summed, on="id", how="left", maintain_order="left")["cost"].fill_null(0)


def _with_scores(counts: Counts, result: RunResult) -> Counts:
    """Add the score metrics, and the variances that their saved intervals show."""
    of_classes, of_totals = (
        [key for key in frame.columns if is_of_scores(key)]
        for frame in (result.per_class, result.metrics)
    )
    z = NORMAL.inv_cdf((1 + result.run.get("confidence", 0.95)) / 2)
    classes, totals = (
        result.per_class.select("id", "class", *of_classes),
        result.segments.select("id"),
    )
    totals = totals.with_columns(result.metrics[key] for key in of_totals)
    for key in set(of_totals) & set(result.intervals.columns):
        ends = result.intervals[key]
        variance = (((ends.list.last() - ends.list.first()) / (2 * z)) ** 2).alias(
            moment(key, "variance")
        )
        if key in of_classes:
            own = pl.when(pl.col("class") == result.positive).then(pl.lit(variance).gather("id"))
            classes = classes.with_columns(own)
        else:
            totals = totals.with_columns(variance)
    return counts.with_scores(classes, totals)
