"""The segment table: its first page for the template, and all that fits for the script."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from cmgate.reports import selection
from cmgate.reports.html.payload import Payload, pack, readable
from cmgate.reports.wording import interval, number, signed
from cmgate.result.run_result import BREACHES, RunResult

_PAGE_ROWS = 20
_MOST_SEGMENTS = 60_000
_MOST_BYTES = 1_300_000


@dataclass(frozen=True)
class SegmentTable:
    ids: pl.Series  # of the segments in the payload, worst first
    headings: list[str]  # of the columns after the segment's label
    page: list[dict[str, Any]]  # rows with `label`, `status`, `slicing` and a key for each heading
    slicings: list[str]
    payload: Payload
    total: int
    too_small: int  # left out for `min_support`


def segment_table(result: RunResult, top: int | None) -> SegmentTable | None:
    if result.segments.height < 2:
        return None
    eligible, too_small = selection.worst_segments(result, result.segments.height)
    chosen = with_breaches(eligible.head(_MOST_SEGMENTS), selection.ranked_entries(result))
    figures = _figures(result, chosen)
    table = chosen.select(
        "status",
        label=readable(pl.col("label"), 160),
        slicing=readable(pl.col("by").list.join(" and "), 80),
    ).with_columns(**figures)
    payload = pack(table, _MOST_BYTES)
    table = table.head(payload.rows)
    return SegmentTable(
        ids=chosen["id"].head(payload.rows),
        headings=list(figures),
        page=table.head(min(top or _PAGE_ROWS, 200)).to_dicts(),
        slicings=table["slicing"].unique().sort().to_list(),
        payload=payload,
        total=result.segments.height - 1,
        too_small=too_small,
    )


def with_breaches(segments: pl.DataFrame, ranked_entries: pl.DataFrame) -> pl.DataFrame:
    """Adds `status`: that of each segment's worst breach, or null."""
    keys = ["by", "values"]
    worst = ranked_entries.filter(pl.col("status").is_in(BREACHES)).select(*keys, "status")
    return segments.join(
        worst.unique(keys, keep="first"), on=keys, how="left", maintain_order="left"
    )


def _figures(result: RunResult, segments: pl.DataFrame) -> dict[str, pl.Series]:
    """Columns of text by heading. The metric that ranks the table gets its interval and change."""
    ids = segments["id"]
    figures = {"rows": _written(segments["rows"])}
    for position, name in enumerate(selection.focus(result)):
        values = result.metrics[name][ids]
        figures[name] = _written(values)
        if position == 0 and name in result.intervals:
            bounds = result.intervals[name][ids].to_list()
            figures["interval"] = pl.Series(map(interval, bounds), dtype=pl.String)
        if position == 0 and name in result.baseline:
            before = result.baseline[name][ids]
            figures |= {"baseline": _written(before), "change": _written(values - before, signed)}
    for name in ("fixed", "broken"):
        if name in result.baseline:
            figures[name] = _written(result.baseline[name][ids])
    if segments["missing_label"].sum():
        figures["unlabelled"] = _written(segments["missing_label"])
    return figures


def _written(values: pl.Series, write: Callable[[float | None], str] = number) -> pl.Series:
    distinct = values.drop_nulls().unique()
    texts = pl.Series([write(value) for value in distinct.to_list()], dtype=pl.String)
    return values.replace_strict(distinct, texts, default=write(None), return_dtype=pl.String)
