"""The report for a terminal or a log: the outline, fitted to the width and styled by Rich."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.text import Text

from cmgate.reports import View
from cmgate.reports.escaping import guard_line_starts, printable
from cmgate.reports.outline import outline
from cmgate.reports.outline.blocks import Block, Code, Grid, Line, Link, Section, Span, strong
from cmgate.reports.text.page import INDENT, STYLES, Page, margin
from cmgate.reports.text.table import table_lines
from cmgate.reports.wording import is_address, verdict_line, verdict_word
from cmgate.result.run_result import RunResult


class Chapter(NamedTuple):
    """A run's report, or one gate's part of a history."""

    status: str
    name: str
    sections: list[Section]


def render(result: RunResult, view: View) -> str:
    status = verdict_word(result).lower()
    chapter = Chapter(status, result.name or "", outline(result, view))
    return laid_out([chapter], Span(verdict_line(result), status), view)


def laid_out(chapters: Sequence[Chapter], verdict: Span, view: View) -> str:
    """The verdict is the last line. It is never wrapped, because logs quote it."""
    page = Page(view)
    lines: list[Text] = []
    for status, name, sections in chapters:
        word = status.upper()
        badge = (f" {word} " if view.color else word, f"bold {STYLES[status]} reverse")
        lines += page.wrapped(Text.assemble(badge, "  ", page.cell(strong(name))))
        for at, section in enumerate(each for each in sections if each.blocks):
            if at and not section.title:
                lines.append(Text())
            lines += _section(page, section)
        lines.append(Text())
    lines.append(Text.assemble((printable(verdict.text), f"bold {STYLES[verdict.tone]}")))
    return guard_line_starts("".join(map(page.painted, lines)))


def _section(page: Page, section: Section) -> Iterator[Text]:
    if section.title:
        yield Text()
        subtitle = f"  {printable(section.subtitle)}" if section.subtitle else ""
        yield from page.wrapped(Text.assemble((section.title, "bold"), (subtitle, "dim")))
    previous: Block | None = None
    for block in section.blocks:
        if _starts_paragraph(block, previous):
            yield Text()
        yield from _block(page, block, INDENT if section.title else 0)
        previous = block


def _starts_paragraph(block: Block, previous: Block | None) -> bool:
    if isinstance(block, Line):
        return not block.depth and isinstance(previous, Line | Code) and previous.depth > 0
    return previous is not None and not isinstance(block, Code)


def _block(page: Page, block: Block, indent: int) -> list[Text]:
    match block:
        case Line(parts, depth, status):
            text = Text.assemble(*map(page.cell, parts))
            return page.wrapped(text, margin(indent + INDENT * depth, status))
        case Code(lines, _, depth):
            return [Text.assemble(margin(indent + INDENT * depth), (ln, "cyan")) for ln in lines]
        case Link(label, target):
            text = Text.assemble((f"{label}: ", "bold"), page.cell(target))
            if is_address(target):
                return [margin(indent) + text]
            return page.wrapped(text, margin(indent))
        case Grid():
            return table_lines(page, block)
