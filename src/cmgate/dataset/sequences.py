"""`lists: sequence`: each position of a row's lists becomes a row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from cmgate.dataset.list_survey import survey_lists
from cmgate.dataset.source import Source, own_label
from cmgate.errors import ConfigError, DataError, counted, listing
from cmgate.gate.model import Gate
from cmgate.planning.added_columns import POSITION, ROW_NUMBER, added_column
from cmgate.planning.outputs.cells import CellReader
from cmgate.planning.plan import columns_of


def by_position(
    source: Source, gates: Sequence[Gate], reader: CellReader
) -> tuple[Source, dict[str, str]]:
    """A row for each position of the sequences, and the columns that hold their items."""
    gate = source.gate
    names = [own_label(gate), *(own.columns.prediction for own in gates)]
    lists = [reader.classes(name) for name in dict.fromkeys(names) if name]
    if plain := [column.column for column in lists if not column.dtype.is_nested()]:
        raise DataError(
            f"{reader.table}: `lists` is `sequence`, but {listing(plain)} holds no lists. If the"
            " items are written as text, set `separator`."
        )
    scored = {own.columns.score for own in gates if isinstance(own.columns.score, str)}
    scores = [reader.scores(name).as_list() for name in sorted(scored)]
    lists += [column for column in scores if isinstance(column.dtype, pl.List)]
    if not lists:
        raise ConfigError(f"{gate.locate('lists')}no column of the gate holds lists. Remove it.")
    if gate.invalid_predictions == "error" and (unequal := survey_lists(source, lists).unequal):
        raise DataError(
            f"{reader.table}: the sequences in {listing(column.column for column in lists)} differ"
            f" in length on {counted(unequal, 'row')}. Fix those rows, or count all their positions"
            " as errors with `invalid_predictions: wrong` (--invalid-predictions wrong)."
        )
    items = {added_column(f"item of {column.column}"): column.expr for column in lists}
    rows = source.rows.transformed(partial(_exploded, items), columns_of(items.values()))
    stand_ins = {column.column: name for column, name in zip(lists, items, strict=True)}
    return replace(source, rows=rows), stand_ins


def _exploded(items: Mapping[str, pl.Expr], frame: pl.LazyFrame) -> pl.LazyFrame:
    """The first list sets the number of positions. A list of another length is null at each."""
    first, *others = items
    length = pl.col(first).list.len()
    places = pl.int_ranges(0, length)
    aligned = {
        name: pl.when(pl.col(name).list.len() == length)
        .then(pl.col(name))
        .otherwise(pl.col(name).list.head(0).fill_null([]))
        .list.gather(places, null_on_oob=True)
        for name in others
    }
    lists = frame.with_row_index(ROW_NUMBER).with_columns(**items)
    lists = lists.with_columns(**aligned, **{POSITION: places + 1})
    return lists.explode([*items, POSITION], empty_as_null=False, keep_nulls=True)
