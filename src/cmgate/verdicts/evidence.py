"""Deciding entries: by their values, or by their intervals."""

from dataclasses import dataclass
from math import inf

import numpy as np
import polars as pl

from cmgate.verdicts.entries import Entries
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import number, number_beside, quantity

_ROUNDING = 1e-12
_value, _low, _high = pl.col("value"), pl.col("low"), pl.col("high")
JUDGED = pl.col("skip").is_null() & pl.col("absent").is_null()


@dataclass(frozen=True, eq=False)
class Decided:
    frame: pl.DataFrame  # with `low`, `high`, `shortfall`, `status` and `reason`
    too_small: int


def chances_to_fail(limit: Limit, entries: Entries) -> int:
    """How many one-sided tests the limit takes from the run's error budget."""
    return (
        limit.sides * entries.frame.filter(JUDGED).height if limit.evidence == "significant" else 0
    )


def _tail(limit: Limit, entries: Entries, confidence: float, tests: int) -> float:
    alpha = 1 - confidence
    if limit.evidence == "significant":
        return alpha / max(tests, 1)
    if limit.evidence == "observed":
        return alpha / 2
    # Passing takes every entry, so `proven` needs no correction, unless some may fail.
    return alpha / max(entries.frame.height if limit.check.max_failing else 1, 1)


def _past(limit: Limit, lowest: pl.Expr, highest: pl.Expr) -> pl.Expr:
    """How far `lowest` is below the allowed range, or `highest` above it; negative inside it."""
    sides = [limit.low - lowest] * (limit.low > -inf) + [highest - limit.high] * (limit.high < inf)
    return pl.max_horizontal(sides)


def _outside(limit: Limit, lowest: pl.Expr, highest: pl.Expr) -> pl.Expr:
    scale = max(1.0, *(abs(stated) for stated in limit.stated.values()))
    return (_past(limit, lowest, highest) > _ROUNDING * scale).fill_null(False)


def _with_intervals(entries: Entries, tail: float) -> pl.DataFrame:
    frame = entries.frame
    ends = np.full((2, frame.height), np.nan)
    known = frame.select(JUDGED & _value.is_not_null()).to_series()
    if entries.bound and known.any():
        bound = entries.bound(frame.filter(known))
        ends[:, known.to_numpy()] = bound(tail, False), bound(tail, True)
    return frame.with_columns(
        low=pl.Series(ends[0]).fill_nan(None), high=pl.Series(ends[1]).fill_nan(None)
    )


def decide(limit: Limit, entries: Entries, confidence: float, tests: int) -> Decided:
    """`tests` is the number of one-sided tests that share the error budget."""
    tail = _tail(limit, entries, confidence, tests)
    frame = _with_intervals(entries, tail)
    silent = pl.col("silent").is_not_null()
    outside = _outside(limit, _value, _value)
    beyond_noise = (outside & _outside(limit, _high, _low)) | (
        silent & (pl.col("chance") < tail)
    ).fill_null(False)
    unproven = _low.is_null() | _outside(limit, _low, _high)
    breach = outside | silent
    fails = {"observed": breach, "significant": beyond_noise, "proven": breach | unproven}[
        limit.evidence
    ]
    status = (
        pl.when(pl.col("absent").is_not_null()).then(pl.lit("fail"))
        .when(~JUDGED).then(pl.lit("skipped"))
        .when(fails).then(pl.lit("fail"))
        .when(breach).then(pl.lit("inconclusive"))
        .otherwise(pl.lit("pass"))
    )  # fmt: skip
    worst = pl.when(pl.col("absent").is_not_null() | (JUDGED & silent)).then(
        pl.lit(_UNDEFINED_SHORTFALL)
    )
    frame = frame.with_columns(
        status=status,
        outside=outside,
        noise=breach & ~beyond_noise & (silent | _low.is_not_null()),
        shortfall=worst.when(JUDGED).then(
            _past(limit, _value, _value).clip(upper_bound=_UNDEFINED_SHORTFALL)
        ),
    )
    too_small = _too_small(limit, entries, tail) if limit.evidence == "significant" else 0
    if limit.kind == "gap":
        frame = frame.with_columns(
            value=_value.abs(),
            low=pl.when(_low.is_not_null()).then(pl.max_horizontal(_low, -_high, 0.0)),
            high=pl.max_horizontal(_high, -_low),
        )
    frame = frame.with_columns(reason=pl.coalesce("absent", "skip", _reason(limit)))
    return Decided(frame, too_small)


_UNDEFINED_SHORTFALL = 1e18  # sorts before any measured breach, and is still a JSON number


def _too_small(limit: Limit, entries: Entries, tail: float) -> int:
    """How many entries would not fail even if all their rows went the wrong way."""
    frame = entries.frame.filter(JUDGED & _value.is_not_null())
    if entries.bound is None or "hit" not in frame or frame.is_empty():
        return 0
    can_fail = np.zeros(frame.height, bool)
    for upper, (gone, kept), (stays, moves), edge in (
        (True, ("hit", "miss"), ("up", "down"), limit.low),
        (False, ("miss", "hit"), ("down", "up"), limit.high),
    ):
        if abs(edge) == inf:
            continue
        worst = {kept + form: pl.col(kept + form) + pl.col(gone + form) for form in ("", "_sq")}
        worst |= {gone + form: pl.lit(0.0) for form in ("", "_sq")}
        if "up" in frame:
            moved = pl.col(gone) - pl.col(stays) + pl.col(moves)
            worst |= {stays: pl.lit(0.0), moves: moved, "moved_sq": moved * pl.col("step")}
        bound = entries.bound(frame.with_columns(**worst))(tail, upper)
        can_fail |= bound < edge if upper else bound > edge
    return int((~can_fail).sum())


def _reason(limit: Limit) -> pl.Expr:
    """What was measured, against what, on how many rows."""
    stated = ", ".join(f"{key} {value:.10g}" for key, value in limit.stated.items())
    side = pl.when(_value < limit.low).then(pl.lit("below")).otherwise(pl.lit("above"))
    against = (
        pl.when("outside")
        .then(side if limit.kind != "change" else pl.lit("beyond"))
        .otherwise(pl.lit("within"))
    )
    subject = pl.col("subject").fill_null(limit.wanted.key)
    rows = quantity(pl.col("support"), limit.wanted.support.noun)
    interval = " (interval " + number(_low) + " to " + number(_high) + ")"
    measured = pl.concat_str(
        [
            subject + " is " + number_beside(_value, list(limit.stated.values())),
            interval,
            ", " + against + f" the limit ({stated}), on " + rows,
        ],
        ignore_nulls=True,
    )
    silent = (
        pl.col("silent")
        + pl.when(pl.col("rows") > 0).then(", on " + rows).otherwise(pl.lit(""))
        + f"; the limit is {stated}"
    )
    text = (
        pl.when(pl.col("silent").is_not_null() & ~pl.col("outside"))
        .then(silent)
        .otherwise(measured)
    )
    noise = pl.when("noise").then(pl.lit("; this is within sampling noise"))
    unproven = pl.when(
        (pl.col("status") == "fail") & ~pl.col("outside") & pl.col("silent").is_null()
    ).then("; that is not proven" + _to_settle(limit))
    return pl.concat_str([text, noise, unproven], ignore_nulls=True)


def _to_settle(limit: Limit) -> pl.Expr:
    """An interval narrows with the square root of the rows."""
    margin = -_past(limit, _value, _value)
    reach = margin + _past(limit, _low, _high)
    rows = (pl.col("rows") * (reach / margin) ** 2 + 1).ceil()
    rounded = pl.max_horizontal(rows.round_sig_figs(2), pl.col("rows") + 1).clip(upper_bound=1e15)
    estimate = ", and would take about " + quantity(rounded.fill_nan(0), "row") + " at this rate"
    return (
        pl.when((margin > _ROUNDING) & reach.is_finite())
        .then(estimate)
        .otherwise(pl.lit(", and no number of rows would prove it"))
    )
