"""Which entries of a gate's checks have got worse, by an individuals control chart.

The usual level of an entry is its mean over a few earlier runs. Its noise is the larger of its
sampling error and its average moving range, which a steady slide barely inflates. The last run,
and the mean of the last three, are each held against a Bonferroni limit over all entries.
"""

from collections.abc import Sequence
from statistics import NormalDist

import polars as pl

from cmgate.history.runs import PastRun
from cmgate.history.saved_run import SavedCheck

_EARLIER_RUNS = 8
_RECENT_RUNS = 3
_ALPHA = 0.05
_MOVING_RANGE_TO_SD = 1.128  # Shewhart's d2 for pairs
_INTERVAL_TO_SD = 3.92  # of a 95% interval; a wider one only makes the test stricter
_SMALLEST_CHANGE = 0.01  # relative to the usual level; less is of no interest, however certain
_KEY = ["start", "kind"]


def compared_runs(runs: Sequence[PastRun]) -> tuple[list[PastRun], list[PastRun]]:
    """The earlier runs, spread over the first half, and the recent ones. No two share rows."""
    apart = _without_overlap(runs)
    half = len(apart) // 2
    earlier = {half * step // _EARLIER_RUNS for step in range(_EARLIER_RUNS)} if half else set()
    return [apart[at] for at in sorted(earlier)], apart[half:][-_RECENT_RUNS:]


def _without_overlap(runs: Sequence[PastRun]) -> list[PastRun]:
    """Runs whose windows overlap repeat each other's noise, which would then look like a trend."""
    kept, later_start = [], None
    for run in reversed(runs):
        window = run.head.run.window if run.head else None
        if not (window and later_start and window.end > later_start):
            kept.append(run)
            later_start = window.start if window else None
    return kept[::-1]


def with_worsening(
    earlier: Sequence[pl.DataFrame], recent: Sequence[pl.DataFrame], checks: Sequence[SavedCheck]
) -> pl.DataFrame:
    """The last of the `recent` entries. Those that got worse have their `usual` level.

    All frames are `ENTRY_VALUES`, oldest first.
    """
    latest, value = recent[-1], pl.col("value")
    if not earlier:
        return latest.with_columns(usual=pl.lit(None, pl.Float64))
    before = (
        pl.concat(earlier)
        .drop_nulls("value")
        .group_by(_KEY)
        .agg(usual=value.mean(), moving_range=value.diff().abs().mean(), earlier=pl.len())
    )
    # Equal values may come from the same rows, so they count once.
    lately = pl.concat(recent).group_by(_KEY).agg(lately=value.mean(), recent=value.n_unique())
    limits = pl.DataFrame(
        [(check.name, check.kind, *check.allowed) for check in checks],
        {"name": pl.String, "kind": pl.String, "lowest": pl.Float64, "highest": pl.Float64},
        orient="row",
    ).unique(["name", "kind"])
    frame = latest.join(before, _KEY, "left").join(lately, _KEY, "left")
    frame = frame.join(limits, ["name", "kind"], "left")

    width = pl.col("interval").list.last() - pl.col("interval").list.first()
    steady = pl.when(pl.col("earlier") >= _RECENT_RUNS).then("moving_range") / _MOVING_RANGE_TO_SD
    noise = pl.max_horizontal(width / _INTERVAL_TO_SD, steady)
    limit = NormalDist().inv_cdf(1 - _ALPHA / (2 * max(latest.height, 10)))

    def is_beyond(level: pl.Expr, runs: pl.Expr) -> pl.Expr:
        spread = noise * (1 / runs + 1 / pl.col("earlier")).sqrt()
        return _loss(level) > limit * spread

    is_worse = (_loss(value) > _SMALLEST_CHANGE * pl.col("usual").abs()) & (
        is_beyond(value, pl.lit(1)) | is_beyond(pl.col("lately"), pl.col("recent"))
    )
    return frame.select(*latest.columns, usual=pl.when(is_worse).then("usual"))


def _loss(level: pl.Expr) -> pl.Expr:
    """How far this level has moved from the usual one, toward the nearer limit."""

    def past_limit(value: pl.Expr) -> pl.Expr:
        return pl.max_horizontal(pl.col("lowest") - value, value - pl.col("highest"))

    return past_limit(level) - past_limit(pl.col("usual"))
