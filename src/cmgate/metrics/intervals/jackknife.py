"""The delete-a-group jackknife: how any function of the counts moves with each unit of rows.

As in Fay's method, a unit is halved and not deleted, so that no value becomes undefined.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import polars as pl

from cmgate.metrics.counts import BUCKETS, Counts, Sums
from cmgate.metrics.definition import Wanted
from cmgate.metrics.evaluate import entry_values, expression

HALF = -0.5
_BATCH_ROWS = 1_000_000  # of shifted counts, held at once
_KEYS = ["id", "unit"]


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
    units, shifted = _shifted(counts, shift, times, wanted)
    after = entry_values(shifted, wanted, None)
    if wanted.of_class and of is not None:
        after = after.filter(pl.col("class") == of)
    before = entry_values(counts, wanted, None).rename({"value": "before"})
    return (
        units[after["id"]]
        .hstack(after.drop("id"))
        .join(before, on=["id", "class"], nulls_equal=True)
        .select(*_KEYS, "class", influence=(pl.col("value") - pl.col("before")) / times)
    )


def net(sides: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The influences on a value; or given a paired baseline's too, those on the change."""
    if len(sides) == 1:
        return sides[0]
    both = pl.concat([sides[0], sides[1].with_columns(-pl.col("influence"))])
    return both.group_by(*_KEYS, "class").agg(pl.col("influence").sum())


def _shifted(
    counts: Counts, shift: Sums, times: float, wanted: Wanted
) -> tuple[pl.DataFrame, Counts]:
    """The units, and counts with one segment for each: its own segment's, shifted by it."""
    reads = _reads(wanted)
    of_classes, of_rows = _completed(shift)
    units = of_rows.sort(_KEYS).with_row_index("replicate").collect()

    def shifted(
        base: pl.DataFrame, frame: pl.LazyFrame, changes: dict[str, pl.Expr]
    ) -> pl.LazyFrame:
        moved = {
            name: pl.col(name) + times * change.fill_null(0)
            for name, change in changes.items()
            if name in reads and name in base
        }
        return frame.with_columns(**moved, id="replicate")

    def read(base: pl.DataFrame, *keys: str) -> pl.LazyFrame:
        return base.lazy().select("id", *keys, *(reads & set(base.columns)) - set(keys))

    by_class = _changes(of_classes)
    classes = (
        units.lazy()
        .join(read(counts.classes, "class", "position"), on="id", maintain_order="left_right")
        .join(of_classes, on=[*_KEYS, "position"], how="left", maintain_order="left")
    )
    classes = shifted(counts.classes, classes, by_class | _remainders(pl.lit(1)))
    totals = units.lazy().join(read(counts.totals), on="id", maintain_order="left")
    changes = _changes(of_rows)
    if reads & {*by_class, *_remainders(pl.lit(1))} and _reads_totals(wanted):
        present = counts.classes.lazy().group_by("id").agg(classes=pl.col("present").sum())
        pooled = of_classes.drop("position").group_by(_KEYS).sum()
        totals = totals.join(present, on="id", how="left", maintain_order="left")
        totals = totals.join(pooled, on=_KEYS, how="left", maintain_order="left")
        changes |= by_class | _remainders(pl.col("classes"))
    frames = pl.collect_all([classes, shifted(counts.totals, totals, changes)])
    return units.select(_KEYS), Counts(frames[0], frames[1], counts.weighted)


def _reads_totals(wanted: Wanted) -> bool:
    return any(expression(metric)[0] == "total" for metric in (wanted, *wanted.metric.parts))


_OF_CLASS = ("tp", "fp", "fn", "others", "chosen", "off_by", "off_by_squared")
_OF_ROWS = (
    *("total", "right", "wrong", "costs"),
    *("valid", "invalid", "abstained", "withheld", "unlabelled"),
)


def _by(name: str) -> pl.Expr:
    return pl.col(f"by {name}").fill_null(0)


def _completed(shift: Sums) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """A shift with one row for each key, and every cell as `by tp` and so on."""

    def summed(frame: pl.LazyFrame, keys: list[pl.Expr], names: tuple[str, ...]) -> pl.LazyFrame:
        given = frame.collect_schema()
        amounts = {f"by {name}": pl.col(name).sum() for name in names if name in given}
        zeros = {f"by {name}": pl.lit(0.0) for name in names if name not in given}
        return frame.group_by(keys).agg(**amounts).with_columns(**zeros)

    keys = [pl.col("id"), pl.col("unit").cast(pl.UInt32)]
    return (
        summed(shift.classes, [*keys, pl.col("class").alias("position")], _OF_CLASS),
        summed(shift.totals, keys, _OF_ROWS).with_columns(
            **{"by answered": _by("valid") + _by("invalid")}
        ),
    )


def _changes(frame: pl.LazyFrame) -> dict[str, pl.Expr]:
    names = (name.removeprefix("by ") for name in frame.collect_schema() if name.startswith("by "))
    return {name: _by(name) for name in names}


def _remainders(classes: pl.Expr) -> dict[str, pl.Expr]:
    """A unit's rows that are in no other cell of a class are in its tn."""
    return {
        "tn": classes * _by("total") + _by("others") - _by("tp") - _by("fp") - _by("fn"),
        "unchosen": classes * _by("unlabelled") - _by("chosen"),
    }
