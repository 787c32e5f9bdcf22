"""Keys that group rows: a segment column, and the hash bucket of a cluster."""

from collections.abc import Sequence

import polars as pl

from cmgate.expressions.bins import binned
from cmgate.expressions.columns import Columns
from cmgate.expressions.names import find_column
from cmgate.expressions.rules import Rule, Value
from cmgate.expressions.values import is_missing, is_text, segment_name
from cmgate.gate.model import Gate
from cmgate.metrics.counts import BUCKETS
from cmgate.planning.plan import Key


def segment_key(gate: Gate, columns: Columns, name: str) -> tuple[Key, tuple[Rule, ...]]:
    """A column as a segment, cut if `bins` says so."""
    cut = find_column(name, gate.bins)
    bins = binned(columns, name, gate.bins[cut]) if cut else None
    value = bins.key if bins else columns.get(name)
    return Key.of(name, value, bins), value.rules


def bucket_key(columns: Columns, names: Sequence[str]) -> tuple[Key, tuple[Rule, ...]]:
    """All rows of a cluster fall in one bucket, whatever type each file gives its columns."""
    fix = "Give every row a cluster, or leave such rows out with `where`."
    rules: list[Rule] = []
    hashed = None
    for name in names:
        value = columns.get(name)
        missing = is_missing(value.expr, value.dtype, words=True)
        rules += [*value.rules, Rule(name, missing, pl.lit(None), "with no cluster", fix)]
        own = _hash(value)
        hashed = own if hashed is None else hashed.hash().xor(own)
    assert hashed is not None
    # The middle bits: the lowest ones of a fast hash are mixed least.
    bucket = (hashed // 2**32 % BUCKETS).cast(pl.UInt8)
    return Key(", ".join(names), bucket, pl.UInt8()), tuple(rules)


def _hash(value: Value) -> pl.Expr:
    """The same for 7, 7.0 and "7"."""
    if value.dtype.is_integer() and value.dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
        return value.expr.cast(pl.Int64).hash().hash()
    if value.dtype.is_integer() or value.dtype.is_float():
        return _hash_of_number(value.expr.cast(pl.Float64), value.expr)
    if is_text(value.dtype):
        text = value.expr.cast(pl.String).str.strip_chars()
    else:
        text = segment_name(value.expr, value.dtype)
    number = text.cast(pl.Float64, strict=False)
    digits = pl.when(number.is_not_null()).then(text)
    return pl.coalesce(_hash_of_number(number, digits), text.hash())


def _hash_of_number(number: pl.Expr, exact: pl.Expr) -> pl.Expr:
    """Long ids go by their integer, which a float would round."""
    whole = pl.coalesce(exact.cast(pl.Int64, strict=False), number.cast(pl.Int64, strict=False))
    is_whole = whole.cast(pl.Float64) == number
    return (
        pl.when(is_whole).then(whole.hash().hash()).when(number.is_not_null()).then(number.hash())
    )
