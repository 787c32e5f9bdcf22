"""Matrices without labels: each row counts towards every class by its calibrated chance."""

from dataclasses import replace
from functools import partial

import polars as pl

from cmgate.errors import ConfigError, DataError, listing
from cmgate.expressions.rules import Rule, unless
from cmgate.gate.model import Gate
from cmgate.matrices import suspicions
from cmgate.matrices.calibration import REFITS, Calibration, score_bins
from cmgate.matrices.classes import with_positive
from cmgate.matrices.confidence import of_positive_class
from cmgate.matrices.scanned import PlannedScan
from cmgate.matrices.segments import Segments
from cmgate.matrices.single_label import Matrices, SingleLabel
from cmgate.metrics.counts import FORMS
from cmgate.planning.added_columns import added_column
from cmgate.planning.measures import cost_names
from cmgate.planning.outputs.model_output import Outputs
from cmgate.planning.outputs.scores import Scores
from cmgate.planning.plan import columns_of
from cmgate.validation.schema import Validation

_CHANCES = added_column("chances")


def _expected(fit: int, position: int) -> str:
    """The measure that sums a class's chances, times the weights."""
    return f"expected {position} in fit {fit}"


def estimating(planned: PlannedScan, calibration: Calibration) -> PlannedScan:
    """The same scan, which also sums the calibrated chances of each class."""
    source, plan, classes = planned.source, planned.plan, calibration.classes
    if len(planned.gates) > 1:
        raise ConfigError(
            f"{source.gate.locate('baseline')}estimates trust the candidate's scores, so they"
            " cannot compare it with another model on the same rows. Remove the baseline, or wait"
            " for the labels."
        )
    model, scores = planned.outputs.models[0], _scores(planned, calibration)
    order = _order(scores, calibration, source.rows.name)
    bins = score_bins(scores)
    if order != sorted(order):
        bins = pl.concat_arr(bins.arr.get(i) for i in order)
    step = partial(_with_chances, calibration, bins)
    source = replace(source, rows=source.rows.transformed(step, columns_of([bins])))

    weight = plan.measures.get("weight", plan.measures.get("count", pl.lit(1.0)))
    measures = dict(plan.measures)
    for name, position in _costs_by_class(source.gate, calibration).items():
        if name in measures:
            measures[name] *= _chance(calibration, 0, position)
    for fit in range(REFITS + 1):
        for position in range(len(classes.names)):
            measures[_expected(fit, position)] = _chance(calibration, fit, position) * weight
    fix = "An estimate needs a score on every row. Score them, or leave them out with `where`."
    missing = replace(planned.outputs, labelled=pl.lit(True)).unscored(model)
    unscored = Rule(
        scores.column, unless(missing, model.rules), scores.example, "with no score", fix
    )
    plan = replace(plan, measures=measures, rules=(*plan.rules, unscored))
    outputs = replace(planned.outputs, classes=tuple(classes.names))
    return replace(
        planned, source=source, outputs=outputs, plan=plan, counted=plan, calibration=calibration
    )


def _scores(planned: PlannedScan, calibration: Calibration) -> Scores:
    model = planned.outputs.models[0]
    if model.score is None or model.predicted is None:
        raise ConfigError(
            f"{planned.source.gate.locate('estimate_from')}estimates need the model's scores and"
            " its predictions. Set `columns.score`, and `columns.prediction` or `cutoff`."
        )
    if model.score_of != "prediction":
        return model.score
    predicted = planned.outputs.naming.name(model.predicted.expr, model.predicted.dtype)
    classes = calibration.classes
    is_positive = classes.position(predicted) == classes.names.index(calibration.scored[0])
    return of_positive_class(model.score, is_positive)


def _order(scores: Scores, calibration: Calibration, table: str) -> list[int]:
    """Where each score that was calibrated stands among these."""
    own = [calibration.classes.find(name) for name in scores.classes] or calibration.scored[:1]
    if set(own) != set(calibration.scored):
        raise DataError(
            f"{table} has scores for {listing(own)}, but `estimate_from` has them for"
            f" {listing(calibration.scored)}. Give it a table that the same model scored."
        )
    return [own.index(name) for name in calibration.scored]


def _with_chances(calibration: Calibration, bins: pl.Expr, frame: pl.LazyFrame) -> pl.LazyFrame:
    shape = pl.Array(pl.Float32, calibration.width)
    chances = bins.map_batches(calibration.apply, shape, is_elementwise=True)
    return frame.with_columns(chances.alias(_CHANCES))


def _chance(calibration: Calibration, fit: int, position: int) -> pl.Expr:
    scored, name = calibration.scored, calibration.classes.names[position]
    at = fit * len(scored) + (scored.index(name) if name in scored else 0)
    chance = pl.col(_CHANCES).arr.get(at).cast(pl.Float64)
    return chance if name in scored else 1 - chance


def _costs_by_class(gate: Gate, calibration: Calibration) -> dict[str, int]:
    """The measures of SQL costs, with the actual class on which each falls due."""
    classes = calibration.classes
    due: dict[str, int] = {}
    for i, entry in enumerate(gate.costs):
        if (actual := classes.find(entry.actual)) is not None:
            names = (*cost_names(i)[:2], *cost_names(entry.actual)[:2])
            due |= dict.fromkeys(names, classes.names.index(actual))
    return due


class Estimated(SingleLabel):
    """The expected matrices of a table whose labels are not read."""

    def __init__(
        self, gate: Gate, outputs: Outputs, validation: Validation, calibration: Calibration
    ) -> None:
        super().__init__(gate, outputs, validation)
        self._costs = _costs_by_class(gate, calibration)

    def count(self, segments: Segments) -> Matrices:
        self.classes = with_positive(self.classes, self._gate)
        rolled = self._rolled(segments)
        fits = (self._cells(self._spread(rolled, fit), "predicted") for fit in range(REFITS + 1))
        cells = next(fits)
        overall = self._cells(rolled.filter(id=0), "predicted")
        return Matrices(
            counts=[self._counts(cells, segments, labelled=True)],
            unlabelled=rolled.select("id", "count").clear(),
            matrix=self._matrix(cells),
            junk=self.classes.junk(self._predicted["predicted"]),
            warnings=list(suspicions.of_one_label(overall, self.classes.names, paired=False)),
            abstained=self._abstained(overall),
            recalibrated=[self._counts(refit, segments, labelled=True) for refit in fits],
        )

    def _spread(self, rolled: pl.DataFrame, fit: int) -> pl.DataFrame:
        """Each cell once for every actual class, with that class's share of its measures."""
        positions = range(len(self.classes.names))
        sums = [_expected(each, position) for each in range(REFITS + 1) for position in positions]
        whole = pl.sum_horizontal(_expected(fit, position) for position in positions)
        spread = []
        for position in positions:
            own, estimate = (pl.col(_expected(each, position)) for each in (fit, 0))
            share = (own / whole).fill_nan(1 / len(positions))
            refitted = pl.when(estimate > 0).then(own / estimate).otherwise(1.0)
            changed = {name: pl.col(name) * share for name in FORMS.values() if name in rolled}
            changed |= {name: pl.col(name) * refitted for name in self._costs if name in rolled}
            changed["actual"] = pl.lit(position, pl.UInt32)
            if len(positions) == 2:  # an invalid prediction is the other class
                other = pl.when("predicted invalid").then(pl.lit(1 - position, pl.UInt32))
                changed["predicted"] = pl.coalesce("predicted", other)
            spread.append(rolled.lazy().with_columns(**changed).drop(sums))
        return pl.concat(spread).collect()
