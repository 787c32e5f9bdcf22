"""The delete-a-group jackknife: how any function of the counts moves with each unit of rows.

As in Fay's method, a unit is halved and not deleted, so that no value becomes undefined.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from cmgate.metrics.counts import BUCKETS, Counts, Sums
from cmgate.metrics.definition import Wanted
from cmgate.metrics.evaluate import entry_values, expression
from cmgate.metrics.intervals.bounds import Floats, Positions

HALF = -0.5
_BATCH_ROWS = 1_000_000  # of shifted counts, held at once
_KEYS = ["id", "unit"]
_OF_CLASS = ("tp", "fp", "fn", "chosen", "off_by", "off_by_squared")
_OF_ROWS = (
    *("total", "right", "wrong", "costs"),
    *("valid", "invalid", "abstained", "withheld", "unlabelled"),
)


def most_units(counts: Counts) -> int:
    """How many units a segment may have: all that one batch can hold, and no fewer than buckets."""
    return max(_BATCH_ROWS // max(counts.classes.height, 1), BUCKETS)


def batches(counts: Counts, units: int) -> Iterator[Callable[[Counts], Counts]]:
    """Functions that each cut counts down to some segments, so that memory stays bounded."""
    most = pl.col("predicted_rows").first().clip(8, units)
    sizes = counts.classes.group_by("id").agg(size=most * pl.len().cast(pl.Int64))
    batch = pl.col("size").cum_sum() // (2 * _BATCH_ROWS)
    starts = sizes.sort("id").filter(batch.is_first_distinct())["id"].to_list()[1:]
    if not starts:
        yield lambda whole: whole
        return
    for start, end in pairwise([0, *starts, counts.totals["id"][-1] + 1]):
        yield partial(only, inside=pl.col("id").is_between(start, end, "left"))


def only(counts: Counts, inside: pl.Expr) -> Counts:
    """The segments whose `id` meets a condition."""
    buckets = counts.by_bucket
    return Counts(
        counts.classes.filter(inside),
        counts.totals.filter(inside),
        counts.weighted,
        None if counts.matrix is None else counts.matrix.filter(inside),
        buckets and Sums(buckets.classes.filter(inside), buckets.totals.filter(inside)),
    )


def _reads(wanted: Wanted) -> set[str]:
    """The columns of the counts that a metric depends on."""
    every = (wanted, *wanted.metric.parts, *wanted.ingredients)
    return {name for metric in every for name in expression(metric)[1].meta.root_names()}


def narrowed(counts: Counts, wanted: Wanted, of: str | None) -> Counts:
    """With the class `of` in every segment, and without classes that its value does not need."""
    if not wanted.of_class or of is None:
        return counts
    if not all(part.of_class for part in wanted.metric.parts):
        return counts.with_classes(counts.totals["id"], [of])
    return replace(counts, classes=counts.of_class(of))


def influences(
    counts: Counts, wanted: Wanted, of: str | None, shift: Sums, times: float = HALF
) -> pl.DataFrame:
    """`id`, `class`, `unit` and its `influence`: the change of the value per whole shift.

    The counts are those of `narrowed`.
    """
    replicates = _Replicates(counts, shift)
    after = entry_values(replicates.shifted(wanted, times), wanted, None)
    before = entry_values(counts, wanted, None)[
        replicates.class_rows if wanted.of_class else replicates.segment_rows
    ]
    found = before.select(
        "id",
        "class",
        unit=replicates.units["unit"].gather(after["id"]),
        influence=(after["value"] - pl.col("value")) / times,
    )
    return found.filter(pl.col("class") == of) if wanted.of_class and of is not None else found


def net(sides: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The influences on a value; or given a paired baseline's too, those on the change."""
    if len(sides) == 1:
        return sides[0]
    both = pl.concat([sides[0], sides[1].with_columns(-pl.col("influence"))])
    return both.group_by(*_KEYS, "class").agg(pl.col("influence").sum())


def _key(frame: pl.DataFrame, second: str) -> Positions:
    """`id` and another column as one number, which sorts as they do."""
    return frame.select(pl.col("id").cast(pl.Int64) * 2**32 + pl.col(second)).to_series().to_numpy()


class _Replicates:
    """A copy of its segment's counts for each unit. Rows are found by position, not by joins."""

    def __init__(self, counts: Counts, shift: Sums) -> None:
        self._counts = counts
        self.units, self._pieces = pl.collect_all([shift.totals.sort(_KEYS), shift.classes])
        segments = counts.totals["id"].to_numpy()
        self.segment_rows = np.searchsorted(segments, self.units["id"].to_numpy())

    @cached_property
    def _class_spans(self) -> tuple[Positions, Positions]:
        """For each unit, the first row of its segment's classes, and how many there are."""
        ids, segments = self._counts.classes["id"].to_numpy(), self._counts.totals["id"].to_numpy()
        first, end = np.searchsorted(ids, segments), np.searchsorted(ids, segments, "right")
        return first[self.segment_rows], (end - first)[self.segment_rows]

    @cached_property
    def class_rows(self) -> Positions:
        """For each class of each unit, its row in the counts."""
        first, sizes = self._class_spans
        rows: Positions = np.arange(sizes.sum()) + np.repeat(first - sizes.cumsum() + sizes, sizes)
        return rows

    def shifted(self, wanted: Wanted, times: float) -> Counts:
        """Counts with a segment for each unit, and only the columns that the metric reads."""
        reads, ids = _reads(wanted), np.arange(self.units.height, dtype=np.uint32)
        levels = {expression(metric)[0] for metric in (wanted, *wanted.metric.parts)}

        def copied(
            base: pl.DataFrame, rows: Positions, changes: Mapping[str, Floats]
        ) -> pl.DataFrame:
            copy = base.select(name for name in base.columns if name in reads | {"id", "class"})[
                rows
            ]
            moved = (name for name in changes if name in copy)
            return copy.with_columns(
                copy[name] + pl.Series(times * changes[name]) for name in moved
            )

        classes = self._counts.classes.clear()
        if levels != {"total"}:
            owners = np.repeat(ids, self._class_spans[1])
            classes = copied(self._counts.classes, self.class_rows, self._of_classes(reads, owners))
            classes = classes.with_columns(id=owners)
        changes = self._of_totals(reads) if "total" in levels else {}
        totals = copied(self._counts.totals, self.segment_rows, changes).with_columns(id=ids)
        return Counts(classes, totals, self._counts.weighted)

    def _of_rows(self, cell: str) -> Floats:
        return _amounts(self.units, cell)

    def _units_of(self, pieces: pl.DataFrame) -> Positions:
        return np.searchsorted(_key(self.units, "unit"), _key(pieces, "unit"))

    def _of_classes(self, reads: set[str], owners: Positions) -> dict[str, Floats]:
        known = self._counts.classes["position"].unique().implode()
        pieces = self._pieces.filter(pl.col("class").is_in(known))
        keys, wanted = _key(self._counts.classes, "position"), _key(pieces, "class")
        rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        listed = keys[rows] == wanted  # a paired baseline may lack a class of the candidate's
        first, sizes = self._class_spans
        places = rows + (sizes.cumsum() - sizes - first)[self._units_of(pieces)]
        return _cells(
            reads,
            lambda cell: np.bincount(places[listed], _amounts(pieces, cell)[listed], len(owners)),
            lambda cell: self._of_rows(cell)[owners],
        )

    def _of_totals(self, reads: set[str]) -> dict[str, Floats]:
        changes = {cell: self._of_rows(cell) for cell in reads.intersection(_OF_ROWS)}
        changes["answered"] = self._of_rows("valid") + self._of_rows("invalid")
        if reads.isdisjoint([*_OF_CLASS, "tn", "unchosen"]):
            return changes
        classes, units = self._counts.classes, self._units_of(self._pieces)
        segments = np.searchsorted(self._counts.totals["id"].to_numpy(), classes["id"].to_numpy())
        present = np.bincount(segments, classes["present"].to_numpy(), self._counts.totals.height)
        return changes | _cells(
            reads,
            lambda cell: np.bincount(units, _amounts(self._pieces, cell), self.units.height),
            lambda cell: self._of_rows(cell) * present[self.segment_rows],
        )


def _amounts(frame: pl.DataFrame, cell: str) -> Floats:
    if cell not in frame:
        return np.zeros(frame.height)
    return frame[cell].cast(pl.Float64).fill_null(0).to_numpy()


def _cells(
    reads: set[str], of_class: Callable[[str], Any], of_rows: Callable[[str], Floats]
) -> dict[str, Floats]:
    """The shifts of a class's cells. A unit's rows that are in no other cell are in its tn."""
    changes = {cell: of_class(cell) for cell in reads.intersection(_OF_CLASS)}
    if "tn" in reads:
        others = sum(map(of_class, ("tp", "fp", "fn")))
        changes["tn"] = of_rows("total") + of_class("others") - others
    if "unchosen" in reads:
        changes["unchosen"] = of_rows("unlabelled") - of_class("chosen")
    return changes
