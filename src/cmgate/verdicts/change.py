"""The change of a metric from the baseline."""

from collections.abc import Sequence

import polars as pl

from cmgate import intervals
from cmgate.errors import ConfigError
from cmgate.intervals import Bound, floats
from cmgate.measure.model import Measured, Measurement
from cmgate.verdicts.entries import Entries, beside, covered, estimated, shares_of
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import number, quantity


def change_entries(
    limit: Limit,
    measurement: Measurement,
    baseline: Measured,
    of: str | None,
    missing: Sequence[pl.DataFrame],
) -> Entries:
    check, key, candidate = limit.check, limit.wanted.key, measurement.candidate
    if problem := baseline.lacks(limit.wanted):
        raise ConfigError(
            f"the baseline cannot give {key}: {problem} Give it `baseline.score`, or save it with this gate."
        )
    if not baseline.segments.has(check.slicing):
        raise ConfigError(
            f"the baseline has no segments by {', '.join(check.slicing)}. Save it again with this gate."
        )
    ours, theirs = (
        covered(check, side.segments.slicing(check.slicing)) for side in (candidate, baseline)
    )
    values = [f"v{i}" for i in range(len(check.slicing))]
    before = estimated(limit, baseline, of and (baseline.classes.find(of) or of), theirs)
    if of is not None:
        before = before.with_columns(pl.lit(of).alias("class"))
    frame = beside(estimated(limit, candidate, of, ours), before, [*values, "class"])

    now, then = pl.col("value"), pl.col("their_value")
    unusable = (
        pl.when(pl.col("their_id").is_null())
        .then(pl.lit("the baseline has no such rows"))
        .otherwise(
            "in the baseline, "
            + pl.col("their_skip").fill_null(
                pl.when(pl.col("silent").is_null()).then("their_silent")
            )
        )
    )
    frame = frame.with_columns(
        value=now - then,
        baseline_value=then,
        skip=pl.col("skip").fill_null(unusable),
        subject=f"the change of {key} ("
        + number(now)
        + " against "
        + number(then)
        + " in the baseline)",
    )
    frames = [frame, *missing]
    if values and not measurement.paired:
        frames.append(
            _vanished(limit, before, ours.filter(pl.col("rows") > 0), values, candidate, baseline)
        )
        if frames[
            -1
        ].height:  # it takes the place of the candidate's empty segment, if there is one
            frames[0] = frame.join(
                frames[-1], on=values, how="anti", nulls_equal=True, maintain_order="left"
            )
    shares = shares_of(limit, candidate)
    if shares is None:
        return Entries.of(frames, None)

    def bound(rows: pl.DataFrame) -> Bound:
        ours = shares(rows, "")
        if "up" in rows:
            return intervals.paired_difference(
                *floats(rows, "up", "down", "moved_sq"), ours.hit + ours.miss, ours.step
            )
        combine = (
            intervals.any_difference if measurement.paired else intervals.independent_difference
        )
        return combine(ours, shares(rows, "their_"))

    return Entries.of(frames, bound)


def _vanished(
    limit: Limit,
    before: pl.DataFrame,
    ours: pl.DataFrame,
    values: Sequence[str],
    candidate: Measured,
    baseline: Measured,
) -> pl.DataFrame:
    """Entries for the baseline's segments that the candidate lacks."""
    now, then = (side.counts.totals["rows"][0] for side in (candidate, baseline))
    lost = before.filter(pl.col("support") >= limit.check.min_support, pl.col("rows") > 0)
    lost = lost.join(ours, on=values, how="anti", nulls_equal=True, maintain_order="left")
    return lost.select(
        *values,
        "by",
        "values",
        "label",
        "class",
        baseline_value="value",
        support=0,
        rows=0,
        silent="the candidate lacks this segment, of which the baseline has "
        + quantity(pl.col("rows"), "row"),
        # That all of its rows fell to the baseline by chance.
        chance=(then / (now + then)) ** pl.col("rows"),
    )
