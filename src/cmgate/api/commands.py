"""The Python API. The command line is a thin layer over it."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

import polars as pl

from cmgate.counting.engine import Progress
from cmgate.errors import ConfigError
from cmgate.gate.load import Config
from cmgate.pipeline import run
from cmgate.pipeline.request import Request
from cmgate.result.run_result import RunResult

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
    given: dict[str, Any] = {"config": config, "data": data, "as_of": as_of, "progress": progress}
    return run.check(Request.of("check", settings, curves=curves, **given))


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
    given: dict[str, Any] = {"config": config, "data": data, "as_of": as_of, "progress": progress}
    names = [metric] if isinstance(metric, str) else metric or ()
    shown = {"metrics": names, "min_support": min_support or 0, "reference": reference or {}}
    return run.audit(Request.of("audit", settings, **given, **shown))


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
    from cmgate.drilldown.pick import pick_for
    from cmgate.drilldown.query import Query

    if limit is not None and limit < 0:
        raise ConfigError(f"`limit` is {limit}, but should be 0 or more.")
    values: dict[str, list[Any]] = {
        column: list(typed) if isinstance(typed, list | tuple) else [typed]
        for column, typed in (segment or {}).items()
    }
    query = Query(check, kind, values, class_, cell, regressed, limit)
    given: dict[str, Any] = {"config": config, "data": data, "as_of": as_of, "progress": progress}
    return pick_for(Request.of("rows", settings, also_by=list(values), **given), query)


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

    given: dict[str, Any] = {"config": config, "data": data, "as_of": as_of, "progress": progress}
    return propose(Request.of("init", settings, **given))
