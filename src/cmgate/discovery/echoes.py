"""Telling findings from their echoes: parents, children and overlaps that look weak through them.

One more scan counts the rows by which suspects they belong to. Each row is then put down to the
worst finding that holds it, and a segment stays only if it is worse than like rows outside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cmgate.counting.count import count, tally_of
from cmgate.discovery.cells import Cells, Integers, Weights
from cmgate.discovery.statistics import Design, level, remainder, worse_within
from cmgate.discovery.suspects import ANY, Suspects
from cmgate.discovery.target import STATE, Side
from cmgate.expressions.values import is_text
from cmgate.metrics.intervals.bounds import Floats
from cmgate.planning.plan import Key

MOST_FINDINGS = 50
_AT_ONCE, WORD, _MOST_SCANS = 192, 64, 3
# Large segments that cross each other split the rows into many kinds. Their entropy, in bits,
# is kept low enough for the tally of a large table to stay small.
_MOST_BITS, _SMALL_TABLE = 20, 500_000


@dataclass(frozen=True, eq=False)
class Distinct:
    suspects: Integers  # their positions
    rows: list[int]
    complete: bool  # whether every suspect was listed or explained


@dataclass(frozen=True, eq=False)
class _Overlaps:
    """The kinds of rows of one side: those that are in the same suspects and the same state."""

    weights: Weights
    members: list[tuple[Integers, Weights]]  # the kinds in each suspect


def without_echoes(
    sides: Sequence[Side], cells: Cells, suspects: Suspects, design: Design, stored: int
) -> Distinct:
    total = len(suspects.z)
    share = (suspects.sums[:, 0].sum(axis=-1) / suspects.whole[0].sum()).clip(1e-12, 1 - 1e-12)
    bits = -(share * np.log2(share) + (1 - share) * np.log2(1 - share)) * (stored > _SMALL_TABLE)
    found, seen = np.zeros(0, np.int64), 0
    rows: list[int] = []
    for _ in range(_MOST_SCANS):
        waiting = np.concatenate([found, np.arange(seen, total)])[:_AT_ONCE]
        batch = waiting[np.cumsum(bits[waiting]) <= _MOST_BITS]
        if len(batch) <= len(found) or len(found) == MOST_FINDINGS:
            break
        seen += len(batch) - len(found)
        overlaps = [
            _overlaps(side, i, cells, suspects.codes[batch]) for i, side in enumerate(sides)
        ]
        slicing = np.unique(suspects.codes[batch] == ANY, axis=0, return_inverse=True)[1].ravel()
        levels = level(design, suspects.sums[batch])
        kept = _select(overlaps, levels, slicing, design, suspects.threshold)
        found = batch[kept]
        rows = [int(overlaps[0].members[i][1].rows.sum()) for i in kept]
    return Distinct(found, rows, seen == total and len(found) < MOST_FINDINGS)


def _overlaps(side: Side, position: int, cells: Cells, codes: Integers) -> _Overlaps:
    keys = {
        f"m{start}": Key(
            "segments", members(cells, position, codes[start : start + WORD]), pl.UInt64()
        )
        for start in range(0, len(codes), WORD)
    }
    tallies = count(side.source.rows, side.keyed(keys, [tuple(keys)]))
    tally = tally_of(tallies, tuple(keys)).frame.drop_nulls(STATE)
    words = [tally[key].to_numpy() for key in keys]
    weights = Weights.of(tally)
    kinds = [np.flatnonzero(words[i // WORD] & np.uint64(1 << i % WORD)) for i in range(len(codes))]
    return _Overlaps(weights, [(at, weights.take(at)) for at in kinds])


def members(cells: Cells, position: int, codes: Integers) -> pl.Expr:
    """A bit for each of these segments, set on the rows that are in it."""
    bits = np.uint64(1) << np.arange(len(codes), dtype=np.uint64)
    masks = []
    for axis, wanted in zip(cells.axes.values(), codes.T, strict=True):
        if (wanted == ANY).all():
            continue
        key, table = axis.column.keys[position], axis.stored[position]
        free = int(bits[wanted == ANY].sum())
        of_code = np.full(len(axis.names), free, np.uint64)
        np.bitwise_or.at(of_code, wanted[wanted != ANY], bits[wanted != ANY])
        value, stored = key.expr, table["stored"]
        if is_text(key.dtype):
            value, stored = value.cast(pl.String), stored.cast(pl.String)
        of_stored = pl.Series(of_code[table["code"].to_numpy()])
        masks.append(value.replace_strict(stored, of_stored, default=pl.lit(free, pl.UInt64)))
    return masks[0].and_(*masks[1:])


def _select(
    overlaps: Sequence[_Overlaps],
    levels: Floats,
    slicing: Integers,
    design: Design,
    threshold: float,
) -> list[int]:
    """Add the strongest suspect that the findings do not explain, and drop any that it explains."""
    kept: list[int] = []
    untried = np.ones(len(levels), bool)
    while True:
        kept.sort(key=lambda i: -levels[i])
        inside, outside = np.sum([_strata(side, kept) for side in overlaps], axis=0)
        z = worse_within(design, inside, outside).round(6)
        if kept and z[kept].min() < threshold:
            kept.pop(int(z[kept].argmin()))
            continue
        z[~untried] = 0
        best = int(z.argmax())
        if z[best] < threshold or len(kept) == MOST_FINDINGS:
            return kept
        # Segments of one slicing share no row, so none explains another, and they go in together.
        alike = np.flatnonzero((slicing == slicing[best]) & (z >= max(threshold, z[best] / 2)))
        added = alike[np.argsort(-z[alike], kind="stable")][: MOST_FINDINGS - len(kept)]
        untried[added] = False
        kept += added.tolist()


def _strata(overlaps: _Overlaps, kept: Sequence[int]) -> tuple[Floats, Floats]:
    """The sums inside and outside each suspect, by the worst other finding that holds the rows."""
    strata = len(kept) + 1
    worst, second = np.full((2, len(overlaps.weights.state)), len(kept), np.int16)
    for rank in reversed(range(len(kept))):
        kinds = overlaps.members[kept[rank]][0]
        second[kinds], worst[kinds] = worst[kinds], rank
    inside = np.stack([own.sums(worst[kinds], strata) for kinds, own in overlaps.members])
    outside = remainder(overlaps.weights.sums(worst, strata), inside)
    # The rows that are put down to a finding itself go to the next worst.
    moved = overlaps.weights.sums(worst.astype(np.int64) * strata + second, strata**2)
    for rank, finding in enumerate(kept):
        inside[finding] += moved[rank * strata : (rank + 1) * strata]
        inside[finding, rank] = 0
    return inside, outside
