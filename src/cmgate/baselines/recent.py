"""Recent runs as a baseline: the windows before this one, or the runs that were recorded."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from cmgate.baselines.baseline import Count, OpenBaseline, Scan, alone
from cmgate.baselines.comparable import differences
from cmgate.baselines.doubts import doubts_about
from cmgate.baselines.independent import independent
from cmgate.baselines.pooling import pooled, with_pooled_queues
from cmgate.baselines.saved_counts import measured_before
from cmgate.baselines.window_counts import WindowCounts
from cmgate.dataset.source import Source
from cmgate.errors import ConfigError, DataError, counted
from cmgate.gate.model import Gate
from cmgate.gate.periods import Span, window_at
from cmgate.history.recording import recent_runs
from cmgate.matrices.evaluation import Comparison, EarlierRun, Evaluation
from cmgate.matrices.scanned import ScannedTable
from cmgate.result.run_result import RunResult


@dataclass(frozen=True)
class EarlierWindows:
    """What runs at these times need of the windows before theirs. Each is measured once."""

    count: Count
    measured: dict[Span, Evaluation | None] = field(default_factory=dict)  # None if it is invalid

    @classmethod
    def before(cls, gate: Gate, as_ofs: Sequence[datetime]) -> "EarlierWindows":
        return cls(WindowCounts((w for at in as_ofs for w in _windows(gate, at)), as_ofs))


def _windows(gate: Gate, as_of: datetime) -> list[Span]:
    """Newest first. They touch, and share no row."""
    assert gate.baseline is not None
    assert gate.baseline.recent is not None
    return [window_at(gate, as_of, earlier) for earlier in range(1, gate.baseline.recent + 1)]


def recent_windows(source: Source, shared: EarlierWindows | None = None) -> OpenBaseline:
    """`shared` is for the many runs of a backtest."""
    windows = _windows(source.gate, source.as_of)
    earlier = shared or EarlierWindows.before(source.gate, [source.as_of])

    def compare(table: ScannedTable, scan: Scan) -> Comparison:
        def measured(window: Span) -> Evaluation | None:
            rows = replace(alone(_during(source, window)), count=earlier.count, validated=True)
            try:
                return scan(rows).measured[0]
            except (DataError, ConfigError):  # a run on it would have had no verdict
                return None

        earlier.measured.update({w: measured(w) for w in windows if w not in earlier.measured})
        runs = [EarlierRun(found, *w) for w in windows if (found := earlier.measured[w])]
        unusable = len(windows) - len(runs)
        warnings = [
            f"The baseline leaves out {counted(unusable, 'earlier window')} with no rows, or with"
            " rows that are not valid."
        ] * bool(unusable)
        together = None if unusable else measured((windows[-1][0], windows[0][1]))
        return _compared(table, runs, together, "earlier window", warnings)

    return OpenBaseline(source, compare)


def _during(source: Source, window: Span) -> Source:
    """The source with another window. Only the candidate must meet the gate's expectations."""
    gate, (start, end) = source.gate, window
    assert gate.window is not None
    seconds = {"last": end - start, "lag": source.as_of - end}
    moved = {key: f"{length.total_seconds():f}s" for key, length in seconds.items()}
    update = {"window": gate.window.model_copy(update=moved), "expect": {}, "table_schema": None}
    return replace(source, gate=gate.model_copy(update=update)).with_roles(id=None)


def recorded_runs(source: Source, folder: str, number: int) -> OpenBaseline:
    gate = source.gate
    path = gate.file and os.path.realpath(gate.file)
    files = (
        recent_runs(
            folder,
            gate.name,
            path,
            source.as_of,
            number,
            config=gate.file,
            config_hash=gate.fingerprint,
            estimated=gate.estimate_from is not None,
        )
        if os.path.exists(folder)  # the first run creates it
        else []
    )

    def compare(table: ScannedTable, _: Scan) -> Comparison:
        warnings: list[str] = []
        runs = list(_comparable_runs(table, files, warnings))
        return _compared(table, runs, None, "recorded run", warnings)

    return OpenBaseline(source, compare)


def _comparable_runs(
    table: ScannedTable, files: Sequence[Path], warnings: list[str]
) -> Iterator[EarlierRun]:
    """A change to the gate must not stop the job, so the runs from before it are left out."""
    gate, causes = table.source.gate, []
    for file in files:
        result = RunResult.from_json(file.read_bytes(), str(file))
        found = measured_before(result, str(file), gate)
        if cause := next(iter(differences(table, result).values()), _lack(gate, found)):
            causes.append(cause)
        elif window := result.run.get("window"):
            yield EarlierRun(found, *map(datetime.fromisoformat, (window["start"], window["end"])))
        elif gate.window:
            yield EarlierRun(found, *window_at(gate, datetime.fromisoformat(result.run["as_of"])))
        else:
            yield EarlierRun(found, None, None)
    if causes:
        warnings.append(
            f"The baseline leaves out {counted(len(causes), 'recorded run')} that cannot be"
            f" compared with this one: {causes[0]}."
        )


def _lack(gate: Gate, run: Evaluation) -> str | None:
    for check in gate.change_checks:
        if run.lacks(check.wanted) or not run.segments.has(check.slicing):
            return f"{check.wanted.key} was not measured in the same segments"
    return None


def _compared(
    table: ScannedTable,
    runs: list[EarlierRun],
    together: Evaluation | None,
    noun: str,
    warnings: list[str],
) -> Comparison:
    name = counted(len(runs), noun)
    if not runs:
        warnings = [*table.warnings, *warnings, f"There is no {noun} yet, so nothing was compared."]
        return Comparison(table.measured[0], warnings=warnings, earlier=[])
    each = [run.evaluation for run in runs]
    baseline = with_pooled_queues(together, each) if together else pooled(each)
    comparison = independent(table, baseline, name, [*warnings, *doubts_about(baseline)])
    return replace(comparison, earlier=runs)
