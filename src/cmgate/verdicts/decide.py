"""Deciding entries: by their values, or by their intervals."""

from math import inf

import numpy as np
import polars as pl

from cmgate.verdicts.entries import JUDGED, Entries
from cmgate.verdicts.limits import Limit

_UNDEFINED_SHORTFALL = 1e18  # sorts before any measured breach, and is still a JSON number
_value, _low, _high = pl.col("value"), pl.col("low"), pl.col("high")
_ABSENT, _SILENT = pl.col("absent").is_not_null(), pl.col("silent").is_not_null()


def chances_to_fail(limit: Limit, entries: Entries) -> int:
    """How many one-sided tests the limit takes from the run's error budget."""
    if limit.evidence != "significant":
        return 0
    return limit.sides * int(entries.judged.sum())


def tail_of(limit: Limit, entries: Entries, confidence: float, tests: int) -> float:
    """The chance that one bound may be wrong. `tests` share the error budget of `significant`."""
    alpha = 1 - confidence
    if limit.evidence == "significant":
        return alpha / max(tests, 1)
    if limit.evidence == "observed":
        return alpha / 2
    # Passing takes every entry, so `proven` needs no correction, unless some may fail.
    return alpha / max(entries.frame.height if limit.check.max_failing else 1, 1)


def decide(limit: Limit, entries: Entries, tail: float) -> pl.LazyFrame:
    """Add `low`, `high`, `status`, `shortfall` and `noise`: whether a breach is within it."""
    frame = entries.frame.hstack(_intervals(entries, tail)).lazy()
    outside = limit.outside(_value, _value)
    breach = outside | _SILENT
    unlikely = _SILENT & (pl.col("chance") < tail).fill_null(False)
    unknown = _low.is_null() | _high.is_null()  # then nothing shows that a breach is noise
    beyond_noise = (outside & (unknown | limit.outside(_high, _low))) | unlikely
    unproven = unknown | limit.outside(_low, _high)
    fails = {"observed": breach, "significant": beyond_noise, "proven": breach | unproven}
    status = (
        pl.when(_ABSENT).then(pl.lit("fail"))
        .when(~JUDGED).then(pl.lit("skipped"))
        .when(fails[limit.evidence]).then(pl.lit("fail"))
        .when(breach).then(pl.lit("inconclusive"))
        .otherwise(pl.lit("pass"))
    )  # fmt: skip
    shortfall = (
        pl.when(_ABSENT | (JUDGED & _SILENT)).then(_UNDEFINED_SHORTFALL)
        .when(JUDGED).then(limit.past(_value, _value).clip(upper_bound=_UNDEFINED_SHORTFALL))
    )  # fmt: skip
    frame = frame.with_columns(
        status=status,
        noise=breach & ~beyond_noise,
        shortfall=shortfall,
    )
    if limit.kind != "gap":
        return frame
    return frame.with_columns(
        value=_value.abs(),
        low=pl.when(_low.is_not_null()).then(pl.max_horizontal(_low, -_high, 0.0)),
        high=pl.max_horizontal(_high, -_low),
    )


def _measured(entries: Entries) -> pl.Series:
    return entries.judged & entries.frame["value"].is_not_null()


def _intervals(entries: Entries, tail: float) -> list[pl.Series]:
    ends, known = np.full((2, entries.frame.height), np.nan), _measured(entries)
    if entries.bound and known.any():
        bound = entries.bound(entries.frame.filter(known))
        ends[:, known.to_numpy()] = bound(tail, False), bound(tail, True)
    return [pl.Series(name, ends[i], nan_to_null=True) for i, name in enumerate(("low", "high"))]


def too_small(limit: Limit, entries: Entries, tail: float) -> int:
    """How many entries would not fail even if all their rows went the wrong way."""
    lowest, highest = limit.wanted.metric.range
    frame = entries.frame.filter(_measured(entries)) if limit.evidence == "significant" else None
    if frame is None or frame.is_empty() or not entries.bound_at or highest - lowest == inf:
        return 0
    can_fail = np.zeros(frame.height, bool)
    if limit.low > -inf:
        can_fail |= entries.bound_at(frame, lowest)(tail, True) < limit.low
    if limit.high < inf:
        can_fail |= entries.bound_at(frame, highest)(tail, False) > limit.high
    return int((~can_fail).sum())
