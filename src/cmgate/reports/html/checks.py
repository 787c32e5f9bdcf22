"""The checks that the page shows, worst first, each with its worst entries on one scale."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from cmgate.reports import selection
from cmgate.reports.html.charts import Scale
from cmgate.reports.wording import entry_place
from cmgate.result.run_result import CheckSummary, RunResult

_MOST_CHECKS = 150
_MOST_ENTRIES = 400  # over all checks
_ENTRIES_PER_CHECK = 10


@dataclass(frozen=True)
class ShownCheck:
    summary: CheckSummary
    entries: list[dict[str, Any]]
    scale: Scale
    left_out: dict[str, int]  # status -> entries


def shown_checks(result: RunResult, top: int | None, ids: pl.Series) -> list[ShownCheck]:
    """`ids` are the segments that the page holds. An entry links to those that it is about."""
    positions = selection.checks_worst_first(result)[:_MOST_CHECKS]
    per_check = min(top or _ENTRIES_PER_CHECK, _MOST_ENTRIES // max(len(positions), 1))
    worst = selection.worst_entries(result, per_check)
    entries = _with_links(worst, result.segments[ids]).rows_by_key("check", named=True)
    return [_shown(result.summary[at], entries.get(at, []), result.positive) for at in positions]


def _with_links(entries: pl.DataFrame, segments: pl.DataFrame) -> pl.DataFrame:
    """Adds `links`: the `id` and `label` of the entry's segment, or of a gap's two ends."""
    entries = entries.with_row_index("entry")
    own = entries.select("entry", "by", "values").join(segments, on=["by", "values"])
    ends = entries.drop_nulls("ends").explode("ends").select("entry", label="ends")
    ends = ends.join(segments, on="label", maintain_order="left")
    links = pl.concat(part.select("entry", links=pl.struct("id", "label")) for part in (own, ends))
    return entries.join(
        links.group_by("entry").agg("links"), "entry", "left", maintain_order="left"
    )


def _shown(
    summary: CheckSummary, entries: list[dict[str, Any]], positive: str | None
) -> ShownCheck:
    left_out = dict(summary["entries"])
    names_classes = any(entry["class"] != positive for entry in entries)
    for entry in entries:
        entry["place"] = entry_place(entry["label"], entry["class"] if names_classes else None)
        left_out[entry["status"]] = left_out.get(entry["status"], 0) - 1
    values = [entry[key] for entry in entries for key in ("value", "low", "high")]
    return ShownCheck(
        summary,
        entries,
        Scale.around([*values, *summary["allowed"]], margin=0.15),
        {status: count for status, count in left_out.items() if count > 0},
    )
