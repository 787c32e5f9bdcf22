"""The counts behind a saved result."""

import polars as pl

from cmgate.errors import DataError
from cmgate.gate.model import Gate
from cmgate.matrices.classes import Classes
from cmgate.matrices.costs import cell_cost
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.segments import SegmentIndex
from cmgate.metrics.counts import CELLS, with_sums
from cmgate.metrics.definition import Need
from cmgate.metrics.registry import SPELLINGS
from cmgate.result.run_result import RunResult


def measured_before(result: RunResult, path: str, gate: Gate) -> Evaluation:
    """The counts behind a result.

    It holds no squared weights, so each is taken at its most, which widens intervals.
    """
    if result.error or not result.segments.height:
        raise DataError(
            f"The baseline {path} is the result of a run that measured nothing. Use a good one."
        )
    segments, metrics, per_class = result.segments, result.metrics, result.per_class
    provides: set[Need] = {"score", "probabilities", "class scores"}
    if "accuracy" in metrics:
        provides |= {"prediction", "costs"}
    found = Classes(result.classes, result.positive, result.run.get("task", "multiclass"))

    def share(name: str) -> pl.Expr:
        return pl.col("total") * (metrics[name].fill_null(0) if name in metrics else 0.0)

    def scores(frame: pl.DataFrame) -> list[pl.Series]:
        known = (column for column in frame if column.name.partition("@")[0] in SPELLINGS)
        return [
            column
            for column in known
            if SPELLINGS[column.name.partition("@")[0]].metric.value is None
        ]

    def squares(*names: str) -> dict[str, pl.Expr]:
        return {f"{name}_sq": pl.col(name) * pl.col("step") for name in names}

    totals = (
        segments.select(
            "id",
            "rows",
            total=pl.col("weight").fill_null(pl.col("rows")),
            step=pl.col("max_weight").fill_null(1.0),
            labels=len(result.classes),
        )
        .with_columns(
            *scores(metrics),
            right=share("accuracy"),
            wrong=share("error_rate"),
            invalid=share("invalid_rate"),
            costs=_costs(result, gate, found),
        )
        .with_columns(valid=pl.col("total") - pl.col("invalid"))
        .with_columns(**squares("total", "right", "wrong", "valid", "invalid"), total_n="total")
    )
    classes = per_class.hstack(totals.select("rows", "step", "total")[per_class["id"]])
    if "prediction" not in provides:
        positives = pl.col("prevalence").fill_null(0) * pl.col("total")
        classes = classes.with_columns(tp=0.0, fp=0.0, fn=positives, tn=pl.col("total") - positives)
    classes = classes.select(
        "id", "class", "rows", "step", "support", pl.col(CELLS).cast(pl.Float64), *scores(per_class)
    ).with_columns(
        **squares(*CELLS), tn_n="tn", present=(pl.col("support") > 0) | (pl.col("fp") > 0)
    )
    counts = with_sums(classes, totals)
    if "hamming_loss" in metrics:  # it also counts the junk tags, which are of no class
        stray = share("hamming_loss") * pl.col("labels") - pl.col("fn") - pl.col("fp")
        counts = counts.with_strays(counts.totals.select("id", fp=stray.round(6).clip(0)))
    return Evaluation(found, SegmentIndex(segments), counts, provides, result.cells)


def _costs(result: RunResult, gate: Gate, classes: Classes) -> pl.Series | float:
    """Each segment's cost at today's prices, which may not be those it was saved with."""
    matrix = result.cells
    if matrix.is_empty() or (cost := cell_cost(gate, classes)) is None:
        return 0.0
    cells = matrix.with_columns(
        **{s: classes.positions(matrix[s]) for s in ("actual", "predicted")}
    )
    amount = pl.col("weight" if "weight" in matrix else "count")
    summed = cells.group_by("id").agg(cost=(cost * amount).sum())
    return result.segments.join(summed, on="id", how="left", maintain_order="left")["cost"]
