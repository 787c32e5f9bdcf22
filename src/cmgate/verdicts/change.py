"""The change of a metric from the baseline."""

import numpy as np
import polars as pl

from cmgate.errors import ConfigError, listing
from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.metrics.intervals import bounds
from cmgate.metrics.intervals.bounds import Bound, Floats, Moves, floats
from cmgate.verdicts.entries import Entries, beside, covered, estimated, shares_of
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.paired_change import MOVES, moves
from cmgate.verdicts.phrases import number, quantity


def change_entries(
    limit: Limit, measurement: Comparison, baseline: Evaluation, of: str | None
) -> Entries:
    check, candidate = limit.check, measurement.candidate
    _require_comparable(limit, baseline)
    ours, theirs = (
        covered(check, side.segments.slicing(check.slicing)) for side in (candidate, baseline)
    )
    values = [f"v{i}" for i in range(len(check.slicing))]
    before = estimated(limit, baseline, of and (baseline.classes.find(of) or of), theirs)
    if of is not None:
        before = before.with_columns(pl.lit(of).alias("class"))
    frame = _compared(beside(estimated(limit, candidate, of, ours), before, [*values, "class"]))
    shares = shares_of(limit, candidate)
    if not measurement.paired:
        entries = Entries.of(
            [frame],
            shares and (lambda f: bounds.independent(shares(f, ""), shares(f, "their_"))),
        )
        if not values:
            return entries
        lost = before.filter(pl.col("support") >= check.min_support, pl.col("rows") > 0)
        kept = ours.filter(pl.col("rows") > 0)
        lost = lost.join(kept, on=values, how="anti", nulls_equal=True, maintain_order="left")
        return entries.overruled([_vanished(lost, candidate, baseline)])
    if shares is None:
        return Entries.of([frame], None)
    if (moved := moves(limit.wanted, candidate, baseline, of)) is None:
        return Entries.of(
            [frame], lambda f: bounds.any_difference(shares(f, ""), shares(f, "their_"))
        )
    on = ["id", "class"]
    frame = frame.join(moved, on=on, how="left", nulls_equal=True, maintain_order="left")
    return Entries.of([frame], lambda rows: _paired_bound(limit, rows))


def _require_comparable(limit: Limit, baseline: Evaluation) -> None:
    if problem := baseline.lacks(limit.wanted):
        raise ConfigError(
            f"the baseline cannot give {limit.wanted.key}: {problem}"
            " Give it `baseline.score`, or save it with this gate."
        )
    if not baseline.segments.has(limit.check.slicing):
        raise ConfigError(
            f"the baseline has no segments by {listing(limit.check.slicing)}."
            " Save it again with this gate."
        )


def _compared(frame: pl.DataFrame) -> pl.DataFrame:
    now, then = pl.col("value"), pl.col("their_value")
    # A baseline that is too small to judge does not excuse a candidate that says nothing.
    theirs = pl.when(pl.col("silent").is_null()).then(pl.coalesce("their_skip", "their_silent"))
    unusable = (
        pl.when(pl.col("their_id").is_null())
        .then(pl.lit("the baseline has no such rows"))
        .otherwise("in the baseline, " + theirs)
    )
    return frame.with_columns(
        value=now - then,
        baseline_value=then,
        skip=pl.col("skip").fill_null(unusable),
        sides=number(now) + " against " + number(then) + " in the baseline",
    )


def _paired_bound(limit: Limit, rows: pl.DataFrame) -> Bound:
    found, (lowest, highest) = Moves(*floats(rows, *MOVES)), limit.wanted.metric.range

    def bound(alpha: float, upper: bool) -> Floats:
        return np.clip(found.bound(alpha, upper), lowest - highest, highest - lowest)

    return bound


def _vanished(lost: pl.DataFrame, candidate: Evaluation, baseline: Evaluation) -> pl.DataFrame:
    """Entries for the baseline's segments that the candidate lacks."""
    now, then = (side.counts.totals["rows"][0] for side in (candidate, baseline))
    rows = quantity(pl.col("rows"), "row")
    return lost.select(
        "by",
        "values",
        "label",
        "class",
        baseline_value="value",
        support=0,
        rows=0,
        silent="the candidate lacks this segment, where the baseline has " + rows,
        # That all of its rows fell to the baseline by chance.
        chance=(then / max(now + then, 1)) ** pl.col("rows"),
    )
