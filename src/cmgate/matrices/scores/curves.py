"""Thinned ROC, precision-recall and calibration curves, for reports to draw."""

import polars as pl

from cmgate.metrics.definition import divide
from cmgate.metrics.registry import find
from cmgate.result.run_result import Curve

CURVE_STEPS = 200  # a thinned curve has a point in each such step of either rate
_tp, _fp = pl.col("tp"), pl.col("fp")


def rates(points: pl.DataFrame, *names: str) -> pl.DataFrame:
    """Metrics at points that have `tp`, `fp`, `positives` and `negatives`."""
    formulas = {name: find(name).metric.value for name in names}
    cells = points.with_columns(
        fn=(pl.col("positives") - _tp).clip(0), tn=(pl.col("negatives") - _fp).clip(0)
    )
    return cells.select(**{name: value(0) for name, value in formulas.items() if value})


def _rows(frame: pl.DataFrame) -> list[list[float]]:
    return [list(row) for row in frame.drop_nulls().select(pl.all().round(6)).iter_rows()]


def curve_of(
    name: str, points: pl.DataFrame, calibration: list[list[float]], in_use: pl.DataFrame | None
) -> Curve:
    """`in_use` is the point of the model's own predictions, if it has any."""
    steps = [
        (cell * CURVE_STEPS / pl.col(size)).floor()
        for cell, size in ((_tp, "positives"), (_fp, "negatives"))
    ]
    points = points.filter(pl.struct(steps).is_last_distinct())
    marks = [] if in_use is None else _rows(rates(in_use, "fpr", "recall", "precision"))
    return Curve(
        of=name,
        roc=[[0.0, 0.0], *_rows(rates(points, "fpr", "recall"))],
        precision_recall=_rows(rates(points, "recall", "precision")),
        calibration=calibration,
        in_use=next(iter(marks), None),
    )


def calibration_curve(bins: pl.DataFrame) -> list[list[float]]:
    total = pl.col("total")
    means = divide(pl.col("confidence"), total), divide(pl.col("outcome"), total)
    return _rows(bins.filter(pl.col("id") == 0).sort("bin").select(*means, "count"))
