"""Sections about the classes: the confusion matrix and the per-class report."""

from collections import Counter
from typing import Any

import polars as pl

from cmgate.errors import counted
from cmgate.reports import View, selection
from cmgate.reports.outline.blocks import (
    Cell,
    Section,
    Span,
    Table,
    filled_table,
    more,
    quiet,
    strong,
)
from cmgate.reports.wording import amount, number, percent, shortened
from cmgate.result import Result

_MOST_IN_GRID = 12
_INVALID = "(invalid)"
_PER_CLASS = {"precision": "precision", "recall": "recall", "f1": "f1-score"}
_PER_CLASS_SCORES = {"roc_auc": "roc_auc", "average_precision": "avg precision"}


def matrix(result: Result, view: View, top: int) -> Section | None:
    """The whole matrix where it fits on the page, or else its largest wrong cells."""
    cells = result.matrix.filter(id=0)
    if cells.is_empty():
        return None
    size = "weight" if "weight" in cells else "count"
    unit = "sums of weights" if size == "weight" else "rows"
    if len(result.classes) <= _MOST_IN_GRID:
        grid = _grid(result.classes, cells.select("actual", "predicted", size).rows(), view)
        if grid:
            return Section("Confusion matrix", [grid], f"in {unit}", detail=True)

    wrong, left_out = selection.commonest_confusions(result, top)
    totals = cells.group_by("actual").agg(total=pl.col(size).sum())
    shown = wrong.join(totals, on="actual", maintain_order="left")
    rows = [
        [actual, predicted or _INVALID, amount(value), percent(value / total) if total else ""]
        for actual, predicted, value, total in shown["actual", "predicted", size, "total"].rows()
    ]
    table = Table(["actual", "predicted", unit, "share of actual"], rows, text_columns=2)
    return Section(
        "Commonest confusions",
        [table, *more(left_out, "confusion")] if rows else [],
        f"among {counted(len(result.classes), 'class', 'classes')}",
        detail=True,
    )


def _grid(classes: list[str], cells: list[tuple[Any, ...]], view: View) -> Table | None:
    sizes = {(actual, predicted): size for actual, predicted, size in cells}
    totals: Counter[str] = Counter()
    for actual, _, size in cells:
        totals[actual] += size

    def cell(actual: Any, predicted: str | None) -> Span:
        size = sizes.get((actual, predicted), 0)
        tone = "pass" if actual == predicted else "fail"
        return Span(amount(size), tone, size / totals[actual] if size else 0)

    invalid = [None] if any(predicted is None for _, predicted in sizes) else []
    down: list[str | None] = [*classes]
    across: list[str | None] = [*classes, *invalid]
    axes = ["actual", "predicted"]
    body = [[cell(actual, predicted) for predicted in across] for actual in down]
    if view.transpose:
        down, across, axes = across, down, axes[::-1]
        body = [list(column) for column in zip(*body, strict=True)]

    # Where the names are too long to head the columns, the rows are lettered and lend them that.
    names = {name: shortened(name or _INVALID, 24) for name in (*classes, *invalid)}
    letters = {name: chr(ord("A") + at) for at, name in enumerate(classes)}
    lettered: dict[str | None, str] = {name: f"{letters[name]}: {names[name]}" for name in classes}
    for stubs, heads in ((names, names), (names | lettered, names | letters)):
        header = [axes[0], *(heads[name] for name in across)]
        rows = [[strong(stubs[name]), *row] for name, row in zip(down, body, strict=True)]
        columns = zip(header, *([part.text for part in row] for row in rows), strict=True)
        if sum(max(map(len, column)) + 4 for column in columns) <= view.width or len(classes) < 3:
            return Table(header, rows, over=axes[1])
    return None


def per_class(result: Result, top: int) -> Section | None:
    """Laid out as scikit-learn's classification report."""
    shown, left_out = selection.worst_classes(result, top)
    offered = _PER_CLASS | (_PER_CLASS_SCORES if len(result.classes) > 2 else {})
    headings = {name: heading for name, heading in offered.items() if name in shown}
    if shown.is_empty() or not headings:
        return None
    rows: list[list[Cell]] = [
        [row["class"], *(number(row[name]) for name in headings), amount(row["support"])]
        for row in shown.to_dicts()
    ]
    rows.append([])
    overall = result.metrics.row(0, named=True)
    support = amount(result.per_class.filter(id=0)["support"].sum())
    averages = ["macro", "weighted"]
    if result.run.get("task") == "multilabel":
        averages.insert(0, "micro")
    elif "accuracy" in overall:
        values = (number(overall["accuracy"]) if name == "f1" else "" for name in headings)
        rows.append([quiet("accuracy"), *values, support])
    for average in averages:
        keys = [f"{name}_{average}" for name in headings]
        if any(key in overall for key in keys):
            values = (number(overall[key]) if key in overall else "" for key in keys)
            rows.append([quiet(f"{average} avg"), *values, support])
    return Section(
        "Per class",
        [
            filled_table(["class", *headings.values(), "support"], rows),
            *more(left_out, "class", "classes"),
        ],
        "worst first" if left_out else "",
        detail=True,
    )
