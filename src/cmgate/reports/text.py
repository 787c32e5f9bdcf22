"""The report for a terminal or a log: the outline, fitted to the width and styled by Rich."""

from collections.abc import Iterator, Sequence
from io import StringIO

from rich.console import Console
from rich.style import Style
from rich.text import Text

from cmgate.reports import View
from cmgate.reports.outline import outline
from cmgate.reports.outline.blocks import (
    MARKS,
    Block,
    Cell,
    Code,
    Line,
    Link,
    Section,
    Table,
    note,
    span,
)
from cmgate.reports.wording import (
    guard_line_starts,
    is_address,
    printable,
    shortened,
    verdict_line,
    verdict_word,
)
from cmgate.result import Result

_STYLES = {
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
}
# Each sets both colours, so that it reads on light and dark terminals alike.
_HEAT = {
    "pass": [f"color(16) on color({code})" for code in (194, 157, 114, 71)],
    "fail": [f"color(16) on color({code})" for code in (224, 217, 210, 203)],
}
_SHADES = "░▒▓█"
_INDENT = 2
_GAP = 2
_LONGEST_TEXT = 2000
_NARROWEST = 20


def render(result: Result, view: View) -> str:
    width = max(view.width, _NARROWEST)
    page = _Page(width, view.color)
    word = verdict_word(result)
    style = f"bold {_STYLES[result.status] if word == result.status.upper() else 'cyan'}"
    badge = Text(f" {word} " if view.color else word, f"{style} reverse")
    lines = [*page.wrapped(Text.assemble(badge, "  ", (printable(result.name or ""), "bold")))]
    for section in outline(result, view):
        lines += page.section(section)
    lines += [Text(), Text(verdict_line(result, width), style)]
    return guard_line_starts("".join(f"{page.painted(line)}\n" for line in lines))


class _Page:
    def __init__(self, width: int, color: bool) -> None:
        self.width = width
        self.color = color
        self.console = Console(file=StringIO(), width=width)

    def painted(self, line: Text) -> str:
        if not self.color:
            return line.plain.rstrip()
        whole = Text.assemble(line)
        return "".join(
            (style or Style()).render(text) for text, style, _ in whole.render(self.console)
        )

    def section(self, section: Section) -> Iterator[Text]:
        if section.title:
            yield Text()
            subtitle = f"  {printable(section.subtitle)}" if section.subtitle else ""
            yield from self.wrapped(Text.assemble((section.title, "bold"), (subtitle, "dim")))
        previous: Block | None = None
        for block in section.blocks:
            if _starts_paragraph(block, previous):
                yield Text()
            yield from self.block(block, _INDENT if section.title else 0)
            previous = block

    def block(self, block: Block, margin: int) -> Sequence[Text]:
        match block:
            case Line(parts, depth, status):
                text = Text.assemble(*map(self.cell, parts))
                return self.wrapped(text, _mark(status, margin + _INDENT * depth))
            case Code(lines, _, depth):
                indent = " " * (margin + _INDENT * depth)
                return [Text.assemble(indent, (line, "cyan")) for line in lines]
            case Link(label, target):
                text = Text.assemble((f"{label}: ", "bold"), printable(target))
                indent_text = _mark(None, margin)
                return (
                    [indent_text + text] if is_address(target) else self.wrapped(text, indent_text)
                )
            case Table():
                return self.table(block)

    def wrapped(self, text: Text, lead: Text | None = None) -> list[Text]:
        """`text` after `lead`, with later lines indented to match."""
        lead = lead or Text()
        room = self.width - lead.cell_len
        lines = [text] if text.cell_len <= room else text.wrap(self.console, room, overflow="fold")
        return [(Text(" " * len(lead)) if at else lead) + line for at, line in enumerate(lines)]

    def cell(self, cell: Cell) -> Text:
        text, tone, shade = span(cell)
        text = printable(shortened(text, _LONGEST_TEXT))
        if shade is None:
            return Text.assemble((text, _STYLES[tone]))
        level = min(int(shade * len(_SHADES)), len(_SHADES) - 1)
        if self.color or not shade:
            return Text(f"{text}  ", _HEAT[tone][level] if shade else "dim")
        return Text(f"{text} {_SHADES[level]}")

    def table(self, table: Table) -> list[Text]:
        """Numbers are never cut: columns that do not fit continue below, beside the same names."""
        names = table.text_columns
        pad = "  " if table.over else ""
        header = [
            Text.assemble((printable(name), "dim"), pad * (at >= names))
            for at, name in enumerate(table.header)
        ]
        grid = [header, *([*map(self.cell, row)] for row in table.rows)]
        widths = [max(row[at].cell_len for row in grid if row) for at in range(len(header))]

        room = self.width - _INDENT - _GAP * (names - 1)
        numbers = [width + _GAP for width in widths[names:]]
        for_names = max(
            room - sum(numbers), min(room * 2 // 5, room - max(numbers, default=0)), names
        )
        if sum(widths[:names]) > for_names:
            widths[:names] = [min(width, for_names // names) for width in widths[:names]]
        parts: list[list[int]] = [[]]
        for at in range(names, len(widths)):
            taken = sum(widths[:names]) + sum(widths[column] + _GAP for column in [*parts[-1], at])
            if taken > room and parts[-1]:
                parts.append([])
            parts[-1].append(at)

        lines: list[Text] = []
        for part in parts:
            if lines:
                lines.append(Text())
            if table.over:
                indent = _INDENT + sum(widths[:names]) + _GAP * names
                lines.append(Text.assemble(" " * indent, (table.over, "dim")))
            for at, row in enumerate(grid):
                mark = _mark(table.statuses.get(at - 1), _INDENT)
                lines += self.row(mark, row, widths, names, part) if row else [Text()]
        if table.over:
            lines += self.block(note("Darker is a larger share of the actual class."), _INDENT)
        return lines

    def row(
        self, mark: Text, cells: list[Text], widths: list[int], names: int, numbers: list[int]
    ) -> list[Text]:
        """Names that are too long for their columns get lines of their own, above the numbers."""
        above: list[Text] = []
        line = mark.copy()
        if any(cells[at].cell_len > widths[at] for at in range(names)):
            above = self.wrapped(Text(" → ").join(cells[:names]), mark)
            line = Text(" " * (_INDENT + sum(widths[:names]) + _GAP * (names - 1)))
        else:
            for at in range(names):
                line.append(" " * _GAP * bool(at)).append(cells[at])
                line.append(" " * (widths[at] - cells[at].cell_len))
        for at in numbers:
            cell = cells[at]
            line.append(" " * _GAP).append(" " * (widths[at] - cell.cell_len), cell.style).append(
                cell
            )
        return [*above, line]


def _mark(status: str | None, indent: int) -> Text:
    """The indent of a line, with the mark of its status in the last two columns."""
    if status is None:
        return Text(" " * indent)
    return Text.assemble(" " * (indent - _INDENT), (MARKS[status], _STYLES[status]), " ")


def _starts_paragraph(block: Block, previous: Block | None) -> bool:
    nested = isinstance(previous, Line | Code) and previous.depth > 0
    if isinstance(block, Line):
        return nested and not block.depth
    return previous is not None and not isinstance(block, Code)
