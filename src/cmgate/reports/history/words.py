"""A history in the words that its text, its page and its JSON share. Not yet printable."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from cmgate.errors import counted
from cmgate.history.entry_lines import SavedEntry
from cmgate.history.runs import PastRun
from cmgate.history.saved_run import SavedCheck
from cmgate.history.segments import SegmentHistory
from cmgate.history.streaks import BREACHES, Streak, severity
from cmgate.history.timeline import CheckHistory, GateChange, GateHistory, History
from cmgate.reports import View, sharing
from cmgate.reports.names import plain_text
from cmgate.reports.wording import interval, limit_words, number, percent, segment_words

_STATES = {"pass": "passing", "fail": "failing", "warn": "warning"}
_RANGE = re.compile(r"=[<>\[]")
_SPREADS = {"gap": "the gap", "ratio": "the ratio"}


def when(time: datetime) -> str:
    """`2027-01-02 03:04`, in UTC; only the date at midnight."""
    return f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def gates_worst_first(history: History) -> list[GateHistory]:
    return sorted(history.gates, key=lambda gate: severity(gate.status))


def checks_worst_first(gate: GateHistory) -> list[CheckHistory]:
    return sorted(gate.checks, key=lambda check: (severity(check.streak.status), -check.fired))


def problem(run: PastRun, view: View | None = None) -> str | None:
    """Why a run has no verdict. With a `view`, it is meant for a log, which may be shared."""
    if run.damage:
        return f"Cannot use {run.file}: {run.damage}."
    if not run.head or not (error := run.head.error):
        return None
    if view is None or view.show_values or not sharing.in_github_actions():
        return error.message
    return error.shareable or f"The run ended with exit {error.code}. {sharing.HINT}"


def span_words(gate: GateHistory) -> str:
    """`30 runs (3 fail, 27 pass) from 2027-01-01 to 2027-01-30 UTC`."""
    first, last = gate.runs[0].as_of.date(), gate.runs[-1].as_of.date()
    period = f"on {last}" if first == last else f"from {first} to {last}"
    tally = _tally([run.status for run in gate.runs])
    words = f"{counted(len(gate.runs), 'run')} ({tally}) {period} UTC"
    replaced = len(gate.all_runs) - len(gate.runs)
    return f"{words}; reruns replaced {replaced:,} more" if replaced else words


def _tally(statuses: Sequence[str]) -> str:
    counts = Counter(sorted(statuses, key=severity))
    return ", ".join(f"{count:,} {status}" for status, count in counts.items())


def streak_words(streak: Streak) -> str:
    """`failing since 2027-01-28 (3 runs)`."""
    words = _since_words(streak)
    return words if streak.is_current else f"not judged in the last run; before it, {words}"


def _since_words(streak: Streak) -> str:
    state = _STATES.get(streak.status, streak.status)
    return f"{state} since {when(streak.since)} ({counted(streak.runs, 'run')})"


def fired_words(check: CheckHistory) -> str:
    """`fired in 3 of 30 runs (10%)`."""
    share = f" ({percent(check.fired / check.judged)})" if check.fired else ""
    return f"fired in {check.fired:,} of {counted(check.judged, 'run')}{share}"


def check_limits(check: CheckHistory) -> dict[str, float]:
    return {name: bound for limit in check.limits for name, bound in limit.latest.limit.items()}


def segment_name(segment: SegmentHistory, limit: SavedCheck) -> str:
    """`country=NO`, `country=NO, class cat`, `overall` or `the gap`."""
    entry = segment.latest
    place = segment_words(entry.segment) if entry.segment else _SPREADS.get(limit.kind, "overall")
    place += "" if entry.of_class is None else f", class {entry.of_class}"
    place = plain_text(place, entry.segment) if _RANGE.search(place) else place
    return f"{place} ({limit.kind})" if entry.segment and limit.kind != "value" else place


def needs_reason(segment: SegmentHistory, limit: SavedCheck) -> bool:
    """Whether only its reason explains its breach: it has no value, or is a gap between two."""
    entry = segment.latest
    is_spread = limit.kind in _SPREADS and not entry.segment
    return segment.is_breached and (entry.value is None or is_spread)


def value_words(entry: SavedEntry) -> str:
    """`0.730 (0.665 to 0.788)`."""
    bounds = interval(entry.interval) if entry.value is not None else ""
    return f"{number(entry.value)} ({bounds})" if bounds else number(entry.value)


def segment_story(segment: SegmentHistory, gate: GateHistory) -> str:
    """Why a history names this segment. It is empty for one that is merely nearest its limit."""
    runs = zip(gate.runs, segment.statuses, strict=True)
    breaches = [when(run.as_of) for run, status in runs if status in BREACHES]
    parts = [_since_words(segment.streak)] if segment.is_breached else []
    if len(breaches) > (segment.streak.runs if segment.is_breached else 1):
        parts.append(f"breached in {len(breaches):,} runs from {breaches[0]} to {breaches[-1]}")
    elif breaches and not parts:
        parts.append(f"breached on {breaches[0]}")
    if segment.worsening_from:
        time, value = segment.worsening_from
        parts.append(f"worsening from {number(value)} on {when(time)}")
    return "; ".join(parts)


def change_words(change: GateChange) -> str:
    """`recall: min 0.8 became min 0.7`."""
    parts = []
    for before, after in change.limits:
        if before and after:
            old, new = limit_words(before.limit), limit_words(after.limit)
            parts.append(f"{after.name}: {old} became {new}")
        elif check := before or after:
            verb = "removed" if before else "added"
            parts.append(f"{check.name}: {limit_words(check.limit)} was {verb}")
    return "; ".join(parts) or "its settings changed, but not its limits"


def verdict(history: History) -> tuple[str, str]:
    """The worst status among the gates' last runs, and a line about them."""
    worst, *others = gates = gates_worst_first(history)
    status = worst.status
    if history.is_backtest:
        return status, _backtest_words(worst)
    if others:
        words = f"the last runs of {len(gates):,} gates: {_tally([g.status for g in gates])}"
        words += f"; the worst is {worst.name}" if status in ("fail", "error") else ""
    else:
        words = f"the last run of {worst.name}, as of {when(worst.runs[-1].as_of)} UTC"
    if history.unreadable:
        words += f"; {counted(len(history.unreadable), 'file')} could not be used"
    # A file that cannot be read or placed may have held a later, failed run.
    placed = {run.file for gate in gates for run in gate.all_runs}
    if status == "pass" and history.unreadable.keys() - placed:
        status = "warn"
    return status, words + _worst_breach(worst)


def _worst_breach(gate: GateHistory) -> str:
    for check in checks_worst_first(gate):
        for segment in check.limits[0].followed.segments:
            if segment.streak.is_current and segment.streak.failing_since:
                name = segment_name(segment, check.limits[0].latest)
                return f"; {check.name}: {name} is {streak_words(segment.streak)}"
    return ""


def _backtest_words(gate: GateHistory) -> str:
    statuses = Counter(run.status for run in gate.runs)
    runs = counted(len(gate.runs), "run")
    errors = f", and {statuses['error']:,} ended in an error" if statuses["error"] else ""
    return f"{gate.name} would have failed in {statuses['fail']:,} of {runs}{errors}"
