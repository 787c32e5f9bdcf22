"""Line up runs in time: gate by gate, check by check and segment by segment."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from cmgate.errors import DataError
from cmgate.history.gates import by_gate
from cmgate.history.runs import PastRun, new_run, read_folder, without_reruns
from cmgate.history.saved_run import Saved, SavedCheck
from cmgate.history.segments import Followed, LimitKey, follow_segments
from cmgate.history.streaks import Streak, severity

MOST_SEGMENTS = 20  # for each limit, unless the user asks for more


@dataclass(frozen=True)
class LimitHistory:
    """One kind of limit of a check."""

    latest: SavedCheck
    by_run: list[SavedCheck | None]  # as it was in each run
    followed: Followed


@dataclass(frozen=True)
class CheckHistory:
    name: str
    limits: list[LimitHistory]  # the worst first
    statuses: list[str | None]  # for each run, the worst over its limits
    streak: Streak

    @property
    def fired(self) -> int:
        """In how many runs it failed, or with `severity: warn`, warned."""
        runs = zip(*(limit.by_run for limit in self.limits), strict=True)
        return sum(any(c and c.status == c.firing_status for c in checks) for checks in runs)

    @property
    def judged(self) -> int:
        return sum(status is not None for status in self.statuses)


@dataclass(frozen=True)
class GateChange:
    """The gate was not the same as in the run before. None stands for a check that is not there."""

    as_of: datetime
    limits: list[tuple[SavedCheck | None, SavedCheck | None]]  # before and after, where they differ


@dataclass(frozen=True)
class GateHistory:
    name: str
    all_runs: list[PastRun]  # oldest first
    runs: list[PastRun]  # without those that a rerun replaced
    checks: list[CheckHistory]  # those of the last run that reached a verdict
    metrics: dict[str, list[float | None]]  # rows, then the metrics in focus: a value for each run
    changes: list[GateChange]
    runbook: str | None
    estimated: bool

    @property
    def status(self) -> str:
        return self.runs[-1].status


@dataclass(frozen=True)
class History:
    directory: str | None  # None for a backtest
    gates: list[GateHistory]
    unreadable: dict[str, str]  # file -> why

    @property
    def is_backtest(self) -> bool:
        return self.directory is None


def load(directory: str | Path, most_segments: int | None = None) -> History:
    """Every `.json` result in and below `directory`, each gate's in the order of `as_of`."""
    folder = Path(directory)
    hint = "Save runs there with `cmgate check --record DIR`."
    if not folder.is_dir():
        raise DataError(f"{directory} is not a folder. {hint}")
    runs, unreadable = read_folder(folder)
    if not runs:
        files = "".join(f" Cannot use {name}: {why}." for name, why in [*unreadable.items()][:5])
        raise DataError(f"{folder} holds no cmgate results.{files} {hint}")
    gates = [_gate_history(name, own, most_segments) for name, own in by_gate(runs).items()]
    return History(str(folder), gates, unreadable)


def backtest_history(results: Sequence[Saved], most_segments: int | None = None) -> History:
    """From the results of one gate, oldest first."""
    runs = [new_run(saved) for saved in results]
    name = runs[-1].head and runs[-1].head.name
    return History(None, [_gate_history(name or "the gate", runs, most_segments)], {})


def _gate_history(name: str, all_runs: list[PastRun], most_segments: int | None) -> GateHistory:
    runs = without_reruns(all_runs)
    last = next((run for run in reversed(runs) if run.whole), runs[-1])
    metrics: dict[str, list[float | None]] = {}
    if last.whole and last.whole.rows:
        metrics["rows"] = [run.rows for run in runs]
        for metric in last.whole.run.focus or list(last.metrics)[:6]:
            metrics.setdefault(metric, [run.metrics.get(metric) for run in runs])
    followed = follow_segments(runs, most_segments or MOST_SEGMENTS)
    return GateHistory(
        name,
        all_runs,
        runs,
        list(_checks(runs, last, followed)),
        metrics,
        list(_changes([run for run in runs if run.whole])),
        runbook=last.head.run.runbook if last.head else None,
        estimated=bool(last.head and last.head.run.estimated),
    )


def worst_check(checks: Iterable[SavedCheck | None]) -> SavedCheck | None:
    return min(filter(None, checks), key=lambda check: severity(check.status), default=None)


def _limits(run: PastRun) -> dict[LimitKey, SavedCheck]:
    return {(check.name, check.kind): check for check in run.checks}


def _checks(
    runs: Sequence[PastRun], last: PastRun, followed: dict[LimitKey, Followed]
) -> Iterator[CheckHistory]:
    seen = [_limits(run) for run in runs]
    limits = [
        LimitHistory(check, [each.get(key) for each in seen], followed.get(key, Followed([])))
        for key, check in _limits(last).items()
    ]
    for name in dict.fromkeys(check.name for check in last.checks):
        own = [limit for limit in limits if limit.latest.name == name]
        own.sort(key=lambda limit: severity(limit.latest.status))
        worst = [worst_check(c for c in run.checks if c.name == name) for run in runs]
        statuses: list[str | None] = [check.status if check else None for check in worst]
        yield CheckHistory(name, own, statuses, Streak.of([run.as_of for run in runs], statuses))


def _changes(runs: Sequence[PastRun]) -> Iterator[GateChange]:
    for before, after in pairwise(runs):
        old, new = _limits(before), _limits(after)
        pairs = [(old.get(key), new.get(key)) for key in old | new]
        changed = [(a, b) for a, b in pairs if (a and a.limit) != (b and b.limit)]
        hashes = {run.head.run.config_hash for run in (before, after) if run.head}
        if changed or len(hashes) > 1:
            yield GateChange(after.as_of, changed)
