"""Telling when a few values of a column, such as customers, hold most of a breach's errors."""

from collections.abc import Iterator, Mapping

import polars as pl

from cmgate.errors import counted, quoted
from cmgate.explain.blame import MISTAKES, by_cell, of_one_class
from cmgate.explain.grouping import errors_by_value, possible_groups, stored_values
from cmgate.explain.table_columns import segment_of_row
from cmgate.matrices.row_outcomes import Outcomes, outcomes_of
from cmgate.matrices.scanned import ScannedTable
from cmgate.metrics.counts import BUCKET

_MOST_CHECKS = 4
_FEW = 10  # values
_ERRORS_OF_A_VALUE = 3  # fewer, and the values with the most errors may have them by chance


def concentrations(table: ScannedTable, blames: Mapping[int, pl.DataFrame]) -> dict[int, str]:
    """A note for each check, by its position, whose worst breach is the doing of a few values.

    It costs one more scan, and only if the table has a column that could group its rows.
    """
    worst = {at: found for at, blame in blames.items() if (found := _worst(blame)).height}
    if not worst or BUCKET in table.plan.outcomes or "actual" not in table.plan.outcomes:
        return {}
    if not (names := possible_groups(table)):
        return {}
    outcomes = outcomes_of(table)
    errors = {str(at): _is_error(table, outcomes, worst[at]) for at in list(worst)[:_MOST_CHECKS]}
    notes: dict[int, str] = {}
    for name, at, sums in errors_by_value(table, outcomes, stored_values(names), errors):
        label = table.measured[0].segments.frame["label"][worst[int(at)]["id"][0]]
        for note in _note(name, sums, label):
            notes.setdefault(int(at), note)
    return notes


def _worst(blame: pl.DataFrame) -> pl.DataFrame:
    worst = pl.col("at").get(pl.col("shortfall").fill_null(0).arg_max())
    return blame.filter(pl.col("at") == worst, pl.col("cell").is_in(MISTAKES))


def _is_error(table: ScannedTable, outcomes: Outcomes, blame: pl.DataFrame) -> pl.Expr:
    """Whether a row is among the errors of one entry; null outside that entry's segment."""
    measured = table.measured[0]
    segment = measured.segments.frame.row(blame["id"][0], named=True)
    inside = [
        segment_of_row(table.plan, name).eq_missing(value)
        for name, value in zip(segment["by"], segment["values"], strict=True)
    ]
    cells = [
        outcomes.in_class_cell(
            cell, pl.lit(0, pl.Int64), measured.classes.positions(places["class"]).cast(pl.Int64)
        )
        if of_one_class(cell)
        else outcomes.in_cell(cell)
        for cell, places in by_cell(blame)
    ]
    return pl.when(outcomes.labelled.is_not_null(), *inside).then(pl.any_horizontal(cells))


def _note(name: str, sums: pl.DataFrame, label: str) -> Iterator[str]:
    ranked = sums.sort("errors", "rows", descending=[True, False])
    total = float(ranked["errors"].sum())
    few = int((ranked["errors"].cum_sum() <= total / 2).sum()) + 1
    errors, rows = (float(ranked[part].head(few).sum()) for part in ("errors", "rows"))
    if few <= min(_FEW, ranked.height / 5) and errors >= max(_ERRORS_OF_A_VALUE * few, 5):
        where = "" if label == "overall" else f" in {label}"
        yield (
            f"{errors / total:.0%} of the errors{where} come from {counted(few, 'value')} of"
            f" {quoted(name)}, with {rows / float(ranked['rows'].sum()):.0%} of the rows. If rows"
            " with one value go wrong together, set `columns.cluster` (--cluster) to that column."
        )
