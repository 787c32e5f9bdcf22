"""Row expressions that turn stored types into those that the rest of cmgate works with.

No extension type or Float16 gets past here, at any depth of nesting. Bytes become text on request.
"""

from functools import cache
from typing import Any

import polars as pl

from cmgate.tables.formats.pandas_types import interval_text, period_text

PARQUET_INTERVAL = "parquet.interval"  # our name for it: PyArrow gives only its 12 bytes
_PERIOD, _INTERVAL, _BOOL8 = "pandas.period", "pandas.interval", "arrow.bool8"
# Valid UTF-8 without control characters, in hexadecimal. Polars has no cast that tolerates others.
_TEXT_IN_HEX = (
    "^(?:0[9ad]|[2-6].|7[^f]"
    "|(?:c[2-9a-f]|d.|e0[ab].|e[1-9abcef][89ab].|ed[89]."
    "|f0[9ab].[89ab].|f[1-3][89ab].[89ab].|f48.[89ab].)[89ab].)*$"
)
_UUID_GROUPS = ((0, 8), (8, 4), (12, 4), (16, 4), (20, 12))


def plain_type(dtype: Any, decode: bool = True) -> pl.DataType:
    """The type that `plain` gives to values of this one."""
    if isinstance(dtype, pl.BaseExtension):
        if dtype.ext_name() in (_PERIOD, _INTERVAL, PARQUET_INTERVAL):
            return pl.String()
        return (
            pl.Boolean() if dtype.ext_name() == _BOOL8 else plain_type(dtype.ext_storage(), decode)
        )
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: plain_type(field.dtype, decode) for field in dtype.fields})
    if isinstance(dtype, pl.Map):
        return pl.Map(plain_type(dtype.key, decode), plain_type(dtype.value, decode))
    if isinstance(dtype, pl.Array):
        return pl.Array(plain_type(dtype.inner, decode), dtype.size)
    if isinstance(dtype, pl.List):
        return pl.List(plain_type(dtype.inner, decode))
    instance: pl.DataType = dtype() if isinstance(dtype, type) else dtype
    if isinstance(instance, pl.Float16):
        return pl.Float32()
    return pl.String() if decode and isinstance(instance, pl.Binary) else instance


def plain(value: pl.Expr, dtype: Any, decode: bool) -> pl.Expr:
    """The value in a plain type. With `decode`, bytes become text."""
    target = plain_type(dtype, decode)
    if target == dtype:
        return value
    if isinstance(dtype, pl.BaseExtension):
        return _unwrapped(value.ext.storage(), dtype, decode)
    if isinstance(dtype, pl.Struct):
        fields = (plain(value.struct[f.name], f.dtype, decode).alias(f.name) for f in dtype.fields)
        return pl.when(value.is_not_null()).then(pl.struct(fields))
    if isinstance(dtype, pl.Map):
        entries = pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))
        return plain(value.map.entries(), entries, decode).cast(target)
    if isinstance(dtype, pl.Array):
        return value.arr.eval(plain(pl.element(), dtype.inner, decode))
    if isinstance(dtype, pl.List):
        return value.list.eval(plain(pl.element(), dtype.inner, decode))
    if dtype == pl.Float16:
        return _widened_halves().list.get(value.reinterpret(dtype=pl.UInt16))
    return _bytes_text(value)


def uuid_text(value: pl.Expr) -> pl.Expr:
    """Sixteen bytes as a UUID is usually written."""
    digits = value.bin.encode("hex")
    return pl.concat_str((digits.str.slice(*group) for group in _UUID_GROUPS), separator="-")


def _bytes_text(value: pl.Expr) -> pl.Expr:
    """The text that the bytes spell; failing that a UUID, if there are 16, or else `0x1f8b`."""
    digits = value.bin.encode("hex")
    return pl.coalesce(
        pl.when(digits.str.contains(_TEXT_IN_HEX)).then(value).cast(pl.String),
        pl.when(value.bin.size() == 16).then(uuid_text(value)),
        "0x" + digits,
    )


def _unwrapped(stored: pl.Expr, dtype: pl.BaseExtension, decode: bool) -> pl.Expr:
    storage, metadata = dtype.ext_storage(), dtype.ext_metadata() or ""
    if dtype.ext_name() == PARQUET_INTERVAL:
        months, days, ms = (
            stored.bin.slice(at, 4).bin.reinterpret(dtype=pl.UInt32) for at in (0, 4, 8)
        )
        return pl.format("P{}M{}DT{}S", months, days, ms / 1000).str.replace(r"\.0S$", "S")
    if dtype.ext_name() == _PERIOD:
        return period_text(stored, metadata)
    if dtype.ext_name() == _INTERVAL and isinstance(storage, pl.Struct):
        return interval_text(stored, storage, metadata)
    return stored != 0 if dtype.ext_name() == _BOOL8 else plain(stored, storage, decode)


@cache
def _widened_halves() -> pl.Expr:
    """For the bits of each Float16, the Float32 of its shortest digits.

    A plain cast would turn 0.1 into 0.09998, which misses a cutoff of 0.1.
    """
    import numpy as np

    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        whole = halves == np.trunc(halves)  # exact, though 65504 prints as 65500
        widened = np.where(whole, halves, halves.astype(str).astype(np.float32))
    return pl.lit(widened.tolist(), pl.List(pl.Float32))
