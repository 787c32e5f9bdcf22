"""The confusion matrix of all rows, in the fullest form that fits the page."""

from collections.abc import Callable

import polars as pl
from rich.cells import cell_len

from cmgate.errors import counted
from cmgate.reports import View, selection
from cmgate.reports.escaping import printable
from cmgate.reports.names import short_names
from cmgate.reports.outline.blocks import Grid, Section, Span, more, strong
from cmgate.reports.wording import amount, percent, size_unit
from cmgate.result.run_result import RunResult

MATRIX_TITLE = "Confusion matrix"

_MOST_IN_GRID = 12
_LONGEST_NAME = 30
_INVALID = "(invalid)"


def sections(result: RunResult, view: View, top: int) -> list[Section]:
    """Counts if they fit. Otherwise shares if they do, and the largest wrong cells as counts."""
    unit = size_unit(result)
    size = pl.col("weight" if "weight" in result.cells else "count")
    cells = result.cells.filter(id=0).select(
        "actual", "predicted", size=size, share=(size / size.sum().over("actual")).fill_nan(0)
    )
    if cells.is_empty():
        return []
    grids = []
    if len(result.classes) <= _MOST_IN_GRID:
        if grid := _grid(result.classes, cells, view, lambda size, _: amount(size)):
            subtitle = f"{'sums' if unit.endswith('weight') else 'counts'} of {unit}"
            return [Section(MATRIX_TITLE, [grid], subtitle, detail=True)]
        if grid := _grid(result.classes, cells, view, lambda _, share: percent(share)):
            subtitle = f"shares of the actual class's {unit}"
            grids.append(Section(MATRIX_TITLE, [grid], subtitle, detail=True))

    wrong, left_out = selection.commonest_confusions(result, top)
    shown = wrong["actual", "predicted"].join(
        cells, on=["actual", "predicted"], nulls_equal=True, maintain_order="left"
    )
    names = dict(zip(result.classes, short_names(result.classes, view.width // 3), strict=True))
    rows = [
        [names[actual], names.get(predicted, _INVALID), amount(size), percent(share)]
        for actual, predicted, size, share in shown.rows()
    ]
    table = Grid(["actual", "predicted", unit, "share of actual"], rows, text_columns=2)
    blocks = [table, *more(left_out, "confusion")] if rows else []
    among = f"among {counted(len(result.classes), 'class', 'classes')}"
    return [*grids, Section("Commonest confusions", blocks, among, detail=True)]


def _grid(
    classes: list[str], cells: pl.DataFrame, view: View, words: Callable[[float, float], str]
) -> Grid | None:
    found = {(actual, predicted): (size, share) for actual, predicted, size, share in cells.rows()}

    def cell(actual: str | None, predicted: str | None) -> Span:
        size, share = found.get((actual, predicted), (0, 0))
        return Span(words(size, share), "pass" if actual == predicted else "fail", share)

    every: list[str | None] = [*classes, *[None] * cells["predicted"].has_nulls()]
    axes, down, across = ["actual", "predicted"], every[: len(classes)], every
    body = [[cell(actual, predicted) for predicted in across] for actual in down]
    if view.transpose:
        axes, down, across = axes[::-1], across, down
        body = [list(column) for column in zip(*body, strict=True)]

    # Names that are too long to head the columns are replaced there by their rows' letters.
    names = {name: name or _INVALID for name in every}
    letters = {name: chr(ord("A") + at) if name else _INVALID for at, name in enumerate(every)}
    short = zip(classes, short_names(classes, _LONGEST_NAME), strict=True)
    lettered = names | {name: f"{letters[name]}: {stub}" for name, stub in short}
    for stubs, heads in ((names, names), (lettered, letters)):
        header = [axes[0], *(heads[name] for name in across)]
        rows = [[strong(stubs[name]), *row] for name, row in zip(down, body, strict=True)]
        columns = zip(header, *([part.text for part in row] for row in rows), strict=True)
        # Each column has a gap and shading beside its text; the first has the margin instead.
        if (
            sum(max(cell_len(printable(text)) for text in column) + 3 for column in columns)
            <= view.width
        ):
            return Grid(header, rows, over=axes[1])
    return None
