"""What reports for people show: the worst first, up to a limit, and how much that leaves out."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from cmgate.result.run_result import STATUS_ORDER, RunResult


class Chosen(NamedTuple):
    frame: pl.DataFrame
    left_out: int


def _first(frame: pl.DataFrame, limit: int) -> Chosen:
    return Chosen(frame.head(limit), max(frame.height - limit, 0))


def ranked_entries(result: RunResult, statuses: Sequence[str] = STATUS_ORDER) -> pl.DataFrame:
    """Rows of `result.checks`, worst first. One that could not be measured leads its status."""
    status = pl.col("status")
    return result.checks.filter(status.is_in(statuses)).sort(
        status.cast(pl.Enum(STATUS_ORDER)),
        "shortfall",
        descending=[False, True],
        maintain_order=True,
    )


def worst_entries(result: RunResult, per_check: int = 1) -> pl.DataFrame:
    """The worst few entries of every check, whatever its status, worst first."""
    return ranked_entries(result).filter(pl.int_range(pl.len()).over("check") < per_check)


def checks_worst_first(result: RunResult) -> list[int]:
    """Positions in `result.summary`: by status, then by how far the worst entry is off."""
    rank = {check: place for place, check in enumerate(worst_entries(result)["check"])}
    return sorted(
        range(len(result.summary)),
        key=lambda at: (STATUS_ORDER.index(result.summary[at]["status"]), rank.get(at, -1)),
    )


def focus(result: RunResult) -> list[str]:
    """The metrics of a segment table. The first ranks it."""
    return [name for name in result.run.get("focus", []) if name in result.metrics]


def worst_segments(result: RunResult, limit: int) -> Chosen:
    """Rows of `result.segments` but overall, worst first; `id` is their row in `result.metrics`.

    Segments below `min_support` count as left out. Those with an undefined metric come last.
    """
    segments = result.segments
    for name in focus(result)[:1]:
        lower_is_better = name in result.run.get("lower_is_better", [])
        segments = segments.sort(
            pl.lit(result.metrics[name]),
            "rows",
            descending=[lower_is_better, True],
            nulls_last=True,
            maintain_order=True,
        )
    enough = pl.coalesce("support", "rows") >= result.run.get("min_support", 0)
    frame = segments.filter(pl.col("id") > 0, enough).head(limit)
    return Chosen(frame, max(segments.height - 1, 0) - frame.height)


def commonest_confusions(result: RunResult, limit: int, segment: int = 0) -> Chosen:
    """A segment's wrong cells of `result.cells`, largest first."""
    wrong = result.cells.filter(
        pl.col("id") == segment, pl.col("actual").ne_missing(pl.col("predicted"))
    )
    size = "weight" if "weight" in wrong else "count"
    return _first(wrong.sort(size, descending=True, maintain_order=True), limit)


def worst_classes(result: RunResult, limit: int, segment: int = 0) -> Chosen:
    """A segment's rows of `result.per_class`: all in display order, or those of lowest F1."""
    classes = result.per_class.filter(pl.col("id") == segment)
    keys = [name for name in ("f1", "roc_auc") if name in classes][:1]
    if classes.height > limit and keys:
        classes = classes.sort(
            *keys, "support", descending=[False, True], nulls_last=True, maintain_order=True
        )
    return _first(classes, limit)


def widest_gaps(result: RunResult, limit: int) -> Chosen:
    """The `id` and `reference` of each group of `result.fairness`, furthest from it first."""
    groups = result.fairness.group_by("id", "reference", maintain_order=True).agg(
        pl.col("gap").abs().max()
    )
    ranked = groups.filter(pl.col("id") != pl.col("reference")).sort(
        "gap", descending=True, nulls_last=True, maintain_order=True
    )
    return _first(ranked.drop("gap"), limit)
