"""The registry's entries for metrics of scores."""

from math import inf
from typing import Any

import polars as pl

from cmgate.metrics.definition import (
    NEGATIVES,
    NO_POSITIVES,
    ONE_CLASS,
    POSITIVES,
    SINGLE_LABEL,
    Metric,
    Parameter,
    Support,
    of_row,
)
from cmgate.metrics.intervals import methods

tp, fp = pl.col("tp"), pl.col("fp")
_predicted = tp + fp
_ROUNDING = 1e-12


def _ranking(name: str, formula: str, **more: Any) -> Metric:
    settings: dict[str, Any] = {"support": POSITIVES, "lacking": NO_POSITIVES} | more
    return Metric(
        name, formula, "class", None, needs=frozenset({"score"}), tasks=SINGLE_LABEL, **settings
    )


def _of_rows(name: str, formula: str, **more: Any) -> Metric:
    settings: dict[str, Any] = {
        "better": "lower",
        "needs": frozenset({"score", "probabilities"}),
    } | more
    return Metric(name, formula, "total", None, tasks=SINGLE_LABEL, **settings)


_positives, _negatives = pl.col("positives"), pl.col("negatives")
_pairs = _positives * _negatives
_tp_rise, _fp_rise = pl.col("tp_rise"), pl.col("fp_rise")

SCORE_METRICS: tuple[Metric, ...] = (
    _ranking(
        "roc_auc",
        "chance that a positive outscores a negative, ties counting half",
        point=lambda _: _tp_rise * (_negatives - fp + _fp_rise / 2) / _pairs,
        support=Support(pl.min_horizontal(POSITIVES.rows, NEGATIVES.rows), "rarer-class row"),
        lacking=ONE_CLASS,
        evidence=methods.AUC,
    ),
    _ranking(
        "average_precision",
        "precision at each score, weighted by the rise in recall",
        point=lambda _: _tp_rise * tp / (_predicted * _positives),
    ),
    _ranking(
        "recall_at_precision",
        "best recall of a cutoff whose precision is at least `at`",
        parameter=Parameter("at"),
        point=lambda at: (tp >= (at - _ROUNDING) * _predicted) * tp / _positives,
        combine="max",
    ),
    _ranking(
        "recall_at_fpr",
        "best recall of a cutoff whose false positive rate is at most `at`",
        parameter=Parameter("at"),
        point=lambda at: (fp <= (at + _ROUNDING) * _negatives) * tp * _negatives / _pairs,
        combine="max",
        lacking=ONE_CLASS,
    ),
    _of_rows(
        "log_loss",
        "mean of -ln(probability of the label)",
        per_row=lambda _: -of_row("of_label").log(),
        range=(0.0, inf),
    ),
    _of_rows(
        "brier",
        "mean squared error of the probabilities; summed over classes if more than two",
        per_row=lambda _: of_row("squared_error"),
        range=(0.0, 2.0),
    ),
    _of_rows(
        "ece",
        "mean gap between probability and outcome over 10 equal bins; of the top class if several",
        per_row=lambda _: of_row("confidence") - of_row("outcome"),
        per_bin=pl.Expr.abs,
    ),
    _of_rows(
        "top_k_accuracy",
        "share of rows whose label is among the `k` highest scores",
        per_row=lambda k: of_row("rank") <= k,
        parameter=Parameter("k", 2),
        better="higher",
        needs=frozenset({"score", "class scores"}),
        evidence=methods.ROW_MEAN,
    ),
)
