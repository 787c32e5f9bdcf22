"""The Python API. The command line is a thin layer over it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

import polars as pl

from cmgate.counting.engine import Progress
from cmgate.errors import ConfigError
from cmgate.gate.coherence import available, unmet
from cmgate.gate.load import Config
from cmgate.gate.model import CHANGE_LIMITS, Gate
from cmgate.matrices.demands import Demand
from cmgate.metrics.registry import find
from cmgate.pipeline.assemble import Request, standard_metrics, summarise
from cmgate.pipeline.compare import measure
from cmgate.pipeline.opening import open_run
from cmgate.result.run_result import RunResult
from cmgate.verdicts.judge import Verdicts, judge

if TYPE_CHECKING:
    from cmgate.drilldown.pick import Picked

Time = str | datetime | date | None


def check(
    config: Config,
    data: object = None,
    *,
    as_of: Time = None,
    curves: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> RunResult:
    """Judge a table against a gate.

    `config` is a path or a dict. `data` is one or several paths, a Polars, pandas or Spark frame,
    or an Arrow table; by default the gate's own. `settings` override the gate as the flags of the
    same names do. With `curves`, scores are ranked even where no check needs it.

    A breach is a result whose `passed` is false. ConfigError and DataError are raised.
    """
    run = open_run(config, data, as_of, progress, settings, judging=True)
    gate = run.source.gate
    extra = [w for w in standard_metrics() if curves and w.name in ("roc_auc", "average_precision")]
    own, compared = _demands(gate)
    demands = replace(own, optional=extra, curves=curves), compared
    scan, measurement = measure(run.source, demands, run.opener)
    verdicts = judge(gate, measurement, run.source.as_of.date())
    if verdicts.status != "pass":
        from cmgate.explain.breaches import explained
        from cmgate.explain.command import repeating

        command = repeating(run.source, data, settings, as_of is not None)
        verdicts = explained(gate, measurement, verdicts, command)
    return summarise(scan, measurement, verdicts, Request("check", run.inputs))


def _demands(gate: Gate) -> tuple[Demand, Demand]:
    """What the checks need of the candidate, and of the baseline."""
    compared = [item.wanted for item in gate.checks if item.limits(*CHANGE_LIMITS)]
    return Demand([item.wanted for item in gate.checks]), Demand(compared)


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
) -> RunResult:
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


def rows(data: object = None, *, config: Config | None = None, **options: Any) -> pl.LazyFrame:
    """The table's own rows that meet all the options, the most confident errors first.

    `check` names a check of the gate, for the rows behind its breaches; `kind` picks one of its
    limits. `segment` maps columns to a value, a list of them, or None for missing. `cell` is tp,
    fp, fn or tn of `class_`, or "actual:predicted". `regressed` keeps the rows that a paired
    baseline has right and the candidate wrong. `limit` keeps the first rows. The other options
    are as for `audit`.

    The table is read now. Rows that outgrow a small buffer wait in temporary files.
    """
    return pick_rows(data, config, **options).frame


def pick_rows(
    data: object,
    config: Config | None,
    *,
    check: str | None = None,
    kind: str | None = None,
    segment: Mapping[str, object] | None = None,
    class_: object = None,
    cell: str | None = None,
    regressed: bool = False,
    limit: int | None = None,
    as_of: Time = None,
    progress: Progress | None = None,
    **settings: Any,
) -> "Picked":
    """As `rows`, with their number and what else the command line tells of them."""
    from cmgate.drilldown.pick import need_local, pick
    from cmgate.drilldown.query import Query, narrowed

    if limit is not None and limit < 0:
        raise ConfigError(f"`limit` is {limit}, but should be 0 or more.")
    if settings.get("engine") == "spark" or settings.get("table"):
        need_local(None)
    values: dict[str, list[Any]] = {
        column: list(typed) if isinstance(typed, list | tuple) else [typed]
        for column, typed in (segment or {}).items()
    }
    query = Query(check, kind, values, class_, cell, regressed, limit)
    run = open_run(config, data, as_of, progress, settings, also_by=list(values))
    need_local(run.source.rows)
    source = narrowed(run.source, query)
    return pick(*measure(source, _demands(source.gate), run.opener), query)


def init(
    data: object = None,
    *,
    config: Config | None = None,
    as_of: Time = None,
    progress: Progress | None = None,
    **settings: Any,
) -> str:
    """Propose a gate, as YAML, from a good run. `settings` are as for `audit`, and go into it.

    A run that no gate should accept, such as one of a constant model, is a DataError.
    """
    from cmgate.propose.gate import propose

    return propose(open_run(config, data, as_of, progress, settings), data_given=data is not None)
