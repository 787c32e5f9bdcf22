"""The report inside a notebook: the outline, as a fragment of HTML.

It has no style sheet, script or id, so it cannot touch the page around it, and it survives where
a notebook is shown without trust. Text takes its colour from the page, light or dark.
"""

from collections.abc import Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, tostring

from cmgate.reports import View
from cmgate.reports.escaping import printable
from cmgate.reports.outline import outline
from cmgate.reports.outline.blocks import MARKS, Block, Cell, Code, Grid, Line, Link, Section, span
from cmgate.reports.outline.matrix import MATRIX_TITLE
from cmgate.reports.wording import has_verdict, is_address, outcome, shortened, verdict_word
from cmgate.result.run_result import RunResult

_PAGE_WIDTH = 140
_LONGEST_TEXT = 2000
_GOOD, _BAD, _WARY, _PLAIN = "#2a9150", "#dc4446", "#b57d00", "#3f7fe0"
_COLOURS = {"pass": _GOOD, "fail": _BAD, "error": _BAD, "warn": _WARY, "inconclusive": _WARY}
_TONES = {tone: f"color:{colour}" for tone, colour in _COLOURS.items()}
_TONES |= {"strong": "font-weight:600", "quiet": "opacity:0.75"}
_SHADES = {"pass": "63,127,224", "fail": "224,112,26"}
_RULE = "1px solid rgba(128,128,128,0.3)"


def render(result: RunResult, view: View) -> str:
    colour = _COLOURS[result.status] if has_verdict(result) else _PLAIN
    root = Element("div", style="max-width:60em;line-height:1.45;text-align:left")
    head = _add(root, "div", f"border-left:4px solid {colour};padding:0.2em 0.7em;font-size:1.1em")
    _add(head, "b", f"color:{colour};margin-right:0.5em", verdict_word(result))
    _add(head, "b", text=f" {result.name or ''}")
    if not result.error:
        _add(head, "div", text=outcome(result))
    for section in outline(result, replace(view, width=_PAGE_WIDTH, verbose=True)):
        is_background = section.detail and section.title != MATRIX_TITLE
        _section(root, section, folded=is_background and bool(result.summary))
    return tostring(root, encoding="unicode", method="html") + "\n"


def _add(parent: Element, tag: str, style: str = "", text: str = "") -> Element:
    element = SubElement(parent, tag, {"style": style} if style else {})
    element.text = printable(shortened(text, _LONGEST_TEXT))
    return element


def _section(root: Element, section: Section, folded: bool) -> None:
    box = _add(root, "details" if section.title else "div", "margin:0.6em 0")
    if section.title:
        if not folded:
            box.set("open", "")
        summary = _add(box, "summary", "cursor:pointer;display:list-item")
        _add(summary, "b", text=section.title)
        _add(summary, "span", _TONES["quiet"], f" {section.subtitle}")
    for block in section.blocks:
        _block(box, block)


def _block(box: Element, block: Block) -> None:
    match block:
        case Line(parts, depth, status):
            line = _add(box, "div", f"margin-left:{depth * 1.2:g}em")
            _mark(line, status)
            for text, tone, *_ in map(span, parts):
                _add(line, "span", _TONES.get(tone, ""), text)
        case Code(lines, _, depth):
            style = f"margin:0.3em 0 0.3em {depth * 1.2:g}em;white-space:pre-wrap"
            _add(box, "pre", style).text = "\n".join(lines)
        case Link(label, target):
            line = _add(box, "div", text=f"{label}: ")
            if is_address(target):
                _add(line, "a", text=target).attrib.update(href=target, rel="noreferrer")
            else:
                _add(line, "span", text=target)
        case Grid():
            _table(_add(box, "div", "overflow-x:auto"), block)


def _mark(parent: Element, status: str | None) -> None:
    if status:
        _add(parent, "b", _TONES.get(status, ""), f"{MARKS[status]} ")


def _table(box: Element, grid: Grid) -> None:
    table = _add(box, "table", "border-collapse:collapse;margin:0.3em 0;table-layout:auto")
    head, body = _add(table, "thead"), _add(table, "tbody")
    if grid.over:
        above = _add(head, "tr")
        _add(above, "td")
        axis = _add(above, "th", "text-align:center", grid.over)
        axis.set("colspan", str(len(grid.header) - 1))
    rows: list[tuple[Element, str, Sequence[Cell], str | None]] = [(head, "th", grid.header, None)]
    rows += [(body, "td", row, grid.statuses.get(at)) for at, row in enumerate(grid.rows) if row]
    for part, tag, cells, status in rows:
        row = _add(part, "tr")
        for at, cell in enumerate(cells):
            element = _add(row, tag, _cell_style(cell, at < grid.text_columns))
            _mark(element, None if at else status)
            text, tone, shade, _ = span(cell)
            _add(element, "span", _TONES.get(tone, "") if shade is None else "", text)


def _cell_style(cell: Cell, is_name: bool) -> str:
    _, tone, shade, _ = span(cell)
    style = f"padding:0.25em 0.7em;border-bottom:{_RULE};"
    style += "text-align:left" if is_name else "text-align:right;white-space:nowrap"
    if shade:
        style += f";background-color:rgba({_SHADES[tone]},{0.55 * shade**0.5:.2f})"
    return style
