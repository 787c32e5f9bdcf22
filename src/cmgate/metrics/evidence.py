"""The interval method of each family of metrics, as expressions over `Counts`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from cmgate.intervals import Floats
from cmgate.metrics.model import Evidence, Level, same


def cells(names: Sequence[str], form: str = "") -> pl.Expr:
    return pl.sum_horizontal(name + form for name in names)


def proportion(
    hits: Sequence[str],
    misses: Sequence[str],
    level: Level | None = None,
    link: Callable[[Floats], Floats] = same,
    method: str = "Clopper-Pearson",
) -> Evidence:
    columns = {
        "hit": cells(hits),
        "miss": cells(misses),
        "hit_sq": cells(hits, "_sq"),
        "miss_sq": cells(misses, "_sq"),
        "step": pl.col("step"),
    }
    return Evidence(method, lambda *_: columns, link, level)


def _f_beta_columns(_: pl.Expr, beta: float) -> dict[str, pl.Expr]:
    on_fn = beta**2 / (1 + beta**2)
    return {
        "hit": pl.col("tp"),
        "miss": on_fn * pl.col("fn") + (1 - on_fn) * pl.col("fp"),
        "hit_sq": pl.col("tp_sq"),
        "miss_sq": on_fn**2 * pl.col("fn_sq") + (1 - on_fn) ** 2 * pl.col("fp_sq"),
        "step": pl.col("step"),
    }


def _rows(*names: str) -> pl.Expr:
    """How many rows of equal weight these cells are worth, allowing for one heavy row unseen."""
    step = pl.col("step")
    worth = (cells(names) + step) ** 2 / (cells(names, "_sq") + step**2) - 1
    return pl.when(cells(names) > 0).then(worth.clip(lower_bound=1e-9)).otherwise(0.0)


def _as_if(rows: pl.Expr, method: str, low: float = 0.0, high: float = 1.0) -> Evidence:
    """Treat a value between `low` and `high` as a share of that many rows."""

    def columns(value: pl.Expr, _: float) -> dict[str, pl.Expr]:
        share = ((value - low) / (high - low)).clip(0, 1)
        hit, miss = share * rows, (1 - share) * rows
        return {"hit": hit, "miss": miss, "hit_sq": hit, "miss_sq": miss, "step": pl.lit(1.0)}

    return Evidence(f"Clopper-Pearson on {method}", columns, lambda s: low + s * (high - low))


def _least(rows: pl.Expr) -> pl.Expr:
    return (rows > 0).sum() * pl.when(rows > 0).then(rows).min()


def _spread(rows: pl.Expr) -> pl.Expr:
    return 2 * (rows.sum() ** 2 - (rows**2).sum()) / rows.sum()


_ACTUAL, _PREDICTED = _rows("tp", "fn"), _rows("tp", "fp")
_CLASSES = pl.col("present").sum().cast(pl.Float64)

ACCURACY = proportion(["tp"], ["fn"], "total")
F1 = proportion(
    ["tp"], ["fp", "fn"], link=lambda j: 2 * j / (1 + j), method="Clopper-Pearson on Jaccard"
)
# One wrong row is a false positive of one class and a false negative of another.
MICRO_F1 = replace(_as_if(_rows("total"), "rows"), level="total")
F_BETA = Evidence("beta on weighted errors", _f_beta_columns)
MEAN_RECALL = _as_if(_least(_ACTUAL), "classes x the least support")
MEAN_PRECISION = _as_if(_least(_PREDICTED), "classes x the fewest predictions")
MEAN_F1 = _as_if(
    0.7 * _CLASSES**2 / pl.when("present").then(2 / (_ACTUAL + _PREDICTED)).sum(),
    "the harmonic mean of class sizes",
)
CORRELATION = _as_if(
    pl.min_horizontal(_spread(_ACTUAL), _spread(_PREDICTED)), "the rarer class's rows", low=-1.0
)
AUC = _as_if(pl.min_horizontal(_ACTUAL, _rows("fp", "tn")), "the rarer class's rows")
ROW_MEAN = _as_if(_rows("total"), "rows")
