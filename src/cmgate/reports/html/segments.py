"""The segment table: its first page for the template, and all that fits for the script."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from cmgate.reports import changes, selection
from cmgate.reports.html.payload import Payload, pack, readable, written
from cmgate.reports.wording import has_labels, signed
from cmgate.result.run_result import RunResult

_PAGE_ROWS = 20
_MOST_SEGMENTS = 60_000
_MOST_BYTES = 1_300_000
_MOST_OTHER_CELLS = 1_000_000  # of the metrics that the reader can add
_MOST_OTHER_BYTES = 700_000


class Figure(NamedTuple):
    """A column of numbers."""

    key: str  # in a payload
    heading: str
    worst_first: str = "ascending"


@dataclass(frozen=True)
class SegmentTable:
    ids: pl.Series  # of the segments in the payload, worst first
    figures: list[Figure]  # the columns after the segment's label
    metrics: list[Figure]  # those that the reader can choose
    # Rows with `id`, `label`, `status`, `slicing`, a key for each figure, the `direction` of the
    # change, and `worse`: any other metric in which the segment got worse.
    page: list[dict[str, Any]]
    slicings: list[str]
    payload: Payload
    other_metrics: Payload
    order: str
    total: int
    too_small: int  # left out for `min_support`


def segment_table(result: RunResult, top: int | None) -> SegmentTable | None:
    if result.segments.height < 2:
        return None
    eligible, too_small = selection.worst_segments(result, result.segments.height)
    chosen = eligible.head(_MOST_SEGMENTS)
    figures = _figures(result, chosen)
    table = chosen.select(
        "id",
        "status",
        label=readable(pl.col("label"), 160),
        slicing=readable(pl.col("by").list.join(" and "), 80),
        **_changes(result, chosen["id"]),
        **{figure.key: texts for figure, texts in figures.items()},
    )
    payload = pack(table, _MOST_BYTES)
    table = table.head(payload.rows)
    metrics = {name: _metric(result, name) for name in sorted(result.metrics.columns)}
    ids = table["id"].head(_MOST_OTHER_CELLS // max(len(metrics), 1))
    others = ids.to_frame().with_columns(
        written(result.metrics[name][ids]).alias(figure.key)
        for name, figure in metrics.items()
        if figure not in figures
    )
    return SegmentTable(
        ids=table["id"],
        figures=list(figures),
        metrics=list(metrics.values()),
        page=table.head(min(top or _PAGE_ROWS, 200)).to_dicts(),
        slicings=table["slicing"].unique().sort().to_list(),
        payload=payload,
        other_metrics=pack(others, _MOST_OTHER_BYTES),
        order=selection.segment_order(result),
        total=result.segments.height - 1,
        too_small=too_small,
    )


def _metric(result: RunResult, name: str) -> Figure:
    if name == "rows":
        return Figure("rows", "rows")
    is_cost = name in result.run.get("lower_is_better", [])
    return Figure(
        f"metric:{name}", name.replace("_", " "), "descending" if is_cost else "ascending"
    )


def _figures(result: RunResult, segments: pl.DataFrame) -> dict[Figure, pl.Series]:
    """Columns of text, those that matter most first: a phone shows only the first three."""
    ids = segments["id"]
    figures = {_metric(result, "rows"): written(segments["rows"])}
    for position, name in enumerate(selection.focus(result)):
        values = result.metrics[name][ids]
        figures[_metric(result, name)] = written(values)
        if position == 0 and name in result.baseline:
            before = result.baseline[name][ids]
            figures[Figure("change", "change")] = written(values - before, signed)
            figures[Figure("baseline", "baseline")] = written(before)
        elif position == 0 and name in result.intervals:
            bounds = result.intervals[name][ids]
            words = written(bounds.list.first()) + " to " + written(bounds.list.last())
            figures[Figure("interval", "interval")] = words.set(bounds.is_null(), "")
    for name in ("fixed", "broken"):
        if name in result.baseline:
            figures[Figure(name, name)] = written(result.baseline[name][ids])
    if segments["effective_rows"].is_not_null().any():
        worth = segments["effective_rows"].round().cast(pl.Int64)
        figures[Figure("effective_rows", "effective rows")] = written(worth)
    if has_labels(result) and segments["missing_label"].sum():
        figures[Figure("unlabelled", "unlabelled")] = written(segments["missing_label"])
    return figures


def _changes(result: RunResult, ids: pl.Series) -> dict[str, pl.Series]:
    first = next(iter(selection.focus(result)), "")
    direction = changes.directions(result, first)[ids]
    worse = ids.to_frame().join(changes.regressions(result), "id", "left", maintain_order="left")
    return {"direction": direction, "worse": worse["metric"].set(direction == "worse", None)}
