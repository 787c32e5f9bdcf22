"""Refusing keys with too many values, before a tally of them fills the memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import polars as pl

from cmgate.counting.engine import Rows
from cmgate.counting.tally import Tallies, Tally
from cmgate.errors import DataError, listing, quoted
from cmgate.planning.plan import MAX_CLASSES, MAX_SEGMENTS, Plan, Slicing

_KEPT = 2000  # hashes kept of keys that are just at their limit: the estimate is within about 2%
_MARGIN = 1.1  # closer calls are settled exactly, after counting


def refuse_crowds(rows: Rows, plan: Plan, values: Mapping[str, float]) -> None:
    """Scan the keys whose estimated numbers of `values` come near a limit."""
    # Each distinct junk prediction takes a cell, but is no class.
    classes = MAX_SEGMENTS if plan.expects_junk else MAX_CLASSES
    limits = dict.fromkeys(plan.slicings, MAX_SEGMENTS)
    limits |= {(name,): MAX_CLASSES if name == "actual" else classes for name in plan.outcomes}
    doubts = {s: most for s, most in limits.items() if prod(values.get(k, 1) for k in s) > most / 2}
    if doubts:
        sketch = _Sketch(plan, doubts, rows.name)
        sketch.judge(rows.fold(plan.reads, sketch, plan.filters))


@dataclass(frozen=True)
class _Sketch:
    """Keeps the distinct values with the lowest hashes, which merge from any number of shares."""

    plan: Plan
    limits: Mapping[Slicing, int]
    table: str

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        hashes = {
            str(i): pl.struct(self.plan.all_keys[name].expr.alias(name) for name in slicing).hash()
            for i, slicing in enumerate(self.limits)
        }
        hashed = self.plan.kept(frame).select(**hashes)
        for rows in (hashed.head(2 * MAX_SEGMENTS), hashed):  # an id shows in the first rows
            lowest = (
                rows.select(hash=name).filter(pl.col("hash") < 2**64 // most * _KEPT).unique()
                for name, most in zip(hashes, self.limits.values(), strict=True)
            )
            frames = pl.collect_all(lowest, engine="streaming")
            found: Tallies = {
                ("hashes", (s,)): Tally(("hash",), f)
                for s, f in zip(self.limits, frames, strict=True)
            }
            self.judge(found)
        return found

    def judge(self, found: Tallies) -> None:
        for slicing, most in self.limits.items():
            if found["hashes", (slicing,)].frame.height > _MARGIN * _KEPT:
                columns = [self.plan.all_keys[name].column for name in slicing]
                if slicing[0] in self.plan.outcomes:
                    raise too_many_classes(self.table, columns[0], most)
                raise too_many_segments(self.table, columns)


def too_many_classes(table: str, column: str, most: int = MAX_CLASSES) -> DataError:
    return DataError(
        f"{table}: column {quoted(column)} holds more than {most:,} classes, which is the"
        " limit. If it holds scores, give it as `score` with a `cutoff` (--score, --cutoff)."
    )


def too_many_segments(table: str, columns: Sequence[str]) -> DataError:
    return DataError(
        f"{table}: slicing by {listing(columns)} gives more than {MAX_SEGMENTS:,} segments, which"
        " is the limit. Is it an id? Slice by a coarser column, or cut it with `bins` (--bin)."
    )
