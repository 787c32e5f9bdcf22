"""How a value in a table or a gate file becomes the name of a class or a segment."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import polars as pl

# What is missing. Null, NaN and this text are, in any column:
MISSING_TEXT = ("", "NaN", "nan")
# So are these words, in any letter case, where the other values are numbers, dates or flags. Among
# other words they are values: `NA` is also Namibia.
MISSING_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n")

_USUAL_PAIRS = (("0", "1"), ("-1", "1"), ("no", "yes"))
_SCIENTIFIC = r"^-?\d(\.\d+)?[eE][-+]\d\d+$"  # as NumPy's savetxt and R write numbers
_NO_BREAK_SPACE = "[\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
_LAST_TICK = {"day": 94_000_000, "ms": 8 * 10**15, "us": 8 * 10**18, "ns": 2**63 - 2}
_FIRST_DAY, _END_DAY = -719_162, 2_932_897  # of the years 1 and 10000, in days since 1970
_ISO_TIME = "%Y-%m-%dT%H:%M:%S%.fZ"


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def as_it_looks(text: pl.Expr) -> pl.Expr:
    """One spelling for text that looks the same: accents are composed, and spaces plain."""
    return text.str.normalize("NFC").str.replace_all(_NO_BREAK_SPACE, " ")


def is_missing_word(text: pl.Expr) -> pl.Expr:
    """Whether the text is a way to say that there is no number, date or flag. Null stays null."""
    return text.str.strip_chars().str.to_lowercase().is_in(MISSING_WORDS)


def is_missing(value: pl.Expr, dtype: pl.DataType, *, words: bool) -> pl.Expr:
    """The one test for a missing value; never null.

    `words` says that a text column holds words, as opposed to numbers, dates or flags.
    """
    if not is_text(dtype):
        return (value.fill_nan(None) if dtype.is_float() else value).is_null()
    text = value.cast(pl.String)
    blank = text.str.strip_chars().is_in(MISSING_TEXT) if words else is_missing_word(text)
    return blank.fill_null(True)


def segment_name(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The value as text: trimmed, with accents composed. Null, NaN and empty text are null."""
    if dtype.is_float():
        whole = (value == value.floor()) & (value.abs() < 2.0**63)
        as_integer = value.cast(pl.Int64, strict=False).cast(pl.String)
        return pl.when(whole).then(as_integer).otherwise(value.fill_nan(None).cast(pl.String))
    if dtype.is_decimal():
        return value.cast(pl.String).str.replace(r"\.0*$|(\.\d*[1-9])0+$", "${1}")
    if isinstance(dtype, pl.Date | pl.Datetime):
        return _time_name(value, dtype)
    if isinstance(dtype, pl.Duration):
        return value.dt.to_string("polars")
    text = value.cast(pl.String)
    if not is_text(dtype) and dtype != pl.Binary:
        return text
    text = as_it_looks(text.str.strip_chars())
    return text.replace(
        dict.fromkeys(MISSING_TEXT)
        | {
            spelling: word
            for word in ("true", "false")
            for spelling in (word.upper(), word.title())
        }
    )


def _time_name(value: pl.Expr, dtype: pl.Date | pl.Datetime) -> pl.Expr:
    """Databases store an open end as the largest time, which no calendar can spell."""
    ticks = value.to_physical()
    last = _LAST_TICK[dtype.time_unit if isinstance(dtype, pl.Datetime) else "day"]
    time = pl.when(ticks.is_between(-last, last)).then(value)
    if isinstance(dtype, pl.Datetime):
        utc = time.dt.convert_time_zone("UTC") if dtype.time_zone else time
        name = utc.dt.strftime(_ISO_TIME).str.strip_suffix("T00:00:00Z")
    else:
        name = time.cast(pl.String)
    endless = pl.when(ticks > last).then(pl.lit("infinity"))
    return endless.when(ticks < -last).then(pl.lit("-infinity")).otherwise(name)


def within_calendar(time: pl.Expr, dtype: pl.Date | pl.Datetime) -> pl.Expr:
    """For arithmetic and formats, such an open end becomes the year 1 or 9999."""
    ticks = {"ms": 10**3, "us": 10**6}.get(dtype.time_unit) if isinstance(dtype, pl.Datetime) else 0
    if ticks is None:  # nanoseconds reach only a few centuries
        return time
    first, last = (days * (86_400 * ticks or 1) for days in (_FIRST_DAY, _END_DAY))
    return time.to_physical().clip(first, last - 1).cast(dtype)


def class_name(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """As `segment_name`, and 1, 1.0, "1", "1e+00" and true are all "1". "01" stays "01"."""
    text = segment_name(value, dtype).str.replace(r"^(-?(?:0|[1-9]\d*))[.,]0+$", "${1}")
    if is_text(dtype):
        number = pl.when(text.str.contains(_SCIENTIFIC)).then(text).cast(pl.Float64, strict=False)
        text = pl.coalesce(segment_name(number, pl.Float64()), text)
    return text.replace({"true": "1", "false": "0", "-0": "0"})


def class_spelling(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """As `class_name`, but the text `NaN` stays, for a gate to say what it means."""
    if not is_text(dtype):
        return class_name(value, dtype)
    text = value.cast(pl.String).str.strip_chars()
    return pl.coalesce(class_name(value, dtype), pl.when(text != "").then(text))


def class_names(values: Iterable[object]) -> list[str | None]:
    """The classes that values typed in a gate file or a flag stand for."""
    return list(_named(class_spelling, _typed(values)))


def segment_names(values: Iterable[object]) -> list[str | None]:
    """The segments that values typed in a gate file or a flag stand for."""
    return list(_named(segment_name, _typed(values)))


def _typed(values: Iterable[object]) -> tuple[str | None, ...]:
    return tuple(None if value is None else str(value) for value in values)


@lru_cache(maxsize=64)
def _named(
    name: Callable[[pl.Expr, pl.DataType], pl.Expr], typed: tuple[str | None, ...]
) -> tuple[str | None, ...]:
    texts = pl.Series(typed, dtype=pl.String).to_frame()
    return tuple(texts.select(name(pl.first(), pl.String())).to_series())


def natural_order(name: pl.Expr) -> list[pl.Expr]:
    """Sort keys, for `nulls_last`: numbers by size, then text."""
    return [name.cast(pl.Float64, strict=False), name]


def usual_pair(classes: Iterable[str]) -> tuple[str, str] | None:
    """(negative, positive) if the classes are one of the usual binary pairs, or half of one."""
    spelt = {name.casefold(): name for name in classes}
    for negative, positive in _USUAL_PAIRS:
        if spelt and spelt.keys() <= {negative, positive}:
            return spelt.get(negative, negative), spelt.get(positive, positive)
    return None
