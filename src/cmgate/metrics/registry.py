"""Every metric. To add one, add an entry here: gates, reports and the reference pick it up."""

from dataclasses import replace
from math import inf
from typing import Any

import polars as pl

from cmgate.errors import ConfigError, quoted, suggestion
from cmgate.metrics.counts import CELLS, difference
from cmgate.metrics.definition import (
    AVERAGES,
    NEGATIVES,
    POSITIVES,
    ROWS,
    Metric,
    Parameter,
    Silence,
    Support,
    Wanted,
    divide,
    of_row,
)
from cmgate.metrics.intervals import methods
from cmgate.metrics.intervals.methods import cells, proportion

tp, fp, fn, tn = map(pl.col, CELLS)
_actual, _predicted = tp + fn, tp + fp
_ROUNDING = 1e-12

_SINGLE_LABEL: dict[str, Any] = {"tasks": frozenset({"binary", "multiclass"})}
_MULTILABEL: dict[str, Any] = {"tasks": frozenset({"multilabel"})}
_NO_POSITIVES, _NO_NEGATIVES = "there are no actual positives", "there are no actual negatives"
_ONE_CLASS = "the labels hold only one class"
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
        "lacking": {POSITIVES: _NO_POSITIVES, NEGATIVES: _NO_NEGATIVES}.get(
            support, Metric.lacking
        ),
    } | more
    value = divide(cells(hits), cells(hits + misses))
    return Metric(
        name, value=lambda _: value, support=support, hits=hits, misses=misses, **settings
    )


def _f_beta(beta: float) -> pl.Expr:
    return divide((1 + beta**2) * tp, (1 + beta**2) * tp + beta**2 * fn + fp)


def _agreement() -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    """The total, the agreement expected by chance, and the agreement beyond it, both x total."""
    total, chance = _actual.sum(), (_actual * _predicted).sum()
    return total, chance, tp.sum() * total - chance


def _mcc(_: float) -> pl.Expr:
    total, _chance, excess = _agreement()
    invalid = difference(total, _predicted.sum())  # one more class among the predictions
    of_labels = difference(total**2, (_actual**2).sum())
    of_predictions = difference(total**2, (_predicted**2).sum() + invalid**2)
    return divide(excess, (of_labels * of_predictions).sqrt())


def _kappa(_: float) -> pl.Expr:
    total, chance, excess = _agreement()
    return divide(excess, difference(total**2, chance))


def _ranking(name: str, formula: str, **more: Any) -> Metric:
    settings: dict[str, Any] = {"support": POSITIVES, "lacking": _NO_POSITIVES} | more
    return Metric(
        name, formula, "class", None, needs=frozenset({"score"}), **_SINGLE_LABEL, **settings
    )


def _of_rows(name: str, formula: str, **more: Any) -> Metric:
    settings: dict[str, Any] = {
        "better": "lower",
        "needs": frozenset({"score", "probabilities"}),
    } | more
    return Metric(name, formula, "total", None, **_SINGLE_LABEL, **settings)


_positives, _negatives = pl.col("positives"), pl.col("negatives")
_pairs = _positives * _negatives
_tp_rise, _fp_rise = pl.col("tp_rise"), pl.col("fp_rise")
_ACCURACY = _share("accuracy", "right", "wrong", level="total", formula="rows right / rows")

METRICS: tuple[Metric, ...] = (
    _count("rows", "rows evaluated", level="total", better=None, needs=frozenset()),
    _count("support", "rows labelled with the class", better=None, needs=frozenset()),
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
        **_SINGLE_LABEL,
    ),
    Metric(
        "mcc",
        "Matthews correlation of labels and predictions",
        "across",
        _mcc,
        range=(-1.0, 1.0),
        lacking=_ONE_CLASS,
        silence=_CONSTANT,
        evidence=methods.CORRELATION,
        **_SINGLE_LABEL,
    ),
    Metric(
        "kappa",
        "Cohen's kappa: agreement beyond chance",
        "across",
        _kappa,
        range=(-1.0, 1.0),
        lacking=_ONE_CLASS,
        evidence=methods.CORRELATION,
        **_SINGLE_LABEL,
    ),
    Metric(
        "cost",
        "mean of `costs` per row",
        "total",
        lambda _: divide(pl.col("costs"), pl.col("total")),
        "lower",
        (-inf, inf),
        needs=frozenset({"prediction", "costs"}),
        **_SINGLE_LABEL,
    ),
    _share(
        "invalid_rate",
        "invalid",
        "valid",
        level="total",
        formula="rows with an invalid prediction / rows",
        better="lower",
    ),
    Metric(
        "hamming_loss",
        "(fp + fn) / (rows x labels)",
        "total",
        lambda _: divide(fp + fn, pl.col("total") * pl.col("labels")),
        "lower",
        evidence=methods.ROW_MEAN,
        **_MULTILABEL,
    ),
    replace(
        _ACCURACY, name="subset_accuracy", formula="rows with every tag right / rows", **_MULTILABEL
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
        lacking=_NO_POSITIVES,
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
        lacking=_NO_POSITIVES,
        evidence=methods.F_BETA,
    ),
    _share("jaccard", "tp", "fp + fn", POSITIVES),
    _share("prevalence", "tp + fn", "fp + tn", better=None, needs=frozenset()),
    _share("selection_rate", "tp + fp", "fn + tn", better=None),
    _ranking(
        "roc_auc",
        "chance that a positive outscores a negative, ties counting half",
        point=lambda _: _tp_rise * (_negatives - fp + _fp_rise / 2) / _pairs,
        support=Support(pl.min_horizontal(POSITIVES.rows, NEGATIVES.rows), "rarer-class row"),
        lacking=_ONE_CLASS,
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
        lacking=_ONE_CLASS,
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


def _spellings() -> dict[str, Wanted]:
    return {
        name + (f"_{average}" if average else ""): Wanted(metric, average)
        for metric in METRICS
        for name in (metric.name, *metric.aliases)
        for average in (None, *(AVERAGES if metric.has_averages else ()))
    }


SPELLINGS = _spellings()


def find(text: str, **given: float | None) -> Wanted:
    """The metric that a user named. Its parameter is in `given`, or follows an @: `f_beta@2`."""
    name, _, inline = (part.strip() for part in text.casefold().partition("@"))
    if name not in SPELLINGS:
        hint = suggestion(name, SPELLINGS) or " `cmgate metrics` lists them all."
        raise ConfigError(f"There is no metric {quoted(text)}.{hint}")
    wanted = SPELLINGS[name]
    parameter = wanted.metric.parameter
    for key, value in given.items():
        if value is not None and (parameter is None or key != parameter.name):
            raise ConfigError(f"{wanted.name} takes no `{key}`. Remove it, or change the metric.")
    if parameter is None:
        if inline:
            raise ConfigError(f"{wanted.name} takes no parameter. Remove {quoted('@' + inline)}.")
        return wanted
    return replace(wanted, parameter=parameter.read(wanted.name, inline, given.get(parameter.name)))


def describe() -> list[dict[str, str]]:
    """The registry in words."""

    def group(metric: Metric) -> str:
        if metric.is_count or "score" in metric.needs:
            return "counts" if metric.is_count else "of scores"
        return "of one class" if metric.level == "class" else "of the whole matrix"

    return [
        {
            "name": metric.name,
            "aliases": ", ".join(metric.aliases),
            "group": group(metric),
            "formula": metric.formula,
            "direction": f"{metric.better} is better" if metric.better else "neither",
            "range": "{:g} to {:g}".format(*metric.range),
            "interval": metric.evidence.method if metric.evidence else "none",
            "parameter": metric.parameter.name if metric.parameter else "",
        }
        for metric in METRICS
    ]
