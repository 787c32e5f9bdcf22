"""The report for a pull request or a step summary: the outline, in GitHub's Markdown."""

import re
from dataclasses import replace

from cmgate.reports import View
from cmgate.reports.escaping import guard_line_starts, printable
from cmgate.reports.outline import outline, usual_top
from cmgate.reports.outline.blocks import Block, Cell, Code, Grid, Line, Link, Section, span
from cmgate.reports.wording import is_address, outcome, shortened, verdict_word
from cmgate.result.run_result import RunResult

# A comment holds 65,536 characters. The rest is room for whoever posts it to add a marker.
MOST_BYTES = 65_000
_MOST_LINES = 512
_LONGEST_TEXT = 600
_LONGEST_CODE = 4000
_PAGE_WIDTH = 140
_POINTER = "To get everything, run again with `--out result.json`."

_ICONS = {"pass": "✅", "fail": "❌", "error": "🛑", "warn": "⚠️"}
_ICONS |= {"inconclusive": "❔", "waived": "🔕", "skipped": "⏭️"}

_WORD_OR_MARKUP = re.compile(r"([\w@#:/.+-]+)|[\\`*\[\]<>|~&$]")
# GitHub makes these into mentions, links and emoji even when escaped, but never inside code.
_LIVE_WORD = re.compile(r"@\w|#\d|\bGH-\d|://|\bwww\.|:[\w+-]*[a-z+][\w+-]*:", re.IGNORECASE)
_MARKUP_IN_WORD = re.compile(r"#|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")


def render(result: RunResult, view: View) -> str:
    """Lists are halved until the report fits a comment."""
    word = verdict_word(result)
    icon = _ICONS[result.status] if word == result.status.upper() else "🔎"
    title = f"## {icon} {word} {escaped(result.name or '')}".rstrip()
    head = title if result.error else f"{title}\n\n**{escaped(outcome(result))}**"
    top = view.top and min(view.top, _MOST_LINES)
    view = replace(view, width=_PAGE_WIDTH, top=top, verbose=True)  # the details fold away
    while True:
        report = "\n\n".join([head, *map(_section, outline(result, view))]) + "\n"
        if len(report.encode()) <= MOST_BYTES:
            return guard_line_starts(report)
        if view.top == 1:
            return f"{head}\n\nThe details are too long for a comment. {_POINTER}\n"
        view = replace(view, top=(view.top or usual_top(result)) // 2)


def escaped(text: str) -> str:
    """Inline Markdown that shows exactly this text, and notifies nobody."""
    return _WORD_OR_MARKUP.sub(_escape, printable(shortened(text, _LONGEST_TEXT)))


def _escape(match: re.Match[str]) -> str:
    if word := match[1]:
        return f"`{word}`" if _LIVE_WORD.search(word) else _MARKUP_IN_WORD.sub(r"\\\g<0>", word)
    # An escaped backtick would still join the backtick of a code span beside it.
    return "&#96;" if match[0] == "`" else f"\\{match[0]}"


def _section(section: Section) -> str:
    body = ""
    in_list = False
    for block in section.blocks:
        listed = isinstance(block, Line | Code)
        body += ("\n" if listed and in_list else "\n\n") + _block(block)
        in_list = listed
    if section.detail:
        subtitle = (
            f"\n\n{escaped(section.subtitle[0].upper() + section.subtitle[1:])}."
            if section.subtitle
            else ""
        )
        return f"<details><summary>{section.title}</summary>{subtitle}{body}\n\n</details>"
    subtitle = f" ({escaped(section.subtitle)})" if section.subtitle else ""
    return f"### {section.title}{subtitle}{body}" if section.title else body.lstrip()


def _block(block: Block) -> str:
    match block:
        case Line(parts, depth, status):
            text = _BLOCK_START.sub(r"\1\\", "".join(map(_cell, parts)).strip())
            return f"{'  ' * depth}- {_icon(status)}{text}"
        case Code(lines, language, depth):
            if sum(map(len, lines)) > _LONGEST_CODE:
                return f"{'  ' * depth}(Too long for a comment. {_POINTER})"
            fence = "`" * max(2, *map(len, re.findall("`*", " ".join(lines)))) + "`"
            return "\n".join("  " * depth + line for line in (fence + language, *lines, fence))
        case Link(label, target):
            return f"**{label}:** {f'<{target}>' if is_address(target) else escaped(target)}"
        case Grid():
            return _table(block)


def _table(table: Grid) -> str:
    names = table.text_columns
    header = [
        escaped(f"{table.over} {name}".strip() if at >= names else name)
        for at, name in enumerate(table.header)
    ]
    lines = [header, [":--"] * names + ["--:"] * (len(header) - names)]
    for at, row in enumerate(table.rows):
        if row:
            lines.append([_icon(table.statuses.get(at)) + _cell(row[0]), *map(_cell, row[1:])])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _icon(status: str | None) -> str:
    return f"{_ICONS[status]} " if status else ""


def _cell(cell: Cell) -> str:
    text, tone, shade, _ = span(cell)
    bold = tone == ("strong" if shade is None else "pass") and text.strip()
    return f"**{escaped(text.strip())}**" if bold else escaped(text)
