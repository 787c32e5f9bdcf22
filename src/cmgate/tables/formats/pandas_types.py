"""Pandas' periods and intervals as the text that pandas prints, without importing pandas."""

import json
import re

import polars as pl

# Each frequency that is a unit of time: its length in nanoseconds, and how it is printed.
_CLOCK = {
    "h": (3600 * 10**9, "%F %H:00"),
    "min": (60 * 10**9, "%F %H:%M"),
    "s": (10**9, "%F %T"),
    "ms": (10**6, "%F %T%.3f"),
    "us": (10**3, "%F %T%.6f"),
    "ns": (1, "%F %T%.9f"),
}
_BEFORE_PANDAS_2_2 = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_BRACKETS = {"left": "[)", "right": "(]", "both": "[]", "neither": "()"}


def period_text(ordinal: pl.Expr, metadata: str) -> pl.Expr:
    """`2026-11` or `2026Q4`, from the number of such periods since 1970."""
    unit, _, anchor = re.sub(r"^\d+", "", json.loads(metadata)["freq"]).partition("-")
    unit = _BEFORE_PANDAS_2_2.get(unit, unit)
    if unit in _CLOCK:
        length, layout = _CLOCK[unit]
        if unit == "ns":
            return ordinal.cast(pl.Datetime("ns")).dt.strftime(layout)
        return (ordinal * (length // 1000)).cast(pl.Datetime("us")).dt.strftime(layout)
    if unit == "Y":
        return (1970 + ordinal).cast(pl.String)
    if unit == "Q":
        return pl.format("{}Q{}", 1970 + ordinal // 4, ordinal % 4 + 1)
    if unit == "M":
        return pl.date(1970 + ordinal // 12, ordinal % 12 + 1, 1).dt.strftime("%Y-%m")
    if unit == "W":
        last = 7 * ordinal - 4 + _WEEKDAYS.index(anchor or "SUN")
        return pl.format("{}/{}", _day(last - 6), _day(last))
    if unit == "B":
        since_monday = ordinal + 3  # 1970 began on a Thursday
        return _day(since_monday // 5 * 7 + since_monday % 5 - 3)
    return _day(ordinal)


def interval_text(ends: pl.Expr, dtype: pl.Struct, metadata: str) -> pl.Expr:
    """`(40, 80]`, from a struct of the two ends."""
    brackets = _BRACKETS[json.loads(metadata)["closed"]]
    left, right = (_end(ends.struct[field.name], field.dtype) for field in dtype.fields)
    return pl.concat_str(pl.lit(brackets[0]), left, pl.lit(", "), right, pl.lit(brackets[1]))


def _day(since_1970: pl.Expr) -> pl.Expr:
    return since_1970.cast(pl.Date).cast(pl.String)


def _end(value: pl.Expr, dtype: object) -> pl.Expr:
    if isinstance(dtype, pl.Datetime):
        return value.dt.strftime("%F %T%.f%:z" if dtype.time_zone else "%F %T%.f")
    if isinstance(dtype, pl.Duration):
        time = (value.dt.total_nanoseconds() % (86_400 * 10**9)).cast(pl.Time)
        return pl.format("{} days {}", value.dt.total_days(), time.dt.strftime("%T%.f"))
    return value.cast(pl.String)
