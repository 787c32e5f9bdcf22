"""Sections about cutoffs: what each would give, and the best one for each segment."""

from cmgate.reports.escaping import pasteable_yaml
from cmgate.reports.outline.blocks import (
    Cell,
    Code,
    Grid,
    Section,
    Span,
    filled_table,
    more,
    strong,
)
from cmgate.reports.wording import amount, exact, number, segment_words
from cmgate.result.run_result import CutoffProposal, RunResult


def table(result: RunResult) -> Section | None:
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
    grid = filled_table(["cutoff", "precision", "recall", "f1", "fpr", "cost", ""], rows)
    return Section("Cutoffs", [grid], "positive when score ≥ cutoff", detail=True)


def proposals(result: RunResult, top: int) -> list[Section]:
    return [_proposal(proposal, top) for proposal in result.segment_cutoffs]


def _proposal(proposal: CutoffProposal, top: int) -> Section:
    by, goal, segments = proposal["by"], proposal["goal"], proposal["segments"]
    rows = [
        [
            segment_words({by: best["value"]}),
            amount(best["rows"]),
            exact(best["cutoff"]),
            number(best["best"]),
        ]
        for best in segments[:top]
    ]
    blocks = [
        Grid(["segment", "rows", "cutoff", goal], rows),
        *more(len(segments) - top, "segment"),
        Code(pasteable_yaml(proposal["yaml"]), "yaml"),
    ]
    subtitle = f"for {goal}, by {by}; paste the YAML into a gate"
    return Section("Best cutoffs", blocks, subtitle, detail=True)
