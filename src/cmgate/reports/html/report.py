"""Choose what each part of a result's page shows."""

from typing import Any, NamedTuple

from cmgate.reports import View, changes, selection, wording
from cmgate.reports.html import plots
from cmgate.reports.html.charts import Scale
from cmgate.reports.html.checks import shown_checks
from cmgate.reports.html.heatmaps import heatmaps, tag_tables
from cmgate.reports.html.page import fill
from cmgate.reports.html.segments import segment_table
from cmgate.reports.names import finding_name, short_names, with_plain_ranges
from cmgate.reports.outline.metrics import row
from cmgate.result.run_result import RunResult

_LIST_ROWS = 20
_MOST_LIST_ROWS = 100
_CONFUSIONS = 10
_MOST_CURVES = 10
_CLASS_COLUMNS = ("precision", "recall", "f1")
_OF_SCORES = ("roc_auc", "average_precision")  # of two classes, the overall ones say it all
_CELLS = ("tp", "fp", "fn", "tn")


def report_page(result: RunResult, view: View) -> str:
    result = with_plain_ranges(result)
    limit = min(view.top or _LIST_ROWS, _MOST_LIST_ROWS)
    segments = segment_table(result, view.top)
    ids = segments.ids if segments else result.segments["id"].clear()
    classes = selection.worst_classes(result, limit)
    of_scores = _OF_SCORES if len(result.classes) > 2 else ()
    class_columns = [
        *_CLASS_COLUMNS,
        *of_scores,
        "support",
        *selection.class_metrics(result),
        *_CELLS,
    ]
    curves = result.curves[:_MOST_CURVES]
    return fill(
        "report.html",
        result=result,
        run=result.run,
        view=view,
        limit=limit,
        verdict=wording.verdict_word(result),
        outcome=wording.outcome(result),
        notes=wording.run_notes(result),
        labelled=wording.has_labels(result),
        checks=shown_checks(result, view.top, ids),
        findings=[(finding_name(finding), finding) for finding in result.findings[:limit]],
        focus=selection.focus(result),
        overall=row(result.metrics, 0),
        intervals=row(result.intervals, 0),
        undefined=row(result.undefined, 0),
        baseline=row(result.baseline, 0),
        comparison=_comparison(result, limit),
        heatmaps=heatmaps(result, ids),
        tags=tag_tables(result, ids),
        confusions=selection.commonest_confusions(result, limit if view.top else _CONFUSIONS),
        classes=classes,
        class_names=dict(zip(result.classes, short_names(result.classes, 40), strict=True)),
        class_columns=[name for name in dict.fromkeys(class_columns) if name in classes.frame],
        segments=segments,
        fairness=[_fairness(result, groups) for groups in selection.fairness_groups(result, limit)],
        trends=plots.trends(result),
        curves={curve["of"]: plots.curve_charts(result, curve) for curve in curves},
    )


class _Change(NamedTuple):
    segment: dict[str, Any]
    metric: str
    before: float | None
    after: float | None
    bounds: list[float] | None
    direction: str | None


def _comparison(result: RunResult, limit: int) -> dict[str, Any] | None:
    """The metrics checked against the baseline and those in focus, and the segments that lost."""

    def change(at: int, name: str, direction: str | None) -> _Change:
        values = result.baseline[name][at], result.metrics[name][at]
        bounds = row(result.changes, at).get(name)
        return _Change(row(result.segments, at), name, *values, bounds, direction)

    checked = [check["metric"] for check in result.summary if check["kind"] == "change"]
    overall = [
        change(0, name, changes.directions(result, name)[0])
        for name in dict.fromkeys([*checked, *selection.focus(result)])
        if name in result.baseline and name in result.metrics
    ]
    if not overall:
        return None
    rates = {
        each.metric: (each.before, each.after)
        for each in overall
        if all(value is not None and abs(value) <= 1 for value in (each.before, each.after))
    }
    worse = changes.regressions(result)
    return {
        "overall": sorted(overall, key=lambda each: each.direction != "worse"),
        "rates": rates,
        "scale": Scale.around(value for pair in rates.values() for value in pair),
        "worse": [change(at, name, "worse") for at, name in worse.head(limit).rows()],
        "more_worse": worse.height - limit,
    }


def _fairness(result: RunResult, groups: selection.Chosen) -> dict[str, Any]:
    cells = groups.frame
    return {
        "against": wording.reference_words(result, cells),
        "groups": cells.unique("id", keep="first", maintain_order=True).to_dicts(),
        "metrics": cells["metric"].unique(maintain_order=True).to_list(),
        "cells": cells.rows_by_key(["id", "metric"], named=True, unique=True),
        "selected": dict(cells.drop_nulls("count")["id", "count"].rows()),
        "left_out": groups.left_out,
    }
