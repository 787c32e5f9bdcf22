"""Exact ranking metrics: Spark gathers each range of the score on one executor, which sweeps it.

A range needs nothing of the others but each segment's totals among higher scores. The bounds are
fixed first, since those of `repartitionByRange` would differ between the totals and the sweep.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import polars as pl

from cmgate.counting.engine import Job
from cmgate.counting.ranking import no_rows, pooled, sweep
from cmgate.counting.tally import Tallies, Tally, roll_up
from cmgate.planning.plan import columns_of
from cmgate.planning.score_scans import Ranking
from cmgate.spark.stream import Read, Stream
from cmgate.spark.tasks import PARCELS, Batches, opened, parcel, run, sent, tallied

RANGE_ROWS = 4_000_000
_MARKS_PER_RANGE = 100
_MARKS, _TOTALS = ("marks", ()), ("totals", ())

Fold = Callable[[Stream, Job], Tallies]


@dataclass(frozen=True, eq=False)
class _Ranges:
    """Numbered from the highest scores down."""

    floors: pl.Series  # the lowest score of each range but the last, rising
    crowded: frozenset[int] = frozenset()  # those that a tie makes too large to hold row by row

    def __len__(self) -> int:
        return len(self.floors) + 1

    @property
    def number(self) -> pl.Expr:
        reached = pl.lit(self.floors).search_sorted(pl.col("score"), side="right")
        return (len(self.floors) - reached.cast(pl.Int64)).alias("range")


def rank(stream: Stream, size: int | None, ranking: Ranking, fold: Fold) -> Tallies:
    """`size` is the most rows that `stream` may have."""
    rows = stream.then(partial(_entries, ranking))
    ranges = _Ranges(pl.Series(dtype=rows.schema["score"]))
    if min(size or ranking.scope.most, ranking.scope.most) * ranking.targets.width > RANGE_ROWS:
        every = max(RANGE_ROWS // _MARKS_PER_RANGE, 1)
        ranges = _ranges(fold(rows, partial(_marks, every))[_MARKS].frame)
    parcels = run(rows.frame, partial(_dealt, rows.read, ranges, RANGE_ROWS), PARCELS)
    if len(ranges) > 1:
        totals = fold(rows, partial(_totals, ranges, ranking))[_TOTALS].frame
        parcels = parcels.union(sent(rows.frame.sparkSession, _above(totals)))
    together = parcels.repartition(len(ranges), "number").sortWithinPartitions("number")
    return tallied(together, partial(_swept, ranking), len(ranges))


def _entries(ranking: Ranking, frame: pl.LazyFrame) -> pl.LazyFrame:
    return ranking.targets.entries(ranking.rows(frame))


def _marks(every: int, rows: pl.LazyFrame) -> Tallies:
    """Evenly spaced scores. They place the bounds, which change no result."""
    spaced = rows.select(pl.col("score").gather_every(every))
    marks = spaced.group_by("score").agg(rows=pl.len().cast(pl.Int64) * every)
    return {_MARKS: Tally(("score",), marks.collect(engine="streaming"))}


def _ranges(marks: pl.DataFrame) -> _Ranges:
    filled = pl.col("rows").cum_sum() // RANGE_ROWS
    floors = marks.sort("score").filter(filled != filled.shift())["score"]
    ties = marks.filter(pl.col("rows") > RANGE_ROWS / 2)
    return _Ranges(floors, frozenset(ties.select(_Ranges(floors).number).to_series()))


def _weighted(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows if "weight" in rows.collect_schema() else rows.with_columns(weight=pl.lit(1.0))


def _totals(ranges: _Ranges, ranking: Ranking, rows: pl.LazyFrame) -> Tallies:
    """The totals of each curve in each range."""
    weight, positive = pl.col("weight"), pl.col("positive")
    cells = _weighted(rows).with_columns(
        ranges.number, tp=weight * positive, fp=weight * (1 - positive)
    )
    ids = [pl.lit(0, pl.UInt32) if curve is None else curve for curve in ranking.curves]
    keys, running = ["range", *columns_of(ids)], ranking.running
    coded = roll_up(cells, keys, running).collect(engine="streaming").lazy()
    totals = pl.concat(roll_up(coded.with_columns(id=i), ["range", "id"], running) for i in ids)
    return {_TOTALS: Tally(("range", "id"), totals.collect())}


def _above(totals: pl.DataFrame) -> Batches:
    """For each range, what the segments in it have among all higher scores."""
    before = pl.exclude("range", "id").cum_sum().shift(fill_value=0).over("id")
    for (number,), above in totals.sort("range").with_columns(before).group_by("range"):
        yield parcel(number, Tally(("id",), above.drop("range")))


def _dealt(read: Read, ranges: _Ranges, at_once: int, batches: Batches) -> Batches:
    """The rows in parcels by range, which Spark moves much faster than single rows."""
    for part in read(batches):
        for chunk in part.frame.with_columns(ranges.number).collect_batches(chunk_size=at_once):
            pieces = chunk.partition_by("range", as_dict=True, include_key=False)
            for (number,), rows in pieces.items():
                crowded = number in ranges.crowded
                yield parcel(number, pooled(rows.lazy()).collect() if crowded else rows)


def _swept(ranking: Ranking, batches: Batches) -> Iterator[Tallies]:
    for _, parcels in groupby(opened(batches), lambda numbered: numbered[0]):
        above, pieces = no_rows(ranking), []
        for _, content in parcels:
            if isinstance(content, Tally):
                known = content.frame
                above = pl.DataFrame(above[c].scatter(known["id"], known[c]) for c in above.columns)
            else:
                pieces.append(content)
        yield sweep(pl.concat(pieces), ranking, above)[0]
