"""Cutting and joining scans into parts of about the same size."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import polars as pl

from cmgate.tables import table
from cmgate.tables.fragment import Fragment
from cmgate.tables.table import Part

_LARGE_GROUP, _SLICE_ROWS = 1_500_000, 8_000_000
_SLACK = 1.1
_MOST_SCANS = 256  # in one query. Polars' time to plan one grows faster than its scans

Item = TypeVar("Item")


def part_rows(fragments: Sequence[Fragment]) -> int:
    """The most rows in one part. Polars decodes several whole row groups at once, or a slice."""
    largest = max((fragment.largest_group for fragment in fragments), default=0)
    return min(table.PART_ROWS, _SLICE_ROWS) if largest > _LARGE_GROUP else table.PART_ROWS


def _share(rows: int, most: int) -> float:
    """The size of equal parts that are no larger than they may be."""
    return rows / max(1, -(-rows // most))


def even_groups(
    items: Sequence[Item], rows: Sequence[int], most: int, fewest: int = 1
) -> Iterator[Sequence[Item]]:
    """Neighbouring files in groups of about the same size: `fewest` or more, if they suffice."""
    share = min(_share(sum(rows), most), sum(rows) / fewest)
    start = held = 0
    for at, size in enumerate(rows):
        if held and (held >= share or held + size > _SLACK * most):
            yield items[start:at]
            start, held = at, 0
        held += size
    yield items[start:]


def sliced(part: Part, batch: Sequence[Fragment], most: int) -> list[Part]:
    """One large file in even slices."""
    if len(batch) > 1 or not batch[0].sliceable or part.rows is None or part.rows <= most:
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
        if waiting and (rows + size > most or len(waiting) == _MOST_SCANS):
            yield _concatenated(waiting, rows)
            waiting, rows = [], 0
        waiting.append(part)
        rows += size
    yield _concatenated(waiting, rows)


def _concatenated(parts: list[Part], rows: int) -> Part:
    return parts[0] if len(parts) == 1 else Part(pl.concat([p.frame for p in parts]), rows)
