"""The verdicts that a gate would have given at many times."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, datetime

from cmgate.baselines.baseline import OpenBaseline
from cmgate.baselines.forms import open_baseline
from cmgate.baselines.recent import EarlierWindows, recent_windows
from cmgate.baselines.window_counts import WindowCounts
from cmgate.dataset.predictions import open_source
from cmgate.errors import ConfigError, DataError, iso_time
from cmgate.expressions.times import parse_as_of, parse_duration
from cmgate.gate.load import load_gate
from cmgate.gate.periods import window_at
from cmgate.matrices.demands import Demand
from cmgate.pipeline.assemble import assemble
from cmgate.pipeline.opening import Opened, open_predictions
from cmgate.pipeline.provenance import identified
from cmgate.pipeline.request import Request
from cmgate.pipeline.run import compare
from cmgate.pipeline.stages import validate_columns
from cmgate.pipeline.wanted import checked
from cmgate.result.run_result import RunResult
from cmgate.verdicts.judge import judge

MAX_RUNS = 10_000

Time = str | datetime | date


def backtest(request: Request, start: Time, end: Time, every: str) -> Iterator[RunResult]:
    """A result for each time, oldest first. One with no verdict is a result with an error."""
    times = _times(parse_as_of(start), parse_as_of(end), every)
    gate = load_gate(request.config, request.settings, judging=True)
    opened = open_predictions(gate, replace(request, as_of=times[-1]), one_time=False)
    gate = opened.source.gate
    demands = checked(gate, request.curves)
    baseline_at = _baselines(opened, times, demands[1])
    validate_columns(baseline_at(times[-1]))  # a missing column is the whole backtest's error

    for as_of in times:
        try:
            table, comparison = compare(replace(baseline_at(as_of), validated=True), demands)
            verdicts = judge(gate, comparison, as_of.date())
            yield assemble(table, comparison, verdicts, request, opened.inputs)
        except (DataError, ConfigError) as error:
            result = RunResult.from_error(error, gate.name)
            result.run.update(identified(gate, request.command, as_of))
            yield result


def _times(start: datetime, end: datetime, every: str) -> list[datetime]:
    step = parse_duration(every)
    if not step:
        raise ConfigError("--every must be longer than 0, such as 1d.")
    if end < start:
        raise ConfigError(f"--to {iso_time(end)} is before --from {iso_time(start)}. Swap them.")
    runs = (end - start) // step + 1
    if runs > MAX_RUNS:
        raise ConfigError(
            f"That makes {runs:,} runs, and the limit is {MAX_RUNS:,}. Give a longer --every."
        )
    return [start + number * step for number in range(runs)]


def _baselines(
    opened: Opened, times: list[datetime], demand: Demand
) -> Callable[[datetime], OpenBaseline]:
    """How to start the run at each time. If only their windows differ, all share one scan."""
    gate, baseline = opened.source.gate, opened.source.gate.baseline
    joins_by_window = baseline and gate.columns.id and (baseline.path or baseline.where)

    def afresh(as_of: datetime) -> OpenBaseline:
        source = open_source(gate, opened.data, as_of, opened.opener)
        return open_baseline(source, demand, opened.opener)

    if gate.window is None or gate.reads_clock or joins_by_window:
        return afresh
    count = WindowCounts((window_at(gate, as_of) for as_of in times), times)
    of_table = baseline and baseline.recent and not baseline.history
    earlier = EarlierWindows.before(gate, times) if of_table else None

    def sharing(as_of: datetime) -> OpenBaseline:
        source = replace(opened.source, as_of=as_of)
        if earlier:
            return replace(recent_windows(source, earlier), count=count)
        return replace(open_baseline(source, demand, opened.opener), count=count)

    return sharing
