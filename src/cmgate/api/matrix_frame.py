"""One segment's confusion matrix as a labelled frame."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from cmgate.errors import ConfigError, listing, quoted, suggestion
from cmgate.reports.grids import EXTRA_COLUMNS, INVALID
from cmgate.reports.selection import has_tags, require_matrix, slicing
from cmgate.result.run_result import RunResult
from cmgate.verdicts.selection import meant

_MOST_CLASSES = 5000


def matrix_frame(result: RunResult, segment: Mapping[str, object]) -> pl.DataFrame:
    found = segment_ids(result, segment)[0]
    if has_tags(result):
        return result.per_class.filter(id=found).select("class", "tp", "fp", "fn", "tn")
    if len(result.classes) > _MOST_CLASSES:
        raise ConfigError(
            f"A matrix is limited to {_MOST_CLASSES:,} classes, and this run has"
            f" {len(result.classes):,}. `result.cells` lists the cells that are not empty."
        )
    return _grid(result.cells.filter(id=found), result.classes)


def _grid(cells: pl.DataFrame, classes: list[str]) -> pl.DataFrame:
    columns = list(classes)
    if cells["predicted"].has_nulls():
        columns.append(_unused(EXTRA_COLUMNS[INVALID], columns))
    actual, predicted = (
        cells[side].fill_null(columns[-1]).cast(pl.Enum(columns)).to_physical().to_numpy()
        for side in ("actual", "predicted")
    )
    sizes = cells["weight" if "weight" in cells else "count"].to_numpy()
    grid = np.zeros((len(classes), len(columns)), sizes.dtype)
    grid[actual, predicted] = sizes
    return pl.DataFrame(
        {_unused("actual", columns): classes, **dict(zip(columns, grid.T, strict=True))}
    )


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def segment_ids(
    result: RunResult, segment: Mapping[str, object], by: Sequence[str] = ()
) -> list[int]:
    """The segments that have these values, one for each value of the further columns `by`."""
    require_matrix(result)
    every = matches = slicing(result, {*segment, *by})
    for column, typed in segment.items():
        value = pl.col("values").list.get(
            pl.col("by").list.eval(pl.element() == column).list.arg_max()
        )
        values = every.select(value).to_series()
        wanted = meant(values, [None if typed is None else str(typed)])
        matches = matches.filter(value.is_in(wanted.implode(), nulls_equal=True))
        if matches.is_empty():
            hint = suggestion(typed, values.drop_nulls().head(1000))
            raise ConfigError(
                f"No segment has {column}={quoted(typed)}.{hint}"
                f" The segments are {listing(every['label'], 5)}."
            )
    return matches["id"].to_list()
