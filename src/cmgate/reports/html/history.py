"""One self-contained page for a history."""

from collections.abc import Sequence
from dataclasses import dataclass

from cmgate.history.timeline import CheckHistory, GateHistory, History
from cmgate.reports import View, history
from cmgate.reports.html.charts import Chart, Scale, end_ticks
from cmgate.reports.html.page import fill
from cmgate.reports.wording import number

_MOST_GATES = 40
_MOST_CHECKS = 120  # over all gates
_MOST_POINTS = 120_000  # over all charts
_LINES = 20


@dataclass(frozen=True)
class _ShownGate:
    gate: GateHistory
    checks: list[CheckHistory]
    check_charts: list[Chart]
    metric_charts: list[Chart]


def render(past: History, view: View) -> str:
    gates = history.gates_worst_first(past)[:_MOST_GATES]
    top = min(view.top or _LINES, _MOST_CHECKS // len(gates))
    charts = sum(len(gate.checks[:top]) + len(gate.metrics) for gate in gates)
    status, words = history.verdict(past)
    return fill(
        "history.html",
        past=past,
        status=status,
        words=words,
        gates=[_shown(gate, top, _MOST_POINTS // max(charts, 1)) for gate in gates],
        limit=min(view.top or _LINES, 2000 // len(gates)),
        when=history.when,
        span_words=history.span_words,
        streak_words=history.streak_words,
    )


def _shown(gate: GateHistory, top: int, most_runs: int) -> _ShownGate:
    runs = gate.runs[-most_runs:]
    times = [run.as_of.timestamp() for run in runs]
    labels = [history.when(run.as_of) for run in runs]
    x = Scale.around(times, margin=0.02)

    def chart(
        title: str,
        values: Sequence[float | None],
        limits: Sequence[float] = (),
        statuses: Sequence[str | None] = (),
    ) -> Chart:
        values = values[-most_runs:]
        return Chart(
            title,
            x,
            Scale.around([*values, *limits]),
            end_ticks(x, times, labels),
            list(zip(times, values, strict=True)),
            note=f"the last {len(runs):,} runs" if len(runs) < len(gate.runs) else "",
            limits=limits,
            tips=[f"{at}: {number(value)}" for at, value in zip(labels, values, strict=True)],
            breaches={
                at: status
                for at, status in enumerate(statuses[-most_runs:])
                if status and status not in ("pass", "skipped")
            },
        )

    checks = history.checks_worst_first(gate)[:top]
    if len(runs) < 2:
        return _ShownGate(gate, checks, [], [])
    return _ShownGate(
        gate,
        checks,
        [chart(c.latest.name, c.values, _limits(c), c.statuses) for c in checks],
        [chart(name, values) for name, values in gate.metrics.items()],
    )


def _limits(check: CheckHistory) -> list[float]:
    return [limit for limit in check.latest.allowed if limit is not None]
