"""Metrics that rank rows by score: their exact values, and the thinned curves behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cmgate.counting.influences import CurveInfluence
from cmgate.counting.queues import QUEUES, Queues, with_ranks
from cmgate.counting.ranking import POINTS, RANKED
from cmgate.counting.roc_points import knots
from cmgate.counting.score_steps import ScoreSteps
from cmgate.counting.tally import MAX
from cmgate.errors import ConfigError
from cmgate.matrices.scores.model_scan import ModelScan
from cmgate.matrices.scores.moments import Sensitivity
from cmgate.metrics.definition import ROWS, Wanted, divide
from cmgate.metrics.intervals.bounds import Floats
from cmgate.metrics.score_entries import RankingMetric
from cmgate.planning.score_scans import Ranking, Targets

MOST_CURVES = 20_000_000  # segments times classes
_SIDES = ("positives", "negatives")
_id, _positives, _negatives = pl.col("id"), pl.col("positives"), pl.col("negatives")
_ON_POSITIVE, _ON_NEGATIVE = pl.col("on_positive"), pl.col("on_negative")


def targets_of(scan: ModelScan, both_classes: bool, pooled: bool = False) -> Targets:
    """One score also ranks the other class, reversed. Taken from 1, tiny scores would tie."""
    scores, positions = scan.scores, scan.positions
    if scores.classes or not (both_classes or pooled):
        return Targets(scores.expr, scan.truth, positions, pooled)
    score = scores.expr.cast(pl.Float64) if pooled else scores.expr
    both = pl.concat_arr(score, 1 - score if pooled else -score)
    return Targets(both, scan.truth, [positions[0], 1 - positions[0]], pooled)


@dataclass(frozen=True, eq=False)
class Rankings:
    """The ROC curves of some targets, in every segment. Frames are by the `id` of a curve."""

    targets: Targets
    sizes: pl.DataFrame  # as `_sizes` gives them
    values: pl.DataFrame  # of each metric, under its bare key
    # In falling order of `score`, with `tp`, `fp` and their rises. Of a queue, all its points, with
    # `ranked` and `tied`; else the thinned curve, as `knots` gives it.
    points: pl.DataFrame
    candidates: pl.DataFrame  # more points, among which each goal is highest

    @classmethod
    def swept(
        cls,
        scan: ModelScan,
        targets: Targets,
        metrics: Sequence[Wanted],
        steps: int,
        goals: Sequence[pl.Expr] = (),
        surcharge: pl.Expr | None = None,
    ) -> "Rankings":
        """The arguments are those of `Ranking`."""
        sizes, scope = _sizes(scan, targets), scan.scope.with_weight()
        ranking = Ranking(scope, targets, sizes.select(_SIDES), metrics, steps, goals, surcharge)
        found = scan.rows.rank(ranking)
        values = found[RANKED].frame.rename(lambda name: name.removeprefix(MAX))
        points = found[POINTS].frame.sort("id", "score", descending=[False, True])
        return cls(targets, sizes, _defined(values), knots(points, sizes, steps), points)

    @classmethod
    def queued(cls, scan: ModelScan, targets: Targets, metrics: Sequence[Wanted]) -> "Rankings":
        sizes = _sizes(scan, targets)
        job = Queues(scan.scope, targets, int(max(wanted.argument for wanted in metrics)))
        points = with_ranks(scan.rows.fold(job.reads, job)[QUEUES].frame).with_columns(
            **{cell: pl.col(f"{cell}_rise").cum_sum().over("id") for cell in ("tp", "fp")}
        )
        values = (
            points.join(sizes, on="id", maintain_order="left")
            .group_by("id")
            .agg(**{w.key: _metric(w).at_point(w.argument).sum() for w in metrics})
        )
        return cls(targets, sizes, _defined(values), points, points)

    @cached_property
    def steps(self) -> pl.DataFrame:
        """The curves as if all scores of a step were tied: its `floor`, and what formulas use."""
        points, score = self.points.lazy(), pl.col("score").cast(pl.Float64)
        queue = [name for name in ("ranked", "tied") if name in self.points]
        pieces = [points.select("id", "tp", "fp", *queue, floor=score)]
        if not queue:
            # The rows between a long jump's two ends are a step of their own.
            ends = self.points.filter("jump")
            above = np.nextafter(ends.select(score).to_series().to_numpy(), np.inf)
            before = (pl.col(cell) - pl.col(f"{cell}_rise") for cell in ("tp", "fp"))
            pieces.insert(0, ends.select("id", *before, floor=above).lazy())
        pieces.append(self.sizes.lazy().select("id", tp=_positives, fp=_negatives, floor=-np.inf))
        first = _id.ne_missing(_id.shift())
        rises = {
            f"{cell}_rise": pl.when(first).then(cell).otherwise(pl.col(cell).diff()).clip(0)
            for cell in ("tp", "fp")
        }
        filled = pl.col("tp_rise") + pl.col("fp_rise") > 0
        return (
            pl.concat(pieces, how="diagonal")
            .sort("id", "floor", descending=[False, True], maintain_order=True)
            .with_columns(**rises)
            .filter(filled | pl.col("floor").is_infinite())
            .join(self.sizes.lazy(), on="id", maintain_order="left")
            .collect()
        )

    def sensitivity(self, wanted: Wanted, weighted: bool) -> Sensitivity:
        metric, steps = _metric(wanted), self._with_influences(wanted)
        worth = pl.min_horizontal(f"{side}_worth" for side in _SIDES)
        if metric.of_queue:
            rows = pl.sum_horizontal(f"{side}_worth" for side in _SIDES).clip(0, wanted.argument)
            worth = rows if metric.support is ROWS else pl.col("positives_worth")
        units = self.sizes.select("id", worth=worth, unseen=0.0)
        if wanted.average in ("macro", "weighted"):
            steps, units = self._averaged(wanted, steps, units)
        lengths = steps["id"].rle().struct.field("len").to_numpy()
        influence = CurveInfluence(
            self.targets,
            ScoreSteps(steps["floor"].to_numpy(), lengths.astype(np.intp)),
            effects=steps.select(_ON_NEGATIVE, _ON_POSITIVE).to_numpy().ravel(),
            summed=wanted.average is not None,
        )
        known = None
        if not (weighted or wanted.average):
            known = steps.group_by("id").agg(squares=_power_sum(2), cubes=_power_sum(3))
        units = units.with_columns(folded=0.0)
        return Sensitivity(wanted, influence, units, known)

    def _with_influences(self, wanted: Wanted) -> pl.DataFrame:
        """`steps` with the influence of a positive and of a negative, which sum to 0 over rows."""
        positive, negative = _metric(wanted).influence(wanted.argument)
        both = pl.col("on_positive", "on_negative")
        mean = _power_sum(1).over("id") / (_positives + _negatives)
        # Bessel's correction, for each side on its own.
        corrected = {
            name: (pl.col(name) - mean) * (worth / (worth - 1).clip(1)).clip(1).sqrt()
            for name, worth in (
                ("on_positive", pl.col("positives_worth")),
                ("on_negative", pl.col("negatives_worth")),
            )
        }
        return (
            self.steps.lazy()
            .with_columns(on_positive=positive.over("id"), on_negative=negative.over("id"))
            .with_columns(pl.when(both.is_finite()).then(both).otherwise(0.0))
            .with_columns(**corrected)
            .with_columns(both.fill_nan(0))
            .collect()
        )

    def _averaged(
        self, wanted: Wanted, steps: pl.DataFrame, units: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Scale each class's influences by its share of the average, and add up its units."""
        value, share = pl.col(wanted.bare.key), pl.col("share")
        size = (_positives if wanted.average == "weighted" else _positives.sign()) * (
            value.is_not_null()
        )
        classes = (
            self.sizes.hstack(units.drop("id"))
            .join(self.values, on="id", how="left", maintain_order="left")
            .with_columns(segment=_id // self.targets.width)
            .with_columns(share=(size / size.sum()).fill_nan(0).over("segment"))
        )
        # In a weighted average, a positive also adds to the share of its class.
        drawn = (share * (value - (share * value).sum()) / _positives).over("segment")
        pull = drawn.fill_nan(0).fill_null(0) * (wanted.average == "weighted")
        of_steps = classes.select("share", pull=pull)[steps["id"]]
        steps = steps.hstack(of_steps).with_columns(
            _ON_POSITIVE * share + pl.col("pull"), _ON_NEGATIVE * share
        )
        lever = divide(share, pl.col("worth"))
        # One row shows no spread at all. An even spread over 0 to 1 has a variance of 1 / 12.
        units = classes.group_by(id="segment").agg(
            worth=divide(pl.lit(1), lever.max()), unseen=(lever**2).sum() / 12
        )
        return steps, units


def _metric(wanted: Wanted) -> RankingMetric:
    assert isinstance(wanted.metric, RankingMetric)
    return wanted.metric


def _power_sum(power: int) -> pl.Expr:
    return (pl.col("tp_rise") * _ON_POSITIVE**power + pl.col("fp_rise") * _ON_NEGATIVE**power).sum()


def _defined(values: pl.DataFrame) -> pl.DataFrame:
    return values.with_columns(pl.exclude("id").fill_nan(None).clip(0, 1))


def _sizes(scan: ModelScan, targets: Targets) -> pl.DataFrame:
    """Each curve's `id`; its `positives` and `negatives`, and how many rows each are worth; and
    the size-weighted mean weight of a row, `unit`."""
    counts, width = scan.measured.counts, targets.curves
    if (curves := counts.totals.height * width) > MOST_CURVES:
        raise ConfigError(
            f"Ranking {width:,} classes in {counts.totals.height:,} segments takes {curves:,}"
            f" curves, and the limit is {MOST_CURVES:,}. Use fewer segments."
        )
    names = [scan.measured.classes.names[position] for position in targets.classes]
    place = pl.col("class").replace_strict(names, range(len(names)), default=None)
    classes = counts.classes.with_columns(curve=_id.cast(pl.Int64) * width + place)
    classes = classes.drop_nulls("curve")
    sums: dict[str, Floats] = {}
    for form in ("", "_sq"):
        total = counts.totals["total" + form].to_numpy()
        if targets.pooled:
            others = (targets.width - 1) ** (2 if form else 1)
            positives, negatives = total, total * others
        else:
            positives, negatives = np.zeros(curves), total.repeat(width)
            at = classes["curve"].to_numpy()
            positives[at] = (classes["tp" + form] + classes["fn" + form]).to_numpy()
            negatives[at] = (classes["fp" + form] + classes["tn" + form]).to_numpy()
        sums |= {"positives" + form: positives, "negatives" + form: negatives}
    squares = {side: pl.col(f"{side}_sq") for side in _SIDES}
    return (
        pl.DataFrame(sums)
        .with_row_index("id")
        .select(
            "id",
            *_SIDES,
            unit=divide(pl.sum_horizontal(squares.values()), _positives + _negatives),
            **{f"{s}_worth": divide(pl.col(s) ** 2, squares[s]).fill_null(0) for s in _SIDES},
        )
    )
