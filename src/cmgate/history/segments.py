"""Choose the segments that a history names, and follow each through the runs.

Only a few runs are read whole. In the others, just the chosen entries are looked up.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import polars as pl

from cmgate.history.entry_lines import ENTRY_VALUES, EntryKey, SavedEntry, entry_lines
from cmgate.history.runs import PastRun
from cmgate.history.streaks import BREACHES, STATUSES, Streak
from cmgate.history.worsening import compared_runs, with_worsening

LimitKey = tuple[str, str]  # a check's name, and the kind of its limit


@dataclass(frozen=True)
class SegmentHistory:
    """What one check found for one segment and class, run by run."""

    entries: list[SavedEntry | None]
    latest: SavedEntry
    streak: Streak
    is_breached: bool  # in the last run that reached a verdict
    worsening_from: tuple[datetime, float] | None  # the last time and value at its usual level

    @property
    def values(self) -> list[float | None]:
        return [entry.value if entry else None for entry in self.entries]

    @property
    def statuses(self) -> list[str | None]:
        return [entry.status if entry else None for entry in self.entries]


@dataclass(frozen=True)
class Followed:
    segments: list[SegmentHistory]  # breached now, then worsening, then breached earlier
    left_out: int = 0  # more that are breached now or worsening


def follow_segments(runs: Sequence[PastRun], most: int) -> dict[LimitKey, Followed]:
    """For each limit of the last run that has checks, at most `most` segments.

    A limit with nothing to report gets the segment that is nearest to it.
    """
    judged = [run for run in runs if run.checks]
    if not judged:
        return {}
    latest = _latest_entries(judged)
    is_notable = pl.col("status").is_in(BREACHES) | pl.col("usual").is_not_null()
    earlier = _earlier_breaches(judged[:-1], most)
    chosen: dict[LimitKey, list[EntryKey]] = {}
    usual: dict[EntryKey, float | None] = {}
    left_out: dict[LimitKey, int] = {}
    for (name, kind), entries in latest.group_by("name", "kind"):
        limit, notable = (str(name), str(kind)), entries.filter(is_notable)
        now = {EntryKey(s, k): u for s, k, u in notable[:most]["start", "kind", "usual"].rows()}
        nearest = EntryKey(*entries["start", "kind"].row(0))
        chosen[limit] = list(dict.fromkeys([*now, *earlier[limit]]))[:most] or [nearest]
        left_out[limit] = max(notable.height - most, 0)
        usual |= now

    found = _looked_up([key for keys in chosen.values() for key in keys], runs)
    return {
        limit: Followed(
            [_history(runs, found[key], usual.get(key)) for key in keys if any(found[key])],
            left_out[limit],
        )
        for limit, keys in chosen.items()
    }


def _latest_entries(judged: Sequence[PastRun]) -> pl.DataFrame:
    """The last run's entries, worst first, with the `usual` level of those that got worse."""
    earlier, recent = ([_values(run) for run in part] for part in compared_runs(judged))
    rank = pl.col("status").replace_strict(
        {status: at for at, status in enumerate(STATUSES)}, default=len(STATUSES)
    )
    entries = with_worsening(earlier, recent, judged[-1].checks).drop_nulls("start")
    # An entry with no value has no shortfall. If that is a breach, it is the worst kind.
    return entries.sort(rank, "shortfall", "start", descending=[False, True, False])


def _values(run: PastRun) -> pl.DataFrame:
    with entry_lines(run) as lines:
        try:
            return lines.values() if lines else ENTRY_VALUES.to_frame()
        except (pl.exceptions.PolarsError, UnicodeDecodeError):  # a damaged line
            return ENTRY_VALUES.to_frame()


def _earlier_breaches(runs: Sequence[PastRun], most: int) -> dict[LimitKey, list[EntryKey]]:
    """The entries that fired in these runs, the most recent first."""
    found: dict[LimitKey, dict[EntryKey, None]] = defaultdict(dict)
    for run in reversed(runs):
        wanted = [
            (position, check.firing_status, keys)
            for position, check in enumerate(run.checks)
            if check.entries.get(check.firing_status)
            and len(keys := found[check.name, check.kind]) < most
        ]
        if wanted:
            with entry_lines(run) as lines:
                for position, status, keys in wanted:
                    breached = lines.keys_with(status, position) if lines else iter(())
                    keys.update(dict.fromkeys(islice(breached, most)))
    return defaultdict(list, {limit: list(keys) for limit, keys in found.items()})


def _looked_up(
    keys: Sequence[EntryKey], runs: Sequence[PastRun]
) -> dict[EntryKey, list[SavedEntry | None]]:
    found: dict[EntryKey, list[SavedEntry | None]] = {key: [] for key in keys}
    places: dict[EntryKey, float] = {}
    for run in runs:
        with entry_lines(run) as lines:
            for key, entries in found.items():
                entries.append(lines.find(key, places) if lines else None)
    return found


def _history(
    runs: Sequence[PastRun], entries: list[SavedEntry | None], usual: float | None
) -> SegmentHistory:
    times = [run.as_of for run in runs]
    last = next(e for run, e in zip(runs[::-1], entries[::-1], strict=True) if run.checks)
    latest = next(filter(None, reversed(entries)))
    streak = Streak.of(times, [entry.status if entry else None for entry in entries])
    points = [
        (t, e.value) for t, e in zip(times, entries, strict=True) if e and e.value is not None
    ]
    start = None
    if usual is not None and points:
        direction = points[-1][1] - usual
        as_good = (point for point in reversed(points) if (point[1] - usual) * direction <= 1e-12)
        start = next(as_good, points[0])
    return SegmentHistory(entries, latest, streak, bool(last and last.status in BREACHES), start)
