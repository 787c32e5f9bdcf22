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
STEP_FUZZ = 1e-9  # of a step, for rounding


@dataclass(frozen=True, eq=False)
class RocPoints:
    """A point for each score that a positive has, and for each curve's first and last score.

    `frame` has the running totals, `tp_rise` and `fp_rise`, and the curve's `positives` and
    `negatives`. Each curve's points are together, the highest score first.
    """

    frame: pl.DataFrame
    ids: NDArray[np.uint32]  # of each curve
    starts: Places  # the first point of each curve
    rows: Places  # the first row of each point, among the rows in `order`
    order: Places | None  # as `_by_curve` gives it
    scores: pl.Series  # of the block
    sums: Mapping[str, NDArray[Any]]  # `tp` and `fp` of each point, running on across the curves

    def shares(self, metrics: Sequence[Wanted]) -> pl.DataFrame:
        """What these points add to each metric, by `id`, as the measures of a tally."""
        shares: dict[str, NDArray[Any]] = {"id": self.ids}
        for wanted in metrics:
            assert isinstance(wanted.metric, RankingMetric)
            values = self._evaluate(wanted.metric.at_point(wanted.argument))
            if wanted.metric.combined_by == "max":
                shares[MAX + wanted.key] = np.maximum.reduceat(values, self.starts)
            else:
                shares[wanted.key] = np.add.reduceat(values, self.starts)
        return pl.DataFrame(shares)

    def thinned(self, steps: int, goals: Sequence[pl.Expr]) -> pl.DataFrame:
        """With their `id` and `score`: the points on both sides of each step of either rate, those
        where a goal is highest, and the two at each end, where another block takes over."""
        starts, ends = self.starts, np.append(self.starts[1:], self.frame.height) - 1
        kept = [starts, np.minimum(starts + 1, ends), np.maximum(ends - 1, starts), ends]
        kept += [self._highest(goal) for goal in goals]
        for total, size in (("tp", "positives"), ("fp", "negatives")) if steps else ():
            entering = self._entering(total, size, steps, ends)
            kept += [entering - 1, entering]
        places = np.unique(np.concatenate(kept)) if steps else starts[:0]
        rows = self.rows[places] if self.order is None else self.order[self.rows[places]]
        return self.frame[places].select(
            pl.Series("id", self.ids[self.starts.searchsorted(places, "right") - 1]),
            self.scores.gather(rows),
            pl.exclude("positives", "negatives"),
        )

    def _entering(self, total: str, size: str, steps: int, ends: Places) -> Places:
        """The first point past each step of a rate."""
        sums, own = self.sums[total], self.frame[total].to_numpy()
        step = self.frame[size].to_numpy()[self.starts] / steps
        step[step <= 0] = np.inf
        first, last = (
            np.floor(own[at] / step + STEP_FUZZ).astype(int) for at in (self.starts, ends)
        )
        curve = np.arange(len(step)).repeat(last - first)
        level = np.arange(len(curve)) - (np.cumsum(last - first) - last - 1)[curve]
        start, step = self.starts[curve], step[curve]
        wanted = (level - STEP_FUZZ) * step - own[start] + sums[start]
        wanted = wanted if sums.dtype.kind == "f" else np.ceil(wanted).astype(sums.dtype)
        entering: Places = sums.searchsorted(wanted).clip(start + 1, ends[curve])
        return entering

    def _highest(self, goal: pl.Expr) -> Places:
        values = self._evaluate(goal.fill_nan(0))
        best = np.maximum.reduceat(values, self.starts)
        reached = np.flatnonzero(values == best.repeat(np.diff(self.starts, append=len(values))))
        return reached[reached.searchsorted(self.starts)]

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

    positive = column("positive")
    # Sums up to each row. They run on across the curves; `base`, below, takes that out.
    sums = {}
    if "weight" in block:
        weight = column("weight")
        sums["tp"], sums["fp"] = _up_to(weight * positive), _up_to(weight * (1 - positive))
    else:
        sums["tp"] = _up_to(positive, np.int32)
    if "surcharge" in block:
        sums["surcharge"] = _up_to(column("surcharge"))

    scores = block["score"].to_numpy()
    if (scores[1:] != scores[:-1]).all():
        is_point = positive.astype(bool)
        is_point[first_rows] = is_point[first_rows - 1] = True
        before = np.flatnonzero(is_point)
        after = before + 1
    else:
        before, after = _ties_that_rise(column("score"), sums["tp"], first_rows)
    starts = before.searchsorted(first_rows)
    lengths = np.diff(starts, append=len(before))

    def summed(rows: Places) -> dict[str, NDArray[Any]]:
        """Without weights, the negatives are the rows less the positives."""
        found = {total: values.take(rows) for total, values in sums.items()}
        return found if "fp" in found else found | {"fp": rows - found["tp"]}

    at_first, short, reached = summed(first_rows), summed(before), summed(after)
    columns = {size.name: size.to_numpy()[ids].repeat(lengths) for size in sizes}
    for total, running in totals.items():
        base = running[ids] - at_first[total]
        running[ids] = base + reached[total][starts + lengths - 1]
        columns[total] = base.repeat(lengths) + reached[total]
    for cell in ("tp", "fp"):
        columns[f"{cell}_rise"] = np.subtract(reached[cell], short[cell], dtype=float)
    return RocPoints(pl.DataFrame(columns), ids, starts, before, order, block["score"], reached)


def knots(points: pl.DataFrame, sizes: pl.DataFrame, steps: int) -> pl.DataFrame:
    """Of all blocks' thinned points, in order, those that do not depend on where blocks were cut.

    They are the positives' scores on both sides of each step. `jump` marks those that are a whole
    step or more from the one before.
    """
    first = pl.col("id").ne_missing(pl.col("id").shift())
    entering, jump = first, first
    for total, size in (("tp", "positives"), ("fp", "negatives")):
        level = (pl.col(total) * steps / pl.lit(sizes[size]).gather("id")).fill_nan(0)
        crossed = (level + STEP_FUZZ).floor().diff() > 0
        entering, jump = entering | crossed, jump | (crossed & (level.diff() >= 1 - STEP_FUZZ))
    rising = points.lazy().filter(pl.col("tp_rise") > 0).with_columns(jump=jump)
    return rising.filter(entering | entering.shift(-1, fill_value=True)).collect(engine="in-memory")


def _ties_that_rise(
    scores: NDArray[Any], tp: NDArray[Any], first_rows: Places
) -> tuple[Places, Places]:
    """The first row of each point, and the row after its last. Rows of one score are one point."""
    is_edge = np.ones(len(scores) + 1, bool)
    np.not_equal(scores[1:], scores[:-1], out=is_edge[1:-1])
    is_edge[first_rows] = True
    edges = np.flatnonzero(is_edge)
    tp = tp.take(edges)
    is_point = tp[1:] > tp[:-1]
    first_ties = edges.searchsorted(first_rows)
    is_point[first_ties] = is_point[first_ties - 1] = True
    ties = np.flatnonzero(is_point)
    return edges.take(ties), edges.take(ties + 1)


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
