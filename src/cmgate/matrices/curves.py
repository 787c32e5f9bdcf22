"""Thinned curves and the cutoff table, from points of the overall ROC curve."""

from collections.abc import Mapping

import polars as pl

from cmgate.metrics.definition import divide
from cmgate.metrics.registry import find
from cmgate.planning.outputs.model_output import reaches
from cmgate.planning.score_scans import CURVE_STEPS
from cmgate.result.run_result import Curve, Cutoff

Costs = Mapping[tuple[bool, bool], float]  # (is positive, predicted positive) -> cost

_GRID = [step / 10 for step in range(1, 10)]
_tp, _fp, _score = pl.col("tp"), pl.col("fp"), pl.col("score")
_fn, _tn = pl.col("positives") - _tp, pl.col("negatives") - _fp


def _cost(costs: Costs) -> pl.Expr:
    cells = {(True, True): _tp, (False, True): _fp, (True, False): _fn, (False, False): _tn}
    total = pl.sum_horizontal(cell * costs.get(at, 0.0) for at, cell in cells.items())
    return total / (pl.col("positives") + pl.col("negatives"))


def points_to_keep(dtype: pl.DataType, cutoff: float | None, costs: Costs) -> pl.Expr:
    """Among points in falling order, those that the cutoff table needs to be exact."""
    place = pl.int_range(pl.len())
    cutoffs = _GRID + ([] if cutoff is None else [cutoff])
    reached = pl.sum_horizontal(reaches(_score, dtype, value) for value in cutoffs)
    best_f1 = (_tp / (2 * _tp + _fp + _fn)).fill_nan(None).arg_max()
    return (
        reached.ne_missing(reached.shift(-1))
        | (place == best_f1)
        | (place == _cost(costs).arg_min())
    )


def _rates(points: pl.DataFrame, *names: str) -> pl.DataFrame:
    formulas = {name: find(name).metric.value for name in names}
    cells = points.with_columns(fn=_fn.clip(0), tn=_tn.clip(0))
    return cells.select(**{name: value(0) for name, value in formulas.items() if value})


def _pairs(frame: pl.DataFrame) -> list[list[float]]:
    return [list(row) for row in frame.drop_nulls().select(pl.all().round(6)).iter_rows()]


def curve_of(name: str, points: pl.DataFrame, calibration: list[list[float]]) -> Curve:
    steps = [
        (cell * CURVE_STEPS / pl.col(size)).floor()
        for cell, size in ((_tp, "positives"), (_fp, "negatives"))
    ]
    points = points.filter(pl.struct(steps).is_last_distinct())
    return Curve(
        of=name,
        roc=[[0.0, 0.0], *_pairs(_rates(points, "fpr", "recall"))],
        precision_recall=_pairs(_rates(points, "recall", "precision")),
        calibration=calibration,
    )


def calibration_curve(bins: pl.DataFrame) -> list[list[float]]:
    total = pl.col("total")
    means = divide(pl.col("confidence"), total), divide(pl.col("outcome"), total)
    return _pairs(bins.filter(pl.col("id") == 0).sort("bin").select(*means, "count"))


def cutoff_table(
    points: pl.DataFrame, cutoff: float | None, costs: Costs, probable: bool
) -> list[Cutoff]:
    """Rows for round cutoffs, the one in use, the best F1 and the lowest cost."""
    names = ("precision", "recall", "f1", "false_positive_rate")
    nothing = points.head(1).with_columns(tp=0.0, fp=0.0)  # what a cutoff above every score gives
    both = pl.concat([nothing, points])
    cost = both.select(cost=_cost(costs) if costs else pl.repeat(None, pl.len(), dtype=pl.Float64))
    table = _rates(both, *names).hstack(cost)
    scores = points["score"].cast(pl.String).cast(pl.Float64)  # as short as its precision allows
    grid = _GRID
    if not probable:
        deciles = table["recall"][1:].search_sorted(pl.Series(_GRID)).clip(0, len(scores) - 1)
        grid = scores.gather(deciles).to_list()
    marks: dict[float, list[str]] = {value: [] for value in grid}
    chosen = {"best F1": table["f1"][1:].arg_max(), "lowest cost": table["cost"][1:].arg_min()}
    marked = {mark: scores[at] for mark, at in chosen.items() if at is not None} | {
        "in use": cutoff
    }
    for mark, value in marked.items():
        if value is not None:
            marks.setdefault(value, []).append(mark)
    rows = []
    for value in sorted(marks):
        reached = points.select(reaches(_score, points.schema["score"], value).sum()).item()
        precision, recall, f1, fpr, mean_cost = table.row(reached)
        rows.append(
            Cutoff(
                cutoff=value,
                precision=precision,
                recall=recall,
                f1=f1,
                false_positive_rate=fpr,
                cost=mean_cost,
                marks=marks[value],
            )
        )
    return rows
