"""Segments' confusion matrices as grids of a size that can be drawn."""

import polars as pl

from cmgate.result.run_result import RunResult

# A cell's `predicted` is a position among the grid's classes, or one of these.
OTHER, INVALID = -1, -2
EXTRA_COLUMNS = {OTHER: "(other)", INVALID: "(invalid)"}

GRIDS = pl.Schema(
    {
        "classes": pl.List(pl.Int32),  # positions in `RunResult.classes`; null for all of them
        "actual": pl.List(pl.Int32),  # these three have an item for each cell that is not empty
        "predicted": pl.List(pl.Int32),
        "size": pl.List(pl.Float64),
    }
)


def matrix_grids(result: RunResult, ids: pl.Series, most: int, kept_classes: int) -> pl.DataFrame:
    """A row of `GRIDS` for each segment of `ids`.

    With more than `most` classes, each grid keeps those of its own commonest confusions.
    """
    positions = pl.col("actual", "predicted").replace_strict(
        result.classes, range(len(result.classes)), default=INVALID, return_dtype=pl.Int32
    )
    size = "weight" if "weight" in result.cells else "count"
    cells = result.cells.filter(pl.col("id").is_in(ids.implode()))
    cells = cells.select("id", positions, size=size)
    grids = ids.to_frame("id")
    if len(result.classes) > most:
        kept = _confused_classes(cells, kept_classes)
        cells = _within(cells, kept)
        own = kept.group_by("id").agg(classes="class")
        grids = grids.join(own, on="id", how="left", maintain_order="left")
    else:
        grids = grids.with_columns(classes=None)
    lists = cells.group_by("id").agg("actual", "predicted", "size")
    grids = grids.join(lists, on="id", how="left", maintain_order="left")
    return grids.select(pl.col(name).cast(dtype) for name, dtype in GRIDS.items())


def _confused_classes(cells: pl.DataFrame, most: int) -> pl.DataFrame:
    """For each `id`, the `class` at each `position`: both sides of the largest wrong cells."""
    wrong = (pl.col("actual") != pl.col("predicted")).alias("wrong")
    worst = pl.concat_list("actual", "predicted").top_k_by(
        [wrong, "size", "actual", "predicted"],
        2 * most,
        reverse=[False, False, True, True],
    )
    classes = cells.group_by("id").agg(worst.alias("class")).explode("class").explode("class")
    position = pl.int_range(pl.len(), dtype=pl.Int32).over("id")
    return (
        classes.filter(pl.col("class") >= 0)
        .unique(maintain_order=True)
        .with_columns(position=position)
        .filter(pl.col("position") < most)
    )


def _within(cells: pl.DataFrame, kept: pl.DataFrame) -> pl.DataFrame:
    """The cells of the kept actual classes. Predictions of other classes share one column."""
    outside = pl.when(pl.col("predicted") == INVALID).then(INVALID).otherwise(OTHER)
    return (
        cells.join(kept, left_on=["id", "actual"], right_on=["id", "class"])
        .join(kept, left_on=["id", "predicted"], right_on=["id", "class"], how="left")
        .group_by("id", actual="position", predicted=pl.coalesce("position_right", outside))
        .agg(pl.col("size").sum())
        .sort("id", "actual", "predicted")
    )
