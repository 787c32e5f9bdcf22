"""Styles, wrapping and escape codes. Rich is only given `Text`, so it reads no markup."""

from io import StringIO

from rich.console import Console
from rich.text import Text

from cmgate.reports import View
from cmgate.reports.escaping import printable
from cmgate.reports.outline.blocks import MARKS, Cell, span
from cmgate.reports.wording import shortened

INDENT = 2
STYLES = {
    "": "",
    "strong": "bold",
    "quiet": "dim",
    "pass": "green",
    "fail": "red",
    "error": "red",
    "warn": "yellow",
    "inconclusive": "yellow",
    "waived": "magenta",
    "skipped": "dim",
    "unreadable": "red",
    "unknown": "yellow",
    **dict.fromkeys(["unjudged", "audit", "discover", "backtest"], "cyan"),
}
# Each sets both colours, so that it reads on light and dark terminals alike.
_HEAT = {
    "pass": [f"color(16) on color({code})" for code in (194, 157, 114, 71)],
    "fail": [f"color(16) on color({code})" for code in (224, 217, 210, 203)],
}
_SHADES = "░▒▓█"
_LONGEST_TEXT = 2000
_NARROWEST = 20


def margin(indent: int, status: str | None = None) -> Text:
    """The start of a line, with the mark of its status in the last two columns."""
    if status is None:
        return Text(" " * indent)
    return Text.assemble(" " * (indent - INDENT), (MARKS[status], STYLES[status]), " ")


class Page:
    def __init__(self, view: View) -> None:
        self.width = max(view.width, _NARROWEST)
        self._color = view.color
        self._console = Console(file=StringIO(), width=self.width)

    def cell(self, cell: Cell) -> Text:
        text, tone, shade, tones = span(cell)
        text = printable(shortened(text, _LONGEST_TEXT))
        if tones:
            pairs = zip(text, tones, strict=True)
            return Text.assemble(*((mark, STYLES[own or tone]) for mark, own in pairs))
        if shade is None:
            return Text.assemble((text, STYLES[tone]))
        level = min(int(shade * len(_SHADES)), len(_SHADES) - 1)
        if self._color or not shade:
            return Text(f"{text}  ", _HEAT[tone][level] if shade else "dim")
        return Text(f"{text} {_SHADES[level]}")

    def wrapped(self, text: Text, lead: Text | None = None) -> list[Text]:
        """`text` after `lead`, with later lines indented to match."""
        lead = lead or Text()
        room = self.width - len(lead)
        lines = [text] if text.cell_len <= room else text.wrap(self._console, room, overflow="fold")
        return [(margin(len(lead)) if at else lead) + line for at, line in enumerate(lines)]

    def painted(self, line: Text) -> str:
        if not self._color:
            return line.plain.rstrip() + "\n"
        segments = line.render(self._console, end="\n")
        return "".join(style.render(text) if style else text for text, style, _ in segments)
