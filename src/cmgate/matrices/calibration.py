"""Calibrating scores on a labelled table: one-vs-rest isotonic regression, and its bootstrap.

It is fitted to a tally by fine bins of the score, so memory does not grow with the rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmgate.counting.count import count, tally_of
from cmgate.dataset.source import Source
from cmgate.errors import DataError, listing, quoted
from cmgate.matrices.classes import Classes
from cmgate.matrices.scanned import ScannedTable
from cmgate.matrices.single_label import SingleLabel
from cmgate.metrics.counts import BUCKET, BUCKETS
from cmgate.metrics.intervals.bounds import Floats
from cmgate.planning.outputs.scores import Scores
from cmgate.planning.plan import ROWS, Key, Plan

REFITS = 20
MOST_CLASSES = 50
_BINS_PER_LOGIT = 32
_FARTHEST_LOGIT = 40
_ROWS_AT_ONCE = 5000


def score_bin(score: pl.Expr) -> pl.Expr:
    """A number that rises with the score. Probabilities are cut finest near 0 and 1."""
    score = score.cast(pl.Float64)
    inside = score.clip(0, 1)
    logit = (inside / (1 - inside)).log().clip(-_FARTHEST_LOGIT, _FARTHEST_LOGIT)
    beyond = 8 * (score - inside).arcsinh()
    return ((logit + beyond) * _BINS_PER_LOGIT).floor().cast(pl.Int32, strict=False)


def score_bins(scores: Scores) -> pl.Expr:
    """An array with the bin of each score."""
    vector = scores.expr if scores.classes else pl.concat_arr(scores.expr)
    return vector.arr.eval(score_bin(pl.element()))


@dataclass(frozen=True, eq=False)
class Calibration:
    """The chance of each class, given the scores. Fit 0 is the estimate, and the others refits."""

    classes: Classes
    scored: Sequence[str]  # the class of each score
    bins: Sequence[NDArray[np.int32]]  # for each score, the bins that the labelled table has
    chances: Sequence[Floats]  # for each score, by bin and by fit

    @property
    def width(self) -> int:
        return len(self.scored) * (REFITS + 1)

    def apply(self, bins: pl.Series) -> pl.Series:
        """From arrays of bins to arrays of chances: each score's, in one fit after another."""
        rows = bins.arr.to_struct().struct.unnest().fill_null(0).to_numpy()
        found = np.empty((len(bins), REFITS + 1, len(self.scored)), np.float32)
        for start in range(0, len(bins), _ROWS_AT_ONCE):
            share = slice(start, start + _ROWS_AT_ONCE)
            found[share] = self._chances(rows[share])
        shape = pl.Array(pl.Float32, self.width)
        return pl.Series(found.reshape(len(bins), self.width), dtype=shape)

    def _chances(self, rows: NDArray[np.int32]) -> Floats:
        each = np.stack(
            [
                chances[np.searchsorted(bins, column).clip(max=len(bins) - 1)]
                for bins, chances, column in zip(self.bins, self.chances, rows.T, strict=True)
            ],
            axis=2,
        )
        if len(self.scored) == 1:
            return each
        each += 1e-12  # so that a row whose chances are all 0 gets even ones
        each /= each.sum(axis=2, keepdims=True)
        return each


# What a gate says of its own run, and not of the labelled table.
_OF_THE_RUN: dict[str, object] = {
    **dict.fromkeys(["estimate_from", "window", "baseline", "table_schema"]),
    **{"segments": [], "checks": [], "costs": [], "expect": {}},
}
_FITTED: WeakKeyDictionary[Source, dict[str, Calibration]] = WeakKeyDictionary()


def calibration_for(source: Source, scan: Callable[[Source], ScannedTable]) -> Calibration:
    """Fitted once, however many windows of the table are scanned."""
    labelled = source.labelled
    assert labelled is not None
    gate = source.gate.model_copy(update=_OF_THE_RUN | {"label_table": labelled.gate.label_table})
    labelled_rows = replace(labelled, gate=gate).with_roles(id=None)
    fitted, model = _FITTED.setdefault(labelled, {}), repr(labelled_rows.gate)
    if model not in fitted:
        fitted[model] = _calibrated(scan(labelled_rows))
    return fitted[model]


def _calibrated(table: ScannedTable) -> Calibration:
    outcomes, model, name = table.outcomes, table.models[0], table.source.rows.name
    classes = outcomes.classes
    if not (isinstance(outcomes, SingleLabel) and model.score):
        raise DataError(f"{name}: `estimate_from` needs one label a row, and the model's scores.")
    if not (model.score.classes or classes.task == "binary"):
        raise DataError(
            f"{name}: with the classes {listing(classes.names)}, `estimate_from` needs a score for"
            f" each, but {quoted(model.score.column)} is one score."
        )
    if len(classes.names) > MOST_CLASSES:
        raise DataError(
            f"{name} has {len(classes.names):,} classes. The limit of `estimate_from` is"
            f" {MOST_CLASSES}."
        )
    positions = outcomes.score_positions(model)
    tally = _tally(table, model.score, outcomes.truth(of_rows=True))
    if lacking := set(range(len(classes.names))) - set(tally["actual"].unique()):
        raise DataError(
            f"{name} has no row of class {listing(classes.names[i] for i in sorted(lacking))}, so"
            " the scores cannot be calibrated. Give `estimate_from` a table with every class."
        )
    generator = np.random.default_rng(0)
    of_buckets = generator.exponential(size=(BUCKETS, REFITS)) if BUCKET in tally else None
    fits = [
        _fit(tally.filter(score=i), position, generator, of_buckets)
        for i, position in enumerate(positions)
    ]
    bins, chances = zip(*fits, strict=True)
    return Calibration(classes, [classes.names[i] for i in positions], bins, chances)


def _tally(table: ScannedTable, scores: Scores, truth: pl.Expr) -> pl.DataFrame:
    """`weight` and `weight_sq` by the position of a `score`, its `bin`, and the `actual` class."""
    plan, width = table.plan, len(scores.classes) or 1
    bins = score_bins(scores).arr.to_list().cast(pl.List(pl.Int64))
    places = bins * width + pl.lit(list(range(width)), pl.List(pl.Int64))
    outcomes = {
        "actual": Key(scores.column, truth, pl.UInt32()),
        "place": Key(scores.column, places, pl.List(pl.Int64)),
    } | {name: key for name, key in plan.outcomes.items() if name == BUCKET}
    tallies = {ROWS: ("actual",), "scores": tuple(outcomes)}
    counted = Plan(plan.where, None, {}, ((),), outcomes, tallies, plan.measures)
    tally = tally_of(count(table.source.rows, counted), (), "scores").frame.drop_nulls("actual")
    if "weight" not in tally:
        tally = tally.with_columns(weight="count", weight_sq="count")
    place = pl.col("place")
    return (
        tally.filter(pl.col("weight") > 0)
        .with_columns(score=place % width, bin=(place // width).cast(pl.Int32))
        .sort(*outcomes)
    )


def _fit(
    tally: pl.DataFrame, position: int, generator: np.random.Generator, of_buckets: Floats | None
) -> tuple[NDArray[np.int32], Floats]:
    """The refits are a Bayesian bootstrap: of clusters if there are any, and else of rows."""
    from scipy.optimize import isotonic_regression

    weight, squared = (tally[name].cast(pl.Float64).to_numpy() for name in ("weight", "weight_sq"))
    if of_buckets is None:
        rows = (weight**2 / squared)[:, None]
        factors = generator.gamma(rows, 1 / rows, size=(tally.height, REFITS))
    else:
        factors = of_buckets[tally[BUCKET].to_numpy()]
    bins, at = np.unique(tally["bin"].to_numpy(), return_inverse=True)
    is_class = tally["actual"].to_numpy() == position
    chances = []
    for weights in (weight, *(weight * factors.T)):
        total = np.bincount(at, weights)
        chances.append(
            isotonic_regression(np.bincount(at, weights * is_class) / total, weights=total).x
        )
    return bins, np.stack(chances, axis=1)
