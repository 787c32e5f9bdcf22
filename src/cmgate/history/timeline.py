"""Save results in a folder, and line up a folder's results in time, gate by gate."""

import re
import secrets
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from cmgate.errors import DataError
from cmgate.history.saved_run import Saved, SavedCheck, Unusable, read_saved
from cmgate.storage.atomic import write_atomically

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult

# A file's name repeats its gate and times, so that a damaged file keeps its place in the history,
# and so that reruns keep their order when the folder is copied.
_RECORDED = re.compile(r".+_(\d{8}T\d{6}Z)_(\d{8}T\d{6}\.\d{6}Z)_[0-9a-f]{8}\.json")
_UNKNOWN_GATE = "unknown gate"


@dataclass(frozen=True)
class PastRun:
    file: str
    as_of: datetime
    saved_at: datetime
    status: str  # a result's, or "unreadable"
    problem: str | None = None  # why an error or an unreadable run has no verdict
    rows: int | None = None
    metrics: dict[str, float | None] = field(default_factory=dict)  # overall
    checks: dict[str, SavedCheck] = field(default_factory=dict)
    focus: list[str] = field(default_factory=list)
    runbook: str | None = None


@dataclass(frozen=True)
class CheckHistory:
    """One check over time. A run that did not judge it neither ends nor adds to a streak."""

    latest: SavedCheck  # in the last run that judged it
    status: str  # in the gate's last run, or "unknown" if that reached no verdict
    since: datetime  # the first run of the streak with the status of `latest`
    streak: int
    last_passed: datetime | None
    statuses: list[str | None]  # one for each run
    values: list[float | None]  # of its worst entry, for each run

    @property
    def failing_since(self) -> datetime | None:
        return self.since if self.latest.status == "fail" else None


@dataclass(frozen=True)
class GateHistory:
    name: str
    runs: list[PastRun]  # oldest first
    checks: list[CheckHistory]  # those of the last run that reached a verdict
    metrics: dict[str, list[float | None]]  # rows, then the metrics in focus: a value for each run
    runbook: str | None

    @property
    def status(self) -> str:
        return self.runs[-1].status


@dataclass(frozen=True)
class History:
    directory: str
    gates: list[GateHistory]
    unreadable: dict[str, str]  # file -> why


def record(result: "RunResult", directory: str | Path) -> Path:
    """Save `result` under a name that no other run has, and return that path."""
    now = datetime.now(UTC)
    run = result.run.copy()
    as_of = datetime.fromisoformat(run.setdefault("as_of", f"{now:%Y-%m-%dT%H:%M:%S.%fZ}"))
    gate = _gate_name(result.name, run.get("config"), run.get("config_hash"), run.get("command"))
    times = f"{as_of:%Y%m%dT%H%M%SZ}_{now:%Y%m%dT%H%M%S.%fZ}"
    path = Path(directory, f"{_file_prefix(gate)}_{times}_{secrets.token_hex(4)}.json")
    write_atomically(path, replace(result, run=run).to_json())
    return path


def load(directory: str | Path) -> History:
    """Every `.json` result in and below `directory`, each gate's in the order of `as_of`."""
    folder = Path(directory)
    hint = "Save runs there with `cmgate check --record DIR`."
    if not folder.is_dir():
        raise DataError(f"{directory} is not a folder. {hint}")
    found: list[tuple[Saved | None, PastRun]] = []
    unreadable = {}
    for path in sorted(folder.rglob("[!.]*.json")):
        if path.is_dir():
            continue
        file, saved, damage = path.relative_to(folder).as_posix(), None, None
        try:
            saved = read_saved(path)
        except Unusable as error:
            saved, damage = error.remains, str(error)
            unreadable[file] = damage
        if saved or _times_in_name(path):
            found.append((saved, _past_run(path, file, saved, damage)))
    if not found:
        files = "".join(f" Cannot use {name}: {why}." for name, why in [*unreadable.items()][:5])
        raise DataError(f"{folder} holds no cmgate results.{files} {hint}")
    found.sort(key=lambda pair: (pair[1].as_of, pair[1].saved_at))
    gates = [_gate_history(name, runs) for name, runs in sorted(_by_gate(found).items())]
    return History(str(folder), gates, unreadable)


def _gate_name(
    name: str | None, config: str | None, digest: str | None, command: str | None
) -> str:
    """An audit judges nothing, so its `pass` must not count as its gate's."""
    gate = name or config or (f"gate {digest[:8]}" if digest else _UNKNOWN_GATE)
    return gate if command in (None, "", "check") else f"{gate} ({command})"


def _file_prefix(gate: str) -> str:
    """Safe on any file system, and different for names that differ only in what it drops."""
    slug = "-".join(re.findall(r"[a-z0-9]+", gate.lower()))[:40] or "gate"
    return f"{slug}-{sha256(gate.encode(errors='replace')).hexdigest()[:6]}"


def _times_in_name(path: Path) -> list[datetime] | None:
    """`as_of` and the time of saving, if `record` named this file."""
    recorded = _RECORDED.fullmatch(path.name)
    with suppress(ValueError):
        return [*map(datetime.fromisoformat, recorded.groups())] if recorded else None
    return None


def _past_run(path: Path, file: str, saved: Saved | None, damage: str | None) -> PastRun:
    as_of, saved_at = (
        _times_in_name(path) or [datetime.fromtimestamp(path.stat().st_mtime, UTC)] * 2
    )
    if saved and saved.run.as_of:
        as_of = saved.run.as_of
    if damage or not saved:
        return PastRun(file, as_of, saved_at, "unreadable", f"Cannot use {file}: {damage}.")
    return PastRun(
        file,
        as_of,
        saved_at,
        saved.status,
        saved.error.message if saved.error else None,
        saved.rows.evaluated if saved.rows else None,
        saved.segments[0].metrics if saved.segments else {},
        {check.name: check for check in saved.summary},
        saved.run.focus,
        saved.run.runbook,
    )


def _by_gate(found: list[tuple[Saved | None, PastRun]]) -> dict[str, list[PastRun]]:
    """A run that broke before it learnt its gate's name still belongs to that gate."""
    names = {saved.run.config: saved.name for saved, _ in found if saved and saved.name}
    names.pop(None, None)

    def own_name(saved: Saved) -> str:
        name = saved.name or (names.get(saved.run.config) if saved.error else None)
        return _gate_name(name, saved.run.config, saved.run.config_hash, saved.run.command)

    known = {own_name(saved) for saved, _ in found if saved} - {_UNKNOWN_GATE}
    aliases = {_file_prefix(config): name for config, name in names.items() if config}
    aliases |= {_file_prefix(name): name for name in known}
    gates = defaultdict(list)
    for saved, run in found:
        prefix = Path(run.file).name.rsplit("_", 3)[0]
        name = own_name(saved) if saved else aliases.get(prefix, prefix)
        if name == _UNKNOWN_GATE and run.problem and len(known) == 1:
            (name,) = known
        gates[name].append(run)
    return gates


def _gate_history(name: str, runs: list[PastRun]) -> GateHistory:
    judged = next((run for run in reversed(runs) if not run.problem), runs[-1])
    metrics: dict[str, list[float | None]] = {"rows": [run.rows for run in runs]}
    for metric in judged.focus or list(judged.metrics)[:6]:
        metrics.setdefault(metric, [run.metrics.get(metric) for run in runs])
    checks = [_check_history(check, runs) for check in judged.checks.values()]
    return GateHistory(name, runs, checks, metrics if judged.rows else {}, judged.runbook)


def _check_history(latest: SavedCheck, runs: list[PastRun]) -> CheckHistory:
    seen = [run.checks.get(latest.name) for run in runs]
    judged = [(run.as_of, check.status) for run, check in zip(runs, seen, strict=True) if check]
    streak = next(
        (n for n, (_, status) in enumerate(reversed(judged)) if status != latest.status),
        len(judged),
    )
    return CheckHistory(
        latest,
        status=latest.status if seen[-1] else "unknown",
        since=judged[-streak][0],
        streak=streak,
        last_passed=max((time for time, status in judged if status == "pass"), default=None),
        statuses=[check.status if check else None for check in seen],
        values=[check.worst if check else None for check in seen],
    )
