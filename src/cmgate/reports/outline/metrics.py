"""The metrics of all rows together."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from cmgate.reports import selection
from cmgate.reports.outline.blocks import (
    Block,
    Cell,
    Section,
    filled_table,
    note,
    quiet,
)
from cmgate.reports.wording import COUNTS, interval, interval_words, metric_value, number
from cmgate.result.run_result import PROBLEMS, RunResult

_HEADLINE = (
    "accuracy",
    "subset_accuracy",
    "hamming_loss",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    "mcc",
    "cost",
    "total_cost",
)
_OF_SCORES = ("roc_auc", "average_precision", "log_loss", "brier", "ece", "top_k_", "recall_at_")
_SHORT = {"false_positive_rate": "fpr", "false_negative_rate": "fnr"}
_AVERAGES = ("_macro", "_weighted", "_micro")


def heading(metric: str) -> str:
    return _SHORT.get(metric, metric)


def row(frame: pl.DataFrame, segment: int) -> dict[str, Any]:
    """A segment's row of one of the frames that may have no columns."""
    return frame.row(segment, named=True) if frame.height else {}


def interval_heading(result: RunResult) -> str:
    return f"{100 * result.run.get('confidence', 0.95):g}% interval"


def why_undefined(result: RunResult, segments: Iterable[int], names: list[str]) -> list[Block]:
    """A line for each reason why one of these metrics is shown as undefined."""
    metrics_by_reason: dict[str, dict[str, None]] = {}
    for segment in segments:
        for name, reason in row(result.undefined, segment).items():
            if reason and name in names:
                metrics_by_reason.setdefault(reason, {})[name] = None
    return [
        note(f"{number(None)} for {', '.join(metrics)}: {reason}")
        for reason, metrics in metrics_by_reason.items()
    ]


def own_intervals(result: RunResult, by_segment: bool) -> list[Block]:
    """A word on breaches whose interval, given above, is not the one in this table."""
    reasons = {
        interval_words(check): None
        for check in result.summary
        if check["status"] in PROBLEMS
        and check["kind"] == "value"
        and bool(check["by"]) == by_segment
    }
    return [note(reason) for reason in reasons if reason]


def headline(result: RunResult) -> list[str]:
    """The usual metrics, those that the user named, and those of scores."""
    names = result.metrics.columns
    usual = [name if name in names else f"{name}_macro" for name in _HEADLINE]
    if not result.run.get("labelled", True) and not result.run.get("estimated"):
        usual.append("selection_rate")
    if result.rows and result.rows.get("abstained"):
        usual.append("coverage")
    named = [*selection.focus(result), *(check["metric"] for check in result.summary)]
    of_scores = [name for name in names if name.startswith(_OF_SCORES)]
    if "roc_auc" in names:
        of_scores = [name for name in of_scores if not name.endswith(_AVERAGES)]
    chosen = dict.fromkeys(usual + named + of_scores)
    return [name for name in chosen if name in names and name not in COUNTS]


def overall(result: RunResult, with_rest: bool) -> Section | None:
    values, intervals = row(result.metrics, 0), row(result.intervals, 0)
    names = headline(result)
    if not names:
        return None
    rows: list[list[Cell]] = [
        [name, number(values[name]), quiet(interval(intervals.get(name)))] for name in names
    ]
    blocks: list[Block] = [
        filled_table(["metric", "value", interval_heading(result)], rows),
        *why_undefined(result, [0], names),
        *own_intervals(result, by_segment=False),
    ]
    if not result.summary and any(values[n] is not None and n not in intervals for n in names):
        blocks.append(note("To get a missing interval, name its metric with --metric."))
    rest = [
        f"{name}={metric_value(name, value)}"
        for name, value in values.items()
        if name not in (*names, *COUNTS) and not name.endswith(_AVERAGES)
    ]
    if with_rest and rest:
        blocks.append(note(", ".join(rest)))
    return Section("Metrics", blocks, detail=True)
