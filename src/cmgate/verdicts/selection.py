"""The segments that a check names, among those of a slicing (a frame of `segments.SLICING`)."""

from collections.abc import Mapping, Sequence

import polars as pl

from cmgate.expressions.values import class_name, segment_names
from cmgate.gate.model import Check


def value_in(columns: Sequence[str], column: str) -> pl.Expr:
    """A segment's value in one of the columns that its `values` are of."""
    return pl.col("values").list.get(columns.index(column))


def matching(
    segments: pl.DataFrame, columns: Sequence[str], selection: Mapping[str, Sequence[str | None]]
) -> pl.Expr:
    """Whether each of these segments is among those selected."""
    conditions = []
    for column, typed in selection.items():
        value = value_in(columns, column)
        named = meant(segments.select(value).to_series(), typed)
        conditions.append(value.is_in(named.implode(), nulls_equal=True))
    return pl.all_horizontal(conditions)


def meant(found: pl.Series, typed: Sequence[str | None]) -> pl.Series:
    """The segment that each typed value means: the one so named, or else the one equal to it.

    So `1.0` finds 1 and `true` finds 1, while `1.10` and `1.1` stay apart where both occur.
    """

    def loose(name: pl.Expr) -> pl.Expr:
        return class_name(name, pl.String()).str.replace(r"^(-?\d+\.\d*[1-9])0+$", "${1}")

    names = pl.Series("name", segment_names(typed), pl.String)
    found = found.unique()
    known = names.is_in(found.implode(), nulls_equal=True)
    if known.all():
        return names
    alike = (
        found.drop_nulls()
        .to_frame("found")
        .with_columns(key=loose(pl.first()))
        .unique("key", keep="none")
    )
    other = loose(pl.first()).replace_strict(
        alike["key"], alike["found"], default=None, return_dtype=pl.String
    )
    return (
        names.to_frame()
        .select(pl.when(known).then(pl.first()).otherwise(other.fill_null(pl.first())))
        .to_series()
    )


def covered(check: Check, segments: pl.DataFrame) -> pl.DataFrame:
    """Those of a slicing's segments that the check covers."""
    if check.segment:
        segments = segments.filter(matching(segments, check.slicing, check.segment))
    if check.exclude:
        segments = segments.filter(~matching(segments, check.slicing, check.exclude))
    return segments


def lacks_a_value(check: Check) -> pl.Expr:
    """Whether a segment is that of a missing value. Columns that the check fixes do not count."""
    fixed = {column for column, values in (check.segment or {}).items() if len(values) == 1}
    free = (value_in(check.slicing, c).is_null() for c in check.slicing if c not in fixed)
    return pl.any_horizontal(False, *free)
