"""Confusion matrices as grids: overall for the template, and each segment's for the script."""

from dataclasses import dataclass

import polars as pl

from cmgate.reports.html.payload import Payload, pack, readable
from cmgate.result.run_result import RunResult

MOST_CLASSES = 16  # with more, a grid keeps the classes of its commonest confusions
_KEPT_CLASSES = 12
_MOST_CELLS = 4_000_000  # of the result's matrices, looked at
_MOST_BYTES = 550_000

# A cell's `predicted` is a position among the grid's classes, or one of these.
_OTHER, _INVALID = -1, -2
_EXTRA_COLUMNS = {_OTHER: "(other)", _INVALID: "(invalid)"}


@dataclass(frozen=True)
class Heatmaps:
    actual: dict[int, str]  # of the overall grid: position -> heading
    predicted: dict[int, str]
    cells: dict[tuple[int, int], float]
    totals: dict[int, float]  # of each actual class
    weighted: bool
    partial: bool  # the grids leave classes out
    payload: Payload  # a row for each segment, in the order asked for
    extra_columns: dict[int, str]


def heatmaps(result: RunResult, ids: pl.Series) -> Heatmaps | None:
    """The overall grid, and grids for as many of the segments `ids` as fit."""
    if result.cells.is_empty():
        return None
    sizes = result.cells.group_by("id").agg(cells=pl.len().cast(pl.Int64))
    wanted = ids.to_frame("id").join(sizes, on="id", how="left", maintain_order="left")
    wanted = wanted.filter(pl.col("cells").fill_null(0).cum_sum() <= _MOST_CELLS)
    grids = _grids(result, pl.concat([pl.Series([0], dtype=pl.UInt32), wanted["id"]]))

    overall = grids.row(0, named=True)
    places = zip(overall["actual"], overall["predicted"], strict=True)
    cells = dict(zip(places, overall["size"], strict=True))
    actual = dict(enumerate(overall.get("classes") or _headings(result).to_list()))
    extras = {at: name for at, name in _EXTRA_COLUMNS.items() if at in overall["predicted"]}
    return Heatmaps(
        actual=actual,
        predicted=actual | extras,
        cells=cells,
        totals={at: sum(size for (of, _), size in cells.items() if of == at) for at in actual},
        weighted="weight" in result.cells,
        partial="classes" in grids,
        payload=pack(grids.slice(1), _MOST_BYTES),
        extra_columns=_EXTRA_COLUMNS,
    )


def _headings(result: RunResult) -> pl.Series:
    return pl.select(readable(pl.lit(pl.Series(result.classes, dtype=pl.String)), 40)).to_series()


def _grids(result: RunResult, ids: pl.Series) -> pl.DataFrame:
    """A row for each id, with lists `actual`, `predicted`, `size` and, if partial, `classes`."""
    positions = pl.col("actual", "predicted").replace_strict(
        result.classes, range(len(result.classes)), default=_INVALID, return_dtype=pl.Int32
    )
    size = "weight" if "weight" in result.cells else "count"
    cells = result.cells.filter(pl.col("id").is_in(ids.implode()))
    cells = cells.select("id", positions, size=size)
    grids = ids.to_frame("id")
    if len(result.classes) > MOST_CLASSES:
        kept = _confused_classes(cells)
        cells = _within(cells, kept)
        names = kept.with_columns(classes=_headings(result)[kept["class"]])
        grids = grids.join(
            names.group_by("id").agg("classes"), on="id", how="left", maintain_order="left"
        )
    lists = cells.with_columns(pl.col("size").round_sig_figs(12) if size == "weight" else "size")
    lists = lists.group_by("id").agg("actual", "predicted", "size")
    return grids.join(lists, on="id", how="left", maintain_order="left").drop("id")


def _confused_classes(cells: pl.DataFrame) -> pl.DataFrame:
    """For each `id`, the `class` at each `position`: both sides of the largest wrong cells."""
    wrong = (pl.col("actual") != pl.col("predicted")).alias("wrong")
    worst = pl.concat_list("actual", "predicted").top_k_by(
        [wrong, "size", "actual", "predicted"],
        2 * _KEPT_CLASSES,
        reverse=[False, False, True, True],
    )
    classes = cells.group_by("id").agg(worst.alias("class")).explode("class").explode("class")
    position = pl.int_range(pl.len(), dtype=pl.Int32).over("id")
    return (
        classes.filter(pl.col("class") >= 0)
        .unique(maintain_order=True)
        .with_columns(position=position)
        .filter(pl.col("position") < _KEPT_CLASSES)
    )


def _within(cells: pl.DataFrame, kept: pl.DataFrame) -> pl.DataFrame:
    """The cells of the kept actual classes. Predictions of other classes share one column."""
    outside = pl.when(pl.col("predicted") == _INVALID).then(_INVALID).otherwise(_OTHER)
    return (
        cells.join(kept, left_on=["id", "actual"], right_on=["id", "class"])
        .join(kept, left_on=["id", "predicted"], right_on=["id", "class"], how="left")
        .group_by("id", actual="position", predicted=pl.coalesce("position_right", outside))
        .agg(pl.col("size").sum())
        .sort("id", "actual", "predicted")
    )
