"""Cutting and joining scans into parts of about the same size."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

import polars as pl

from cmgate.tables import table
from cmgate.tables.fragment import Fragment
from cmgate.tables.table import Part

_LARGE_GROUP, _SLICE_ROWS = 1_500_000, 8_000_000


def part_rows(sources: Sequence[Fragment]) -> int:
    """The most rows in one part. Polars decodes several whole row groups at once, or a slice."""
    largest = max((source.largest_group for source in sources), default=0)
    return min(table.PART_ROWS, _SLICE_ROWS) if largest > _LARGE_GROUP else table.PART_ROWS


def _share(rows: int, most: int) -> float:
    """The size of equal parts that are no larger than they may be."""
    return rows / max(1, -(-rows // most))


def shares(run: list[Fragment], most: int) -> Iterator[Sequence[Fragment]]:
    """Neighbouring files in even groups."""
    share = _share(sum(source.rows or 0 for source in run), most)
    start = rows = 0
    for at, source in enumerate(run):
        if rows and (rows >= share or rows + (source.rows or 0) > 1.1 * most):
            yield run[start:at]
            start, rows = at, 0
        rows += source.rows or 0
    yield run[start:]


def sliced(part: Part, batch: Sequence[Fragment], most: int) -> list[Part]:
    """One large source in even slices."""
    if len(batch) > 1 or part.rows is None or part.rows <= most:
        return [part]
    share = _share(part.rows, most)
    ends = [round(share * (n + 1)) for n in range(round(part.rows / share))]
    if cuts := batch[0].cuts():
        nearest = [cuts[bisect_left(cuts, end)] for end in ends]
        ends = sorted(
            {cut if cut - end < most / 2 else end for cut, end in zip(nearest, ends, strict=True)}
        )
    return [Part(part.frame.slice(a, b - a), b - a) for a, b in pairwise([0, *ends])]


def joined(parts: list[Part], most: int) -> Iterator[Part]:
    """Small neighbours as one part, since each part costs a query."""
    waiting: list[Part] = []
    rows = 0
    for part in parts:
        size = most if part.rows is None else part.rows
        if waiting and rows + size > most:
            yield _concatenated(waiting, rows)
            waiting, rows = [], 0
        waiting.append(part)
        rows += size
    yield _concatenated(waiting, rows)


def _concatenated(parts: list[Part], rows: int) -> Part:
    return parts[0] if len(parts) == 1 else Part(pl.concat([p.frame for p in parts]), rows)
