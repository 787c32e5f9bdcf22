"""Dates and times written as text, read as UTC."""

import re
from functools import partial
from typing import Literal

import polars as pl

from cmgate.errors import DataError, quoted
from cmgate.expressions.spelling import Samples, evaluate, left_over, mostly, unreadable
from cmgate.expressions.terms import UTC_TIME, Term

Order = Literal["day", "month"] | None  # which comes first in 01/02/2027, if that is known

_ISO_DAY = "%Y-%m-%d"
_DAYS: dict[Order, list[str]] = {
    None: [_ISO_DAY, "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"],
    "day": ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"],
    "month": ["%m/%d/%Y", "%m-%d-%Y"],
}
_CLOCK = re.compile(r"([T ])\d\d?:\d\d(:\d\d)?(\.\d+)?(?:( ?(?:Z|UTC|\+00:?0*))|([-+][\d:]+))?$")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"<sept>": "9"} | {
    f"<{spelt}>": str(number)
    for number, month in enumerate(_MONTHS.split(), 1)
    for spelt in (month, month[:3])
}
_YEAR = r"(\d{4}|\d\d)($|[\st,])"
_NTH = r"(\d\d?)(?:st|nd|rd|th)?"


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
        f"Column {quoted(name)} has dates such as {quoted(doubt)}, and its values do not settle "
        "whether the day or the month comes first. Write them as 2027-01-31, or derive a column "
        "that states the order, with strptime(column, '%d/%m/%Y')."
    )


def _commonest_format(sample: pl.Series, order: Order) -> str:
    first = sample.head(50).to_frame("text")
    clocks = dict.fromkeys(clock for text in first["text"] for clock in _clocks(text))
    formats = [day + clock for day in _DAYS[order] for clock in clocks or [""]]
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
    """Every spelling, rewritten step by step. Slow, so it is kept for what one format leaves."""
    mark = r"\." if order is None else "[./-]"  # with dots, the day comes first by convention
    month_and_day = "${1}-${2}" if order == "month" else "${2}-${1}"
    steps = [
        (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+", ""),
        # The date becomes year-month-day@, with the time after the @.
        (r"^(\d{4})[./-](\d\d?)[./-](\d\d?)($|[\st,])", "${1}-${2}-${3}@"),
        (r"^(\d{4})(\d\d)(\d\d)t?(\d\d)(\d\d)(\d\d)", "${1}-${2}-${3}@${4}:${5}:${6}"),
        (r"^(\d{4})(\d\d)(\d\d)($|[\st,])", "${1}-${2}-${3}@"),
        (r"^(\d{4})-(\d\d)$", "${1}-${2}-1@"),
        (rf"^(\d\d?){mark} ?(\d\d?){mark} ?{_YEAR}", "${3}-" + month_and_day + "@"),
        (rf"^{_NTH}[\s./-]*([a-z]+)[\s.,/-]*{_YEAR}", "${3}-<${2}>-${1}@"),
        (rf"^([a-z]+)[\s./-]*{_NTH}[\s,/-]+{_YEAR}", "${3}-<${1}>-${2}@"),
        (r"^(69|[7-9]\d)(-.*@)", "19${1}${2}"),
        (r"^(\d\d-.*@)", "20${1}"),
        # The time gains seconds and a zone.
        (r"@\s*(?:at )?", "@"),
        (r"@$", "@0:00"),
        (r"@(\d\d?:\d\d)($|[^:\d])", "@${1}:00${2}"),
        (r"(:\d\d),(\d)", "${1}.${2}"),
        (r"(?:z|utc|gmt)([-+]|$)", "${1}"),
        (r"@([^-+]*)$", "@${1}+00"),
    ]
    text = text.str.strip_chars().str.to_lowercase()
    for pattern, replacement in steps:
        text = text.str.replace(pattern, replacement)
    text = text.str.replace_many(_MONTH_NUMBERS).str.extract(r"^(\d{4}-.*)$")
    return pl.coalesce(
        _strptime(text, f"{_ISO_DAY}@{clock} %#z") for clock in ("%H:%M:%S%.f", "%I:%M:%S%.f %p")
    )
