"""Tables that fit the page whole, where those of Rich would cut names and numbers."""

from rich.text import Text

from cmgate.reports.outline.blocks import Table, quiet
from cmgate.reports.text.page import INDENT, Page, margin

_GAP = 2
_LEAST_FOR_NAMES = 10
_LEGEND = "Shading is the share of the actual class."


def table_lines(page: Page, table: Table) -> list[Text]:
    """A name that is too long gets its own line. Columns that still do not fit continue below."""
    split = table.text_columns
    # The cells of a matrix end in two columns of shading, which set them apart.
    gap, shading = (1, "  ") if table.over else (_GAP, "")
    header = [*table.header[:split], *(name + shading for name in table.header[split:])]
    grid = [[*map(page.cell, row)] for row in ([*map(quiet, header)], *table.rows)]
    widths = [max(row[at].cell_len for row in grid if row) for at in range(len(header))]
    numbers = {at: widths[at] + gap for at in range(split, len(widths))}

    room = page.width - INDENT
    for_names = sum(widths[:split]) + _GAP * (split - 1)
    left = room - sum(numbers.values())
    for_names = min(for_names, left if left >= _LEAST_FOR_NAMES else max(left, room // 3))
    names = [_names(row[:split], widths, for_names) for row in grid]

    lines: list[Text] = []
    for part in _parts(numbers, room - for_names):
        if lines:
            lines.append(Text())
        if table.over:
            lines.append(margin(INDENT + for_names + gap) + page.cell(quiet(table.over)))
        for at, (name, row) in enumerate(zip(names, grid, strict=True)):
            line = margin(INDENT, table.statuses.get(at - 1))
            if name.cell_len > for_names:
                lines += page.wrapped(name, line)
                line, name = margin(INDENT), Text()
            line.append(name).append(" " * (for_names - name.cell_len))
            for column in part if row else []:
                cell = row[column]
                line.append(" " * gap).append(" " * (widths[column] - cell.cell_len), cell.style)
                line.append(cell)
            lines.append(line)
    return lines + (page.wrapped(page.cell(quiet(_LEGEND)), margin(INDENT)) if table.over else [])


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
