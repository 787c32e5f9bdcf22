"""The change of a metric from the baseline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from cmgate.errors import ConfigError, listing
from cmgate.gate.model import Check
from cmgate.matrices.evaluation import Comparison, Evaluation, as_intervals
from cmgate.metrics.definition import Wanted
from cmgate.metrics.intervals import differences
from cmgate.metrics.intervals.bounds import Bound, Margin, Moments, Widened, floats
from cmgate.metrics.intervals.margins import has_moments
from cmgate.verdicts.absences import classes_lost_from_average, lost_since_baseline
from cmgate.verdicts.entries import Entries, beside, bounded, estimated, their, with_every_class
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import number
from cmgate.verdicts.recent import RecentValues
from cmgate.verdicts.selection import covered

_KEYS = ["values", "class"]


@dataclass(frozen=True, eq=False)
class _Sides:
    """The candidate and the baseline, and their estimates in the segments that a limit covers."""

    limit: Limit
    candidate: Evaluation
    baseline: Evaluation
    of: str | None  # the class, as the candidate spells it
    theirs: str | None  # as the baseline does
    now: pl.DataFrame
    before: pl.DataFrame
    paired: bool
    recent: RecentValues | None

    def changes(self) -> Entries:
        """An entry for each of the candidate's estimates."""
        limit, candidate, of = self.limit, self.candidate, self.of
        frame = _compared(beside(self.now, self.before, _KEYS))
        if self.paired:
            return _paired(limit, frame, candidate, self.baseline, of)
        entries = bounded(frame, limit, partial(candidate.margin, limit.wanted, of), self._bound)
        if not (self.recent and (bound_at := entries.bound_at)):
            return entries
        # The bound for recent runs reads the change from the rows themselves.
        return replace(entries, bound_at=lambda rows, at: bound_at(_as_if(rows, at), at))

    def _bound(self, own: Margin, rows: pl.DataFrame) -> Bound:
        wanted, recent = self.limit.wanted, self.recent
        if recent and wanted.metric.adds_up:
            (usual,) = floats(rows, "baseline_value")
            return recent.widened(lambda alpha, upper: own.bound(alpha, upper) - usual, rows)
        other = _baseline_margin(
            wanted, self.candidate, self.baseline, (self.of, self.theirs), rows
        )
        found = differences.independent(own, other)
        return recent.widened(found, rows) if recent else found


def _sides(limit: Limit, comparison: Comparison, baseline: Evaluation, of: str | None) -> _Sides:
    check = limit.check
    _require_comparable(limit, baseline)
    candidate = with_every_class(limit, comparison.candidate, baseline.classes.names)
    baseline = with_every_class(limit, baseline, candidate.classes.names)
    theirs = of and (baseline.classes.find(of) or of)
    now, before = (
        estimated(limit, side, name, covered(check, side.segments.slicing(check.slicing)))
        for side, name in ((candidate, of), (baseline, theirs))
    )
    if of is not None:
        before = before.with_columns(pl.lit(of).alias("class"))
    recent = RecentValues.of(limit, comparison.earlier, before, of) if comparison.earlier else None
    before = recent.per_run(before) if recent else before
    return _Sides(limit, candidate, baseline, of, theirs, now, before, comparison.paired, recent)


def change_entries(
    limit: Limit, comparison: Comparison, baseline: Evaluation, of: str | None
) -> Entries:
    """The changes, and an entry for whatever the baseline has and the candidate lacks."""
    sides = _sides(limit, comparison, baseline, of)
    entries, both = sides.changes(), (sides.candidate, sides.baseline)
    if comparison.paired:
        return entries
    rows, their_rows = (side.counts.totals["rows"][0] for side in both)
    share = their_rows / max(rows + their_rows, 1)
    lost = lost_since_baseline(limit, sides.now, sides.before, share)
    lost = sides.recent.usually_there(lost) if sides.recent else lost
    kept = entries.frame.join(lost, on=_KEYS, how="anti", nulls_equal=True, maintain_order="left")
    averaged = classes_lost_from_average(limit, *both, share)
    return replace(entries, frame=kept).plus([lost, *averaged])


def _as_if(rows: pl.DataFrame, value: float) -> pl.DataFrame:
    """The entries as they would be if the candidate had this value."""
    return rows.with_columns(value=value - pl.col("baseline_value"))


def change_intervals(comparison: Comparison, wanted: Wanted, confidence: float) -> pl.Series | None:
    """[low, high] of the change in every segment, two-sided, by the bounds that verdicts use.

    The segments share one error budget (Bonferroni), and the whole table has its own.
    """
    candidate, baseline = comparison.candidate, comparison.baseline
    if baseline is None or not wanted.has_interval or baseline.lacks(wanted):
        return None
    segments = candidate.segments.frame
    ends = np.full((2, segments.height), np.nan)
    for by in segments["by"].unique().to_list():
        if baseline.segments.has(by):
            check = Check.model_construct(metric=wanted.name, by=by)
            limit = Limit(0, check, wanted.key, wanted, "change", {}, "observed")
            of = candidate.classes.positive if wanted.of_class else None
            entries = _sides(limit, comparison, baseline, of).changes()
            rows = entries.frame.filter(entries.judged, pl.col("value").is_not_null())
            if entries.bound and rows.height:
                bound = entries.bound(rows)
                tail = (1 - confidence) / 2 / (segments.height - 1 if by else 1)
                ends[:, rows["id"].to_numpy()] = bound(tail, False), bound(tail, True)
    return as_intervals(wanted.key, ends[0], ends[1], segments["id"].is_not_null())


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


def _paired(
    limit: Limit, frame: pl.DataFrame, candidate: Evaluation, baseline: Evaluation, of: str | None
) -> Entries:
    wanted = limit.wanted
    if not wanted.has_interval:
        return Entries(frame)
    margin = candidate.change_margin(baseline, wanted, of)
    if margin is None:
        return bounded(
            frame,
            limit,
            lambda rows: candidate.margin(wanted, of, rows),
            lambda own, rows: differences.any_difference(
                own, baseline.margin(wanted, of, their(rows))
            ),
        )
    margin_of = _with_refits(margin, wanted, candidate, baseline, of)
    return Entries(
        frame,
        lambda rows: margin_of(rows).bound,
        lambda rows, value: margin_of(rows).at(value - floats(rows, "baseline_value")[0]).bound,
    )


def _with_refits(
    margin: Margin, wanted: Wanted, candidate: Evaluation, baseline: Evaluation, of: str | None
) -> Callable[[pl.DataFrame], Margin]:
    """The margin of some entries. A change between estimates also varies with the calibration."""

    def margin_of(rows: pl.DataFrame) -> Margin:
        ours, theirs = rows["entry"].to_numpy(), rows["their_entry"].to_numpy()
        if not candidate.recalibrated:
            return margin[ours]
        changes = candidate.refitted(wanted, of)[:, ours]
        if len(baseline.recalibrated) == len(changes):
            changes = changes - baseline.refitted(wanted, of)[:, theirs]
        return Widened.by_refits(margin[ours], floats(rows, "value")[0], changes)

    return margin_of


def _baseline_margin(
    wanted: Wanted,
    candidate: Evaluation,
    baseline: Evaluation,
    classes: tuple[str | None, str | None],
    rows: pl.DataFrame,
) -> Margin:
    """A saved result keeps too little for some margins. The candidate's rows show what it lost."""
    of, theirs = classes
    margin = baseline.margin(wanted, theirs, their(rows))
    if baseline.counts.matrix is not None or baseline.counts.by_bucket:
        return margin
    ours = rows["entry"].to_numpy()
    if isinstance(own := candidate.row_margin(wanted, of)[ours], Moments):
        margin = _borrowed(margin, own, rows)
    if has_moments(baseline.counts, wanted) or has_moments(candidate.counts, wanted):
        return margin  # those allow for clusters
    effect = baseline.cluster_sizes(wanted, theirs)[rows["their_entry"].to_numpy()]
    if clusters := candidate.clustering(wanted, of):
        effect = np.fmax(effect, candidate.design_effect(wanted, of)[ours])
        return margin.inflated(effect, np.fmax(effect, clusters.size[ours]), clusters.df[ours])
    return margin.inflated(effect, effect, np.inf)


def _borrowed(margin: Margin, own: Moments, rows: pl.DataFrame) -> Margin:
    """With at least the variance that the candidate would have on the baseline's rows."""
    value, support, their_support = floats(rows, "baseline_value", "support", "their_support")
    fewer = np.fmax(support, 1) / np.fmax(their_support, 1)
    moments = np.array([own.variance, own.fall, own.rise]) * fewer
    if isinstance(margin, Moments):
        moments = np.fmax(moments, [margin.variance, margin.fall, margin.rise])
    variance, fall, rise = moments
    return Moments(value, variance, fall, rise, own.range, df=own.df)
