"""Sections about all rows together: metrics, the baseline beside them, and cutoffs."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from cmgate.errors import counted
from cmgate.reports import selection
from cmgate.reports.outline.blocks import (
    Block,
    Cell,
    Line,
    Section,
    Span,
    filled_table,
    note,
    quiet,
    strong,
)
from cmgate.reports.wording import COUNTS, exact, interval, metric_value, number, signed
from cmgate.result.run_result import RunResult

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
)
_OF_SCORES = ("roc_auc", "average_precision", "log_loss", "brier", "ece", "top_k_", "recall_at_")
_AVERAGES = ("_macro", "_weighted", "_micro")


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


def change(result: RunResult, name: str, value: float | None, baseline: float | None) -> Cell:
    """Candidate minus baseline, toned by whether that is better."""
    if value is None or baseline is None:
        return number(None)
    better = (value < baseline) == (name in result.run.get("lower_is_better", []))
    neutral = abs(value - baseline) < 1e-12 or name.startswith((*COUNTS, "selection", "prevalence"))
    return Span(signed(value - baseline), "" if neutral else "pass" if better else "fail")


def _headline(result: RunResult) -> list[str]:
    """The usual metrics, those that the user named, and those of scores."""
    names = result.metrics.columns
    usual = [name if name in names else f"{name}_macro" for name in _HEADLINE]
    named = [*selection.focus(result), *(check["metric"] for check in result.summary)]
    of_scores = [name for name in names if name.startswith(_OF_SCORES)]
    if "roc_auc" in names:
        of_scores = [name for name in of_scores if not name.endswith(_AVERAGES)]
    chosen = dict.fromkeys(usual + named + of_scores)
    return [name for name in chosen if name in names and name not in COUNTS]


def overall(result: RunResult, with_rest: bool) -> Section | None:
    values, intervals = row(result.metrics, 0), row(result.intervals, 0)
    names = _headline(result)
    if not names:
        return None
    rows: list[list[Cell]] = [
        [name, number(values[name]), quiet(interval(intervals.get(name)))] for name in names
    ]
    blocks: list[Block] = [
        filled_table(["metric", "value", interval_heading(result)], rows),
        *why_undefined(result, [0], names),
    ]
    rest = [
        f"{name}={metric_value(name, value)}"
        for name, value in values.items()
        if name not in (*names, *COUNTS) and not name.endswith(_AVERAGES)
    ]
    if with_rest and rest:
        blocks.append(note(", ".join(rest)))
    return Section("Metrics", blocks, detail=True)


def against_baseline(result: RunResult) -> Section | None:
    values, before = row(result.metrics, 0), row(result.baseline, 0)
    if not before.keys() & set(_headline(result)):
        return None
    rows: list[list[Cell]] = [
        [
            name,
            number(before[name]),
            number(values[name]),
            change(result, name, values[name], before[name]),
        ]
        for name in _headline(result)
        if name in before
    ]
    blocks: list[Block] = [filled_table(["metric", "baseline", "candidate", "change"], rows)]
    if before.get("fixed") is not None:
        fixed = Span(f"{counted(int(before['fixed']), 'row')} fixed", "pass")
        broken = Span(f"{counted(int(before['broken']), 'row')} broken", "fail")
        blocks.append(Line([fixed, ", ", broken]))
    facts = [result.run.get("baseline"), "paired" if result.run.get("paired") else "unpaired"]
    return Section("Against the baseline", blocks, ", ".join(filter(None, facts)))


def cutoffs(result: RunResult) -> Section | None:
    if not result.cutoffs:
        return None
    rows: list[list[Cell]] = [
        [
            Span(exact(cutoff["cutoff"]), "strong" if cutoff["marks"] else ""),
            number(cutoff["precision"]),
            number(cutoff["recall"]),
            number(cutoff["f1"]),
            number(cutoff["false_positive_rate"]),
            "" if cutoff["cost"] is None else number(cutoff["cost"]),
            strong(", ".join(cutoff["marks"])),
        ]
        for cutoff in result.cutoffs
    ]
    table = filled_table(["cutoff", "precision", "recall", "f1", "fpr", "cost", ""], rows)
    return Section("Cutoffs", [table], "positive when score >= cutoff", detail=True)
