"""A history as JSON."""

import json
from typing import Any

from cmgate.errors import iso_time
from cmgate.history.runs import PastRun
from cmgate.history.segments import SegmentHistory
from cmgate.history.streaks import Streak
from cmgate.history.timeline import CheckHistory, GateHistory, History, LimitHistory, worst_check
from cmgate.reports import View
from cmgate.reports.escaping import json_for_logs
from cmgate.reports.history import words


def render(past: History, log: View | None = None) -> str:
    """Give the view as `log` if the JSON is printed, rather than saved."""
    document = {
        "schema_version": 1,
        "status": words.verdict(past)[0],
        "directory": past.directory,
        "unreadable": [{"file": file, "reason": why} for file, why in past.unreadable.items()],
        "gates": [_gate(gate, log) for gate in past.gates],
    }
    return json_for_logs(json.dumps(document, default=iso_time)) + "\n"


def _gate(gate: GateHistory, log: View | None) -> dict[str, Any]:
    counted = set(gate.runs)
    return {
        "name": gate.name,
        "status": gate.status,
        "runbook": gate.runbook,
        "estimated": gate.estimated,
        "checks": [_check(check, gate) for check in gate.checks],
        "changes": [{"as_of": c.as_of, "what": words.change_words(c)} for c in gate.changes],
        "runs": [_run(run, log) | {"replaced": run not in counted} for run in gate.all_runs],
    }


def _streak(streak: Streak) -> dict[str, Any]:
    return {
        "status": streak.status_now,
        "failing_since": streak.failing_since,
        "failing_runs": streak.runs if streak.failing_since else 0,
        "last_passed": streak.last_passed,
    }


def _check(check: CheckHistory, gate: GateHistory) -> dict[str, Any]:
    return {
        "name": check.name,
        **_streak(check.streak),
        "limit": words.check_limits(check),
        "worst": check.limits[0].latest.worst if check.streak.is_current else None,
        "fired": check.fired,
        "judged": check.judged,
        "segments": [
            _segment(segment, limit, gate)
            for limit in check.limits
            for segment in limit.followed.segments
        ],
        "more_segments": sum(limit.followed.left_out for limit in check.limits),
    }


def _segment(segment: SegmentHistory, limit: LimitHistory, gate: GateHistory) -> dict[str, Any]:
    return {
        "segment": segment.latest.segment,
        "class": segment.latest.of_class,
        "kind": limit.latest.kind,
        **_streak(segment.streak),
        "worsening_since": segment.worsening_from and segment.worsening_from[0],
        "reason": segment.latest.reason,
        "runs": [
            {
                "as_of": run.as_of,
                "status": entry.status,
                "value": entry.value,
                "interval": entry.interval,
                "limit": check and check.limit,
            }
            for run, entry, check in zip(gate.runs, segment.entries, limit.by_run, strict=True)
            if entry
        ],
    }


def _run(run: PastRun, log: View | None) -> dict[str, Any]:
    checks = {}
    for name in dict.fromkeys(check.name for check in run.checks):
        if worst := worst_check(check for check in run.checks if check.name == name):
            checks[name] = {"status": worst.status, "worst": worst.worst}
    return {
        "file": run.file,
        "as_of": run.as_of,
        "status": run.status,
        "error": words.problem(run, log),
        "rows": run.rows,
        "metrics": run.metrics,
        "checks": checks,
    }
