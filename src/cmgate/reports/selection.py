"""What reports for people show: the worst first, up to a limit, and how much that leaves out."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl

from cmgate.errors import ConfigError, listing, quoted
from cmgate.reports import changes
from cmgate.result.run_result import BREACHES, PROBLEMS, STATUS_ORDER, CheckSummary, RunResult

NO_MATRIX = "This run has no confusion matrix: that takes labels and predictions."

_MOST_IN_FOCUS = 8


class Chosen(NamedTuple):
    frame: pl.DataFrame
    left_out: int


def _first(frame: pl.DataFrame, limit: int) -> Chosen:
    return Chosen(frame.head(limit), max(frame.height - limit, 0))


def slicing(result: RunResult, by: Iterable[str]) -> pl.DataFrame:
    """The segments by these columns, in any order. With no columns, that is all rows."""
    columns = sorted(by)
    found = result.segments.filter(pl.col("by").list.sort() == pl.lit(columns, pl.List(pl.String)))
    if found.is_empty():
        known = result.segments["by"].unique(maintain_order=True).list.join(",")[1:]
        raise ConfigError(
            f"This run has no segments by {quoted(','.join(columns))}. It has: {listing(known)}."
            " Add it to `by` or `segments`, and run again."
        )
    return found


def has_matrix(result: RunResult) -> bool:
    return not result.cells.is_empty() or has_tags(result)


def require_matrix(result: RunResult) -> None:
    if not has_matrix(result):
        raise ConfigError(NO_MATRIX)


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


def worst_breach(result: RunResult) -> tuple[CheckSummary, dict[str, Any] | None] | None:
    """The check that most needs acting on, and its worst entry if it has one."""
    for at in checks_worst_first(result)[:1]:
        if result.summary[at]["status"] in PROBLEMS:
            entries = worst_entries(result).filter(check=at).to_dicts()
            return result.summary[at], entries[0] if entries else None
    return None


def focus(result: RunResult) -> list[str]:
    """The metrics of a segment table: those that breach, then the run's. The first ranks it."""
    checks = (result.summary[at] for at in checks_worst_first(result))
    breaching = [check["metric"] for check in checks if check["status"] in PROBLEMS]
    usual = result.run.get("focus", [])
    names = [name for name in dict.fromkeys([*breaching, *usual]) if name in result.metrics]
    return names[: max(len(usual), min(len(set(breaching)), _MOST_IN_FOCUS))]


def with_breaches(segments: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """Adds the `status` of each segment's worst breach among ranked entries, or null.

    A gap or a ratio over a whole slicing counts against the segments at its two ends.
    """
    breaches = entries.filter(pl.col("status").is_in(BREACHES))
    keys = ["by", "values"]
    own = breaches.select(*keys, "status").unique(keys, keep="first")
    ends = breaches.drop_nulls("ends").explode("ends").select(label="ends", at_end="status")
    worst = pl.min_horizontal(pl.col("status", "at_end").cast(pl.Enum(STATUS_ORDER)))
    return (
        segments.join(own, on=keys, how="left", maintain_order="left")
        .join(ends.unique("label", keep="first"), on="label", how="left", maintain_order="left")
        .with_columns(status=worst.cast(pl.String))
        .drop("at_end")
    )


def worst_segments(result: RunResult, limit: int) -> Chosen:
    """Rows of `result.segments` but overall, with `status`, in the order of `segment_order`.

    Segments below `min_support` count as left out. Those with an undefined metric come last.
    """
    keys = [
        pl.col("status").cast(pl.Enum(STATUS_ORDER)),
        ~pl.col("id").is_in(changes.regressions(result)["id"].implode()),
    ]
    for name in focus(result)[:1]:
        if name in result.baseline:
            keys.append(pl.lit(-changes.loss(result, name)))
        values = result.metrics[name].cast(pl.Float64)
        keys.append(pl.lit(-values if name in result.run.get("lower_is_better", []) else values))
    segments = with_breaches(result.segments, ranked_entries(result, BREACHES))
    segments = segments.sort(*keys, -pl.col("rows"), nulls_last=True, maintain_order=True)
    enough = pl.coalesce("support", "rows") >= result.run.get("min_support", 0)
    frame = segments.filter(pl.col("id") > 0, enough).head(limit)
    return Chosen(frame, max(segments.height - 1, 0) - frame.height)


def segment_order(result: RunResult) -> str:
    """The order of `worst_segments`, in words."""
    steps = ["breaches"] if result.checks["status"].is_in(BREACHES).any() else []
    for name in focus(result)[:1]:
        if name in result.baseline:
            steps.append("regressions")
        else:
            steps.append(
                f"{'lowest' if name in result.run.get('undirected', []) else 'worst'} {name}"
            )
    return " first, then ".join(steps) + " first" * (len(steps) == 1)


def has_tags(result: RunResult) -> bool:
    """Whether each class is a tag, with a confusion matrix of its own in `result.per_class`."""
    return result.run.get("task") == "multilabel" and "tp" in result.per_class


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


def class_metrics(result: RunResult) -> list[str]:
    """What a table of classes needs beside precision, recall and F1."""
    with_class = result.checks.drop_nulls("class")["check"].unique().sort()
    names = [result.summary[at]["metric"] for at in with_class]
    names += ["tp", "fp", "fn"] if has_tags(result) else []
    names += [] if "recall" in result.per_class else ["selection_rate"]
    return [name for name in dict.fromkeys(names) if name in result.per_class and name != "support"]


def weakest_tags(result: RunResult, ids: pl.Series, each: int) -> pl.DataFrame:
    """Rows of `result.per_class`: for these segments in turn, the tags of lowest F1."""
    tags = result.per_class.filter(pl.col("id").is_in(ids.implode()))
    tags = tags.sort(
        "f1", "support", descending=[False, True], nulls_last=True, maintain_order=True
    )
    tags = tags.filter(pl.int_range(pl.len()).over("id") < each)
    return ids.to_frame("id").join(tags, on="id", maintain_order="left_right")


def fairness_groups(result: RunResult, limit: int) -> list[Chosen]:
    """For each slicing, rows of `result.fairness` with their group's `label` and `rows`.

    The references come first, then the widest gaps. Whatever the limit, a group stays in if it is
    the highest or the lowest in any metric, as those have the worst gap and the worst ratio.
    """
    cells = result.fairness.join(
        result.segments.select("id", "by", "label", "rows"), on="id", maintain_order="left"
    )
    gap = pl.col("gap")
    is_extreme = pl.any_horizontal(
        pl.int_range(pl.len()) == end for end in (gap.arg_max(), gap.arg_min())
    )
    chosen = []
    for slicing in cells.partition_by("by", include_key=False):
        groups = (
            slicing.with_columns(extreme=is_extreme.over("metric"))
            .group_by("id", maintain_order=True)
            .agg(
                is_reference=(pl.col("id") == pl.col("reference")).any(),
                extreme=pl.col("extreme").any(),
                width=gap.abs().max(),
            )
            .sort("is_reference", "width", descending=True, nulls_last=True, maintain_order=True)
        )
        needed = pl.col("is_reference") | pl.col("extreme")
        room = limit + pl.col("is_reference").sum().cast(pl.Int64) - needed.sum()
        kept = groups.filter(needed | ((~needed).cum_sum() <= room)).select("id")
        frame = kept.join(slicing, on="id", maintain_order="left_right")
        chosen.append(Chosen(frame, groups.height - kept.height))
    return chosen
