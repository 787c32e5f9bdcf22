"""Choose what each part of a result's page shows."""

from typing import Any

import polars as pl

from cmgate.reports import View, selection, wording
from cmgate.reports.html import plots
from cmgate.reports.html.charts import Scale
from cmgate.reports.html.checks import shown_checks
from cmgate.reports.html.heatmaps import heatmaps
from cmgate.reports.html.page import fill
from cmgate.reports.html.segments import segment_table
from cmgate.reports.outline.blocks import span
from cmgate.reports.outline.metrics import change, row
from cmgate.result.run_result import RunResult

_LIST_ROWS = 20
_MOST_LIST_ROWS = 100
_MOST_CURVES = 10
_CLASS_COLUMNS = ("precision", "recall", "f1", "roc_auc", "average_precision", "support")


def report_page(result: RunResult, view: View) -> str:
    limit = min(view.top or _LIST_ROWS, _MOST_LIST_ROWS)
    segments = segment_table(result, view.top)
    classes = selection.worst_classes(result, limit)
    return fill(
        "report.html",
        result=result,
        run=result.run,
        view=view,
        limit=limit,
        verdict=wording.verdict_word(result),
        outcome=wording.outcome(result),
        checks=shown_checks(result, view.top),
        focus=selection.focus(result),
        overall=row(result.metrics, 0),
        intervals=row(result.intervals, 0),
        undefined=row(result.undefined, 0),
        baseline=row(result.baseline, 0),
        comparison=_comparison(result),
        heatmaps=heatmaps(result, segments.ids if segments else result.segments["id"].clear()),
        confusions=selection.commonest_confusions(result, limit),
        classes=classes,
        class_columns=[
            name for name in (*_CLASS_COLUMNS, "tp", "fp", "fn", "tn") if name in classes.frame
        ],
        segments=segments,
        fairness=_fairness(result, limit),
        trends=plots.trends(result),
        curves={curve["of"]: plots.curve_charts(curve) for curve in result.curves[:_MOST_CURVES]},
    )


def _comparison(result: RunResult) -> dict[str, Any] | None:
    """The metrics checked against the baseline, then those in focus, with one scale for rates."""
    checked = [check["metric"] for check in result.summary if check["kind"] == "change"]
    candidate, baseline = row(result.metrics, 0), row(result.baseline, 0)
    pairs = {
        name: (baseline[name], candidate[name])
        for name in [*checked, *selection.focus(result)]
        if name in baseline and name in candidate
    }
    rates = [
        name
        for name, pair in pairs.items()
        if all(value is not None and abs(value) <= 1 for value in pair)
    ]
    scale = Scale.around(value for name in rates for value in pairs[name])
    changes = {name: span(change(result, name, new, old)) for name, (old, new) in pairs.items()}
    return {"pairs": pairs, "changes": changes, "rates": rates, "scale": scale} if pairs else None


def _fairness(result: RunResult, limit: int) -> dict[str, Any] | None:
    """Each reference, followed by the groups furthest from it."""
    if result.fairness.is_empty():
        return None
    widest, left_out = selection.widest_gaps(result, limit)
    ids = []
    for (reference,), groups in widest.group_by("reference", maintain_order=True):
        ids += [reference, *groups["id"]]
    cells = result.fairness.filter(pl.col("id").is_in(ids))
    return {
        "groups": result.segments[ids].to_dicts(),
        "references": set(widest["reference"]),
        "metrics": result.fairness["metric"].unique(maintain_order=True).to_list(),
        "cells": cells.rows_by_key(["id", "metric"], named=True, unique=True),
        "left_out": left_out,
    }
