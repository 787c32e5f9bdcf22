"""Every metric. To add one, add an entry here: gates, reports and the reference pick it up."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import inf
from typing import Any

import polars as pl

from cmgate.errors import ConfigError, quoted, suggestion
from cmgate.metrics import agreement
from cmgate.metrics.counts import CELLS
from cmgate.metrics.definition import (
    AVERAGES,
    MULTILABEL,
    NEGATIVES,
    NO_NEGATIVES,
    NO_POSITIVES,
    ONE_CLASS,
    POSITIVES,
    PREDICTED_ROWS,
    ROWS,
    SINGLE_LABEL,
    Formula,
    Metric,
    Parameter,
    Silence,
    Support,
    Wanted,
    divide,
)
from cmgate.metrics.intervals import methods
from cmgate.metrics.intervals.methods import cells, proportion
from cmgate.metrics.score_entries import SCORE_METRICS

tp, fp, fn, tn = map(pl.col, CELLS)
_actual = tp + fn

_WITHOUT_LABELS: dict[str, Any] = {
    "needs": frozenset({"prediction"}),
    "support": PREDICTED_ROWS,
    "lacking": "no row has a weight",
}
_NONE_PREDICTED = Silence("the model predicted no positives", POSITIVES.rows, divide(fn, _actual))
_ALL_PREDICTED = Silence("the model predicted no negatives", NEGATIVES.rows, divide(fp, fp + tn))
_CONSTANT = Silence(
    "the model predicted only one class",
    pl.col("support").sum() - pl.col("support").max(),
    divide(fn, _actual).max(),
)


def _count(name: str, formula: str, **more: Any) -> Metric:
    settings: dict[str, Any] = {"level": "class", "range": (0.0, inf), "is_count": True} | more
    return Metric(name, formula, value=lambda _: pl.col(name), **settings)


def _share(name: str, hit: str, miss: str, support: Support = ROWS, **more: Any) -> Metric:
    """`hit / (hit + miss)`, each a sum of cells such as `tp + fp`."""
    hits, misses = tuple(hit.split(" + ")), tuple(miss.split(" + "))
    settings: dict[str, Any] = {
        "formula": f"{hit if len(hits) == 1 else f'({hit})'} / ({hit} + {miss})",
        "level": "class",
        "evidence": proportion(hits, misses),
        "lacking": {POSITIVES: NO_POSITIVES, NEGATIVES: NO_NEGATIVES}.get(support, Metric.lacking),
    } | more
    value = divide(cells(hits), cells(hits + misses))
    return Metric(
        name, value=lambda _: value, support=support, hits=hits, misses=misses, **settings
    )


def _f_beta(beta: float) -> pl.Expr:
    return divide((1 + beta**2) * tp, (1 + beta**2) * tp + beta**2 * fn + fp)


def _ordinal_kappa(name: str, penalty: str, value: Formula) -> Metric:
    return Metric(
        f"kappa_{name}",
        f"Cohen's weighted kappa: a wrong prediction counts {penalty}",
        "across",
        value,
        range=(-1.0, 1.0),
        needs=frozenset({"label", "prediction", "order"}),
        lacking=ONE_CLASS,
        tasks=SINGLE_LABEL,
    )


_ACCURACY = _share("accuracy", "right", "wrong", level="total", formula="rows right / rows")
_SELECTED, _UNSELECTED = ("tp", "fp", "chosen"), ("fn", "tn", "unchosen")
_SELECTION_RATE = replace(
    _share("selection_rate", "tp + fp", "fn + tn", better=None, **_WITHOUT_LABELS),
    formula="rows predicted as the class / rows, with or without a label",
    value=lambda _: divide(cells(_SELECTED), cells(_SELECTED + _UNSELECTED)),
    evidence=proportion(_SELECTED, _UNSELECTED),
)

METRICS: tuple[Metric, ...] = (
    _count("rows", "rows evaluated", level="total", better=None, needs=frozenset()),
    _count("support", "rows labelled with the class", better=None, needs=frozenset({"label"})),
    _count("tp", "true positives"),
    _count("fp", "false positives", better="lower"),
    _count("fn", "false negatives", better="lower"),
    _count("tn", "true negatives"),
    _ACCURACY,
    _share(
        "error_rate", "wrong", "right", level="total", formula="rows wrong / rows", better="lower"
    ),
    Metric(
        "balanced_accuracy",
        "mean recall of the classes in the labels",
        "across",
        lambda _: divide(tp, _actual).mean(),
        evidence=methods.BALANCED,
        tasks=SINGLE_LABEL,
    ),
    Metric(
        "mcc",
        "Matthews correlation of labels and predictions",
        "across",
        agreement.mcc,
        range=(-1.0, 1.0),
        lacking=ONE_CLASS,
        silence=_CONSTANT,
        evidence=methods.CORRELATION,
        tasks=SINGLE_LABEL,
    ),
    Metric(
        "kappa",
        "Cohen's kappa: agreement beyond chance",
        "across",
        agreement.kappa,
        range=(-1.0, 1.0),
        lacking=ONE_CLASS,
        evidence=methods.CORRELATION,
        tasks=SINGLE_LABEL,
    ),
    _ordinal_kappa("linear", "how many classes off it is", agreement.kappa_linear),
    _ordinal_kappa(
        "quadratic", "the square of how many classes off it is", agreement.kappa_quadratic
    ),
    Metric(
        "total_cost",
        "sum of `costs`, each times its row's weight",
        "total",
        lambda _: pl.when(pl.col("total") > 0).then("costs"),
        "lower",
        (-inf, inf),
        adds_up=True,
        needs=frozenset({"label", "prediction", "costs"}),
        tasks=SINGLE_LABEL,
    ),
    Metric(
        "cost",
        "`total_cost` per unit of weight; without weights, per row",
        "total",
        lambda _: divide(pl.col("costs"), pl.col("total")),
        "lower",
        (-inf, inf),
        needs=frozenset({"label", "prediction", "costs"}),
        tasks=SINGLE_LABEL,
    ),
    _share(
        "invalid_rate",
        "invalid",
        "valid",
        level="total",
        formula="rows with an invalid prediction / rows",
        better="lower",
        **_WITHOUT_LABELS,
    ),
    _share(
        "coverage",
        "answered",
        "abstained",
        level="total",
        formula="rows on which the model did not abstain / rows",
        **_WITHOUT_LABELS,
    ),
    Metric(
        "hamming_loss",
        "(fp + fn) / (rows x labels)",
        "total",
        lambda _: divide(fp + fn, pl.col("total") * pl.col("labels")),
        "lower",
        tasks=MULTILABEL,
    ),
    replace(
        _ACCURACY,
        name="subset_accuracy",
        formula="rows with every tag right / rows; with one label a row, accuracy",
    ),
    _share(
        "precision",
        "tp",
        "fp",
        POSITIVES,
        aliases=("ppv",),
        silence=_NONE_PREDICTED,
        averaged={"macro": methods.MEAN_PRECISION, "micro": proportion(["tp"], ["fp"])},
    ),
    _share(
        "recall",
        "tp",
        "fn",
        POSITIVES,
        aliases=("sensitivity", "tpr"),
        averaged={
            "macro": methods.MEAN_RECALL,
            "weighted": methods.ACCURACY,
            "micro": methods.ACCURACY,
        },
    ),
    _share("specificity", "tn", "fp", NEGATIVES, aliases=("tnr",)),
    _share("npv", "tn", "fn", NEGATIVES, silence=_ALL_PREDICTED),
    _share("false_positive_rate", "fp", "tn", NEGATIVES, aliases=("fpr",), better="lower"),
    _share("false_negative_rate", "fn", "tp", POSITIVES, aliases=("fnr",), better="lower"),
    _share("false_discovery_rate", "fp", "tp", POSITIVES, better="lower", silence=_NONE_PREDICTED),
    _share("false_omission_rate", "fn", "tn", NEGATIVES, better="lower", silence=_ALL_PREDICTED),
    Metric(
        "f1",
        "2 tp / (2 tp + fp + fn)",
        "class",
        lambda _: _f_beta(1),
        support=POSITIVES,
        lacking=NO_POSITIVES,
        evidence=methods.F1,
        averaged={"macro": methods.MEAN_F1, "micro": methods.MICRO_F1},
    ),
    Metric(
        "f_beta",
        "(1 + beta^2) tp / ((1 + beta^2) tp + beta^2 fn + fp)",
        "class",
        _f_beta,
        parameter=Parameter("beta"),
        support=POSITIVES,
        lacking=NO_POSITIVES,
        evidence=methods.F_BETA,
    ),
    _share("jaccard", "tp", "fp + fn", POSITIVES),
    _share("prevalence", "tp + fn", "fp + tn", better=None, needs=frozenset({"label"})),
    _SELECTION_RATE,
    *SCORE_METRICS,
)


def spellings(metrics: Iterable[Metric]) -> dict[str, Wanted]:
    """Every name of these metrics, bare and in each average."""
    return {
        name.casefold() + (f"_{average}" if average else ""): Wanted(metric, average)
        for metric in metrics
        for name in (metric.name, *metric.aliases)
        for average in (None, *(AVERAGES if metric.has_averages else ()))
    }


SPELLINGS = spellings(METRICS)


def find(text: str, own: Mapping[str, Wanted] | None = None, /, **given: float | None) -> Wanted:
    """The metric that a user named, built in or among a team's `own`.

    Its parameter is in `given`, or follows an @: `f_beta@2`.
    """
    known = {**SPELLINGS, **own} if own else SPELLINGS
    name, _, inline = (part.strip() for part in text.casefold().partition("@"))
    if name not in known:
        hint = suggestion(name, known) or " `cmgate metrics` lists them all."
        raise ConfigError(f"There is no metric {quoted(text)}.{hint}")
    wanted = known[name]
    parameter = wanted.metric.parameter
    for key, value in given.items():
        if value is not None and (parameter is None or key != parameter.name):
            raise ConfigError(f"{wanted.name} takes no `{key}`. Remove it, or change the metric.")
    if parameter is None:
        if inline:
            raise ConfigError(f"{wanted.name} takes no parameter. Remove {quoted('@' + inline)}.")
        return wanted
    return replace(wanted, parameter=parameter.read(wanted.name, inline, given.get(parameter.name)))


def is_of_scores(key: str) -> bool:
    """Whether a column holds a built-in metric of scores, under its key."""
    wanted = SPELLINGS.get(key.partition("@")[0])
    return wanted is not None and wanted.metric.value is None and ":" not in key


def describe() -> list[dict[str, str]]:
    """The registry in words."""

    def group(metric: Metric) -> str:
        if metric.is_count or "score" in metric.needs:
            return "counts" if metric.is_count else "of scores"
        return "of one class" if metric.level == "class" else "of the whole matrix"

    def method(metric: Metric) -> str:
        if metric.is_count or metric.value is None:
            return "none" if metric.is_count else "influence of each row"
        return metric.evidence.method if metric.evidence else "jackknife"

    return [
        {
            "name": metric.name,
            "aliases": ", ".join(metric.aliases),
            "group": group(metric),
            "formula": metric.formula,
            "direction": f"{metric.better} is better" if metric.better else "neither",
            "range": "{:g} to {:g}".format(*metric.range),
            "interval": method(metric),
            "parameter": metric.parameter.name if metric.parameter else "",
        }
        for metric in METRICS
    ]
