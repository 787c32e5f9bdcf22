"""Numbers and segments as text, for whole columns at once."""

from collections.abc import Sequence

import polars as pl

from cmgate.result.frames import segment_columns


def number(value: pl.Expr, digits: int = 4) -> pl.Expr:
    rounded = (
        pl.when(value.abs() < 1000)
        .then(value.round_sig_figs(digits))
        .otherwise(value.round(max(digits - 4, 0)))
    )
    text = (rounded + 0.0).cast(pl.String).str.strip_suffix(".0")
    return pl.when(value.is_infinite()).then(pl.lit("infinite")).otherwise(text)


def number_beside(value: pl.Expr, limits: Sequence[float]) -> pl.Expr:
    """With more digits where four would make it look equal to a limit."""
    near = pl.any_horizontal(
        (value.abs() - abs(limit)).abs() < abs(limit) * 1e-3 for limit in limits
    )
    return pl.when(near).then(number(value, 9)).otherwise(number(value))


def quantity(count: pl.Expr, noun: str) -> pl.Expr:
    """`1 row`, `2,000 rows`."""
    digits = (
        count.cast(pl.Int64).cast(pl.String).str.reverse().str.replace_all(r"(\d{3})\B", "${1},")
    )
    return (
        digits.str.reverse()
        + f" {noun}"
        + pl.when(count == 1).then(pl.lit("")).otherwise(pl.lit("s"))
    )


def naming(columns: Sequence[str]) -> dict[str, pl.Expr]:
    """`by`, `values` and `label`, from a segment's `values` in these columns."""
    return segment_columns(columns, [pl.col("values").list.get(i) for i in range(len(columns))])
