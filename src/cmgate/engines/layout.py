"""How to count a plan quickly: which slicings share a tally, and which keys can be narrow.

One tally over all segment columns is cheapest while it stays small; past that, several run in the
same scan. The choice rests on a glimpse of the rows, and changes only the speed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import polars as pl

from cmgate.plan.model import Key, Plan
from cmgate.tally import Slicing

_FEWEST_CELLS, _MOST_CELLS = 30_000, 1_000_000  # in one tally that all slicings share
_CACHED_CELLS = 150_000  # one of several tallies costs twice as much a row at this size
_NARROW_VALUES = 200  # a key with this many has room to grow within 8 bits
_CODED_VALUES = 5000
_UNKNOWN_ROWS = 5_000_000


@dataclass(frozen=True)
class Layout:
    groups: tuple[tuple[Slicing, ...], ...]  # the slicings of each tally
    narrow: frozenset[str] = frozenset()  # text keys that get 8-bit codes
    uncoded: frozenset[str] = (
        frozenset()
    )  # with so many values that coding costs more than it saves

    @classmethod
    def single(cls, plan: Plan) -> "Layout":
        return cls((plan.slicings,))


def keys_of(slicings: Sequence[Slicing]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for slicing in slicings for key in slicing))


def estimate_values(
    plan: Plan, glimpses: Sequence[pl.DataFrame], rows: int | None
) -> dict[str, float]:
    """About how many values each key takes, and under "" how many the outcomes take together."""
    keys: dict[str, Key] = {**plan.keys, **plan.outcomes}
    flat = {name: key.expr for name, key in keys.items() if not key.dtype.is_nested()}
    together = pl.struct(name for name in plan.outcomes if name in flat)
    seen = pl.concat(
        run.with_columns(**plan.derived).with_columns(**flat).select(*flat, run=i)
        for i, run in enumerate(glimpses)
    )
    unseen = (rows or _UNKNOWN_ROWS) / max(seen.height, 1)
    columns = {name: pl.col(name) for name in flat} | {"": together.hash()}
    spreads = pl.collect_all(
        seen.lazy().group_by(column.alias("value")).agg(pl.len(), runs=pl.col("run").n_unique())
        for column in columns.values()
    )
    return {
        name: _values(s, len(glimpses), unseen) for name, s in zip(columns, spreads, strict=True)
    }


def _values(spread: pl.DataFrame, runs: int, unseen: float) -> float:
    found, times = spread.height, spread["len"]
    once, twice = int((times == 1).sum()), int((times == 2).sum())
    estimate = found + once * (once - 1) / (2 * twice + 2)  # Chao's estimate of species
    if once > found / 3:  # which falls well short of a long tail
        estimate *= 2
    # Values that fill their runs and are in no other: the table is sorted by this key.
    if runs > 1 and times.filter((spread["runs"] == 1) & (times > 20)).sum() > int(times.sum()) / 4:
        estimate = max(estimate, _NARROW_VALUES + 1, (found - runs) * unseen)
    return max(min(estimate, max(found * unseen, found)), 1)


def choose_layout(plan: Plan, values: Mapping[str, float], rows: int | None) -> Layout:
    of_tags = 500 if len(plan.tallies) > 1 else 1

    def cells(slicings: Sequence[Slicing]) -> float:
        return max(values[""], of_tags) * prod(values[key] for key in keys_of(slicings))

    def packed(budget: float) -> list[list[Slicing]]:
        groups: list[list[Slicing]] = []
        for slicing in sorted(plan.slicings, key=lambda s: (-len(s), -cells([s]))):
            fitting = [g for g in groups if cells([*g, slicing]) <= max(budget, cells(g))]
            if fitting:
                min(fitting, key=lambda g: (cells([*g, slicing]) / cells(g), cells(g))).append(
                    slicing
                )
            else:
                groups.append([slicing])
        return groups

    most = min(max((rows or _UNKNOWN_ROWS) / 16, _FEWEST_CELLS), _MOST_CELLS)
    groups = [list(plan.slicings)]
    if cells(plan.slicings) > most:
        choices = (packed(min(budget, most)) for budget in (_CACHED_CELLS / 3, _CACHED_CELLS))
        groups = min(choices, key=lambda found: sum(1 + cells(g) / _CACHED_CELLS for g in found))
    narrow = frozenset(name for name, number in values.items() if number <= _NARROW_VALUES)
    uncoded = frozenset(name for name, number in values.items() if number > _CODED_VALUES)
    return Layout(tuple(map(tuple, groups)), narrow, uncoded)
