"""Finding a score's step on its own curve, for many rows and curves at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cmgate.counting.roc_points import Places
from cmgate.metrics.intervals.bounds import Floats

_GUIDES, _MOST_BANDS = 500_000, 32_768  # in all, and for one curve
_MARGIN = 1e-4  # of the range of the scores: the bands stop narrowing this near to its ends


@dataclass(frozen=True, eq=False)
class ScoreSteps:
    """Curves cut into steps of the score, from the highest down. The last floor of each is -inf.

    A guide table (Chen and Asau) gives most scores their step at once, by the band that they fall
    in. A binary search finds the rest. The bands change only the speed.
    """

    floors: Floats  # the lowest score of each step, one curve after the other
    lengths: Places  # how many steps each curve has

    def finder(self, scores: Floats) -> Callable[[Places], Places]:
        """From the curve of each score, its step."""
        bands, flat = self._band(scores), scores.ravel()

        def find(curves: Places) -> Places:
            steps = self._guide.take(curves * self._bands + bands).ravel().astype(np.intp)
            late = np.flatnonzero(self.floors.take(steps) > flat)
            steps[late] += 1
            late = late[self.floors.take(steps[late]) > flat[late]]
            steps[late] = self._search(steps[late], flat[late])
            return steps.reshape(scores.shape)

        return find

    def _search(self, steps: Places, scores: Floats) -> Places:
        last = self._last[self._last.searchsorted(steps)]
        for power in reversed(range(int((last - steps).max(initial=0)).bit_length())):
            probe = np.minimum(steps + (2**power - 1), last)
            steps += (self.floors.take(probe) > scores) * 2**power
        return steps

    def _band(self, scores: Floats) -> Places:
        """Numbered from the highest scores down. Like log odds, they are narrow at the ends."""
        lowest, highest = self._range
        with np.errstate(over="ignore"):
            place = ((scores - lowest) / (highest - lowest)).clip(0, 1)
        # The bits of a positive float rise with its logarithm.
        bits = ((1 + _MARGIN - place) / (place + _MARGIN)).view(np.int64)
        least, most = np.array([_MARGIN / 2, 2 / _MARGIN]).view(np.int64)
        bands: Places = (bits - least) // ((most - least) // self._bands + 1)
        return bands

    @cached_property
    def _range(self) -> tuple[float, float]:
        finite = self.floors[np.isfinite(self.floors)].clip(-1e300, 1e300)
        lowest, highest = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
        return (lowest, highest) if highest > lowest else (0.0, 1.0)

    @cached_property
    def _bands(self) -> int:
        return min(_GUIDES // len(self.lengths) + 1, _MOST_BANDS)

    @cached_property
    def _last(self) -> Places:
        last: Places = self.lengths.cumsum() - 1
        return last

    @cached_property
    def _guide(self) -> NDArray[np.int32]:
        """For each curve and band, the first step whose floor is not in a higher band."""
        curves = np.arange(len(self.lengths)).repeat(self.lengths)
        keys = curves * self._bands + self._band(self.floors)
        return keys.searchsorted(np.arange(len(self.lengths) * self._bands)).astype(np.int32)
