"""What the labels and the models say of each row of the table, as row expressions."""

import polars as pl

from cmgate.measure.confusion import Confusion
from cmgate.measure.scan import Scan
from cmgate.metrics.counts import membership
from cmgate.plan.build import SIDES
from cmgate.values import class_name

_ACTUAL, _PREDICTED, _BASELINE, _INVALID = (
    pl.col(f"cmgate:{name}") for name in ("actual", "predicted", "baseline", "invalid")
)


class OneLabel:
    """A binary or multiclass table. `columns` must be added before its expressions are used."""

    def __init__(self, scan: Scan, confusion: Confusion) -> None:
        self._scan, self._confusion = scan, confusion
        self.labelled = actual = confusion.truth(of_rows=True)
        said = [confusion.prediction(side, of_rows=True) for side in SIDES[: len(scan.models)]]
        self.columns = {
            "cmgate:actual": actual,
            "cmgate:predicted": confusion.counted_as(said[0], actual),
            "cmgate:baseline": confusion.counted_as(said[-1], actual),
            "cmgate:invalid": said[0].is_null(),
        }

    def in_cell(self, cell: str) -> pl.Expr:
        """For a cell of one class, whether the row is in that of any class."""
        if cell == "invalid":
            return _INVALID
        return membership(cell, _ACTUAL, _PREDICTED, _BASELINE)[0]

    def in_class_cell(self, cell: str, offset: pl.Expr, keys: pl.Series) -> pl.Expr:
        """Whether it is in that cell of a class whose position plus `offset` is among `keys`."""
        holds, of = membership(cell, _ACTUAL, _PREDICTED, _BASELINE)
        return holds & (offset + of).is_in(keys.implode()).fill_null(False)

    def confuses(self, actual: int, predicted: int | None) -> pl.Expr:
        given = _INVALID if predicted is None else _PREDICTED.eq(predicted)
        return _ACTUAL.eq(actual) & given

    def error(self) -> pl.Expr | None:
        """How far the scores lean away from the label."""
        model, classes = self._scan.models[0], self._scan.measured[0].classes
        scores = [score.expr.cast(pl.Float64) for score in model.scores]
        if model.score_classes:
            scored = list(zip(self._confusion.score_positions(model), scores, strict=True))
            own = pl.coalesce(pl.when(_ACTUAL.eq(at)).then(score) for at, score in scored)
            return pl.max_horizontal(pl.when(_ACTUAL.ne(at)).then(s) for at, s in scored) - own
        if not scores:
            return None
        if classes.positive is None:  # then the score is the confidence in the predicted class
            return pl.when(self.in_cell("wrong")).then(scores[0]).otherwise(-scores[0])
        cutoff = self._scan.source.gate.cutoff
        lean = scores[0] - (0.5 if cutoff is None else cutoff)
        return (
            pl.when(_ACTUAL.eq(classes.names.index(classes.positive))).then(-lean).otherwise(lean)
        )


class ManyLabels:
    """A multilabel table, with the same methods. Each side is a list of positions."""

    def __init__(self, scan: Scan) -> None:
        outcomes, classes = scan.plan.outcomes, scan.measured[0].classes
        unknown = len(classes.names)

        def tags(side: str) -> pl.Expr:
            key = outcomes.get(side, outcomes["predicted"])
            names = class_name(pl.element().cast(pl.String), pl.String())
            positions = names.drop_nulls().map_batches(
                classes.positions, pl.UInt32, is_elementwise=True
            )
            listed = key.expr.cast(pl.List(pl.String)) if key.dtype == pl.Null else key.expr
            return listed.list.eval(positions.fill_null(unknown).cast(pl.Int64)).list.unique()

        self.labelled = outcomes["actual"].expr
        self._unknown = unknown
        # A missing prediction is one tag of no class: it misses every label, and is never exact.
        self.columns = {"cmgate:actual": tags("actual")} | {
            f"cmgate:{side}": tags(side).fill_null(pl.lit([unknown])) for side in SIDES
        }

    def in_cell(self, cell: str) -> pl.Expr:
        right, was_right = (
            _ACTUAL.list.set_symmetric_difference(side).list.len() == 0
            for side in (_PREDICTED, _BASELINE)
        )
        return {
            "invalid": _PREDICTED.list.contains(self._unknown),
            "wrong": ~right,
            "to_wrong": ~right & was_right,
            "to_right": right & ~was_right,
        }.get(cell, pl.lit(True))

    def in_class_cell(self, cell: str, offset: pl.Expr, keys: pl.Series) -> pl.Expr:
        tags = {
            "tp": _ACTUAL.list.set_intersection(_PREDICTED),
            "fn": _ACTUAL.list.set_difference(_PREDICTED),
            "fp": _PREDICTED.list.set_difference(_ACTUAL),
        }[cell]
        return (tags + offset).list.eval(pl.element().is_in(keys.implode())).list.any()

    def confuses(self, actual: int, predicted: int | None) -> pl.Expr:
        given = self._unknown if predicted is None else predicted
        return _ACTUAL.list.contains(actual) & _PREDICTED.list.contains(given)

    def error(self) -> pl.Expr | None:
        """How many tags are wrong."""
        return _ACTUAL.list.set_symmetric_difference(_PREDICTED).list.len().cast(pl.Float64)


Outcomes = OneLabel | ManyLabels


def outcomes_of(scan: Scan) -> Outcomes:
    if isinstance(scan.outcomes, Confusion):
        return OneLabel(scan, scan.outcomes)
    return ManyLabels(scan)
