"""How to count a plan quickly: which slicings share a tally, and which keys can be narrow.

One tally over all segment columns is cheapest while it stays small; past that, there are several.
The choice rests on a glimpse of the rows, and changes only the speed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import polars as pl
from polars.datatypes import DataTypeClass

from cmgate.planning.plan import Key, Plan, Slicing

_FEWEST_CELLS, _MOST_CELLS = 30_000, 1_000_000  # in one tally that all slicings share
_CACHED_CELLS = 150_000  # one of several tallies costs twice as much a row at this size
_NARROW_VALUES = 200  # a key with this many has room to grow within 8 bits
_CODED_VALUES = 5000  # with more, coding text costs more than it saves
_WIDE = (pl.Int32, pl.Int64, pl.UInt32, pl.UInt64)
_NARROW_INTEGERS = {pl.Int8: 100, pl.Int16: 25_000}  # the largest seen that leaves room to grow
_FILES_WITH_RANGES = 8  # from so few, Polars narrows integers itself, by their statistics
_HELD_VALUES = 100_000  # with more, Polars holds most rows of a query, so batches bound the memory
_UNKNOWN_ROWS = 5_000_000


@dataclass(frozen=True)
class Layout:
    groups: tuple[tuple[Slicing, ...], ...]  # the slicings of each tally
    # Integer types for keys: of the codes of text, or of the integers themselves. Polars counts
    # fastest when all keys of a tally fit in 64 bits together.
    narrow: Mapping[str, DataTypeClass] = field(default_factory=dict)
    uncoded: frozenset[str] = frozenset()  # text keys that stay text
    apart: bool = False  # each tally reads its own columns, rather than batches of all

    @classmethod
    def single(cls, plan: Plan) -> "Layout":
        return cls((plan.slicings,))


def keys_of(slicings: Sequence[Slicing]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for slicing in slicings for key in slicing))


def keys_seen(plan: Plan, glimpses: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The keys of the glimpsed rows, but for lists; and the number of each row's `run`."""
    flat = {name: key.expr for name, key in plan.all_keys.items() if not key.dtype.is_nested()}
    return pl.concat(
        run.with_columns(**plan.derived).with_columns(**flat).select(*flat, run=i)
        for i, run in enumerate(glimpses)
    )


def estimate_values(plan: Plan, seen: pl.DataFrame, rows: int | None) -> dict[str, float]:
    """About how many values each key takes, and under "" how many the outcomes take together."""
    flat, runs = seen.drop("run").columns, seen["run"].n_unique()
    together = pl.struct(name for name in plan.outcomes if name in flat)
    unseen = (rows or _UNKNOWN_ROWS) / max(seen.height, 1)
    columns = {name: pl.col(name) for name in flat} | {"": together.hash()}
    spreads = pl.collect_all(
        seen.lazy().group_by(column.alias("value")).agg(pl.len(), runs=pl.col("run").n_unique())
        for column in columns.values()
    )
    return {name: _values(s, runs, unseen) for name, s in zip(columns, spreads, strict=True)}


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


def choose_layout(
    plan: Plan, seen: pl.DataFrame, values: Mapping[str, float], rows: int | None, files: int
) -> Layout:
    """`files` is the number of local Parquet files that the rows come straight from, if they do."""
    groups = _groups(plan, values, rows)
    apart = files > 0 and _is_plain(plan) and max(values.values()) <= _HELD_VALUES
    keys = plan.all_keys
    texts = {name: values[name] for name, key in keys.items() if key.dtype == pl.String}
    uncoded = frozenset(name for name, number in texts.items() if number > _CODED_VALUES)
    narrow: dict[str, DataTypeClass] = {
        name: pl.UInt8 if number <= _NARROW_VALUES else pl.UInt16
        for name, number in texts.items()
        if name not in uncoded
    }
    in_batches = len(groups) > 1 and not apart
    # Beside text, Polars packs integers at their full width.
    if in_batches or uncoded or not 0 < files <= _FILES_WITH_RANGES:
        narrow |= _small_integers(keys, seen)
    return Layout(groups, narrow, uncoded, apart)


def _is_plain(plan: Plan) -> bool:
    """Whether stored columns are counted as they are, so that no tally repeats another's work."""
    stored = all(key.expr.meta.is_column() for key in plan.all_keys.values())
    return stored and len(plan.tallies) == 1 and not (plan.filters or plan.derived)


def _small_integers(
    keys: Mapping[str, Key], seen: pl.DataFrame
) -> Iterator[tuple[str, DataTypeClass]]:
    """Only of stored columns: a cast of a `CASE` wraps its literals, where it should raise."""
    for name, key in keys.items():
        if key.dtype in _WIDE and key.expr.meta.is_column():
            largest = seen[name].cast(pl.Float64).abs()
            fitting = (t for t, most in _NARROW_INTEGERS.items() if (largest <= most).all())
            if dtype := next(fitting, None):
                yield name, dtype


def _groups(
    plan: Plan, values: Mapping[str, float], rows: int | None
) -> tuple[tuple[Slicing, ...], ...]:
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
    return tuple(map(tuple, groups))
