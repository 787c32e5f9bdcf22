"""A history for a terminal or a log."""

from collections.abc import Iterator, Sequence
from io import StringIO

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from cmgate.errors import counted
from cmgate.history.segments import SegmentHistory
from cmgate.history.streaks import BREACHES
from cmgate.history.timeline import CheckHistory, GateHistory, History, LimitHistory
from cmgate.reports import View, history
from cmgate.reports.escaping import guard_line_starts, printable
from cmgate.reports.outline.blocks import MARKS
from cmgate.reports.text.page import STYLES
from cmgate.reports.wording import ESTIMATES, limit_words, number, shortened

_LINES = 20
_LATEST_CHANGES = 3
_BARS = "▁▂▃▄▅▆▇█"
_MARKS = {status: (mark, STYLES[status]) for status, mark in MARKS.items()} | {
    "error": ("E", "red"),
    "unreadable": ("U", "red"),
    "unknown": ("?", "yellow"),
    "audit": ("a", "cyan"),
    "discover": ("d", "cyan"),
}
_BLANK = Text(" ")
_NOT_JUDGED = ("·", "dim")


def render(past: History, view: View) -> str:
    output = StringIO()
    console = Console(
        file=output, width=view.width, color_system="standard" if view.color else None
    )
    top = view.top or _LINES
    for gate in history.gates_worst_first(past):
        checks = history.checks_worst_first(gate)[:top]
        console.print(*_heading(past, gate.status, f"  {gate.name}"), sep="")
        parts = [*_facts(gate, view, past.is_backtest), *_findings(gate, checks, past.is_backtest)]
        parts += [_BLANK, _trends(gate, checks, recent=max(view.width // 2 - 10, 10))]
        for part in (*parts, *_more(len(gate.checks) - top, "check")):
            console.print(Padding.indent(part, 2))
        console.print()
    for file, why in list(past.unreadable.items())[:top]:
        console.print(_text(f"Cannot use {file}: {why}.", "yellow"))
    for line in _more(len(past.unreadable) - top, "file"):
        console.print(line)
    status, words = history.verdict(past)
    console.print(*_heading(past, status, f": {words}"), sep="", soft_wrap=True)
    lines = (f"{line.rstrip()}\n" for line in output.getvalue().splitlines())
    return guard_line_starts("".join(lines))


def _heading(past: History, status: str, rest: str) -> tuple[Text, Text]:
    word, colour = ("backtest", "cyan") if past.is_backtest else (status, _MARKS[status][1])
    return _text(word.upper(), f"bold {colour}"), _text(rest, "bold")


def _facts(gate: GateHistory, view: View, is_backtest: bool) -> Iterator[RenderableType]:
    yield _text(history.span_words(gate), "dim")
    if gate.estimated:
        yield _text(ESTIMATES)
    errors = [run for run in (gate.runs if is_backtest else gate.runs[-1:]) if not run.whole]
    if errors:
        problem = " ".join((history.problem(errors[-1], view) or "").split())
        yield _text(f"As of {history.when(errors[-1].as_of)}: {problem}", "red")
    yield from _more(len(gate.changes) - _LATEST_CHANGES, "change", "of the gate, earlier")
    for change in gate.changes[-_LATEST_CHANGES:]:
        yield _text(f"Gate changed on {history.when(change.as_of)}: {history.change_words(change)}")
    if gate.runbook and gate.status not in ("pass", "audit", "discover"):
        yield _text(f"Runbook: {gate.runbook}")


def _findings(
    gate: GateHistory, checks: Sequence[CheckHistory], is_backtest: bool
) -> Iterator[RenderableType]:
    """Where, and since when: a sentence for each check and segment that has something to tell."""
    for check in checks:
        stories = [line for limit in check.limits for line in _stories(gate, limit)]
        if not (stories or is_backtest or check.streak.status != "pass"):
            continue
        worst = check.limits[0].latest
        facts = history.fired_words(check) if is_backtest else history.streak_words(check.streak)
        if worst.status != "pass" and not is_backtest:
            facts += f", at {number(worst.worst)}"
        limits = limit_words(history.check_limits(check))
        colour = "" if is_backtest else _MARKS[check.streak.status][1]
        yield _BLANK
        yield _text(f"{check.name}: {facts} against {limits}", colour)
        yield from (Padding.indent(line, 2) for line in stories)


def _stories(gate: GateHistory, limit: LimitHistory) -> Iterator[Text]:
    for segment in limit.followed.segments:
        if story := history.segment_story(segment, gate):
            name, latest = history.segment_name(segment, limit.latest), segment.latest
            line = _text(f"{name}: {story}; last {history.value_words(latest)}")
            line.stylize("bold", 0, len(printable(name)))
            yield line
            if history.needs_reason(segment, limit.latest):
                yield _text(latest.reason or "", "dim")
    yield from _more(limit.followed.left_out, "segment", "(--top shows more)")


def _trends(gate: GateHistory, checks: Sequence[CheckHistory], recent: int) -> Table:
    """Marks and bars stand for the last `recent` runs, one each, so they line up."""
    shown = min(len(gate.runs), recent)
    whole = [at for at in range(-shown, 0) if gate.runs[at].whole]
    ends = sorted({*whole[:1], *whole[-1:]})  # the runs whose values are written out
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(overflow="fold")
    table.add_column(f"last {counted(shown, 'run')}", no_wrap=True)
    for at in ends:
        date = history.when(gate.runs[at].as_of).partition("-")[2].replace(" ", "\n")
        table.add_column(date, justify="right", no_wrap=True)
    table.add_row("gate", _marks([run.status for run in gate.runs[-shown:]]))
    for check in checks:
        table.add_row(_text(check.name), _marks(check.statuses[-shown:]))
        for limit in check.limits:
            for segment in limit.followed.segments:
                name = Padding.indent(_text(history.segment_name(segment, limit.latest)), 2)
                table.add_row(name, _segment_bars(segment, shown), *_numbers(segment.values, ends))
    table.add_row()
    for metric, values in gate.metrics.items():
        table.add_row(_text(metric), _bars(values[-shown:]), *_numbers(values, ends))
    return table


def _text(words: str, style: str = "") -> Text:
    return Text(printable(shortened(words, 600)), style)


def _more(left_out: int, noun: str, rest: str = "") -> list[Text]:
    words = f"… and {counted(left_out, f'more {noun}')} {rest}"
    return [Text(words, "dim")] if left_out > 0 else []


def _marks(statuses: Sequence[str | None]) -> Text:
    return Text.assemble(*(_MARKS[status] if status else _NOT_JUDGED for status in statuses))


def _numbers(values: Sequence[float | None], places: Sequence[int]) -> list[str]:
    return [number(values[at]) for at in places]


def _segment_bars(segment: SegmentHistory, shown: int) -> Text:
    bars = _bars(segment.values[-shown:])
    for at, status in enumerate(segment.statuses[-shown:]):
        if status in BREACHES:
            bars.stylize(STYLES[status], at, at + 1)
    return bars


def _bars(values: Sequence[float | None]) -> Text:
    """From the lowest value to the highest, with a gap where a run has none."""
    known = [value for value in values if value is not None] or [0]
    low, span = min(known), max(known) - min(known)

    def bar(value: float) -> str:
        return _BARS[round((value - low) / span * (len(_BARS) - 1)) if span > 1e-9 else 3]

    return Text("".join(" " if value is None else bar(value) for value in values), "cyan")
