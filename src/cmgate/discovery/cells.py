"""Counting every combination of the chosen columns in one scan, and summing it up per segment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import prod

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmgate.counting.count import WHOLE, count
from cmgate.counting.tally import Tallies
from cmgate.discovery.columns import Choice, Column, nothing_to_search
from cmgate.discovery.statistics import STATES
from cmgate.discovery.target import STATE, Side
from cmgate.matrices.segments import Coding
from cmgate.metrics.intervals.bounds import Floats, floats
from cmgate.planning.plan import ROWS, Slicing

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Weights:
    """The state and the measures of each row of a tally."""

    state: NDArray[np.uint8]
    rows: Floats
    weight: Floats  # the very array `rows` if there are no weights
    square: Floats

    @classmethod
    def of(cls, tally: pl.DataFrame) -> "Weights":
        [rows] = floats(tally, "count")
        weight, square = floats(tally, "weight", "weight_sq") if "weight" in tally else (rows, rows)
        return cls(tally[STATE].to_numpy(), rows, weight, square)

    def take(self, at: Integers) -> "Weights":
        rows = self.rows[at]
        if self.weight is self.rows:
            return Weights(self.state[at], rows, rows, rows)
        return Weights(self.state[at], rows, self.weight[at], self.square[at])

    def sums(self, group: NDArray[np.signedinteger], groups: int) -> Floats:
        """In the shape that `statistics` takes, for each group."""
        cell = group * STATES + self.state
        weight = np.bincount(cell, self.weight, groups * STATES)
        square = weight if self.weight is self.rows else np.bincount(cell, self.square, len(weight))
        return np.stack(
            [weight.reshape(-1, STATES), square.reshape(-1, STATES)], axis=1, dtype=float
        )


@dataclass(frozen=True, eq=False)
class Axis:
    """A column with its segments numbered alike on every side."""

    column: Column
    names: pl.Series  # of each code
    stored: list[pl.DataFrame]  # on each side: the `stored` values, and the `code` of each

    @classmethod
    def of(cls, column: Column, found: Sequence[pl.Series]) -> "Axis":
        codings = [Coding.of(key, stored) for key, stored in zip(column.keys, found, strict=True)]
        names = pl.concat([coding.names for coding in codings]).unique(maintain_order=True)
        codes = pl.int_range(len(names), dtype=pl.UInt32, eager=True)
        stored = [
            pl.DataFrame(
                {"stored": c.stored, "code": c.names.replace_strict(names, codes).gather(c.codes)}
            )
            for c in codings
        ]
        return cls(column, names, stored)


@dataclass(frozen=True, eq=False)
class _Coded:
    codes: Mapping[str, NDArray[np.uint32]]
    weights: Weights


@dataclass(frozen=True, eq=False)
class Cells:
    axes: dict[str, Axis]  # by key
    slicings: list[Slicing]  # shallow ones first
    skipped: dict[str, str]
    _homes: Sequence[Mapping[Slicing, _Coded]]  # on each side, the tally that has each slicing

    def shape(self, slicing: Slicing) -> tuple[int, ...]:
        return tuple(len(self.axes[key].names) for key in slicing)

    def segments(self, slicing: Slicing) -> tuple[Integers, Floats]:
        """The segments that occur, as their codes packed and in order, and their sums."""
        tallies, shape = [home[slicing] for home in self._homes], self.shape(slicing)
        groups = []
        for tally in tallies:
            packed = np.zeros(len(tally.weights.state), np.int64)
            for key, size in zip(slicing, shape, strict=True):
                packed *= size
                packed += tally.codes[key]
            groups.append(packed)
        if prod(shape) * STATES <= sum(map(len, groups)):
            found = np.arange(prod(shape))
        else:
            found = np.unique(np.concatenate(groups))
            groups = [np.searchsorted(found, packed) for packed in groups]
        sums = np.sum(
            [t.weights.sums(g, len(found)) for t, g in zip(tallies, groups, strict=True)], axis=0
        )
        occurs = sums.any(axis=(1, 2))
        return found[occurs], sums[occurs]


def count_cells(sides: Sequence[Side], choice: Choice, depth: int) -> Cells:
    columns = {f"k{i}": column for i, column in enumerate(choice.columns)}
    slicings = [by for size in range(depth + 1) for by in combinations(columns, size)]
    counted: list[Tallies] = []
    unreadable: set[str] = set()
    for i, side in enumerate(sides):
        plan = side.keyed({key: column.keys[i] for key, column in columns.items()}, slicings)
        flags = {
            f"unreadable {key}": pl.any_horizontal(rule.broken for rule in column.rules[i])
            for key, column in columns.items()
            if column.rules[i]
        }
        counted.append(count(side.source.rows, replace(plan, flags=flags)))
        unreadable |= {f.split()[1] for f in flags if counted[i][WHOLE].frame[f].item()}

    skipped = dict(choice.skipped)
    axes = {}
    for key, column in columns.items():
        axis = Axis.of(column, [_values(tallies, key) for tallies in counted])
        if key in unreadable:
            skipped[column.name] = "mixes text with its numbers or dates"
        elif len(axis.names) < 2:
            skipped[column.name] = "has one value"
        else:
            axes[key] = axis
    if not axes:
        raise nothing_to_search(sides[0].source.rows.name, skipped)
    homes = [_coded(tallies, axes, i) for i, tallies in enumerate(counted)]
    return Cells(axes, [by for by in slicings if by and axes.keys() >= set(by)], skipped, homes)


def _values(tallies: Tallies, key: str) -> pl.Series:
    having = [tally.frame[key] for tally in tallies.values() if key in tally.keys]
    return min(having, key=len)


def _coded(tallies: Tallies, axes: Mapping[str, Axis], position: int) -> dict[Slicing, _Coded]:
    homes: dict[Slicing, _Coded] = {}
    for name in [name for name in tallies if name[0] == ROWS]:
        frame = tallies.pop(name).frame.drop_nulls(STATE)
        stored = {key: axes[key].stored[position] for key in axes if key in frame}
        codes = frame.select(
            pl.col(key).replace_strict(table["stored"], table["code"])
            for key, table in stored.items()
        )
        coded = _Coded({key: codes[key].to_numpy() for key in stored}, Weights.of(frame))
        homes |= dict.fromkeys(name[1], coded)
    return homes
