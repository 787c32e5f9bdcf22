"""Tables that fit the page whole, where those of Rich would cut names and numbers."""

from rich.text import Text

from cmgate.reports.outline.blocks import Grid, quiet
from cmgate.reports.text.page import INDENT, Page, margin

_GAP = 2
_LEAST_FOR_NAMES = 10
_SHORT_HEADING = 9
_LEGEND = "Shading is the share of the actual class."


def table_lines(page: Page, table: Grid) -> list[Text]:
    """Short of room, headings take two lines, then spare columns go or the gaps narrow.

    If that is not enough, long names get their own line, or else the columns continue below.
    """
    split = table.text_columns
    # The cells of a matrix end in two columns of shading, which set them apart.
    shading = "  " if table.over else ""
    header = [*table.header[:split], *(name + shading for name in table.header[split:])]
    body = [[*map(page.cell, row)] for row in table.rows]
    room = page.width - INDENT
    layouts = [([header], 1)] if table.over else [([header], _GAP), (_stacked(header), _GAP)]
    if not table.over and not table.spare:
        layouts.append((_stacked(header), 1))
    for heads, gap in layouts:
        grid = [[page.cell(quiet(name)) for name in row] for row in heads] + body
        widths = [max(row[at].cell_len for row in grid if row) for at in range(len(header))]
        numbers = {at: widths[at] + gap for at in range(split, len(widths))}
        for_names = sum(widths[:split]) + _GAP * (split - 1)
        if for_names + sum(numbers.values()) <= room:
            break
    while for_names + sum(numbers.values()) > room and header[max(numbers)] in table.spare:
        numbers.popitem()
    left = room - sum(numbers.values())
    if left < min(for_names, _LEAST_FOR_NAMES):
        left = min(room // 2, room - max(numbers.values()))
    for_names = min(for_names, left)

    lines: list[Text] = []
    for part in _parts(numbers, room - for_names):
        if lines:
            lines.append(Text())
        if table.over:
            lines.append(margin(INDENT + for_names + gap) + page.cell(quiet(table.over)))
        for at, row in enumerate(grid):
            if at < len(heads) and not any(row[column] for column in (*range(split), *part)):
                continue
            line = margin(INDENT, table.statuses.get(at - len(heads)))
            name = _names(row[:split], widths, for_names)
            if name.cell_len > for_names:
                lines += page.wrapped(name, line)
                line, name = margin(INDENT), Text()
            line.append(name).append(" " * (for_names - name.cell_len))
            for column in part if row else []:
                cell = row[column]
                line.append(" " * gap).append(" " * (widths[column] - cell.cell_len), cell.style)
                line.append(cell)
            lines.append(line)
    dropped = ", ".join(header[max(numbers) + 1 :])
    footer = _LEGEND if table.over else dropped and f"No room for {dropped}."
    return lines + (page.wrapped(page.cell(quiet(footer)), margin(INDENT)) if footer else [])


def _stacked(header: list[str]) -> list[list[str]]:
    """`precision_macro` as `precision` above `macro`."""
    halves = [
        name.rpartition("_")
        if len(name) > _SHORT_HEADING or name.endswith(("_macro", "_micro"))
        else ("", "", name)
        for name in header
    ]
    rows = [[above for above, _, _ in halves], [below for _, _, below in halves]]
    return [row for row in rows if any(row)]


def _names(cells: list[Text], widths: list[int], room: int) -> Text:
    """A row's text columns: lined up if there is room, or else one after another."""
    if sum(widths[: len(cells)]) + _GAP * (len(cells) - 1) > room:
        return Text(" → ").join(cells)
    padded = (
        cell + " " * (width - cell.cell_len) for cell, width in zip(cells, widths, strict=False)
    )
    return Text(" " * _GAP).join(padded)


def _parts(widths: dict[int, int], room: int) -> list[list[int]]:
    """The columns, in runs that fit."""
    parts: list[list[int]] = [[]]
    for column, width in widths.items():
        if parts[-1] and sum(widths[at] for at in parts[-1]) + width > room:
            parts.append([])
        parts[-1].append(column)
    return parts
