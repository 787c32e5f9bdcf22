"""The registry's entries for metrics of scores.

Each gives its value, and its influence function: how far one more unit of weight on a row would
move the value. The sum of the rows' squared influences is the variance (the delta method).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any, Literal

import polars as pl

from cmgate.metrics.definition import (
    NEGATIVES,
    NO_POSITIVES,
    ONE_CLASS,
    POSITIVES,
    ROWS,
    SINGLE_LABEL,
    Formula,
    Metric,
    Need,
    Parameter,
    Support,
)
from cmgate.metrics.intervals import methods

RowTerms = Mapping[str, pl.Expr]  # as `planning.score_terms.row_terms` makes them
Effects = tuple[
    pl.Expr, pl.Expr
]  # the influence of a positive and of a negative, plus any constant


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreMetric(Metric):
    """Its interval allows for one more bad row than was seen, which moves it by `reach` / rows.

    With many rows, their own spread shows how far a smooth metric can move. The allowance then
    fades with this power of the rows. The powers are set by `benchmarks/score_intervals.py`.
    """

    reach: float = 1.0
    fading: float = 0.0
    paired_fading: float = 0.0  # for a change on the same rows
    # Whether it is a mean of terms, as ROC AUC is of placement values. One more row then improves
    # it by no more than its distance from the best value, over the number of rows.
    is_mean: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class RankingMetric(ScoreMetric):
    """A function of one segment's ROC curve, whose points run from the highest score down.

    Its expressions may use `tp` and `fp` at a point, their rises there, `tp_rise` and `fp_rise`,
    and the curve's `positives` and `negatives`. NaN marks the metric undefined.
    """

    at_point: Formula  # its share of the value at each score that a positive has
    combined_by: Literal["sum", "max"] = "sum"
    # Over all points. It may also use `unit`, the size-weighted mean weight of a row.
    influence: Callable[[float], Effects]
    # Whether it is of the first `k` rows. It then sees just their points, all at once, and may use
    # `ranked`, the rows down to a point, and `tied`, the rows at it.
    of_queue: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class MeanMetric(ScoreMetric):
    """A mean over rows."""

    term: Callable[[RowTerms, float], pl.Expr]  # of a row and the parameter
    # Whether its sum in each calibration bin counts without its sign.
    folded_in_bins: bool = False


_tp, _fp, _tp_rise, _fp_rise = map(pl.col, ("tp", "fp", "tp_rise", "fp_rise"))
_positives, _negatives, _unit = map(pl.col, ("positives", "negatives", "unit"))
_flagged = _tp + _fp
_ROUNDING = 1e-12


def _ranking(name: str, formula: str, **more: Any) -> Metric:
    settings: dict[str, Any] = {"support": POSITIVES, "lacking": NO_POSITIVES} | more
    needs: frozenset[Need] = frozenset({"label", "score"})
    return RankingMetric(name, formula, "class", None, needs=needs, tasks=SINGLE_LABEL, **settings)


def _mean(name: str, formula: str, **more: Any) -> Metric:
    needs: frozenset[Need] = frozenset({"label", "score", "probabilities"})
    settings: dict[str, Any] = {"better": "lower", "needs": needs} | more
    return MeanMetric(name, formula, "total", None, tasks=SINGLE_LABEL, **settings)


_outscored = (_negatives - _fp + _fp_rise / 2) / _negatives
_AUC = _tp_rise * _outscored / _positives
_AVERAGE_PRECISION = _tp_rise * _tp / (_flagged * _positives)


def _placements(_: float) -> Effects:
    """DeLong's placement values, less the area."""
    outscored_by = (_tp - _tp_rise / 2) / _positives
    return (_outscored - _AUC.sum()) / _positives, (outscored_by - _AUC.sum()) / _negatives


def _on_average_precision(_: float) -> Effects:
    """A row also moves the precision at every positive at or below its score."""
    raised, lowered = ((_tp_rise * cell / _flagged**2).cum_sum(reverse=True) for cell in (_fp, _tp))
    own = _tp / _flagged - _AVERAGE_PRECISION.sum()
    return (own + raised) / _positives, -lowered / _positives


def _on_best_recall(
    slack: pl.Expr, margin: pl.Expr, spent: Callable[[pl.Expr], Effects]
) -> Effects:
    """Of the best recall among points whose `slack` is not negative.

    A row also moves the cutoff, by the slack that it has `spent` or added. What slack is worth in
    recall is a finite difference, over about the `margin` by which chance moves it.
    """

    def best(least: pl.Expr | float) -> pl.Expr:
        return (_tp * (slack >= least)).max() / _positives

    above = (slack >= 0).cast(pl.Float64).cum_max(reverse=True)
    worth = ((best(-margin) - best(margin)) / (2 * margin)).fill_nan(0)
    by_positive, by_negative = spent(above)
    return (above - best(0)) / _positives - worth * by_positive, -worth * by_negative


def _on_recall_at_precision(at: float) -> Effects:
    slack = _tp - (at - _ROUNDING) * _flagged
    scale = (_flagged * (slack >= 0)).max() * at * (1 - at)
    margin = 2 * (scale * _unit).sqrt() + _unit + scale / 20
    return _on_best_recall(slack, margin, lambda above: ((at - 1) * above, at * above))


def _on_recall_at_fpr(at: float) -> Effects:
    slack = (at + _ROUNDING) * _negatives - _fp
    scale = _negatives * at * (1 - at)
    margin = 2 * (scale * _unit).sqrt() + _unit + scale / 5
    # No cutoff has fewer than no false positives, so the margin stops short of that.
    margin = pl.min_horizontal(margin, at * _negatives)
    return _on_best_recall(slack, margin, lambda above: (0 * above, above - at))


def _in_queue(k: float) -> pl.Expr:
    """The share of a point's rows that are among the first k. Ties share the last places."""
    return ((k - pl.col("ranked")) / pl.col("tied") + 1).clip(0, 1).fill_null(0)


def _queued(k: float) -> pl.Expr:
    return (_in_queue(k) * (_tp_rise + _fp_rise)).sum()


def _on_queued_positives(k: float) -> Effects:
    """A row that joins the queue pushes out another, which is like those in its last quarter."""
    last = _in_queue(k) * (pl.col("ranked") > 0.75 * pl.col("ranked").max().clip(None, k))
    rate = (last * _tp_rise).sum() / (last * (_tp_rise + _fp_rise)).sum()
    return _in_queue(k) * (1 - rate.fill_nan(0)), _in_queue(k) * -rate.fill_nan(0)


def _on_precision_at_k(k: float) -> Effects:
    positive, negative = _on_queued_positives(k)
    return positive / _queued(k), negative / _queued(k)


def _on_recall_at_k(k: float) -> Effects:
    positive, negative = _on_queued_positives(k)
    recall = (_in_queue(k) * _tp_rise).sum() / _positives
    return (positive - recall) / _positives, negative / _positives


SCORE_METRICS: tuple[Metric, ...] = (
    _ranking(
        "roc_auc",
        "chance that a positive outscores a negative, ties counting half",
        at_point=lambda _: _AUC,
        influence=_placements,
        is_mean=True,
        fading=2.0,
        paired_fading=3.0,
        support=Support(pl.min_horizontal(POSITIVES.rows, NEGATIVES.rows), "rarer-class row"),
        lacking=ONE_CLASS,
        evidence=methods.AUC,
    ),
    _ranking(
        "average_precision",
        "precision at each score, weighted by the rise in recall",
        at_point=lambda _: _AVERAGE_PRECISION,
        influence=_on_average_precision,
        paired_fading=0.45,
    ),
    _ranking(
        "recall_at_precision",
        "best recall of a cutoff whose precision is at least `at`",
        parameter=Parameter("at"),
        at_point=lambda at: (_tp >= (at - _ROUNDING) * _flagged) * _tp / _positives,
        combined_by="max",
        influence=_on_recall_at_precision,
    ),
    _ranking(
        "recall_at_fpr",
        "best recall of a cutoff whose false positive rate is at most `at`",
        parameter=Parameter("at"),
        at_point=lambda at: (
            (_fp <= (at + _ROUNDING) * _negatives) * _tp * _negatives / (_positives * _negatives)
        ),
        combined_by="max",
        influence=_on_recall_at_fpr,
        lacking=ONE_CLASS,
    ),
    _ranking(
        "precision_at_k",
        "share of positives among the `k` rows with the highest scores",
        parameter=Parameter("k"),
        at_point=lambda k: _in_queue(k) * _tp_rise / _queued(k),
        influence=_on_precision_at_k,
        of_queue=True,
        support=ROWS,
        lacking=Metric.lacking,
    ),
    _ranking(
        "recall_at_k",
        "share of all positives that are among the `k` rows with the highest scores",
        parameter=Parameter("k"),
        at_point=lambda k: _in_queue(k) * _tp_rise / _positives,
        influence=_on_recall_at_k,
        of_queue=True,
    ),
    _mean(
        "log_loss",
        "mean of -ln(probability of the label)",
        term=lambda row, _: -row["of_label"].log(),
        is_mean=True,
        reach=5.0,
        paired_fading=0.45,
        range=(0.0, inf),
    ),
    _mean(
        "brier",
        "mean squared error of the probabilities; summed over classes if more than two",
        term=lambda row, _: row["squared_error"],
        is_mean=True,
        range=(0.0, 2.0),
        paired_fading=0.45,
    ),
    _mean(
        "ece",
        "mean gap between probability and outcome over 10 equal bins; of the top class if several",
        term=lambda row, _: row["confidence"] - row["outcome"],
        folded_in_bins=True,
    ),
    _mean(
        "top_k_accuracy",
        "share of rows whose label is among the `k` highest scores, or first `k` predictions",
        term=lambda row, k: row["rank"] <= k,
        parameter=Parameter("k", 2),
        better="higher",
        needs=frozenset({"label", "ranking"}),
        evidence=methods.ROW_MEAN,
    ),
)
