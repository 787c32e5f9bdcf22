"""Metrics of scores, in scans of their own once the classes and segments are known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cmgate.counting.count import count
from cmgate.counting.engine import Rows
from cmgate.counting.ranking import CURVE, RANKED
from cmgate.counting.tally import MAX, Tallies
from cmgate.errors import quoted
from cmgate.expressions.values import is_text
from cmgate.gate.model import Gate
from cmgate.matrices.costs import costs_of
from cmgate.matrices.curves import calibration_curve, curve_of, cutoff_table, points_to_keep
from cmgate.matrices.demands import Demand
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.segments import Segments
from cmgate.matrices.single_label import SingleLabel
from cmgate.metrics.definition import Wanted, divide
from cmgate.planning.outputs.model_output import Model
from cmgate.planning.plan import Plan
from cmgate.planning.score_scans import Ranking, labelled, mean_plan, row_scores, row_weight

_MOST_CURVES = 20


def with_scores(
    measured: Evaluation,
    demand: Demand,
    rows: Rows,
    segments: Segments,
    outcomes: SingleLabel,
    model: Model,
    gate: Gate,
) -> Evaluation:
    """Add what is demanded of one model's scores, as far as they can give it."""
    usable = "score" in measured.provides and bool(model.score_classes or measured.classes.positive)
    wanted = demand.to_measure(measured.provides, with_optional=usable)
    curves = demand.curves and usable
    if not (wanted or curves):
        return measured
    plan, truth = segments.plan, outcomes.truth(of_rows=True)
    keys = {name: plan.keys[name] for name in segments.codings}
    of_classes = (check for check in gate.checks if check.per_class or check.class_)
    scoring = _Scoring(
        rows=rows,
        plan=labelled(replace(plan, slicings=tuple(segments.found), keys=keys), truth),
        segments=segments,
        truth=truth,
        model=model,
        positions=outcomes.score_positions(model),
        cutoff=gate.cutoff,
        costs=costs_of(gate, outcomes.classes),
        both_classes=any(check.wanted.metric.point for check in of_classes),
    )
    return scoring.add_to(measured, wanted, curves)


@dataclass(frozen=True, eq=False)
class _Scoring:
    """One model's scores on the rows that have labels."""

    rows: Rows
    plan: Plan  # from `plan.scores.labelled`
    segments: Segments
    truth: pl.Expr
    model: Model
    positions: Sequence[int]  # the class of each score
    cutoff: float | None
    costs: Mapping[tuple[int, int], float]
    both_classes: bool  # whether a check wants the class that a single score is not of

    def add_to(self, measured: Evaluation, wanted: Sequence[Wanted], curves: bool) -> Evaluation:
        probable = "probabilities" in measured.provides
        means = [w for w in wanted if w.metric.per_row]
        calibration: list[list[float]] = []
        if means or (curves and probable):
            bins = self._bins(means)
            totals = bins.group_by("id").agg(**{w.key: _mean(w) for w in means})
            measured = replace(measured, counts=measured.counts.with_scores(None, totals))
            calibration = (
                calibration_curve(bins) if probable and not self.model.score_classes else []
            )
        ranked = [w for w in wanted if w.metric.point]
        if pooled := [w.bare for w in ranked if w.average == "micro"]:
            sizes = measured.counts.totals.select(
                positives="total", negatives=pl.col("total") * (len(measured.classes.names) - 1)
            )
            found = self._rank([(s, true) for _, s, true in self._targets(1)], sizes, pooled, None)
            values = _values(found, sizes, pooled).rename(
                {w.key: replace(w, average="micro").key for w in pooled}
            )
            measured = replace(measured, counts=measured.counts.with_scores(None, values))
        of_classes = [w for w in ranked if w.average != "micro"]
        if of_classes or curves:
            measured = self._per_class(measured, of_classes, curves, calibration)
        return measured

    def _per_class(
        self,
        measured: Evaluation,
        wanted: Sequence[Wanted],
        curves: bool,
        calibration: list[list[float]],
    ) -> Evaluation:
        metrics = list({w.bare.key: w.bare for w in wanted}.values())
        names, probable = measured.classes.names, "probabilities" in measured.provides
        frames, drawn, cutoffs = [], [], []
        for i, (position, score, true) in enumerate(self._targets()):
            if i >= len(self.positions) and not (
                self.both_classes or any(w.average for w in wanted)
            ):
                break
            name = names[position]
            sizes = measured.counts.of_class(name).select(
                positives=pl.col("tp") + pl.col("fn"), negatives=pl.col("fp") + pl.col("tn")
            )
            draw = curves and i < min(len(self.positions), _MOST_CURVES)
            costs = {(a == position, p == position): cost for (a, p), cost in self.costs.items()}
            keep = points_to_keep(self.model.scores[0].dtype, self.cutoff, costs) if draw else None
            found = self._rank([(score, true)], sizes, metrics, keep)
            frames.append(_values(found, sizes, metrics).with_columns(pl.lit(name).alias("class")))
            if draw and min(sizes.row(0)) > 0:
                points = (
                    found[CURVE]
                    .frame.sort("score", descending=True)
                    .join(sizes.head(1), how="cross", maintain_order="left")
                )
                drawn.append(curve_of(name, points, calibration))
                if name == measured.classes.positive:
                    cutoffs = cutoff_table(points, self.cutoff, costs, probable)
        counts = measured.counts.with_scores(pl.concat(frames), None)
        return replace(measured, counts=counts, curves=drawn, cutoffs=cutoffs)

    def _targets(self, flipped: int = 0) -> Iterator[tuple[int, pl.Expr, pl.Expr]]:
        """Each class, its score, and whether it is the label.

        One score also ranks the other class, as `flipped` minus it. From 1, tiny scores would tie.
        """
        for position, score in zip(self.positions, self.model.scores, strict=True):
            yield position, score.expr, self.truth == position
            if not self.model.score_classes:
                yield 1 - position, flipped - score.expr.cast(pl.Float64), self.truth != position

    def _bins(self, means: Sequence[Wanted]) -> pl.DataFrame:
        plan = mean_plan(self.plan, row_scores(self.model, self.truth, self.positions), means)
        return self.segments.roll(count(self.rows, plan), {"bin": pl.col("bin")})

    def _rank(
        self,
        targets: Sequence[tuple[pl.Expr, pl.Expr]],
        sizes: pl.DataFrame,
        metrics: Sequence[Wanted],
        keep: pl.Expr | None,
    ) -> Tallies:
        codes = {}
        for name, coding in self.segments.codings.items():
            key = self.plan.keys[name]
            stored = key.expr.cast(coding.stored.dtype) if is_text(key.dtype) else key.expr
            codes[name] = coding.code(stored).cast(
                pl.UInt8 if len(coding.names) <= 256 else pl.UInt32
            )
        ids = [self.segments.id(slicing) for slicing in self.segments.found if slicing]
        weight = row_weight(self.plan)
        return self.rows.rank(
            Ranking(self.plan.where, targets, weight, codes, ids, sizes, metrics, keep)
        )


def _mean(wanted: Wanted) -> pl.Expr:
    term = pl.col(wanted.key)
    summed = (wanted.metric.per_bin(term) if wanted.metric.per_bin else term).sum()
    return divide(summed, pl.col("total").sum())


def _values(found: Tallies, sizes: pl.DataFrame, metrics: Sequence[Wanted]) -> pl.DataFrame:
    ranked = found[RANKED].frame.rename(lambda name: name.removeprefix(MAX))
    defined = pl.lit(sizes["positives"]).gather("id") > 0
    return ranked.select(
        "id", *(pl.when(defined).then(pl.col(w.key).fill_nan(None).clip(0, 1)) for w in metrics)
    )


def reversed_scores(measured: Evaluation) -> Iterator[str]:
    """Warn of a score that ranks its class last."""
    if "roc_auc" not in measured.counts.classes:
        return
    overall = measured.counts.classes.filter(pl.col("id") == 0, pl.col("roc_auc") < 0.4)
    for name, auc in overall.select("class", "roc_auc").head(3).iter_rows():
        if measured.classes.positive in (None, name):
            yield (
                f"The ROC AUC of class {quoted(name)} is {auc:.2f}, far below 0.5. Is the score"
                " that of the other class? Check `score` and `positive`."
            )
