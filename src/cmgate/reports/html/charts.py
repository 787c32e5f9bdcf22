"""Where things go in a chart, in percent of its box. The templates draw them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

Point = tuple[float, float | None]
Tick = tuple[float, str]

_MOST_DOTS = 60


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float | None], margin: float = 0.08) -> "Scale":
        finite = [value for value in values if value is not None and math.isfinite(value)] or [0]
        low, high = min(finite), max(finite)
        room = (high - low) * margin if high - low > 1e-9 else abs(high) * 0.05 or 0.05
        return cls(low - room, high + room)

    def at(self, value: float) -> float:
        return round(min(max((value - self.low) / (self.high - self.low), 0), 1) * 100, 2)

    def ticks(self) -> list[Tick]:
        """Two to six round values."""
        span = self.high - self.low
        power = math.floor(math.log10(span / 5))
        step = next(m * 10.0**power for m in (1, 2, 5, 10) if span / (m * 10.0**power) <= 5)
        digits = max(-math.floor(math.log10(step) + 1e-9), 0)
        counts = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        return [(self.at(count * step), f"{count * step:,.{digits}f}") for count in counts]


UNIT = Scale(0, 1)


@dataclass(frozen=True)
class Chart:
    """A line of points, broken where a value is missing."""

    title: str
    x: Scale
    y: Scale
    x_ticks: list[Tick]
    points: Sequence[Point]
    note: str = ""
    x_name: str = ""
    y_name: str = ""
    comparison: Sequence[Point] = ()  # dashed: the baseline, or chance
    band: Sequence[tuple[float, float | None, float | None]] = ()
    limits: Sequence[float] = ()
    tips: Sequence[str] = ()  # one for each point; without them the points get no dots
    breaches: dict[int, str] = field(default_factory=dict)  # position in `points` -> its status
    mark: tuple[float, float, str] | None = None  # one point to stand out, and its name

    def path(self, points: Sequence[Point]) -> str:
        """`h0` gives a point between two gaps a length of zero, which a round cap makes a dot."""
        places = (None if y is None else self._place(x, y) for x, y in points)
        runs = (run for drawn, run in groupby(places, bool) if drawn)
        return "".join(f"M{' '.join(map(str, run))}h0" for run in runs)

    def band_path(self) -> str:
        edges = (
            None if low is None or high is None else (self._place(x, low), self._place(x, high))
            for x, low, high in self.band
        )
        runs = ([edge for edge in run if edge] for drawn, run in groupby(edges, bool) if drawn)
        outlines = ([low for low, _ in run] + [high for _, high in run[::-1]] for run in runs)
        return "".join(f"M{' '.join(outline)}Z" for outline in outlines)

    def dots(self) -> list[tuple[float, float, str, str]]:
        """Left, bottom, tip and the status of a breach. A crowded line keeps only breaches."""
        crowded = len(self.points) > _MOST_DOTS
        return [
            (self.x.at(x), self.y.at(y), tip, self.breaches.get(at, ""))
            for at, ((x, y), tip) in enumerate(zip(self.points, self.tips, strict=False))
            if y is not None and (at in self.breaches or not crowded)
        ][-_MOST_DOTS:]

    def _place(self, x: float, y: float) -> str:
        return f"{self.x.at(x):g},{100 - self.y.at(y):.4g}"


def end_ticks(scale: Scale, places: Sequence[float], labels: Sequence[str]) -> list[Tick]:
    """The first and the last label: dates are too wide for more."""
    return [(scale.at(places[at]), labels[at]) for at in sorted({0, len(places) - 1})]
