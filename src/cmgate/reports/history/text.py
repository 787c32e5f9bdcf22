"""A history for a terminal or a log, in the blocks of the outline."""

from collections.abc import Iterator, Sequence

from cmgate.errors import counted
from cmgate.history.streaks import BREACHES
from cmgate.history.timeline import CheckHistory, GateHistory, History, LimitHistory
from cmgate.reports import View
from cmgate.reports.history import words
from cmgate.reports.outline.blocks import (
    MARKS,
    Block,
    Cell,
    Grid,
    Line,
    Link,
    Section,
    Span,
    more,
    note,
    strong,
)
from cmgate.reports.text import Chapter, laid_out
from cmgate.reports.wording import ESTIMATES, limit_words, number

_LINES = 20
_LATEST_CHANGES = 3
_BARS = "▁▂▃▄▅▆▇█"
_NOT_JUDGED = "·"


def render(past: History, view: View) -> str:
    top = view.top or _LINES
    status, verdict = words.verdict(past)
    chapters = []
    for gate in words.gates_worst_first(past):
        checks = words.checks_worst_first(gate)[:top]
        trends = _trends(gate, checks, recent=max(view.width // 2 - 10, 10))
        sections = [
            Section("", [*_facts(gate, view, past.is_backtest)]),
            Section("Checks", [*_findings(gate, checks, past.is_backtest)]),
            Section(
                "Trends", [trends, *more(len(gate.checks) - top, "check")], _legend(gate, checks)
            ),
        ]
        chapters.append(
            Chapter("backtest" if past.is_backtest else gate.status, gate.name, sections)
        )
    unusable: list[Block] = [
        Line([f"Cannot use {file}: {why}."], status="warn")
        for file, why in list(past.unreadable.items())[:top]
    ]
    chapters[-1].sections.append(
        Section("Warnings", unusable + more(len(past.unreadable) - top, "file"))
    )
    tone = "backtest" if past.is_backtest else status
    return laid_out(chapters, Span(f"{tone.upper()}: {verdict}", tone), view)


def _facts(gate: GateHistory, view: View, is_backtest: bool) -> Iterator[Block]:
    yield note(words.span_words(gate))
    if gate.estimated:
        yield Line([ESTIMATES])
    errors = [run for run in (gate.runs if is_backtest else gate.runs[-1:]) if not run.whole]
    if errors:
        problem = " ".join((words.problem(errors[-1], view) or "").split())
        yield Line([Span(f"As of {words.when(errors[-1].as_of)}: {problem}", "error")])
    for change in gate.changes[::-1][:_LATEST_CHANGES]:
        yield Line([f"Gate changed on {words.when(change.as_of)}: {words.change_words(change)}"])
    yield from more(len(gate.changes) - _LATEST_CHANGES, "change")
    if gate.runbook and gate.status not in ("pass", "audit", "discover"):
        yield Link("Runbook", gate.runbook)


def _findings(
    gate: GateHistory, checks: Sequence[CheckHistory], is_backtest: bool
) -> Iterator[Block]:
    """Where, and since when: a sentence for each check and segment that has something to tell."""
    for check in checks:
        stories = [line for limit in check.limits for line in _stories(gate, limit)]
        if not (stories or is_backtest or check.streak.status != "pass"):
            continue
        worst = check.limits[0].latest
        facts = words.fired_words(check) if is_backtest else words.streak_words(check.streak)
        if worst.status != "pass" and not is_backtest:
            facts += f", at {number(worst.worst)}"
        yield Line(
            [strong(check.name), f": {facts} against {limit_words(words.check_limits(check))}"],
            status=None if is_backtest else check.streak.status,
        )
        yield from stories


def _stories(gate: GateHistory, limit: LimitHistory) -> Iterator[Block]:
    for segment in limit.followed.segments:
        if story := words.segment_story(segment, gate):
            name, latest = words.segment_name(segment, limit.latest), segment.latest
            yield Line([strong(name), f": {story}; last {words.value_words(latest)}"], depth=1)
            if words.needs_reason(segment, limit.latest):
                yield note(latest.reason or "", depth=2)
    if limit.followed.left_out:
        left_out = counted(limit.followed.left_out, "more segment")
        yield note(f"… and {left_out} (--top shows more)", depth=1)


def _trends(gate: GateHistory, checks: Sequence[CheckHistory], recent: int) -> Grid:
    """Marks and bars stand for the last `recent` runs, one each, so they line up."""
    shown = min(len(gate.runs), recent)
    whole = [at for at in range(-shown, 0) if gate.runs[at].whole]
    ends = sorted({*whole[:1], *whole[-1:]})  # the runs whose values are written out

    def marks(name: str, statuses: Sequence[str | None]) -> list[Cell]:
        text = "".join(MARKS[status] if status else _NOT_JUDGED for status in statuses[-shown:])
        return [name, Span(text, "quiet", tones=statuses[-shown:]), *[""] * len(ends)]

    def bars(
        name: str, values: Sequence[float | None], statuses: Sequence[str | None]
    ) -> list[Cell]:
        breaches = [status if status in BREACHES else None for status in statuses[-shown:]]
        line = Span(_bars(values[-shown:]), "unjudged", tones=breaches)
        return [name, line, *(number(values[at]) for at in ends)]

    rows = [marks("gate", [run.status for run in gate.runs])]
    for check in checks:
        rows.append(marks(check.name, check.statuses))
        rows += [
            bars(f"  {words.segment_name(segment, limit.latest)}", segment.values, segment.statuses)
            for limit in check.limits
            for segment in limit.followed.segments
        ]
    drawn = {
        limit.latest.metric
        for check in checks
        for limit in check.limits
        for segment in limit.followed.segments
        if limit.latest.kind == "value" and words.segment_name(segment, limit.latest) == "overall"
    }
    rows += [[], *(bars(name, own, ()) for name, own in gate.metrics.items() if name not in drawn)]
    dates = [words.when(gate.runs[at].as_of).partition("-")[2] for at in ends]
    return Grid(["", f"last {counted(shown, 'run')}", *dates], rows)


def _legend(gate: GateHistory, checks: Sequence[CheckHistory]) -> str:
    used = {run.status for run in gate.runs}.union(*(check.statuses for check in checks))
    marks = [f"{mark} {status}" for status, mark in MARKS.items() if status in used]
    return "  ".join(marks + [f"{_NOT_JUDGED} not judged"] * (None in used))


def _bars(values: Sequence[float | None]) -> str:
    """From the lowest value to the highest, with a gap where a run has none."""
    known = [value for value in values if value is not None] or [0]
    low, span = min(known), max(known) - min(known)

    def bar(value: float) -> str:
        return _BARS[round((value - low) / span * (len(_BARS) - 1)) if span > 1e-9 else 3]

    return "".join(" " if value is None else bar(value) for value in values)
