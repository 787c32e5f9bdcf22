"""The entries of a check: one for each segment and class that it covers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from cmgate.errors import ConfigError
from cmgate.expressions.values import class_names
from cmgate.matrices.classes import need_positive
from cmgate.matrices.evaluation import Evaluation
from cmgate.metrics.definition import POSITIVES
from cmgate.metrics.intervals.bounds import Bound, Margin
from cmgate.result.frames import CHECKS
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import naming, quantity
from cmgate.verdicts.selection import covered

_AS_IN_RESULTS = (
    *("by", "values", "label", "class", "ends"),
    *("value", "baseline_value", "support", "rows"),
)
# What every kind of entry has. At most one of the last three is set; each is a reason.
COLUMNS = pl.Schema(
    {
        **{name: CHECKS[name] for name in _AS_IN_RESULTS},
        "id": pl.UInt32(),  # of its segment, if the table has it
        "sides": pl.String(),  # the two values behind a gap, a ratio or a change
        "blind": pl.Boolean(),  # whether it says that the check judged nothing
        "chance": pl.Float64(),  # that a healthy model is as `silent`
        "silent": pl.String(),  # the model left it undefined: a breach
        "skip": pl.String(),
        "absent": pl.String(),  # there is nothing to judge: a failure
    }
)
JUDGED = pl.col("skip").is_null() & pl.col("absent").is_null()
MAX_ENTRIES = 20_000_000  # of a check of every class in every segment
_NO_ENTRIES = pl.DataFrame(schema=COLUMNS)


@dataclass(frozen=True, eq=False)
class Entries:
    frame: pl.DataFrame  # `COLUMNS`, and those of `ESTIMATES` that the bounds need
    bound: Callable[[pl.DataFrame], Bound] | None = None  # for some rows of the frame
    # The same, had the metric shown this value in their own segments.
    bound_at: Callable[[pl.DataFrame, float], Bound] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "frame", stacked([self.frame]))

    @cached_property
    def judged(self) -> pl.Series:
        """`JUDGED`, for each entry."""
        return self.frame.select(JUDGED).to_series()

    def plus(self, frames: Sequence[pl.DataFrame]) -> "Entries":
        """With these further entries, which replace any of the same segment that have no rows."""
        if not frames:
            return self
        labels = pl.concat(frame["label"] for frame in frames)
        replaced = (pl.col("rows") == 0) & pl.col("label").is_in(labels.implode())
        return replace(self, frame=stacked([self.frame.filter(~replaced), *frames]))


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One frame of entries, with all of `COLUMNS`."""
    return pl.concat([_NO_ENTRIES, *frames], how="diagonal_relaxed")


def bounded(
    frame: pl.DataFrame,
    limit: Limit,
    margin: Callable[[pl.DataFrame], Margin],
    bound: Callable[[Margin, pl.DataFrame], Bound] = lambda own, _: own.bound,
) -> Entries:
    """Entries whose `bound` follows from the `margin` of the metric in their own segments."""
    if not limit.wanted.has_interval:
        return Entries(frame)
    return Entries(
        frame,
        lambda rows: bound(margin(rows), rows),
        lambda rows, value: bound(margin(rows).at(np.full(rows.height, value)), rows),
    )


def class_of(limit: Limit, measured: Evaluation) -> str | None:
    """The class that a check is of; None for each class, or for the whole matrix."""
    check = limit.check
    if not limit.wanted.of_class or check.per_class:
        return None
    if check.class_ is None:
        return need_positive(measured.classes, limit.wanted.name)
    return measured.classes.find(check.class_) or class_names([check.class_])[0]


def with_every_class(limit: Limit, measured: Evaluation, others: Sequence[str] = ()) -> Evaluation:
    """A group that is never given a class has a selection rate of 0 for it, which must be judged.

    Only metrics that rest on a class's positives have no value where the class does not occur.
    """
    check = limit.check
    if not check.per_class or limit.wanted.support is POSITIVES:
        return measured
    names = list(dict.fromkeys([*measured.classes.names, *others]))
    segments = measured.segments.slicing(check.slicing).height
    if segments * len(names) > MAX_ENTRIES:
        raise ConfigError(
            f"{len(names):,} classes in {segments:,} segments are over the {MAX_ENTRIES:,} entries"
            " that a check can have. Name a `class`, or use fewer segments."
        )
    return measured.with_classes(check.slicing, names)


def estimated(
    limit: Limit, measured: Evaluation, of: str | None, segments: pl.DataFrame
) -> pl.DataFrame:
    """The metric in each of these segments, and whether it can be judged there."""
    measured = with_every_class(limit, measured)
    every = measured.estimates(limit.wanted, of)
    frame = segments.drop("rows").join(every, on="id", maintain_order="left_right")
    least, support = limit.check.min_support, pl.col("support")
    undefined = f"{limit.wanted.key} is undefined: " + pl.col("cause")
    by_model = pl.col("witnesses") > 0
    small = quantity(support, limit.wanted.support.noun) + f", fewer than min_support {least}"
    # Rows that the model abstained on support no metric, but must not excuse it.
    too_few = pl.max_horizontal(support, "witnesses") < least
    skip = pl.when(too_few).then(small).when(~by_model).then(undefined)
    # A segment may miss more rows than most and still meet its limit, so the rate is never taken
    # to be better than a coin's.
    usual = pl.max_horizontal("overall_miss_rate", 0.5)
    size = pl.Series(measured.cluster_sizes(limit.wanted, of)).gather(frame["entry"])
    return frame.with_columns(
        **naming(limit.check.slicing),
        skip=skip,
        silent=pl.when(by_model & skip.is_null()).then(undefined),
        chance=pl.when(by_model).then(usual ** (pl.col("witnesses") / size)),
        cluster_size=size,
    )


def absent(
    reason: str,
    columns: Sequence[str] = (),
    values: Sequence[str | None] = (),
    of: str | None = None,
) -> pl.DataFrame:
    """An entry that fails because there is nothing to judge."""
    entry = pl.DataFrame({"values": [list(values)]}, {"values": CHECKS["values"]})
    return absent_entries(entry.with_columns(absent=pl.lit(reason)), columns, of)


def absent_entries(frame: pl.DataFrame, columns: Sequence[str], of: str | None) -> pl.DataFrame:
    """Like `absent`, for a frame of `values` and the reason, `absent`."""
    return frame.with_columns(
        pl.lit(of, pl.String).alias("class"), support=0, rows=0, **naming(columns)
    )


def beside(frame: pl.DataFrame, other: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    """Add the matching row of other entries, as `their_value` and so on."""
    theirs = other.rename(lambda name: name if name in on else f"their_{name}")
    return frame.join(theirs, on=on, how="left", nulls_equal=True, maintain_order="left")


def their(rows: pl.DataFrame) -> pl.DataFrame:
    """The estimates that `beside` added."""
    return rows.select(entry="their_entry")


def value_entries(limit: Limit, measured: Evaluation, of: str | None) -> Entries:
    segments = covered(limit.check, measured.segments.slicing(limit.check.slicing))
    frame = estimated(limit, measured, of, segments)
    return bounded(frame, limit, lambda rows: measured.margin(limit.wanted, of, rows))
