"""A history in words that its text and its page share, and as JSON."""

import json
from collections import Counter
from datetime import datetime
from typing import Any

from cmgate.errors import counted, iso_time
from cmgate.history.timeline import CheckHistory, GateHistory, History, PastRun

# Worst first. A gate's status, and a check's, is one of these.
_ORDER = (
    *("unreadable", "error", "fail", "unknown", "warn", "inconclusive", "waived"),
    *("skipped", "pass"),
)
_STATES = {"pass": "passing", "fail": "failing", "warn": "warning"}


def when(time: datetime) -> str:
    """`2027-01-02 03:04`, in UTC; only the date at midnight."""
    return f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def gates_worst_first(history: History) -> list[GateHistory]:
    return sorted(history.gates, key=lambda gate: _ORDER.index(gate.status))


def checks_worst_first(gate: GateHistory) -> list[CheckHistory]:
    return sorted(gate.checks, key=lambda check: (_ORDER.index(check.latest.status), check.since))


def span_words(gate: GateHistory) -> str:
    """`30 runs (3 fail, 27 pass) from 2027-01-01 to 2027-01-30 UTC`."""
    first, last = gate.runs[0].as_of.date(), gate.runs[-1].as_of.date()
    period = f"on {last}" if first == last else f"from {first} to {last}"
    counts = Counter(run.status for run in gate.runs)
    tally = ", ".join(f"{counts[status]:,} {status}" for status in _ORDER if counts[status])
    return f"{counted(len(gate.runs), 'run')} ({tally}) {period} UTC"


def streak_words(check: CheckHistory) -> str:
    """`failing since 2027-01-28 (3 runs)`."""
    state = _STATES.get(check.latest.status, check.latest.status)
    words = f"{state} since {when(check.since)} ({counted(check.streak, 'run')})"
    return f"not judged in the last run; before it, {words}" if check.status == "unknown" else words


def verdict(history: History) -> tuple[str, str]:
    """The worst status among the gates' last runs, and a line about them. Not yet printable."""
    worst, *others = gates = gates_worst_first(history)
    status = worst.status
    if others:
        counts = Counter(gate.status for gate in gates)
        tally = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        words = f"the last runs of {len(gates):,} gates: {tally}"
    else:
        words = f"the last run of {worst.name}, as of {when(worst.runs[-1].as_of)} UTC"
    if history.unreadable:
        words += f"; {counted(len(history.unreadable), 'file')} could not be used"
    # A file that cannot be read or placed may have held a later, failed run.
    placed = {run.file for gate in gates for run in gate.runs}
    return "warn" if status == "pass" and history.unreadable.keys() - placed else status, words


def render_json(history: History) -> str:
    document = {
        "schema_version": 1,
        "status": verdict(history)[0],
        "directory": history.directory,
        "unreadable": [{"file": file, "reason": why} for file, why in history.unreadable.items()],
        "gates": [
            {
                "name": gate.name,
                "status": gate.status,
                "runbook": gate.runbook,
                "checks": [_check_document(check) for check in gate.checks],
                "runs": [_run_document(run) for run in gate.runs],
            }
            for gate in history.gates
        ],
    }
    # A CI runner obeys `##[name]` anywhere in a line of its log.
    return json.dumps(document, default=iso_time).replace("##", "#\\u0023") + "\n"


def _check_document(check: CheckHistory) -> dict[str, Any]:
    return {
        "name": check.latest.name,
        "status": check.status,
        "limit": check.latest.limit,
        "worst": check.values[-1],
        "failing_since": check.failing_since,
        "failing_runs": check.streak if check.failing_since else 0,
        "last_passed": check.last_passed,
    }


def _run_document(run: PastRun) -> dict[str, Any]:
    return {
        "file": run.file,
        "as_of": run.as_of,
        "status": run.status,
        "error": run.problem,
        "rows": run.rows,
        "metrics": run.metrics,
        "checks": {
            name: {"status": check.status, "worst": check.worst}
            for name, check in run.checks.items()
        },
    }
