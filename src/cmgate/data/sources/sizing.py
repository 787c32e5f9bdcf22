"""Cutting and joining scans into parts of about the same size."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

import polars as pl

from cmgate.data import table
from cmgate.data.sources.source import Source
from cmgate.data.table import Part


def _share(rows: int) -> float:
    """The size of equal parts that are no larger than they may be."""
    return rows / max(1, -(-rows // table.PART_ROWS))


def shares(run: list[Source]) -> Iterator[Sequence[Source]]:
    """Neighbouring files in even groups."""
    share = _share(sum(source.rows or 0 for source in run))
    start = rows = 0
    for at, source in enumerate(run):
        if rows and (rows >= share or rows + (source.rows or 0) > 1.1 * table.PART_ROWS):
            yield run[start:at]
            start, rows = at, 0
        rows += source.rows or 0
    yield run[start:]


def sliced(part: Part, batch: Sequence[Source]) -> list[Part]:
    """One large source in even slices."""
    if len(batch) > 1 or part.rows is None or part.rows <= table.PART_ROWS:
        return [part]
    share = _share(part.rows)
    ends = [round(share * (n + 1)) for n in range(round(part.rows / share))]
    if cuts := batch[0].cuts():
        ends = sorted({cuts[bisect_left(cuts, end)] for end in ends})
    return [Part(part.frame.slice(a, b - a), b - a) for a, b in pairwise([0, *ends])]


def joined(parts: list[Part]) -> Iterator[Part]:
    """Small neighbours as one part, since each part costs a query."""
    waiting: list[Part] = []
    rows = 0
    for part in parts:
        size = table.PART_ROWS if part.rows is None else part.rows
        if waiting and rows + size > table.PART_ROWS:
            yield _concatenated(waiting, rows)
            waiting, rows = [], 0
        waiting.append(part)
        rows += size
    yield _concatenated(waiting, rows)


def _concatenated(parts: list[Part], rows: int) -> Part:
    return parts[0] if len(parts) == 1 else Part(pl.concat([p.frame for p in parts]), rows)
