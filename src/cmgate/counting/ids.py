"""When two ids are the same id: 7, 7.0, "7" and " 7" are. "m-1" and "m-1.0" are not."""

from collections.abc import Sequence

import polars as pl

from cmgate.expressions.rules import Value
from cmgate.expressions.values import MISSING_TEXT, is_text, segment_name


def identity(value: Value) -> pl.Expr:
    """The id in a form that is equal just where the ids are the same. Null if it is missing."""
    if value.dtype.is_float():
        return value.expr.fill_nan(None)
    return _as_text(value) if is_text(value.dtype) else value.expr


def comparable(first: Value, second: Value) -> tuple[pl.Expr, pl.Expr]:
    """The `identity` of two columns, in one type."""
    dtypes = {first.dtype, second.dtype}
    if len(dtypes) == 1 and (first.dtype.is_integer() or first.dtype in (pl.Binary, pl.Date)):
        return first.expr, second.expr
    if all(dtype.is_integer() for dtype in dtypes):
        wide = pl.Int128 if dtypes & {pl.UInt64(), pl.Int128()} else pl.Int64
        return first.expr.cast(wide), second.expr.cast(wide)
    return _as_text(first), _as_text(second)


def hashed(parts: Sequence[pl.Expr], seed: int = 0) -> pl.Expr:
    """A 64-bit hash of an id of one or several columns."""
    if len(parts) == 1:
        return parts[0].hash(seed)
    return pl.struct(part.alias(str(i)) for i, part in enumerate(parts)).hash(seed)


def _as_text(value: Value) -> pl.Expr:
    if not is_text(value.dtype):
        return segment_name(value.expr, value.dtype)
    text = value.expr.cast(pl.String).str.strip_chars()
    # The pattern is slow, so it sees only the few ids that end as a float would.
    whole = pl.when(text.str.ends_with(".0")).then(text).str.extract(r"^(-?\d+)\.0$")
    return pl.when(~text.is_in(MISSING_TEXT)).then(pl.coalesce(whole, text))
