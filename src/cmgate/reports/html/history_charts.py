"""The charts of a history page: one line over time, with its interval, limits and breaches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from cmgate.history.entry_lines import SavedEntry
from cmgate.history.segments import SegmentHistory
from cmgate.history.streaks import BREACHES
from cmgate.history.timeline import GateHistory, LimitHistory
from cmgate.reports.history import words
from cmgate.reports.html.charts import Chart, Point, Scale
from cmgate.reports.wording import limit_words, number


class Reading(NamedTuple):
    """One run's value, in words and as a place in the chart."""

    when: str
    words: str
    status: str
    limit: str
    left: float
    bottom: float


@dataclass(frozen=True)
class TimeChart:
    chart: Chart
    readings: list[Reading]  # oldest first
    status: str = ""
    limit_paths: list[str] = field(default_factory=list)
    key_readings: list[tuple[str, Reading]] = field(default_factory=list)  # always in sight
    reason: str = ""

    @property
    def past_limit(self) -> list[Reading]:
        return [each for each in self.readings if each.status in (*BREACHES, "inconclusive")]


class Timescale:
    """The time axis that a gate's charts share. It holds the last `most_runs` runs."""

    def __init__(self, gate: GateHistory, most_runs: int) -> None:
        self._gate, self._shown = gate, slice(-most_runs, None)
        runs = gate.runs[self._shown]
        self.size = len(runs)
        self._times = [run.as_of.timestamp() for run in runs]
        self._labels = [words.when(run.as_of) for run in runs]
        self._x = Scale.around(self._times, margin=0.03)
        self._ticks = [
            (self._x.at(self._times[at]), self._labels[at][:10]) for at in self._tick_runs()
        ]
        changed = (change.as_of for change in gate.changes if change.as_of > runs[0].as_of)
        self.changes = [self._x.at(time.timestamp()) for time in changed]

    def _tick_runs(self) -> list[int]:
        """The first and the last, and one between them if it has room."""
        places = [self._x.at(time) for time in self._times]
        middle = min(range(self.size), key=lambda at: abs(places[at] - 50))
        return sorted({0, self.size - 1} | ({middle} if abs(places[middle] - 50) < 6 else set()))

    def metric_chart(self, name: str, all_values: Sequence[float | None]) -> TimeChart:
        values = all_values[self._shown]
        y = Scale.around(values)
        readings = [
            self._reading(at, y, value, number(value))
            for at, value in enumerate(values)
            if value is not None
        ]
        chart = Chart(name, self._x, y, self._ticks, list(zip(self._times, values, strict=True)))
        ends = [("First", readings[0]), ("Last", readings[-1])] if readings else []
        return TimeChart(chart, readings, key_readings=ends)

    def segment_charts(self, limit: LimitHistory) -> list[TimeChart]:
        """They share one scale, so that they can be compared."""
        checks = limit.by_run[self._shown]
        sides = [[check.allowed[side] if check else None for check in checks] for side in (0, 1)]
        entries = [e for s in limit.followed.segments for e in s.entries[self._shown] if e]
        y = Scale.around([*_extent(entries), *sides[0], *sides[1]])
        steps = [self._steps(side) for side in sides]
        return [
            self._segment_chart(segment, limit, y, steps) for segment in limit.followed.segments
        ]

    def _segment_chart(
        self, segment: SegmentHistory, limit: LimitHistory, y: Scale, steps: list[list[Point]]
    ) -> TimeChart:
        entries, checks = segment.entries[self._shown], limit.by_run[self._shown]
        chart = Chart(
            words.segment_name(segment, limit.latest),
            self._x,
            y,
            self._ticks,
            list(zip(self._times, segment.values[self._shown], strict=True)),
            note=words.segment_story(segment, self._gate),
            band=[
                (time, *((entry and entry.interval) or (None, None)))
                for time, entry in zip(self._times, entries, strict=True)
            ],
        )
        readings = [
            self._reading(at, y, entry.value, words.value_words(entry))._replace(
                status=entry.status, limit=limit_words(check.limit) if check else ""
            )
            for at, (entry, check) in enumerate(zip(entries, checks, strict=True))
            if entry
        ]
        explains = words.needs_reason(segment, limit.latest)
        return TimeChart(
            chart,
            readings,
            segment.streak.status_now,
            [chart.path(side) for side in steps],
            _key_readings(readings),
            (explains and segment.latest.reason) or "",
        )

    def _reading(self, at: int, y: Scale, value: float | None, words: str) -> Reading:
        bottom = 0 if value is None else y.at(value)
        return Reading(self._labels[at], words, "", "", self._x.at(self._times[at]), bottom)

    def _steps(self, limits: Sequence[float | None]) -> list[Point]:
        """A limit holds from its run until the next one."""
        starts, ends = [self._x.low, *self._times[1:]], [*self._times[1:], self._x.high]
        steps = zip(starts, ends, limits, strict=True)
        return [(time, limit) for start, end, limit in steps for time in (start, end)]


def _extent(entries: Sequence[SavedEntry]) -> list[float]:
    """Every value, and the ends of intervals. A few very wide ones must not flatten the line."""
    values = [entry.value for entry in entries if entry.value is not None]
    ends = [
        (end, abs(end - entry.value))
        for entry in entries
        for end in entry.interval or ()
        if end is not None and entry.value is not None
    ]
    usual = median(reach for _, reach in ends) if ends else 0
    return values + [end for end, reach in ends if reach <= 3 * usual]


def _key_readings(readings: Sequence[Reading]) -> list[tuple[str, Reading]]:
    if not readings:
        return []
    breaches = [reading for reading in readings if reading.status in BREACHES]
    named = {readings[0]: "First"}
    if breaches:
        named |= {breaches[-1]: "Last breach"} | {breaches[0]: "First breach"}
    named[readings[-1]] = "Last"
    return [(named[reading], reading) for reading in readings if reading in named]
