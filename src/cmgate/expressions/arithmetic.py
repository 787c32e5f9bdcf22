"""Arithmetic and casts that never wrap around or lose a value in silence."""

import operator
import re

import polars as pl

from cmgate.errors import quoted
from cmgate.expressions.coerce import Coercer, stored_kind
from cmgate.expressions.rules import Rule
from cmgate.expressions.sql_tokens import SqlError
from cmgate.expressions.terms import UTC_TIME, Term, built, rules_of
from cmgate.expressions.values import is_text

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}

_MICROS = {"us": 1, "ms": 1e3, "s": 1e6, "m": 6e7, "h": 36e8, "d": 864e8, "w": 6048e8}
_MONTHS = {"mo": 1, "q": 3, "y": 12}
_UNIT_NAMES = {
    **{"microsecond": "us", "millisecond": "ms", "second": "s", "sec": "s", "minute": "m"},
    **{"min": "m", "hour": "h", "day": "d", "week": "w", "month": "mo", "quarter": "q"},
    **{"mon": "mo", "year": "y"},
}
_AMOUNT = r"(-?\d+(?:\.\d+)?)\s*([a-z]+)[\s,]*"


def widened(term: Term) -> Term:
    """Integers in 64 bits, or in 128 if they need them. Narrow ones would wrap."""
    if not term.dtype.is_integer():
        return term
    wide = pl.Int128() if term.dtype in (pl.UInt64, pl.Int128, pl.UInt128) else pl.Int64()
    return term.becomes(term.expr.cast(wide), wide)


def calculate(op: str, left: Term, right: Term, source: str) -> Term:
    """One operation on numbers, times or lengths of time."""
    if op in "+-" and left.dtype == UTC_TIME and right.dtype.is_numeric():
        right = built(pl.duration(days=right.expr), [right])
    if op == "/" or not (left.dtype.is_integer() and right.dtype.is_integer()):
        return built(ARITHMETIC[op](left.expr, right.expr), [left, right])
    exact = ARITHMETIC[op](widened(left).expr, widened(right).expr)
    rough = ARITHMETIC[op](left.expr.cast(pl.Float64), right.expr.cast(pl.Float64))
    wrapped = (exact - rough).abs() > rough.abs() / 4 + 2.0**62
    fix = "Make one side a decimal number, as in CAST(a AS DOUBLE) * b."
    rule = Rule(source, wrapped.fill_null(False), rough, "too large for a whole number", fix)
    return Term(exact, pl.Unknown(), (*rules_of([left, right]), rule))


def interval(text: str) -> tuple[int, int]:
    """The months and the microseconds in an INTERVAL. Months have no fixed length."""
    months = micros = 0.0
    found = re.findall(_AMOUNT, text) if re.fullmatch(f"(?:{_AMOUNT})+", text) else [("0", "")]
    for amount, name in found:
        unit = _UNIT_NAMES.get(name.removesuffix("s"), name)
        months += float(amount) * _MONTHS.get(unit, 0)
        micros += float(amount) * _MICROS.get(unit, 0)
        if unit not in _MONTHS | _MICROS or months % 1 or abs(months) > 120_000:
            raise SqlError(f"{quoted(text)} is not a length of time, such as '7 days'.")
    return int(months), round(micros)


def shifted(time: Term, length: str, sign: int) -> Term:
    """A time plus or minus an INTERVAL."""
    months, micros = interval(length)
    start = time.expr.dt.offset_by(f"{sign * months}mo") if months else time.expr
    return built(start + pl.duration(microseconds=sign * micros), [time])


def cast(coerce: Coercer, term: Term, target: str, strict: bool) -> Term:
    """CAST, where a value that does not fit breaks a rule; or TRY_CAST, where it is null."""
    dtype = pl.select(pl.sql_expr(f"CAST(NULL AS {target})")).dtypes[0]
    kind = stored_kind(dtype)
    kind = "number" if kind == "flag" and not is_text(term.dtype) else kind
    try:
        read = coerce.plain(term) if kind == "other" else coerce.to(kind, term)
    except SqlError:
        if strict:
            raise
        return built(pl.lit(None, dtype), [])
    if dtype == pl.Time and is_text(read.dtype):
        result = read.expr.str.to_time("%H:%M:%S%.f", strict=False)
    elif dtype.is_integer() and read.dtype.is_float():
        result = read.expr.round(0, "half_away_from_zero").cast(dtype, strict=False)
        if term.constant is None and (is_text(term.dtype) or term.dtype.is_decimal()):
            # Float64 would change the last digits of a long id.
            result = term.expr.cast(pl.String).cast(dtype, strict=False).fill_null(result)
    else:
        result = read.expr.cast(UTC_TIME if dtype == pl.Datetime else dtype, strict=False)
    if not strict or kind in ("time", "text"):
        return built(result, [read if strict else term])
    if dtype == pl.Int64 and widened(read).dtype == pl.Int64:
        return read.becomes(result, dtype)
    lost = read.expr.is_not_null() & result.is_null()
    rule = term.rule(lost, f"that cannot be cast to {target}", "Use a wider type, or TRY_CAST.")
    return read.becomes(result, dtype, rule)
