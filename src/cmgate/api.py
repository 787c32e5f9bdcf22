"""The Python API. The command line is a thin layer over it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from cmgate.config.coherence import available, unmet
from cmgate.config.load import Config
from cmgate.config.model import CHANGE_LIMITS
from cmgate.engines.rows import Progress
from cmgate.errors import ConfigError
from cmgate.measure.compare import measure
from cmgate.measure.scan import Demand
from cmgate.metrics.registry import find
from cmgate.opening import open_run
from cmgate.result import Result
from cmgate.summarise import Request, standard_metrics, summarise
from cmgate.verdicts.judge import Verdicts, judge

Time = str | datetime | date | None


def check(
    config: Config,
    data: object = None,
    *,
    as_of: Time = None,
    curves: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Judge a table against a gate.

    `config` is a path or a dict. `data` is one or several paths, a Polars, pandas or Spark frame,
    or an Arrow table; by default the gate's own. `settings` override the gate as the flags of the
    same names do. With `curves`, scores are ranked even where no check needs it.

    A breach is a result whose `passed` is false. ConfigError and DataError are raised.
    """
    run = open_run(config, data, as_of, progress, settings, judging=True)
    gate = run.source.gate
    compared = [item.wanted for item in gate.checks if item.limits(*CHANGE_LIMITS)]
    extra = [w for w in standard_metrics() if curves and w.name in ("roc_auc", "average_precision")]
    demands = Demand([item.wanted for item in gate.checks], extra, curves), Demand(compared)
    scan, measurement = measure(run.source, demands, run.opener)
    verdicts = judge(gate, measurement, run.source.as_of.date())
    return summarise(scan, measurement, verdicts, Request("check", run.inputs))


def audit(
    data: object = None,
    *,
    config: Config | None = None,
    metric: str | Sequence[str] = (),
    min_support: int = 0,
    reference: Mapping[str, object] | None = None,
    as_of: Time = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Measure a table, overall and for each slicing in `by`, without judging it.

    `settings` are as for `check`: `label`, `prediction`, `score`, `by` and so on. `metric` chooses
    what segment tables show. `reference` names, for a column, the segment to compare others with.
    """
    chosen = [find(name) for name in ([metric] if isinstance(metric, str) else metric or ())]
    run = open_run(config, data, as_of, progress, settings, also_by=list(reference or ()))
    gate = run.source.gate
    for wanted in chosen:
        if problem := unmet(wanted, available(gate)):
            raise ConfigError(problem)
    averages = ("macro", "weighted") if isinstance(gate.columns.score, dict) else ()
    usual = [w for w in standard_metrics() if w.average in (None, *averages)]
    demand = Demand(chosen, usual, curves=True)
    demands = demand, replace(demand, required=(), optional=[*chosen, *usual], curves=False)
    scan, measurement = measure(run.source, demands, run.opener)
    request = Request("audit", run.inputs, chosen, min_support or 0, reference or {})
    return summarise(scan, measurement, Verdicts(), request)
