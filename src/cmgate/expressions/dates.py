"""Dates and times written as text, read as UTC."""

import re
from functools import partial
from typing import Literal

import polars as pl

from cmgate.errors import DataError, private, quoted
from cmgate.expressions.spelling import Samples, evaluate, left_over, mostly, unreadable
from cmgate.expressions.terms import UTC_TIME, Term

Order = Literal["day", "month"] | None  # which comes first in 01/02/2027, if that is known

# Days written in numbers. Each format with the year last is also tried with a year of two digits.
_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"]
_DAYS: dict[Order, list[str]] = {
    None: ["%d.%m.%Y"],  # with dots, the day comes first by convention
    "day": ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"],
    "month": ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"],
}
_NAMED_DAYS = ["%d-%B-%Y", "%d%B%Y", "%B-%d-%Y", "%B%d-%Y"]  # once each gap is a dash
_TIMES_OF_DAY = ["%H:%M:%S%.f", "%H:%M", "%H%M%S%.f", "%I:%M:%S%.f %p", "%I:%M %p"]
_PARTS = r"""(?x) ^\s* (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+)?
    (?P<day> \d{8} | \d+[^\d:][^:]*? | [a-z][^:]*? )
    (?: (?:t|[\s,]+(?:at\s)?) (?P<clock> (?:\d\d?:\d\d(?::\d\d)?|\d{6}) (?:[.,]\d+)? (?:\s?[ap]m)? )
        \s* (?:z|utc|gmt)? (?P<offset> [-+][\d:]+ )?
      | (?P<packed> \d{6} ) z? )? \s*$"""
_CLOCK = re.compile(r"([T ])\d\d?:\d\d(:\d\d)?(\.\d+)?(?:( ?(?:Z|UTC|\+00:?0*))|([-+][\d:]+))?$")


def parse_time(text: Term, samples: Samples) -> Term:
    """The text as a time, in the spelling of its first rows. What does not fit breaks a rule."""
    order, sample = _order(text.name, samples)
    quick = _quick(text.expr, _commonest_format(sample, order))
    time = pl.coalesce(quick, _parse(left_over(text.expr, quick), order))
    rule = text.rule(
        unreadable(text.expr, time),
        "that cannot be read as a date" + (f" with the {order} first" if order else ""),
        "Write dates as 2027-01-31 or 2027-01-31T09:30:00Z, and leave missing ones empty.",
    )
    return text.becomes(time, UTC_TIME, rule)


def are_times(sample: pl.Series) -> bool:
    either = evaluate(sample, lambda text: pl.coalesce(_parse(text, "day"), _parse(text, "month")))
    return mostly(either.is_not_null())


def _order(name: str, samples: Samples) -> tuple[Order, pl.Series]:
    """Whether day or month comes first, from as many rows as it takes, and the values seen."""
    sample, doubt = pl.Series(dtype=pl.String), None
    for sample in samples():
        open_ = sample.filter(evaluate(sample, partial(_parse, order=None)).is_null())
        day, month = (evaluate(open_, partial(_parse, order=first)) for first in ("day", "month"))
        if day.count() != month.count():
            return "day" if day.count() > month.count() else "month", sample
        if not day.count():
            return None, sample
        doubt = next(iter(open_.filter(day.ne_missing(month))), None)
    if doubt is None:
        return "day", sample  # all like 01/01/2027, where the order makes no difference
    raise DataError(
        f"Column {quoted(name)} has dates{private(f' such as {quoted(doubt)}')} that do not "
        "settle whether the day or the month comes first. Write them as 2027-01-31, or derive a "
        "column that states the order, with strptime(column, '%d/%m/%Y')."
    )


def _commonest_format(sample: pl.Series, order: Order) -> str:
    first = sample.head(50).to_frame("text")
    clocks = dict.fromkeys(clock for text in first["text"] for clock in _clocks(text))
    formats = [day + clock for day in _YEAR_FIRST + _DAYS[order] for clock in clocks or [""]]
    hits = first.select(_quick(pl.col("text"), form).count().alias(form) for form in formats)
    return max(formats, key=lambda form: hits[form].item())


def _clocks(text: str) -> list[str]:
    """Formats for the time of day. The first is of fixed width, which Polars reads far faster."""
    found = _CLOCK.search(text)
    if found is None:
        return [""]
    gap, seconds, fraction, utc, offset = found.groups("")
    clock = f"{gap}%H:%M{seconds and ':%S'}"
    digits = f"%.{len(fraction) - 1}f" if len(fraction) - 1 in (3, 6, 9) else ""
    zone = "%#z" if offset else utc
    return [clock + digits + zone, clock + "%.f" + zone]


def _quick(text: pl.Expr, form: str) -> pl.Expr:
    time = _strptime(text, form)
    # %Y also takes two digits, and would put 01/02/27 in the first century.
    return pl.when(time >= pl.datetime(1000, 1, 1, time_zone="UTC")).then(time)


def _strptime(text: pl.Expr, form: str) -> pl.Expr:
    return text.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False, cache=False)


def _parse(text: pl.Expr, order: Order) -> pl.Expr:
    """Every spelling. Slow, so it is kept for what one format leaves."""
    day, clock, offset = map(pl.field, ("day", "clock", "offset"))
    packed = pl.field("packed")  # a time with no gap, after a day of eight digits
    clock = pl.coalesce(clock.str.replace(",", "."), packed, pl.lit("0:00"))
    since_midnight = "1970-01-01 " + clock + " " + offset.fill_null("+00")
    gaps = r"(?:(\d)(?:st|nd|rd|th)|(sep)t)?[\s.,/-]+"
    parts = (
        text.str.to_lowercase()
        .str.extract_groups(_PARTS)
        .struct.with_fields(
            day=day.str.replace_all(". ", ".", literal=True),
            named=day.str.replace_all(gaps, "${1}${2}-"),
            clock=since_midnight,
        )
    )
    days = [
        *(_quick(day, form) for form in (*_YEAR_FIRST, "%Y%m%d")),
        _quick(day + "-1", _YEAR_FIRST[0]),  # a month alone
        *(time for form in _DAYS[order] for time in _either_year(day, form)),
        *(time for form in _NAMED_DAYS for time in _either_year(pl.field("named"), form)),
    ]
    clocks = (_strptime(pl.field("clock"), f"%Y-%m-%d {form} %#z") for form in _TIMES_OF_DAY)
    time = pl.coalesce(days) + pl.coalesce(clocks).dt.epoch("us").cast(pl.Duration("us"))
    time = pl.when(packed.is_null() | day.str.contains(r"^\d{8}$")).then(time)
    return parts.struct.with_fields(time=time).struct.field("time")


def _either_year(day: pl.Expr, form: str) -> list[pl.Expr]:
    """As in POSIX, the year 69 is 1969. Polars takes it for 2069."""
    short = _strptime(day, form.replace("%Y", "%y"))
    century = pl.when(short.dt.year() == 2069).then(pl.lit("-100y")).otherwise(pl.lit("0y"))
    return [_quick(day, form), short.dt.offset_by(century)]
