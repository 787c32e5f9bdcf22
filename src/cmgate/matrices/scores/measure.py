"""The order of the scans: each model's values and curves, then one scan for all variances."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from cmgate.counting.engine import Rows
from cmgate.counting.influences import Estimate, InfluenceSums
from cmgate.expressions.columns import Columns
from cmgate.gate.model import Gate
from cmgate.matrices.demands import ScoredModel
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.scores.curves import CURVE_STEPS, calibration_curve, curve_of
from cmgate.matrices.scores.cutoffs import CutoffSearch
from cmgate.matrices.scores.means import Means
from cmgate.matrices.scores.model_scan import ModelScan
from cmgate.matrices.scores.moments import Sensitivity, by_class, by_segment, moments
from cmgate.matrices.scores.rankings import Rankings, targets_of
from cmgate.matrices.segments import Segments
from cmgate.matrices.single_label import SingleLabel
from cmgate.metrics.counts import BUCKET, Counts
from cmgate.metrics.definition import Wanted
from cmgate.metrics.score_entries import MeanMetric, RankingMetric

_MOST_DRAWN = 20  # classes with curves
# Two models that differ little need fine curves to show it, as far as the lookups stay quick.
_PAIRED_STEPS, _PAIRED_STEPS_IN_ALL = 1000, 20_000
_FEWEST_STEPS, _STEPS_IN_ALL = 40, 200_000


def measure(
    models: Sequence[ScoredModel],
    rows: Rows,
    columns: Columns,
    segments: Segments,
    outcomes: SingleLabel,
) -> list[Evaluation]:
    """`models` is the candidate, and then any paired baseline."""
    judged = {wanted.key for wanted in models[0].demand.needed}
    paired = judged & {wanted.key for each in models[1:] for wanted in each.metrics}
    sides = []
    for each, varied in zip(models, (judged, paired), strict=False):
        scan = ModelScan(
            rows, segments, outcomes, each.model, each.measured, bool(each.gate.abstain)
        )
        side = _Side(scan, each, each.measured, varied, bool(paired))
        side.add_rankings(columns, side.add_means())
        sides.append(side)
    counts = _with_moments(*sides)
    return [replace(sides[0].measured, counts=counts), *(side.measured for side in sides[1:])]


@dataclass
class _Side:
    """One model, to which metrics are added."""

    scan: ModelScan
    wanted: ScoredModel
    measured: Evaluation
    varied: set[str]  # the keys of the metrics that need a variance
    paired: bool
    sensitivities: dict[str, Sensitivity] = field(default_factory=dict)

    def add_means(self) -> list[list[float]]:
        """Returns the calibration curve, if there is to be one."""
        metrics = [w for w in self.wanted.metrics if isinstance(w.metric, MeanMetric)]
        drawn = self.wanted.curves and "probabilities" in self.measured.provides
        drawn = drawn and not self.scan.scores.classes
        if not (metrics or drawn):
            return []
        means = Means.of(self.scan, metrics, drawn)
        self._add(None, means.values(metrics))
        self.sensitivities |= {w.key: means.sensitivity(w) for w in metrics if w.key in self.varied}
        return calibration_curve(means.sums) if drawn else []

    def add_rankings(self, columns: Columns, calibration: list[list[float]]) -> None:
        """One scan for each kind: queues or whole curves, of each class or of all pooled."""
        kinds: dict[tuple[bool, bool], list[Wanted]] = {}
        if self.wanted.curves:
            kinds[False, False] = []
        for wanted in self.wanted.metrics:
            if isinstance(wanted.metric, RankingMetric):
                kind = wanted.metric.of_queue, wanted.average == "micro"
                kinds.setdefault(kind, []).append(wanted)
        for (of_queue, pooled), metrics in kinds.items():
            both = any(wanted.average for wanted in metrics) or _names_classes(self.wanted.gate)
            targets = targets_of(self.scan, both, pooled)
            bare = list({wanted.bare.key: wanted.bare for wanted in metrics}.values())
            varied = [wanted for wanted in metrics if wanted.key in self.varied]
            drawn = self.wanted.curves and not (of_queue or pooled)
            steps = self._steps(targets.curves) if varied or drawn else 0
            search = None
            if of_queue:
                ranked = Rankings.queued(self.scan, targets, bare)
            elif drawn and not self.scan.scores.classes:
                search = CutoffSearch.of(self.scan, self.wanted.gate, columns)
                goals = list(search.goals.values())
                ranked = Rankings.swept(self.scan, targets, bare, steps, goals, search.surcharge)
            else:
                ranked = Rankings.swept(self.scan, targets, bare, steps)
            if pooled:
                self._add(None, ranked.values.rename({w.bare.key: w.key for w in metrics}))
            else:
                self._add(targets.classes, ranked.values)
            weighted = "weight" in self.scan.segments.plan.measures
            self.sensitivities |= {w.key: ranked.sensitivity(w, weighted) for w in varied}
            if drawn:
                self._draw(ranked, search, calibration)

    def _steps(self, curves: int) -> int:
        """Fine for a few curves, and coarse for so many that they would fill the memory."""
        curves *= len(self.scan.segments)
        fine = min(_PAIRED_STEPS_IN_ALL // curves, _PAIRED_STEPS) * self.paired
        return max(fine, min(CURVE_STEPS, _STEPS_IN_ALL // curves), _FEWEST_STEPS)

    def _add(self, classes: Sequence[int] | None, frame: pl.DataFrame) -> None:
        self.measured = replace(self.measured, counts=_added(self.measured, classes, frame))

    def _draw(
        self, ranked: Rankings, search: CutoffSearch | None, calibration: list[list[float]]
    ) -> None:
        measured, curves = self.measured, []
        for place, position in enumerate(self.scan.positions[:_MOST_DRAWN]):
            name, steps = measured.classes.names[position], ranked.steps.filter(id=place)
            sizes = steps.select("positives", "negatives").head(1)
            if min(sizes.row(0)) > 0:
                in_use = measured.counts.of_class(name).head(1).select("tp", "fp").hstack(sizes)
                predicts = self.scan.model.predicted is not None
                curves.append(curve_of(name, steps, calibration, in_use if predicts else None))
        cutoffs, proposals = search.results(ranked) if search and curves else ([], [])
        self.measured = replace(measured, curves=curves, cutoffs=cutoffs, segment_cutoffs=proposals)


def _names_classes(gate: Gate) -> bool:
    """Whether a check may want the class that a single score is not of."""
    return any(
        isinstance(part.metric, RankingMetric)
        for check in gate.checks
        if check.per_class or check.class_
        for part in check.wanted.ingredients
    )


def _added(measured: Evaluation, classes: Sequence[int] | None, frame: pl.DataFrame) -> Counts:
    if not classes:
        return by_segment(measured.counts, frame)
    names = [measured.classes.names[position] for position in classes]
    return by_class(measured.counts, names, frame)


def _with_moments(candidate: _Side, baseline: _Side | None = None) -> Counts:
    """The candidate's counts, with the moments of its metrics and of their paired changes."""
    scan, measured = candidate.scan, candidate.measured
    bucket = scan.segments.plan.outcomes.get(BUCKET)
    everywhere = range(len(scan.segments.found))
    estimates: dict[Estimate, Sensitivity] = {}
    sums: list[tuple[Sensitivity, pl.DataFrame, bool]] = []
    for key, own in candidate.sensitivities.items():
        if own.known is not None and bucket is None:
            sums.append((own, own.known, False))
        # A share of independent rows has an exact interval, which needs no variance.
        elif bucket or not (
            isinstance(own.wanted.metric, MeanMetric) and own.wanted.metric.evidence
        ):
            estimates[Estimate(key, own.influence, None, everywhere)] = own
        other = baseline.sensitivities.get(key) if baseline else None
        if other and set(own.influence.classes) <= set(other.influence.classes):
            compared = _compared_slicings(candidate.wanted.gate, scan.segments)
            estimates[Estimate(f"{key} change", own.influence, other.influence, compared)] = own
    if estimates:
        scope = scan.rows_with(scan.outcomes.truth(of_rows=True))
        job = InfluenceSums(scope, bucket.expr if bucket else None, list(estimates))
        tallies = scan.rows.fold(job.reads, job)
        sums += [
            (
                _within(own, estimate.slicings, scan.segments),
                tallies[estimate.name, ()].frame,
                estimate.baseline is not None,
            )
            for estimate, own in estimates.items()
        ]
    for own, summed, change in sums:
        counts = _added(measured, own.influence.classes, moments(own, summed, change))
        measured = replace(measured, counts=counts)
    return measured.counts


def _within(of: Sensitivity, slicings: Sequence[int], segments: Segments) -> Sensitivity:
    """Other slicings' segments were not summed, which is not the same as a sum of 0."""
    sizes = [len(found) for found in segments.found.values()]
    summed = pl.Series(np.repeat([i in slicings for i in range(len(sizes))], sizes))
    segment = pl.col("id") // (len(of.influence.classes) or 1)
    return replace(of, units=of.units.filter(pl.lit(summed).gather(segment)))


def _compared_slicings(gate: Gate, segments: Segments) -> list[int]:
    """The overall, and those with a limit on a change. Without any such limit, all."""
    limited = {frozenset(check.slicing) for check in gate.change_checks}
    keys = segments.plan.keys
    return [
        i
        for i, slicing in enumerate(segments.found)
        if not (slicing and limited) or frozenset(keys[key].column for key in slicing) in limited
    ]
