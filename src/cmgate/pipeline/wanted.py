"""Which metrics a run wants, of the candidate and of the baseline."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cmgate.errors import ConfigError
from cmgate.gate.coherence import possible, unmet
from cmgate.gate.model import Gate
from cmgate.matrices.demands import Demand
from cmgate.metrics.definition import AVERAGES, Wanted
from cmgate.metrics.registry import METRICS


def standard_metrics() -> list[Wanted]:
    """Every metric that needs no parameter chosen, bare and in each average."""
    return [
        Wanted(metric, average, metric.parameter.default if metric.parameter else None)
        for metric in METRICS
        if metric.parameter is None or metric.parameter.default
        for average in (None, *(AVERAGES if metric.has_averages else ()))
    ]


def own_metrics(gate: Gate) -> list[Wanted]:
    return [gate.metric(name) for name in gate.metrics]


def _ingredients(metrics: Iterable[Wanted]) -> list[Wanted]:
    """The built-in metrics that these are, or that their formulas use."""
    return [each for wanted in metrics for each in wanted.ingredients]


def checked(gate: Gate, curves: bool = False) -> tuple[Demand, Demand]:
    """What the gate's checks need. A report that draws curves also shows their areas."""
    areas = [w for w in standard_metrics() if curves and w.name in ("roc_auc", "average_precision")]
    compared = [check.wanted for check in gate.change_checks]
    required = _ingredients(check.wanted for check in gate.checks)
    return Demand(required, areas, curves), Demand(_ingredients(compared))


def audited(gate: Gate, names: Sequence[str]) -> tuple[Demand, Demand]:
    """The metrics named, and whichever usual ones the table can give."""
    chosen = [gate.metric(name) for name in names]
    for wanted in chosen:
        if problem := unmet(wanted, possible(gate)):
            raise ConfigError(problem)
    usual = [w for w in standard_metrics() if w.average != "micro"]
    chosen, usual = _ingredients(chosen), _ingredients([*usual, *own_metrics(gate)])
    demand = Demand(chosen, usual, curves=True)
    return demand, replace(demand, required=(), optional=[*chosen, *usual], curves=False)
