"""What a picture draws: the numbers and names of one confusion matrix for each panel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmgate.errors import counted
from cmgate.reports import selection
from cmgate.reports.grids import EXTRA_COLUMNS, matrix_grids
from cmgate.reports.names import short_names
from cmgate.result.run_result import RunResult

_MOST_CLASSES = 50
_KEPT_CLASSES = 30
_MOST_PANELS = 25
_MOST_CELLS = 10_000  # over all panels
_LONGEST_NAME = 28
_OUTCOMES = {"tp": "found", "fn": "missed", "fp": "false alarm", "tn": "rightly absent"}


@dataclass(frozen=True)
class Panel:
    segment: str  # its label; empty for all rows
    total: int  # its rows
    axes: tuple[str, str]  # what the rows are, and what the columns are
    rows: list[str]
    columns: list[str]
    sizes: NDArray[np.float64]
    shares: NDArray[np.float64]  # of the actual class

    def transposed(self) -> Self:
        turned = replace(self, sizes=self.sizes.T, shares=self.shares.T)
        return replace(turned, axes=self.axes[::-1], rows=self.columns, columns=self.rows)


def panels(result: RunResult, ids: Sequence[int]) -> tuple[list[Panel], list[str]]:
    """A panel for each of these segments, and sentences on what they leave out."""
    every = result.segments[list(ids)]
    remarks = []
    shown = every
    classes = len(result.classes)
    most = min(_MOST_PANELS, _MOST_CELLS // min(classes, _MOST_CLASSES) ** 2)
    if every.height > most:
        ranked = selection.worst_segments(result, result.segments.height).frame
        shown = ranked.filter(pl.col("id").is_in(every["id"].implode())).head(most)
        remarks.append(f"These are the worst {shown.height} of {counted(every.height, 'segment')}.")
    if classes > _MOST_CLASSES:
        remarks.append(f"Of {classes:,} classes, only those with the most errors are drawn.")
    if selection.has_tags(result):
        return [_tag_panel(result, segment) for segment in shown.to_dicts()], remarks
    names = short_names(result.classes, _LONGEST_NAME)
    grids = matrix_grids(result, shown["id"], _MOST_CLASSES, _KEPT_CLASSES)
    pairs = zip(shown.to_dicts(), grids.to_dicts(), strict=True)
    return [_class_panel(segment, grid, names) for segment, grid in pairs], remarks


def _class_panel(segment: dict[str, Any], grid: dict[str, Any], names: list[str]) -> Panel:
    rows = [names[at] for at in grid["classes"]] if grid["classes"] else names
    actual, predicted, size = (grid[key] or [] for key in ("actual", "predicted", "size"))
    extras = {at: name for at, name in EXTRA_COLUMNS.items() if at in predicted}
    columns = dict(enumerate(rows)) | extras
    sizes = np.zeros((len(rows), len(columns)))
    sizes[actual, [list(columns).index(at) for at in predicted]] = size
    axes = ("Actual", "Predicted")
    return Panel(*_heading(segment), axes, rows, [*columns.values()], sizes, _shares(sizes))


def _tag_panel(result: RunResult, segment: dict[str, Any]) -> Panel:
    """A multilabel table has a matrix for each tag, whose four cells make a row here."""
    tags = selection.worst_classes(result, _MOST_CLASSES, segment["id"]).frame
    sizes = tags.select(list(_OUTCOMES)).to_numpy().astype(float)
    shares = np.hstack([_shares(sizes[:, :2]), _shares(sizes[:, 2:])])
    rows = short_names(tags["class"].to_list(), _LONGEST_NAME)
    columns = [f"{words} ({cell})" for cell, words in _OUTCOMES.items()]
    return Panel(*_heading(segment), ("Tag", "Outcome"), rows, columns, sizes, shares)


def _heading(segment: dict[str, Any]) -> tuple[str, int]:
    return segment["label"] if segment["id"] else "", segment["rows"]


def _shares(sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    totals = sizes.sum(axis=1, keepdims=True)
    return sizes / np.where(totals > 0, totals, 1)
