"""One self-contained page for a history."""

from dataclasses import dataclass

from cmgate.history.timeline import CheckHistory, GateHistory, History
from cmgate.reports import View
from cmgate.reports.history import words
from cmgate.reports.html.history_charts import TimeChart, Timescale
from cmgate.reports.html.page import fill
from cmgate.reports.wording import ESTIMATES

_MOST_GATES = 40
_MOST_CHECKS = 120  # over all gates
_MOST_POINTS = 40_000  # over all charts
_FEWEST_RUNS = 30
_LINES = 20


@dataclass(frozen=True)
class _ShownGate:
    gate: GateHistory
    timescale: Timescale
    checks: list[tuple[CheckHistory, list[TimeChart]]]
    metric_charts: list[TimeChart]


def render(past: History, view: View) -> str:
    gates = words.gates_worst_first(past)[:_MOST_GATES]
    top = min(view.top or _LINES, _MOST_CHECKS // len(gates))
    checks = [words.checks_worst_first(gate)[:top] for gate in gates]
    limits = [limit for own in checks for check in own for limit in check.limits]
    charts = sum(len(limit.followed.segments) for limit in limits)
    charts += sum(len(gate.metrics) for gate in gates)
    most_runs = max(_MOST_POINTS // max(charts, 1), _FEWEST_RUNS)
    status, verdict = words.verdict(past)
    return fill(
        "history.html",
        past=past,
        status=status,
        words=verdict,
        gates=[_shown(gate, own, most_runs) for gate, own in zip(gates, checks, strict=True)],
        limit=min(view.top or _LINES, 2000 // len(gates)),
        estimates=ESTIMATES,
        history=words,
    )


def _shown(gate: GateHistory, checks: list[CheckHistory], most_runs: int) -> _ShownGate:
    timescale = Timescale(gate, most_runs)
    return _ShownGate(
        gate,
        timescale,
        [
            (check, [chart for limit in check.limits for chart in timescale.segment_charts(limit)])
            for check in checks
        ],
        [timescale.metric_chart(name, values) for name, values in gate.metrics.items()],
    )
