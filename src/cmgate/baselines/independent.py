"""Comparing with a baseline that was measured on other rows."""

from collections.abc import Sequence
from dataclasses import replace

from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.matrices.scanned import ScannedTable

SAME_COUNTS = "The baseline has exactly the candidate's counts. Is it the same model and rows?"


def independent(
    table: ScannedTable, baseline: Evaluation, name: str, warnings: Sequence[str]
) -> Comparison:
    candidate = table.measured[0]
    # Both sides' errors go over one number of labels, or a model could gain by inventing tags.
    totals = baseline.counts.totals.with_columns(labels=len(candidate.classes.names))
    baseline = replace(baseline, counts=replace(baseline.counts, totals=totals))
    return Comparison(candidate, baseline, name, False, [*table.warnings, *warnings])


def same_counts(candidate: Evaluation, baseline: Evaluation) -> bool:
    ours, theirs = (
        side.counts.classes.select("id", "class", "tp", "fp", "fn", "chosen")
        for side in (candidate, baseline)
    )
    return "prediction" in candidate.provides and ours.equals(theirs)
