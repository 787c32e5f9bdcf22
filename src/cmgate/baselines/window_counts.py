"""Counting many windows of one table in one scan."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import gcd

import polars as pl

from cmgate.baselines.baseline import count_alone
from cmgate.counting.count import NEWEST, UNTIMED
from cmgate.counting.periods import PeriodTallies, count_by
from cmgate.counting.tally import MAX, Tallies, Tally
from cmgate.dataset.source import Source
from cmgate.errors import DataError
from cmgate.expressions.times import parse_duration
from cmgate.gate.periods import Span, window_at
from cmgate.planning.main_scan import keeping
from cmgate.planning.plan import Plan, columns_of

_MOST_PERIODS = 20_000
_NO_PERIOD = -1
_TICK = timedelta(microseconds=1)


class WindowCounts:
    """Stands in for `count_alone`, for plans that differ only in their window and `as_of`.

    Tallies add up. So the first call cuts time into equal periods, on whose edges every window
    starts and ends, and counts them all. Each call then merges the periods of its own window.
    """

    def __init__(self, windows: Iterable[Span], as_ofs: Iterable[datetime]) -> None:
        edges = sorted({edge for window in windows for edge in window})
        self._first, self._last = edges[0], edges[-1]
        self._period = gcd(*((edge - self._first) // _TICK for edge in edges)) * _TICK
        self._as_ofs = sorted(set(as_ofs))
        self._shared = bool(self._period) and self._position(self._last) <= _MOST_PERIODS
        self._periods: PeriodTallies | None = None
        self._untimed: Tallies = {}
        self._latest: dict[str, pl.Series] = {}

    def __call__(self, source: Source, plan: Plan) -> Tallies:
        if self._shared and self._periods is None:
            try:
                self._scan(source, plan)
            except DataError:  # which may concern only some of the windows
                self._shared, self._periods = False, None
        if self._periods is None:
            return count_alone(source, plan)
        start, end = map(self._position, window_at(source.gate, source.as_of))
        # Rows whose time cannot be read are in no period, and every window must report them.
        tallies = self._periods.among([_NO_PERIOD, *range(start, end)])
        return tallies | self._untimed | self._newest(source, plan)

    def _position(self, edge: datetime) -> int:
        return (edge - self._first) // self._period

    def _scan(self, source: Source, plan: Plan) -> None:
        assert source.gate.window is not None
        columns, name = source.columns, source.gate.window.column
        span = columns.within(name, self._first, self._last)
        ticks = (columns.time(name).expr - pl.lit(self._first)).dt.total_microseconds()
        period = pl.when(span.expr).then(ticks // (self._period // _TICK)).otherwise(_NO_PERIOD)
        whole = replace(plan, window=keeping(span), newest={}, untimed=None)
        self._periods = count_by(source.rows, whole, period)

        bare = Plan(plan.where, None, {}, (), {}, {}, {})
        times = {name: columns.time(name).expr for name in plan.newest}
        horizons = {name: self._horizons(source, name) for name in times}
        reads = columns_of([plan.where, plan.untimed, *times.values()])
        assert plan.untimed is not None
        found = source.rows.fold(reads, _Times(bare, plan.untimed, times, horizons))
        self._untimed = {UNTIMED: found[UNTIMED]}
        self._latest = {name: found[name, ()].frame[MAX + "time"] for name in times}

    def _horizons(self, source: Source, name: str) -> list[datetime]:
        """For each `as_of`, the latest time that `newer_than` takes notice of."""
        limit = parse_duration(str(source.gate.expect[name].newer_than))
        return [as_of + limit for as_of in self._as_ofs]

    def _newest(self, source: Source, plan: Plan) -> Tallies:
        at = self._as_ofs.index(source.as_of)
        newest = []
        for position, name in enumerate(plan.newest):
            time = pl.lit(self._latest[name])
            noticed = time <= pl.lit(self._horizons(source, name)[at])
            newest.append(time.filter(noticed).max().alias(f"{MAX}{position}"))
        return {NEWEST: Tally((), pl.select(newest))} if newest else {}


@dataclass(frozen=True)
class _Times:
    """Counts the rows with no time, and finds the latest time up to each horizon."""

    plan: Plan
    untimed: pl.Expr
    times: Mapping[str, pl.Expr]
    horizons: Mapping[str, list[datetime]]  # evenly spaced

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        kept = self.plan.kept(frame)
        untimed = kept.filter(self.untimed).select(pl.len().cast(pl.Int64))
        tallies: Tallies = {UNTIMED: Tally((), untimed.collect(engine="streaming"))}
        for name, time in self.times.items():
            first, *later = self.horizons[name]
            step = (later[0] - first) // _TICK if later else 1
            steps_before = (pl.lit(first) - time).dt.total_microseconds() // step
            horizon = (-steps_before).clip(0, len(later) + 1).alias("horizon")
            latest = kept.group_by(horizon).agg(time.max().alias(MAX + "time"))
            tallies[name, ()] = Tally(("horizon",), latest.collect(engine="streaming"))
        return tallies
