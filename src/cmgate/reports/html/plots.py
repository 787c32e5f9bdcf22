"""A result's line charts: metrics over time segments, and the curves of its scores."""

from dataclasses import replace

import polars as pl

from cmgate.reports import selection
from cmgate.reports.html.charts import UNIT, Chart, Point, Scale, end_ticks
from cmgate.reports.wording import number
from cmgate.result.run_result import Curve, RunResult

_MOST_TIME_COLUMNS = 3
_MOST_METRICS = 4
_MOST_PERIODS = 750
_DIAGONAL: list[Point] = [(0, 0), (1, 1)]


def trends(result: RunResult) -> list[Chart]:
    """For each time column, the metrics checked over it, then those in focus."""
    kinds = result.run.get("segment_kinds", {})
    of_segment = pl.col("class").is_null() | pl.col("class").eq_missing(result.positive)
    charts = []
    for column in [name for name, kind in kinds.items() if kind == "time"][:_MOST_TIME_COLUMNS]:
        periods = result.segments.filter(pl.col("by") == [column])
        periods = periods.with_columns(period=pl.col("values").list.first()).drop_nulls("period")
        if periods.height < 2:
            continue
        entries = selection.ranked_entries(result).filter(pl.col("by") == [column], of_segment)
        checks = {
            at: result.summary[at]
            for at in entries["check"].unique(maintain_order=True)
            if result.summary[at]["kind"] == "value"
        }
        names = [*(check["metric"] for check in checks.values()), *selection.focus(result)]
        names = [name for name in dict.fromkeys(names) if name in result.metrics]
        for name in names[:_MOST_METRICS]:
            own = [at for at, check in checks.items() if check["metric"] == name]
            charts.append(_trend(result, name, periods, entries.filter(pl.col("check").is_in(own))))
    return charts


def _trend(result: RunResult, name: str, periods: pl.DataFrame, entries: pl.DataFrame) -> Chart:
    shown = periods.tail(_MOST_PERIODS)
    ids, labels = shown["id"], shown["period"].to_list()
    values = result.metrics[name][ids].to_list()
    before = result.baseline[name][ids].to_list() if name in result.baseline else []
    bounds = result.intervals[name][ids].to_list() if name in result.intervals else []
    band = [(at, low, high) for at, (low, high) in enumerate(p or (None, None) for p in bounds)]
    allowed = {limit for at in entries["check"].unique() for limit in result.summary[at]["allowed"]}
    limits = sorted(limit for limit in allowed if limit is not None)
    statuses = selection.with_breaches(shown, entries)["status"]
    x = Scale.around([0, shown.height - 1], margin=0.02)
    left_out = f"the last {shown.height:,} of {periods.height:,} periods"
    return Chart(
        f"{name} by {shown['by'][0][0]}",
        x,
        Scale.around([*values, *before, *limits, *(bound for _, *pair in band for bound in pair)]),
        end_ticks(x, range(shown.height), labels),
        list(enumerate(values)),
        note=left_out if shown.height < periods.height else "",
        comparison=list(enumerate(before)),
        band=band,
        limits=limits,
        tips=[f"{label}: {number(value)}" for label, value in zip(labels, values, strict=True)],
        breaches={at: status for at, status in enumerate(statuses) if status},
    )


def curve_charts(result: RunResult, curve: Curve) -> list[Chart]:
    bins = [
        f"{rows:,.0f} rows: mean score {number(score)}, observed {number(share)}"
        for score, share, rows in curve["calibration"]
    ]
    roc = _square("ROC", curve["roc"], "false positive rate", "recall", dashed="chance")
    precision = _square("Precision and recall", curve["precision_recall"], "recall", "precision")
    words = (
        f"cutoff in use: {cutoff}" if (cutoff := result.run.get("cutoff")) else "the predictions"
    )
    false_positive_rate, recall, its_precision = curve.get("in_use") or (None, None, None)
    charts = [
        _marked(roc, false_positive_rate, recall, words),
        _marked(precision, recall, its_precision, words),
        _square("Calibration", curve["calibration"], "mean score", "observed share", "ideal", bins),
    ]
    return [chart for chart in charts if chart.points]


def _marked(chart: Chart, x: float | None, y: float | None, words: str) -> Chart:
    return chart if x is None or y is None else replace(chart, mark=(x, y, words))


def _square(
    title: str,
    points: list[list[float]],
    x_name: str,
    y_name: str,
    dashed: str = "",
    tips: list[str] | None = None,
) -> Chart:
    return Chart(
        title,
        UNIT,
        UNIT,
        UNIT.ticks(),
        [(x, y) for x, y, *_ in points if x is not None],
        note=f"dashed: {dashed}" if dashed else "",
        x_name=x_name,
        y_name=y_name,
        comparison=_DIAGONAL if dashed else (),
        tips=tips or (),
    )
