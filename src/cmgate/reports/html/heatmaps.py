"""What opens under a segment: its confusion matrix as a grid, or in a multilabel run its tags."""

from dataclasses import dataclass

import polars as pl

from cmgate.reports import selection
from cmgate.reports.grids import EXTRA_COLUMNS, matrix_grids
from cmgate.reports.html.payload import Payload, pack, readable, written
from cmgate.reports.names import short_names
from cmgate.reports.wording import amount, number, size_unit
from cmgate.result.run_result import RunResult

_MOST_CLASSES = 16  # with more, a grid keeps the classes of its commonest confusions
_KEPT_CLASSES = 12
_LONGEST_NAME = 28
_MOST_CELLS = 4_000_000  # of the result's matrices, looked at
_MOST_BYTES = 550_000
_MOST_TAGS = 20
_MOST_TAG_ROWS = 200_000
_TAG_COLUMNS = dict.fromkeys(("f1", "precision", "recall"), number) | dict.fromkeys(
    ("tp", "fp", "fn", "tn"), amount
)


@dataclass(frozen=True)
class Heatmaps:
    actual: dict[int, str]  # of the overall grid: position -> heading
    predicted: dict[int, str]
    cells: dict[tuple[int, int], float]
    totals: dict[int, float]  # of each actual class
    unit: str
    partial: bool  # the grids leave classes out
    payload: Payload  # a row for each segment, in the order asked for
    extra_columns: dict[int, str]


@dataclass(frozen=True)
class TagTables:
    headings: list[str]
    payload: Payload  # a row for each segment, whose `tags` are rows of text
    partial: bool  # the tables leave tags out


def heatmaps(result: RunResult, ids: pl.Series) -> Heatmaps | None:
    """The overall grid, and grids for as many of the segments `ids` as fit."""
    if result.cells.is_empty():
        return None
    wanted = pl.concat([pl.Series([0], dtype=pl.UInt32), _first(ids, result.cells, _MOST_CELLS)])
    grids = matrix_grids(result, wanted, _MOST_CLASSES, _KEPT_CLASSES)
    names = _headings(result)
    name = pl.element().replace_strict(range(len(names)), names, return_dtype=pl.String)
    grids = grids.with_columns(
        pl.col("classes").list.eval(name),
        pl.col("size").list.eval(pl.element().round_sig_figs(12)),
    )
    overall = grids.row(0, named=True)
    places = zip(overall["actual"], overall["predicted"], strict=True)
    cells = dict(zip(places, overall["size"], strict=True))
    actual = dict(enumerate(overall["classes"] or names.to_list()))
    extras = {at: name for at, name in EXTRA_COLUMNS.items() if at in overall["predicted"]}
    return Heatmaps(
        actual=actual,
        predicted=actual | extras,
        cells=cells,
        totals={at: sum(size for (of, _), size in cells.items() if of == at) for at in actual},
        unit=size_unit(result),
        partial=overall["classes"] is not None,
        payload=pack(grids.slice(1), _MOST_BYTES),
        extra_columns=EXTRA_COLUMNS,
    )


def tag_tables(result: RunResult, ids: pl.Series) -> TagTables | None:
    """The weakest tags of as many of the segments `ids` as fit."""
    if not selection.has_tags(result):
        return None
    ids = _first(ids, result.per_class, _MOST_TAG_ROWS)
    tags = selection.weakest_tags(result, ids, _MOST_TAGS)
    name = pl.col("class").replace(result.classes, _headings(result))
    figures = (written(tags[column], write) for column, write in _TAG_COLUMNS.items())
    rows = tags.select("id", tags=pl.concat_list(name, *figures)).group_by("id").agg("tags")
    tables = ids.to_frame("id").join(rows, on="id", how="left", maintain_order="left")
    payload = pack(tables.drop("id"), _MOST_BYTES)
    return TagTables(["Tag", *_TAG_COLUMNS], payload, len(result.classes) > _MOST_TAGS)


def _first(ids: pl.Series, frame: pl.DataFrame, most_rows: int) -> pl.Series:
    """The first of these segments, as long as their rows of `frame` are within the limit."""
    sizes = frame.group_by("id").agg(size=pl.len().cast(pl.Int64))
    wanted = ids.to_frame("id").join(sizes, on="id", how="left", maintain_order="left")
    return wanted.filter(pl.col("size").fill_null(0).cum_sum() <= most_rows)["id"]


def _headings(result: RunResult) -> pl.Series:
    names = pl.Series(short_names(result.classes, _LONGEST_NAME), dtype=pl.String)
    return pl.select(readable(pl.lit(names), 4 * _LONGEST_NAME)).to_series()
