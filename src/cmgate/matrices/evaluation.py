"""What measuring a table yields, for verdicts and results to draw on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

from cmgate.gate.coherence import unmet
from cmgate.matrices.classes import Classes
from cmgate.matrices.segments import SegmentIndex
from cmgate.metrics.counts import Counts
from cmgate.metrics.definition import Need, Wanted
from cmgate.metrics.evaluate import aligned, entry_values, estimates
from cmgate.metrics.intervals.bounds import Clustering, Floats, Margin, Widened, floats
from cmgate.metrics.intervals.clusters import clustering, sizes
from cmgate.metrics.intervals.margins import has_moments, margin_of, paired_margin_of
from cmgate.metrics.registry import find
from cmgate.result.run_result import Curve, Cutoff, CutoffProposal, Junk

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model on one set of rows. `of` names a class; None stands for each class, or for none."""

    classes: Classes
    segments: SegmentIndex
    counts: Counts
    provides: set[Need]
    matrix: pl.DataFrame | None = None  # as in a result
    junk: list[Junk] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    cutoffs: list[Cutoff] = field(default_factory=list)
    segment_cutoffs: list[CutoffProposal] = field(default_factory=list)
    # For an estimate: the same segments, counted under bootstrap refits of the calibration.
    recalibrated: Sequence[Counts] = ()
    _known: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False)

    def _once(self, key: tuple[Any, ...], compute: Callable[[], _T]) -> _T:
        if key not in self._known:
            self._known[key] = compute()
        return cast(_T, self._known[key])

    def lacks(self, wanted: Wanted) -> str | None:
        """Why the metric cannot be had here, if it cannot."""
        return next(filter(None, map(self._lacks, wanted.ingredients)), None)

    def _lacks(self, wanted: Wanted) -> str | None:
        if self.classes.task not in wanted.metric.tasks:
            return f"{wanted.name} is not a metric of a {self.classes.task} table."
        if problem := unmet(wanted, self.provides):
            return problem
        if "order" in wanted.metric.needs - self.provides:
            return (
                f"{wanted.name} needs classes in an order. List them in `classes`,"
                " from the lowest grade to the highest."
            )
        if wanted.metric.value is None:
            of_classes = wanted.metric.level == "class" and wanted.average != "micro"
            frame = self.counts.classes if of_classes else self.counts.totals
            key = (wanted.bare if of_classes else wanted).key
            if key not in frame or (of_classes and wanted.average and not self._ranks_all(key)):
                return f"{wanted.key} was not measured."
        return None

    def _ranks_all(self, key: str) -> bool:
        """One score ranks only the positive class, unless more was asked for."""
        rankable = pl.col("support").is_between(0, pl.col("labelled_rows"), "none")
        return not self.counts.classes.filter(pl.col("id") == 0, rankable)[key].has_nulls()

    def with_classes(self, columns: Sequence[str], names: Sequence[str]) -> "Evaluation":
        """With an entry for each of these classes in every segment by these columns."""

        def completed() -> Evaluation:
            counts = self.counts.with_classes(self.segments.slicing(columns)["id"], names)
            return self if counts.classes is self.counts.classes else replace(self, counts=counts)

        return self._once(("classes", frozenset(columns), *names), completed)

    def estimates(self, wanted: Wanted, of: str | None) -> pl.DataFrame:
        """The metric in every segment, as `evaluate.ESTIMATES`."""
        of = of if wanted.of_class else None
        return self._once(("estimates", wanted.key, of), lambda: estimates(self.counts, wanted, of))

    def row_margin(self, wanted: Wanted, of: str | None) -> Margin:
        """Before clusters and calibration are allowed for."""
        task, entries = self.classes.task, self.estimates(wanted, of)
        return self._once(
            ("rows", wanted.key, of), lambda: margin_of(self.counts, wanted, task, of, entries)
        )

    def clustering(self, wanted: Wanted, of: str | None) -> Clustering | None:
        """For each of the estimates, where rows come in clusters."""
        if self.counts.by_bucket is None:
            return None
        entries = self.estimates(wanted, of)
        return self._once(
            ("clusters", wanted.key, of), lambda: clustering(self.counts, wanted, of, entries)
        )

    def cluster_sizes(self, wanted: Wanted, of: str | None) -> Floats:
        """For each of the estimates, how many of its rows may go wrong, or go missing, at once.

        Of a saved result's clusters, all that is known is what their rows are worth.
        """
        entries, totals = self.estimates(wanted, of), self.counts.totals
        if self.counts.by_bucket is not None:
            key = ("sizes", wanted.key, of)
            return self._once(key, lambda: sizes(self.counts, wanted, entries)[0])
        if "effective_rows" not in totals:
            return np.ones(entries.height)
        saved = (totals["rows"] / totals["effective_rows"]).fill_nan(1).fill_null(1).clip(1)
        return saved.gather(entries["id"]).to_numpy()

    def margin(self, wanted: Wanted, of: str | None, rows: pl.DataFrame | None = None) -> Margin:
        """The margin of error of all the estimates, or of these rows of them."""
        margin = self.row_margin(wanted, of)
        if not has_moments(self.counts, wanted) and (clusters := self.clustering(wanted, of)):
            margin = margin.clustered(clusters)
        if self.recalibrated:
            (value,) = floats(self.estimates(wanted, of), "value")
            margin = Widened.by_refits(
                margin, value, self.refitted(wanted, of), wanted.metric.range
            )
        return margin if rows is None else margin[rows["entry"].to_numpy()]

    def change_margin(
        self, baseline: "Evaluation", wanted: Wanted, of: str | None
    ) -> Margin | None:
        """For each of the estimates, that of its change from a paired baseline, if it is known."""

        def paired() -> Margin | None:
            entries, sides = self.estimates(wanted, of), (self.counts, baseline.counts)
            margin = paired_margin_of(sides, wanted, self.classes.task, of, entries)
            if margin is None or self.counts.by_bucket is None or wanted.metric.value is None:
                return margin
            return margin.clustered(clustering(self.counts, wanted, of, entries, baseline.counts))

        return self._once(("change", baseline, wanted.key, of), paired)

    def refitted(self, wanted: Wanted, of: str | None) -> Floats:
        """The estimates' values, with a row for each refit of the calibration."""

        def under(counts: Counts) -> Floats:
            found = aligned(self.estimates(wanted, of), entry_values(counts, wanted, of))
            return floats(found, "value")[0]

        return self._once(
            ("refitted", wanted.key, of), lambda: np.array(list(map(under, self.recalibrated)))
        )

    def interval(self, wanted: Wanted, of: str | None, confidence: float) -> pl.Series | None:
        """The two-sided [low, high] of each estimate; None for a plain count."""
        if not wanted.has_interval:
            return None
        margin, tail = self.margin(wanted, of), (1 - confidence) / 2
        defined = self.estimates(wanted, of)["value"].is_not_null()
        return as_intervals(
            wanted.key, margin.bound(tail, False), margin.bound(tail, True), defined
        )

    def design_effect(self, wanted: Wanted, of: str | None) -> Floats:
        """How many of each estimate's rows are worth one independent row."""
        if (clusters := self.clustering(wanted, of)) is None:
            return np.ones(self.estimates(wanted, of).height)
        # The variance among a few clusters says little, so one more that errs as a whole is added.
        measured = self.row_margin(wanted, of).design_effect(clusters)
        seen = np.where(clusters.variance > 0, clusters.count - 1, 0)
        effect: Floats = (seen * measured + clusters.size) / (seen + 1)
        return effect

    def effective_rows(self) -> pl.Series | None:
        """How many independent rows each segment's rows are worth; None without clusters."""
        if self.counts.by_bucket is None:
            return None
        accuracy = find("accuracy")
        wanted = accuracy
        if self.lacks(accuracy):
            wanted = find("prevalence" if self.lacks(find("coverage")) else "selection_rate")
        of = self.classes.positive or next(iter(self.classes.names), "")
        rows = self.counts.totals["rows"]
        worth = (rows / pl.Series(self.design_effect(wanted, of))).round(1)
        return worth.clip(rows.clip(upper_bound=1)).alias("effective_rows")


def as_intervals(name: str, low: Floats, high: Floats, defined: pl.Series) -> pl.Series:
    """A list of two ends; null where the value is not defined, or an end is not finite."""
    known = defined & pl.Series(np.isfinite(low) & np.isfinite(high))
    ends = pl.concat_list(pl.Series(low), pl.Series(high))
    return pl.select(pl.when(known).then(ends).alias(name)).to_series()


@dataclass(frozen=True, eq=False)
class EarlierRun:
    evaluation: Evaluation
    # Its window of time, if it had one.
    start: datetime | None = None
    end: datetime | None = None


@dataclass(frozen=True, eq=False)
class Comparison:
    candidate: Evaluation
    baseline: Evaluation | None = None  # None also if it does not exist yet
    baseline_name: str | None = None
    paired: bool = False  # then both have the same segments
    warnings: list[str] = field(default_factory=list)
    earlier: Sequence[EarlierRun] | None = None  # the runs that the baseline pools, newest first
