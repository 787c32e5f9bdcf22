"""Where to cut numbers and dates, so that people can read the segments."""

import math

import polars as pl

from cmgate.expressions.functions import CALENDAR

_RANGES = 8
_LEEWAY = 0.4 / _RANGES  # the share of rows by which an edge may move to be round
_MOST_PERIODS = 36


def roundest(low: float, high: float) -> float:
    """The number above `low` and up to `high` that takes the fewest digits; else `high`."""
    if low < 0 <= high:
        return 0.0
    if low < high:
        top = math.floor(math.log10(max(abs(low), abs(high))))
        for power in range(top, max(top - 15, -300), -1):
            for step in (10, 5, 1):
                near = round((low / 2 + high / 2) / 10.0**power / step) * step
                if low < (number := float(f"{near}e{power}")) <= high:
                    return number
    return high


def edges(numbers: pl.Series) -> list[float]:
    """Round edges that give ranges with about equally many of these finite numbers."""
    ordered = numbers.sort()

    def at(share: float) -> float:
        return float(ordered[int(share * len(ordered))])

    lowest, whole = at(0), (ordered == ordered.floor()).all()
    found = set()
    for share in (i / _RANGES for i in range(1, _RANGES)):
        low, high = at(share - _LEEWAY), at(share + _LEEWAY)
        if low < high:
            found.add(roundest(low, high))
            continue
        # One value fills a range by itself, as zero does among amounts.
        found.add(low)
        if len(above := ordered.filter(ordered > low)):
            found.add(roundest(low, above[len(above) // 100]))
    return sorted({float(math.ceil(e)) if whole else e for e in found if e > lowest})


def period(times: pl.Series) -> str:
    """The shortest calendar unit that gives few enough periods."""
    units = list(CALENDAR)
    if (times == times.dt.truncate("1d")).all():
        units.remove("hour")
    few = (u for u in units if times.dt.truncate(CALENDAR[u]).n_unique() <= _MOST_PERIODS)
    return next(few, "year")
