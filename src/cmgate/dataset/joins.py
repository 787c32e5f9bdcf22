"""Joining late labels or a paired baseline to the predictions, by id."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from cmgate.counting.engine import Join, RepeatedIds
from cmgate.counting.ids import comparable
from cmgate.dataset.source import Source
from cmgate.errors import DataError, counted, listing, private
from cmgate.validation.columns import validate_columns


def joined(
    left: Source,
    right: Source,
    right_ids: Iterable[str],
    take: dict[str, pl.Expr],
    fix: str,
    latest: pl.Expr | None = None,
) -> Source:
    """`left`, with columns from the row of `right` that has the same id."""
    sides = []
    for source, ids in ((left, left.gate.columns.id or ()), (right, list(right_ids))):
        columns = source.columns
        validate_columns(source.rows.name, columns, [(name, "single values") for name in ids])
        sides.append([columns.identifier(name) for name in ids])
    right.enforce([rule for value in sides[1] for rule in value.rules])
    left_keys, right_keys = zip(*map(comparable, *sides), strict=True)
    try:
        rows = left.rows.join(right.rows, Join(left_keys, right_keys, take, latest))
    except RepeatedIds as repeats:
        raise DataError(
            f"{right.rows.name}: column {listing(ids)} has {counted(repeats.ids, 'id')} on more"
            f" than one row{private(f', such as {listing(repeats.example)}')}. {fix}"
        ) from None
    rules = (*left.rules, *(rule for value in sides[0] for rule in value.rules))
    return replace(left, rows=rows, rules=rules, unjoined=left.unjoined or left.rows)
