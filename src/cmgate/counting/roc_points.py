"""The points of many ROC curves within one block of sorted scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmgate.counting.tally import MAX
from cmgate.metrics.definition import Wanted
from cmgate.metrics.intervals.bounds import Floats
from cmgate.metrics.score_entries import RankingMetric

Places = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class RocPoints:
    """A point for each score that a positive has, and for each curve's first and last score.

    `frame` has the curve's `id`, the `score`, the running totals, `tp_rise` and `fp_rise`, and the
    curve's `positives` and `negatives`. Each curve's points are together, the highest score first.
    """

    frame: pl.DataFrame
    starts: Places  # of each curve

    def shares(self, metrics: Sequence[Wanted]) -> pl.DataFrame:
        """What these points add to each metric, by `id`, as the measures of a tally."""
        shares = {"id": self.frame["id"].to_numpy()[self.starts]}
        for wanted in metrics:
            assert isinstance(wanted.metric, RankingMetric)
            values = self._evaluate(wanted.metric.at_point(wanted.argument))
            if wanted.metric.combined_by == "max":
                shares[MAX + wanted.key] = np.maximum.reduceat(values, self.starts)
            else:
                shares[wanted.key] = np.add.reduceat(values, self.starts)
        return pl.DataFrame(shares)

    def thinned(self, steps: int, goals: Sequence[pl.Expr]) -> pl.DataFrame:
        """The last point in each step of either rate, and both ends of any longer jump.

        Where a kept point does not end such a jump, its rises are 0: it stands for all scores
        between it and the point kept before.
        """
        kept = self.frame.drop("positives", "negatives")
        if not steps:
            return kept.clear()
        jumps, leaves_step = np.zeros((2, kept.height), bool)
        jumps[self.starts] = True
        for total, size in (("tp", "positives"), ("fp", "negatives")):
            level = self._evaluate(pl.col(total) * steps / pl.col(size))  # NaN without such rows
            jumps[1:] |= np.diff(level) >= 1 - 1e-9
            leaves_step[:-1] |= np.diff(np.floor(level)) > 0
        keep = jumps | np.roll(jumps, -1) | leaves_step
        for goal in goals:
            values = self._evaluate(goal.fill_nan(0))
            best = np.maximum.reduceat(values, self.starts)
            reached = np.flatnonzero(values == best.repeat(np.diff(self.starts, append=len(keep))))
            keep[reached[reached.searchsorted(self.starts)]] = True
        places = np.flatnonzero(keep)
        return kept[places].with_columns(pl.col("tp_rise", "fp_rise") * pl.Series(jumps[places]))

    def _evaluate(self, expr: pl.Expr) -> Floats:
        return self.frame.select(expr).to_series().to_numpy()


def block_points(
    block: pl.DataFrame, curve: pl.Expr | None, sizes: pl.DataFrame, totals: Mapping[str, Floats]
) -> RocPoints:
    """`block` is in falling order of score. It is added to the running `totals` of its curves."""
    order, ids, first_rows = _by_curve(block, curve)

    def column(name: str) -> NDArray[Any]:
        values = block[name].to_numpy()
        return values if order is None else values.take(order)

    score, positive = column("score"), column("positive")
    # Sums up to each row. They run on across the curves; `base`, below, takes that out.
    sums = {}
    if "weight" in block:
        weight = column("weight")
        sums["tp"], sums["fp"] = _up_to(weight * positive), _up_to(weight * (1 - positive))
    else:
        sums["tp"] = _up_to(positive, np.int32)
    if "surcharge" in block:
        sums["surcharge"] = _up_to(column("surcharge"))

    # A tie is a run of rows with one score and curve. Tie i has the rows edges[i] to edges[i + 1].
    is_edge = np.ones(len(score) + 1, bool)
    np.not_equal(score[1:], score[:-1], out=is_edge[1:-1])
    is_edge[first_rows] = True
    edges = np.flatnonzero(is_edge)
    tp = sums["tp"].take(edges)
    is_point = tp[1:] > tp[:-1]
    first_ties = edges.searchsorted(first_rows)
    is_point[first_ties] = is_point[first_ties - 1] = True
    ties = np.flatnonzero(is_point)
    before, after = edges.take(ties), edges.take(ties + 1)
    starts = before.searchsorted(first_rows)
    lengths = np.diff(starts, append=len(ties))

    def summed(total: str, rows: Places) -> NDArray[Any]:
        """Without weights, the negatives are the rows less the positives."""
        return sums[total].take(rows) if total in sums else rows - sums["tp"].take(rows)

    columns = {"id": ids.repeat(lengths), "score": score.take(before)}
    for total, running in totals.items():
        reached, base = summed(total, after), running[ids] - summed(total, first_rows)
        running[ids] = base + reached[starts + lengths - 1]
        columns[total] = base.repeat(lengths) + reached
        if total in ("tp", "fp"):
            columns[f"{total}_rise"] = np.subtract(reached, summed(total, before), dtype=float)
    columns |= {size.name: size.to_numpy()[ids].repeat(lengths) for size in sizes}
    return RocPoints(pl.DataFrame(columns), starts)


def _by_curve(
    block: pl.DataFrame, curve: pl.Expr | None
) -> tuple[Places | None, NDArray[np.uint32], Places]:
    """The order that brings each curve's rows together, the curves, and the first row of each."""
    if curve is None:
        return None, np.zeros(1, np.uint32), np.zeros(1, np.intp)
    ids = block.select(curve).to_series().to_numpy()
    lowest = ids.min()
    # On narrow integers this is a radix sort, ten times as quick as Polars' stable sort.
    narrow = (ids - lowest).astype(np.min_scalar_type(ids.max() - lowest))
    order = np.argsort(narrow, kind="stable")
    narrow = narrow.take(order)
    first_rows = np.append(0, np.flatnonzero(narrow[1:] != narrow[:-1]) + 1)
    return order, narrow[first_rows].astype(np.uint32) + lowest, first_rows


def _up_to(amounts: NDArray[Any], dtype: type = np.float64) -> NDArray[Any]:
    sums: NDArray[Any] = np.empty(len(amounts) + 1, dtype)
    sums[0] = 0
    np.cumsum(amounts, dtype=dtype, out=sums[1:])
    return sums
