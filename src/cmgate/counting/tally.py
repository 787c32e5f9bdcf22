"""Tallies: keys with measures that merge, on one machine or many."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from cmgate.planning.plan import Slicing

# A measure whose name starts with one of these merges by that extreme; any other by addition.
MIN, MAX = "min:", "max:"


@dataclass(frozen=True, eq=False)
class Tally:
    keys: tuple[str, ...]
    frame: pl.DataFrame

    @property
    def measures(self) -> list[str]:
        return [name for name in self.frame.columns if name not in self.keys]


# (what is counted, the slicings that can be rolled up from it) -> its tally
Tallies = dict[tuple[str, tuple[Slicing, ...]], Tally]


def merging(measures: Iterable[str]) -> list[pl.Expr]:
    return [_merged(name) for name in measures]


def _merged(name: str) -> pl.Expr:
    if name.startswith(MIN):
        return pl.col(name).min()
    return pl.col(name).max() if name.startswith(MAX) else pl.col(name).sum()


def roll_up(frame: pl.LazyFrame, keys: Sequence[str], measures: Iterable[str]) -> pl.LazyFrame:
    """Merge the rows that agree on `keys`."""
    return frame.group_by(keys).agg(merging(measures)) if keys else frame.select(merging(measures))


def merge(first: Tallies, second: Tallies) -> Tallies:
    """The tallies of both sets of rows together."""
    merged = first | second
    for name in first.keys() & second.keys():
        keys, measures = first[name].keys, first[name].measures
        both = pl.concat([first[name].frame, second[name].frame], how="vertical_relaxed")
        merged[name] = Tally(keys, roll_up(both.lazy(), keys, measures).collect())
    return merged
