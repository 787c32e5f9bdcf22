"""One type for a column whose type differs between files, where no value changes."""

from collections.abc import Iterable
from functools import reduce

import polars as pl

from cmgate.expressions.names import folded
from cmgate.expressions.values import is_text, segment_name

_TIME_UNITS = ("ms", "us", "ns")
_EXACT_IN_FLOAT = 2**53


def shared_names(names: Iterable[Iterable[str]]) -> dict[str, str]:
    """The table's name for each file's column: spellings unite unless one file has both."""
    spellings: dict[str, list[str]] = {}
    apart: set[str] = set()
    for own in names:
        seen: set[str] = set()
        for name in own:
            key = folded(name)
            (apart if key in seen else seen).add(key)
            spellings.setdefault(key, []).append(name)
    return {
        name: name if key in apart else alike[0]
        for key, alike in spellings.items()
        for name in alike
    }


def common_type(dtypes: Iterable[pl.DataType]) -> pl.DataType | None:
    """The type that holds them all, or None if they conflict."""
    start: pl.DataType | None = pl.Null()
    return reduce(lambda a, b: None if a is None else _unite(a, b), dtypes, start)


def _unite(a: pl.DataType, b: pl.DataType) -> pl.DataType | None:
    if a == b or b == pl.Null:
        return a
    if a == pl.Null:
        return b
    if is_text(a) and is_text(b):
        return pl.String()
    if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in (a, b)):
        return _wider_number(a, b)
    if isinstance(a, pl.Date | pl.Datetime) and isinstance(b, pl.Date | pl.Datetime):
        times = [dtype for dtype in (a, b) if isinstance(dtype, pl.Datetime)]
        zones = {time.time_zone for time in times}
        unit = max((time.time_unit for time in times), key=_TIME_UNITS.index)
        if unit == "ns" and any(getattr(dtype, "time_unit", None) != "ns" for dtype in (a, b)):
            unit = "us"  # nanoseconds end in the year 2262, and the other file's times need not
        return pl.Datetime(unit, zones.pop() if len(zones) == 1 else "UTC")
    if isinstance(a, pl.Duration) and isinstance(b, pl.Duration):
        return max(a, b, key=lambda dtype: _TIME_UNITS.index(dtype.time_unit))
    if isinstance(a, pl.List | pl.Array) and isinstance(b, pl.List | pl.Array):
        inner = _unite(_instance(a.inner), _instance(b.inner))
        return None if inner is None else pl.List(inner)
    if isinstance(a, pl.Struct) and isinstance(b, pl.Struct):
        left, right = _fields(a), _fields(b)
        fields = {n: _unite(left.get(n, pl.Null()), right.get(n, pl.Null())) for n in left | right}
        # A field in conflict is left out, so that it stops only a gate that names it.
        kept = {name: dtype for name, dtype in fields.items() if dtype is not None}
        return pl.Struct(kept) if kept else None
    return None


def _wider_number(a: pl.DataType, b: pl.DataType) -> pl.DataType:
    if pl.Boolean in (a, b):
        return b if a == pl.Boolean else a
    if a.is_float() or b.is_float():
        return pl.Float64()
    if a.is_decimal() or b.is_decimal():
        return pl.Decimal(38, max(getattr(dtype, "scale", 0) for dtype in (a, b)))
    empty = [pl.LazyFrame(schema={"n": dtype}) for dtype in (a, b)]
    return pl.concat(empty, how="vertical_relaxed").collect_schema()["n"]


def widened(value: pl.Expr, dtype: pl.DataType, target: pl.DataType) -> pl.Expr:
    """The value in the common type."""
    if dtype == target:
        return value
    if isinstance(dtype, pl.List | pl.Array) and isinstance(target, pl.List):
        item = widened(pl.element(), _instance(dtype.inner), _instance(target.inner))
        return value.cast(pl.List(dtype.inner)).list.eval(item)
    if isinstance(dtype, pl.Struct) and isinstance(target, pl.Struct):
        own = _fields(dtype)
        fields = (
            widened(value.struct[name], own[name], to).alias(name)
            if name in own
            else pl.lit(None, to).alias(name)
            for name, to in _fields(target).items()
        )
        return pl.when(value.is_not_null()).then(pl.struct(fields))
    if dtype.is_float() and target.is_float():
        # Through its shortest digits, Float32 0.7 stays 0.7 and still reaches a cutoff of 0.7.
        return value.cast(pl.String).cast(target)
    if target == pl.String and not is_text(dtype):
        return segment_name(value, dtype)  # as a text table would spell it: 1 and not 1.0
    return value.cast(target)


def rounded(value: pl.Expr, dtype: pl.DataType, target: pl.DataType) -> pl.Expr | None:
    """True for a value that the common type would change; None if no value can be."""
    if target.is_float() and dtype in (pl.Int64, pl.UInt64, pl.Int128, pl.UInt128):
        return (value > _EXACT_IN_FLOAT) | (value < -_EXACT_IN_FLOAT)
    return None


def _fields(dtype: pl.Struct) -> dict[str, pl.DataType]:
    return {field.name: _instance(field.dtype) for field in dtype.fields}


def _instance(dtype: pl.DataType | type[pl.DataType] | object) -> pl.DataType:
    made = dtype() if isinstance(dtype, type) else dtype
    assert isinstance(made, pl.DataType)
    return made
