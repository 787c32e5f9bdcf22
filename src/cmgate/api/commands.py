"""The functions of the Python API, one for each command that reads data."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import polars as pl

from cmgate.api.arguments import tabled
from cmgate.api.forks import fork_safe, note_run
from cmgate.api.inputs import Inputs
from cmgate.api.raising import raising_safely
from cmgate.api.result import Result
from cmgate.api.settings import Column, File, Moment, Settings, Time, Values, naming_settings
from cmgate.api.side_tables import taking_side_tables
from cmgate.counting.engine import Progress
from cmgate.errors import ConfigError
from cmgate.gate.load import Config
from cmgate.pipeline import run
from cmgate.pipeline.request import Request

if TYPE_CHECKING:
    from cmgate.api.backtest_result import Backtest
    from cmgate.drilldown.pick import Picked
    from cmgate.drilldown.query import Query
    from cmgate.result.run_result import RunResult


def request_for(
    command: str, config: Config | None, data: object, settings: Mapping[str, Any], **fields: Any
) -> Request:
    note_run()
    table, named = tabled(data, settings, config)
    return Request.of(command, named, config=config, data=table, **fields)


def _inputs(request: Request) -> Inputs:
    return Inputs.of(request.data, request.config, request.settings).pinned()


@naming_settings
@fork_safe
@raising_safely
@taking_side_tables
def check(
    config: Config,
    data: object = None,
    *,
    as_of: Time = None,
    curves: bool = False,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Result:
    """Judge a table against a gate.

    `config` is the gate, as a path or a dict. `data` is one or several paths, a Polars, pandas or
    Spark frame, an Arrow table, or a dict of arrays. By default it is the gate's own. The other
    keywords override the gate, as the flags of the same names do. With `curves`, scores are ranked
    even where no check needs it.

    A breach gives a result whose `passed` is false. A wrong gate raises ConfigError, and unusable
    data raises DataError.
    """
    request = request_for(
        "check", config, data, settings, as_of=as_of, curves=curves, progress=progress
    )
    return Result.of(run.check(request), _inputs(request))


@naming_settings
@fork_safe
@raising_safely
@taking_side_tables
def audit(
    data: object = None,
    y_pred: Column | None = None,
    *,
    y_true: Values | None = None,
    config: Config | None = None,
    metric: str | Sequence[str] = (),
    min_support: int = 0,
    reference: str | Sequence[str] | Mapping[str, object] | None = None,
    as_of: Time = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Result:
    """Measure a model, overall and for each segment of `by`, without judging it.

        audit(y_true, y_pred, score=proba, by={"country": countries})
        audit(frame, label="churned", prediction="predicted", by="country")

    `data` is a table, as for `check`, or the labels. Wherever a keyword takes the name of a column,
    it also takes an array, a list or a series. Their rows are matched by position.

    `metric` chooses what the segment table shows. `reference={"race": "White"}` compares each group
    with that one, and `reference="race"` with the highest.
    """
    given: dict[str, Any] = dict(settings)
    for role, values in (("label", y_true), ("prediction", y_pred)):
        if values is not None and given.get(role) is not None:
            raise ConfigError(f"The {role} is given twice. Keep one.")
        given[role] = given.get(role) if values is None else values
    if not isinstance(reference, Mapping):
        names = [reference] if isinstance(reference, str) else reference or ()
        reference = dict.fromkeys(names, ...)
    request = request_for(
        "audit",
        config,
        data,
        given,
        as_of=as_of,
        progress=progress,
        metrics=[metric] if isinstance(metric, str) else metric or (),
        min_support=min_support or 0,
        reference=reference,
    )
    return Result.of(run.audit(request), _inputs(request))


@naming_settings
@fork_safe
@raising_safely
@taking_side_tables
def discover(
    data: object = None,
    *,
    config: Config | None = None,
    columns: str | Sequence[str] | None = None,
    depth: int = 2,
    metric: str | None = None,
    as_of: Time = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Result:
    """Find the segments where `metric` is worse than on the rest. The default is the error rate.

    It searches `columns`, or else every usable one, crossed up to `depth` at a time. With a
    baseline, it finds where the new model got worse. The result's `findings` come best first.
    """
    from cmgate.discovery.search import search

    request = request_for("discover", config, data, settings, as_of=as_of, progress=progress)
    return Result.of(search(request, columns, depth, metric), _inputs(request))


@naming_settings
@raising_safely
@taking_side_tables
def rows(
    data: object = None,
    *,
    config: Config | None = None,
    check: str | None = None,
    kind: Literal["value", "gap", "ratio", "change"] | None = None,
    segment: Mapping[str, object] | None = None,
    class_: object = None,
    cell: str | None = None,
    regressed: bool = False,
    limit: int | None = None,
    as_of: Time = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> pl.LazyFrame:
    """The table's own rows that match all the keywords, the most confident errors first.

    `check` names a check of the gate, for the rows behind its breaches. `kind` picks one of its
    limits. `segment` maps each column to a value, a list of values, or None for missing. `cell` is
    tp, fp, fn or tn of `class_`, or "actual:predicted". `regressed` keeps the rows that a paired
    baseline got right and the new model got wrong.

    The table is read now. Rows that outgrow a small buffer wait in temporary files.
    """
    from cmgate.drilldown.query import Query

    values: dict[str, list[Any]] = {
        column: list(typed) if isinstance(typed, list | tuple) else [typed]
        for column, typed in (segment or {}).items()
    }
    query = Query(check, kind, values, class_, cell, regressed, limit)
    return pick_rows(data, config, query, as_of=as_of, progress=progress, **settings).frame


def pick_rows(
    data: object,
    config: Config | None,
    query: "Query",
    *,
    as_of: Time = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> "Picked":
    """As `rows`, with their number and what else the command line tells of them."""
    from cmgate.drilldown.pick import pick_for

    if query.limit is not None and query.limit < 0:
        raise ConfigError(f"`limit` is {query.limit}, but should be 0 or more.")
    fields = {"as_of": as_of, "progress": progress, "also_by": list(query.segment)}
    return pick_for(request_for("rows", config, data, settings, **fields), query)


@naming_settings
@fork_safe
@raising_safely
@taking_side_tables
def init(
    data: object = None,
    *,
    config: Config | None = None,
    as_of: Time = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> str:
    """Propose a gate, as YAML, from a good run. The keywords are written into the gate.

    A run that no gate should accept, such as one of a constant model, raises DataError.
    """
    from cmgate.propose.gate import propose

    return propose(request_for("init", config, data, settings, as_of=as_of, progress=progress))


@naming_settings
@raising_safely
@taking_side_tables
def backtest(
    config: Config,
    data: object = None,
    *,
    start: Moment,
    end: Moment,
    every: str = "1d",
    record: File | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> "Backtest":
    """The results that `check(as_of=...)` would give from `start` to `end`, both included.

    A time at which the check would raise gives a result with status `error`. `record` names a
    folder to save the runs in.
    """
    from cmgate.api.backtest_result import Backtest

    request = request_for("check", config, data, settings, progress=progress)
    inputs = _inputs(request)
    runs = backtest_runs(request, start, end, every, record)
    return Backtest((Result.of(result, inputs) for result, _ in runs), inputs)


def backtest_runs(
    request: Request, start: Moment, end: Moment, every: str, folder: File | None
) -> Iterator[tuple["RunResult", Path | None]]:
    """Each result as it is made, and its file if there is a folder to record it in."""
    from cmgate.history.recording import record, require_no_table
    from cmgate.pipeline.backtest import backtest

    if folder:
        require_no_table(os.path.expanduser(folder))
    for result in backtest(request, start, end, every):
        yield result, record(result, os.path.expanduser(folder)) if folder else None
