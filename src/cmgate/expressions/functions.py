"""The functions of row SQL. To add one, add an entry. Where dialects differ, they follow DuckDB.

A call that no entry takes goes to Polars SQL: see `polars_functions`.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import polars as pl

from cmgate.errors import listing, quoted
from cmgate.expressions.sql_tokens import SqlError
from cmgate.expressions.terms import UTC_TIME

# How an argument is read. A `word` or `digits` is a constant, and reaches `build` as a str or int.
Takes = Literal["number", "float", "whole", "text", "time", "list", "any", "word", "digits"]

CALENDAR = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
_TRUNCATIONS = {"second": "1s", "minute": "1m"} | CALENDAR


@dataclass(frozen=True)
class Function:
    build: Callable[..., pl.Expr]
    takes: tuple[Takes, ...]
    optional: int = 0  # how many of the last arguments may be left out
    repeats: bool = False  # whether the last may be given any number of times

    @property
    def arity(self) -> tuple[int, float]:
        """The fewest and the most arguments."""
        return len(self.takes) - self.optional, math.inf if self.repeats else len(self.takes)

    def kinds(self, given: int) -> list[Takes]:
        return [self.takes[min(i, len(self.takes) - 1)] for i in range(given)]


def _taking(*takes: Takes, **builders: Callable[..., pl.Expr]) -> dict[str, Function]:
    return {name: Function(build, takes) for name, build in builders.items()}


def _to_digits(rounding: Callable[[pl.Expr, int], pl.Expr]) -> Function:
    """Rounding that also takes negative digits: round(1234, -2) is 1200."""

    def build(number: pl.Expr, digits: int = 0) -> pl.Expr:
        if abs(digits) > 300:
            raise SqlError("The number of digits must be from -300 to 300.")
        if digits >= 0:
            return rounding(number, digits)
        return rounding(number / 10.0**-digits, 0) * 10.0**-digits

    return Function(build, ("number", "digits"), optional=1)


def _log(first: pl.Expr, second: pl.Expr | None = None) -> pl.Expr:
    return first.log10() if second is None else second.log10() / first.log10()


def _remainder(number: pl.Expr, divisor: pl.Expr) -> pl.Expr:
    """It has the sign of the number. That of Polars has the sign of the divisor."""
    return number.abs() % divisor.abs() * number.sign()


def _quotient(number: pl.Expr, divisor: pl.Expr) -> pl.Expr:
    """Rounded towards zero; null for a divisor of 0."""
    whole = number.abs() // divisor.abs() * number.sign() * divisor.sign()
    return pl.when(divisor != 0).then(whole)


_NUMBERS = {
    **_taking("number", abs=pl.Expr.abs, sign=pl.Expr.sign, floor=pl.Expr.floor, ceil=pl.Expr.ceil),
    **_taking("number", "number", mod=_remainder, div=_quotient),
    **_taking("float", sqrt=pl.Expr.sqrt, cbrt=pl.Expr.cbrt, exp=pl.Expr.exp, ln=pl.Expr.log),
    **_taking("float", log10=pl.Expr.log10, log2=lambda x: x.log(2), log1p=pl.Expr.log1p),
    **_taking("float", degrees=pl.Expr.degrees, radians=pl.Expr.radians),
    **_taking("float", sin=pl.Expr.sin, cos=pl.Expr.cos, tan=pl.Expr.tan, cot=pl.Expr.cot),
    **_taking("float", asin=pl.Expr.arcsin, acos=pl.Expr.arccos, atan=pl.Expr.arctan),
    **_taking("float", "float", pow=pl.Expr.pow, atan2=pl.arctan2),
    **_taking("float", sind=lambda x: x.radians().sin(), asind=lambda x: x.arcsin().degrees()),
    **_taking("float", cosd=lambda x: x.radians().cos(), acosd=lambda x: x.arccos().degrees()),
    **_taking("float", tand=lambda x: x.radians().tan(), atand=lambda x: x.arctan().degrees()),
    **_taking("whole", "whole", bit_and=pl.Expr.and_, bit_or=pl.Expr.or_, xor=pl.Expr.xor),
    **_taking("whole", bit_count=lambda n: n.bitwise_count_ones().cast(pl.Int64)),
    **_taking(pi=lambda: pl.lit(math.pi)),
    "log": Function(_log, ("float", "float"), optional=1),
    "round": _to_digits(lambda number, digits: number.round(digits, "half_away_from_zero")),
    "trunc": _to_digits(pl.Expr.truncate),
}


def _substring(text: pl.Expr, start: pl.Expr, length: pl.Expr | None = None) -> pl.Expr:
    """Characters count from 1, or back from -1. A negative length takes those before the start."""
    size = _length(text)
    first = pl.when(start < 0).then(size + start).otherwise(start - 1)
    if length is None:
        return pl.when(start.is_not_null()).then(text.str.slice(first.clip(0)))
    low, high = (end.clip(0) for end in (first + length.clip(None, 0), first + length.clip(0)))
    return pl.when(low.is_not_null()).then(text.str.slice(low, high - low))


def _length(text: pl.Expr) -> pl.Expr:
    return text.str.len_chars().cast(pl.Int64)


def _position(text: pl.Expr, part: pl.Expr) -> pl.Expr:
    before = text.str.split(part).list.first()
    found = pl.when(part == "").then(1).otherwise(_length(before) + 1)
    return found * text.str.contains(part, literal=True)


def _split_part(text: pl.Expr, separator: pl.Expr, place: pl.Expr) -> pl.Expr:
    part = item(text.str.split(separator), place).fill_null("")
    return pl.when(text.is_not_null(), separator.is_not_null(), place.is_not_null()).then(part)


def _padding(text: pl.Expr, size: int, fill: str) -> pl.Expr:
    if not (fill and 0 <= size <= 10_000):
        raise SqlError("Padding needs a length from 0 to 10,000, and some text to fill with.")
    return pl.lit(fill * size).str.head((size - _length(text)).clip(0))


def _regexp_like(text: pl.Expr, pattern: pl.Expr, flags: str = "") -> pl.Expr:
    return text.str.contains(f"(?{flags})" + pattern if flags else pattern)


def _regexp_extract(text: pl.Expr, pattern: str, group: int = 0) -> pl.Expr:
    return pl.when(text.is_not_null()).then(text.str.extract(pattern, group).fill_null(""))


def _regexp_replace(text: pl.Expr, pattern: str, new: str, flags: str = "") -> pl.Expr:
    new = re.sub(r"\\(\d)", r"${\1}", new.replace("$", "$$"))
    pattern = f"(?{rest}){pattern}" if (rest := flags.replace("g", "")) else pattern
    return (text.str.replace_all if "g" in flags else text.str.replace)(pattern, new)


def like_pattern(pattern: str, escape: str = "") -> str:
    """A pattern of LIKE as a regular expression."""
    if len(escape) > 1:
        raise SqlError(f"ESCAPE takes one character, not {quoted(escape)}.")
    pieces = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
    if escape in pieces:
        raise SqlError(f"The pattern {quoted(pattern)} ends in its escape character.")
    wild = {"%": ".*", "_": "."}
    return "(?s)^" + "".join(wild.get(p) or pl.escape_regex(p[-1]) for p in pieces) + "$"


_TEXT = {
    **_taking("text", lower=lambda s: s.str.to_lowercase(), upper=lambda s: s.str.to_uppercase()),
    **_taking("text", initcap=lambda s: s.str.to_titlecase(), reverse=lambda s: s.str.reverse()),
    **_taking("text", length=_length, octet_length=lambda s: s.str.len_bytes().cast(pl.Int64)),
    **_taking("text", bit_length=lambda s: s.str.len_bytes().cast(pl.Int64) * 8),
    **_taking("text", normalize=lambda s: s.str.normalize()),
    **_taking("text", "whole", left=lambda s, n: s.str.head(n), right=lambda s, n: s.str.tail(n)),
    **_taking(
        "text",
        "text",
        contains=lambda s, part: s.str.contains(part, literal=True),
        starts_with=lambda s, part: s.str.starts_with(part),
        ends_with=lambda s, part: s.str.ends_with(part),
        strpos=_position,
        string_to_array=lambda s, separator: s.str.split(separator),
    ),
    **_taking(
        "text",
        "word",
        "word",
        replace=lambda s, old, new: s.str.replace_all(old, new, literal=True) if old else s,
    ),
    **_taking("text", "text", "whole", split_part=_split_part),
    "trim": Function(lambda s, of=None: s.str.strip_chars(of), ("text", "text"), 1),
    "ltrim": Function(lambda s, of=None: s.str.strip_chars_start(of), ("text", "text"), 1),
    "rtrim": Function(lambda s, of=None: s.str.strip_chars_end(of), ("text", "text"), 1),
    "substr": Function(_substring, ("text", "whole", "whole"), 1),
    "lpad": Function(
        lambda s, n, fill=" ": _padding(s, n, fill) + s.str.head(n), ("text", "digits", "word"), 1
    ),
    "rpad": Function(
        lambda s, n, fill=" ": s.str.head(n) + _padding(s, n, fill), ("text", "digits", "word"), 1
    ),
    "concat": Function(
        lambda *parts: pl.concat_str(parts, ignore_nulls=True), ("text",), repeats=True
    ),
    "concat_ws": Function(
        lambda gap, *parts: pl.concat_str(parts, separator=gap, ignore_nulls=True),
        ("word", "text"),
        repeats=True,
    ),
    "regexp_like": Function(_regexp_like, ("text", "text", "word"), 1),
    "regexp_extract": Function(_regexp_extract, ("text", "word", "digits"), 1),
    "regexp_replace": Function(_regexp_replace, ("text", "word", "word", "word"), 1),
}

_DATE_PARTS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "century": lambda t: t.dt.century(),
    "decade": lambda t: t.dt.year() // 10,
    "year": lambda t: t.dt.year(),
    "isoyear": lambda t: t.dt.iso_year(),
    "quarter": lambda t: t.dt.quarter(),
    "month": lambda t: t.dt.month(),
    **dict.fromkeys(("week", "isoweek"), lambda t: t.dt.week()),
    **dict.fromkeys(("day", "dayofmonth"), lambda t: t.dt.day()),
    **dict.fromkeys(("dayofyear", "doy"), lambda t: t.dt.ordinal_day()),
    **dict.fromkeys(("dayofweek", "dow", "weekday"), lambda t: t.dt.weekday() % 7),
    "isodow": lambda t: t.dt.weekday(),
    "hour": lambda t: t.dt.hour(),
    "minute": lambda t: t.dt.minute(),
    "second": lambda t: t.dt.second(),
    "millisecond": lambda t: t.dt.epoch("ms") % 60_000,
    "microsecond": lambda t: t.dt.epoch("us") % 60_000_000,
}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def _unit(name: str, known: list[str]) -> str:
    unit = name.lower().removesuffix("s")
    if unit not in known:
        raise SqlError(f"{quoted(name)} is not a part of a date. Use one of {listing(known, 30)}.")
    return unit


def _date_part(name: str, time: pl.Expr) -> pl.Expr:
    part = _unit(name, [*_DATE_PARTS, "epoch"])
    return time.dt.epoch("us") / 1e6 if part == "epoch" else _DATE_PARTS[part](time).cast(pl.Int64)


def _date_diff(name: str, start: pl.Expr, end: pl.Expr) -> pl.Expr:
    """How many boundaries of that unit lie between two times."""
    unit = _unit(name, [*_SECONDS, "week", *_MONTHS])
    if unit == "week":
        return _quotient(_date_diff("day", start, end), pl.lit(7))

    def periods(time: pl.Expr) -> pl.Expr:
        if unit in _SECONDS:
            return time.dt.epoch("us") // (_SECONDS[unit] * 10**6)
        return (time.dt.year().cast(pl.Int64) * 12 + time.dt.month() - 1) // _MONTHS[unit]

    return periods(end) - periods(start)


def _read_time(text: pl.Expr, form: str) -> pl.Expr:
    return text.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False)


def _from_epoch(seconds: pl.Expr) -> pl.Expr:
    """Null outside the years 1 to 9999, as for milliseconds that are taken for seconds."""
    micros = (seconds * 1e6).round().cast(pl.Int64, strict=False)
    return pl.when(seconds.is_between(-62_135_596_800, 253_402_300_799)).then(micros).cast(UTC_TIME)


_TIMES = {
    **{
        part: Function(lambda time, part=part: _date_part(part, time), ("time",))
        for part in (*_DATE_PARTS, "epoch")
    },
    **_taking(
        "word",
        "time",
        date_part=_date_part,
        date_trunc=lambda unit, t: t.dt.truncate(_TRUNCATIONS[_unit(unit, [*_TRUNCATIONS])]),
    ),
    **_taking("word", "time", "time", date_diff=_date_diff),
    **_taking("time", "word", strftime=lambda time, form: time.dt.strftime(form)),
    **_taking("text", "word", strptime=_read_time, try_strptime=_read_time),
    **_taking("whole", "whole", "whole", make_date=pl.date),
    **_taking("float", to_timestamp=_from_epoch, epoch_ms=lambda ms: _from_epoch(ms / 1000)),
}
# Functions whose null, for a value that is there, is a fault in the table: (problem, fix).
MUST_READ = {
    "strptime": ("that do not fit the format", "Correct the format, or use try_strptime()."),
    "to_timestamp": ("that are not seconds since 1970", "For milliseconds, use epoch_ms()."),
    "epoch_ms": ("that are not milliseconds since 1970", "For microseconds, divide by 1000."),
}


def item(items: pl.Expr, place: pl.Expr) -> pl.Expr:
    """The item of a list, counted from 1 or back from -1; null if there is none."""
    index = pl.when(place > 0).then(place - 1).when(place < 0).then(place)
    return items.list.get(index, null_on_oob=True)


_LISTS = {
    **_taking(
        "list",
        array_length=lambda items: items.list.len().cast(pl.Int64),
        array_sum=lambda items: items.list.sum(),
        array_mean=lambda items: items.list.mean(),
        list_min=lambda items: items.list.min(),
        list_max=lambda items: items.list.max(),
        array_reverse=lambda items: items.list.reverse(),
        array_unique=lambda items: items.list.unique(maintain_order=True),
    ),
    **_taking("list", "any", array_contains=lambda items, value: items.list.contains(value)),
    **_taking(
        "list",
        "word",
        array_to_string=lambda items, gap: items.cast(pl.List(pl.String)).list.join(gap),
    ),
}

FUNCTIONS = _NUMBERS | _TEXT | _TIMES | _LISTS
# The functions that the compiler builds itself, each with its arity.
SPECIAL_FORMS: dict[str, tuple[int, float]] = {
    **dict.fromkeys(("now", "current_timestamp", "current_date"), (0, 0)),
    **dict.fromkeys(("coalesce", "greatest", "least"), (1, math.inf)),
    "nullif": (2, 2),
    "if": (3, 3),
}
SYNONYMS = {
    "array_lower": "list_min",
    "array_upper": "list_max",
    "cardinality": "array_length",
    "ceiling": "ceil",
    "char_length": "length",
    "character_length": "length",
    "datediff": "date_diff",
    "ifnull": "coalesce",
    "list_contains": "array_contains",
    "power": "pow",
    "regexp_matches": "regexp_like",
    "string_split": "string_to_array",
    "substring": "substr",
    "to_char": "strftime",
    "to_date": "strptime",
    "truncate": "trunc",
}
