"""A history for a terminal or a log."""

from collections.abc import Iterator, Sequence
from io import StringIO

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from cmgate.errors import counted
from cmgate.history.timeline import GateHistory, History
from cmgate.reports import View, history
from cmgate.reports.wording import guard_line_starts, limit_words, number, printable, shortened

_LINES = 20
_BARS = "▁▂▃▄▅▆▇█"
_MARKS = {
    "pass": ("✓", "green"),
    "fail": ("✗", "red"),
    "error": ("E", "red"),
    "unreadable": ("U", "red"),
    "warn": ("!", "yellow"),
    "inconclusive": ("?", "yellow"),
    "unknown": ("?", "yellow"),
    "waived": ("~", "magenta"),
    "skipped": ("-", "dim"),
    None: ("·", "dim"),
}


def render(past: History, view: View) -> str:
    output = StringIO()
    console = Console(
        file=output, width=view.width, color_system="standard" if view.color else None
    )
    top = view.top or _LINES
    for gate in history.gates_worst_first(past):
        for part in _gate(gate, top, recent=max(view.width // 2 - 10, 10)):
            console.print(part)
        console.print()
    for file, why in list(past.unreadable.items())[:top]:
        console.print(_text(f"Cannot use {file}: {why}.", "yellow"))
    for line in _more(len(past.unreadable) - top, "file"):
        console.print(line)
    status, words = history.verdict(past)
    console.print(_text(f"{status.upper()}: {words}", f"bold {_MARKS[status][1]}"), soft_wrap=True)
    return guard_line_starts(
        "".join(f"{line.rstrip()}\n" for line in output.getvalue().splitlines())
    )


def _gate(gate: GateHistory, top: int, recent: int) -> Iterator[RenderableType]:
    """Marks and bars stand for the last `recent` runs, one each, so they line up."""
    yield Text("  ").join(
        [_text(gate.status.upper(), f"bold {_MARKS[gate.status][1]}"), _text(gate.name, "bold")]
    )
    yield _indented(_text(history.span_words(gate), "dim"))
    if problem := gate.runs[-1].problem:
        yield _indented(_text(" ".join(problem.split()), "red"))
    checks = history.checks_worst_first(gate)
    for check in checks[:top]:
        if check.latest.status != "pass":
            facts = f"{history.streak_words(check)}, at {number(check.latest.worst)}"
            line = f"{check.latest.name}: {facts} against {limit_words(check.latest.limit)}"
            yield _indented(_text(line, _MARKS[check.latest.status][1]))
    if gate.runbook and gate.status != "pass":
        yield _indented(_text(f"Runbook: {gate.runbook}"))

    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(overflow="fold")
    shown = min(len(gate.runs), recent)
    table.add_column(f"last {counted(shown, 'run')}", no_wrap=True)
    table.add_column("first", justify="right", no_wrap=True)
    table.add_column("last", justify="right", no_wrap=True)
    table.add_row("gate", _marks([run.status for run in gate.runs[-shown:]]))
    for check in checks[:top]:
        marks = _marks(check.statuses[-shown:])
        table.add_row(_text(check.latest.name), marks, *_ends(check.values[-shown:]))
    table.add_row()
    for name, values in gate.metrics.items():
        table.add_row(_text(name), _bars(values[-shown:]), *_ends(values[-shown:]))
    yield ""
    yield _indented(table)
    yield from map(_indented, _more(len(checks) - top, "check"))


def _text(words: str, style: str = "") -> Text:
    return Text(printable(shortened(words, 600)), style)


def _indented(part: RenderableType) -> Padding:
    return Padding.indent(part, 2)


def _more(left_out: int, noun: str) -> list[Text]:
    return [Text(f"… and {counted(left_out, f'more {noun}')}", "dim")] if left_out > 0 else []


def _marks(statuses: Sequence[str | None]) -> Text:
    return Text.assemble(*(_MARKS[status] for status in statuses))


def _ends(values: Sequence[float | None]) -> tuple[str, str]:
    return number(values[0]), number(values[-1])


def _bars(values: Sequence[float | None]) -> Text:
    """From the lowest value to the highest, with a gap where a run has none."""
    known = [value for value in values if value is not None] or [0]
    low, span = min(known), max(known) - min(known)

    def bar(value: float) -> str:
        return _BARS[round((value - low) / span * (len(_BARS) - 1)) if span > 1e-9 else 3]

    return Text("".join(" " if value is None else bar(value) for value in values), "cyan")
