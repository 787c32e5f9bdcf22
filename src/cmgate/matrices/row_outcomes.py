"""What the labels and the models say of each row of the table, as row expressions."""

import polars as pl

from cmgate.matrices.multilabel import Multilabel
from cmgate.matrices.scanned import ScannedTable
from cmgate.matrices.single_label import SingleLabel
from cmgate.metrics.counts import membership
from cmgate.planning.main_scan import SIDES
from cmgate.planning.outputs.scores import Scores


def _of(side: str) -> pl.Expr:
    return pl.col(f"cmgate:{side}")


_ACTUAL, _PREDICTED, _BASELINE = map(_of, ("actual", *SIDES))


class OneLabel:
    """A binary or multiclass table. `columns` must be added before its expressions are used."""

    def __init__(self, scan: ScannedTable, confusion: SingleLabel) -> None:
        self._scan, self._confusion = scan, confusion
        self.labelled = actual = confusion.truth(of_rows=True)
        self.columns = {"cmgate:actual": actual}
        for side, model in _models(scan).items():
            said = confusion.prediction(model, of_rows=True)
            self.columns[f"cmgate:{side}"] = confusion.counted_as(model, of_rows=True)
            self.columns[f"cmgate:{side} invalid"] = said.is_null()

    def right(self, side: str) -> pl.Expr:
        return _of(side).eq_missing(_ACTUAL)

    def invalid(self, side: str) -> pl.Expr:
        return _of(f"{side} invalid")

    def holds(self, side: str, position: int) -> pl.Expr:
        """Whether a prediction, or the `actual` label, is the class at this position."""
        return _of(side).eq_missing(position)

    def in_cell(self, cell: str) -> pl.Expr:
        """For a cell of one class, whether the row is in that of any class."""
        if cell == "invalid":
            return self.invalid("predicted")
        return membership(cell, _ACTUAL, _PREDICTED, _BASELINE)[0]

    def in_class_cell(self, cell: str, offset: pl.Expr, keys: pl.Series) -> pl.Expr:
        """Whether it is in that cell of a class whose position plus `offset` is among `keys`."""
        holds, of = membership(cell, _ACTUAL, _PREDICTED, _BASELINE)
        return holds & (offset + of).is_in(keys.implode()).fill_null(False)

    def confuses(self, actual: int, predicted: int | None) -> pl.Expr:
        given = self.invalid("predicted") if predicted is None else _PREDICTED.eq(predicted)
        return _ACTUAL.eq(actual) & given

    def error(self) -> pl.Expr | None:
        """How far the scores lean away from the label."""
        model, classes = self._scan.models[0], self._scan.measured[0].classes
        if model.score is None:
            return None
        if model.score.classes:
            return self._margin(model.score, self._confusion.score_positions(model))
        score = model.score.expr.cast(pl.Float64)
        if classes.positive is None:  # then the score is the confidence in the predicted class
            return pl.when(self.in_cell("wrong")).then(score).otherwise(-score)
        lean = score - (0.5 if model.row_cutoff is None else model.row_cutoff)
        return (
            pl.when(_ACTUAL.eq(classes.names.index(classes.positive))).then(-lean).otherwise(lean)
        )

    @staticmethod
    def _margin(scores: Scores, positions: list[int]) -> pl.Expr:
        """The highest score of another class, less that of the true class."""
        own = scores.expr.arr.get(
            _ACTUAL.replace_strict(positions, range(len(positions)), default=None)
        )
        falling = scores.expr.arr.sort(descending=True)
        highest, second = falling.arr.get(0), falling.arr.get(1)
        rival = pl.when(own == highest).then(second).otherwise(highest)
        return pl.when(~scores.missing).then(rival.cast(pl.Float64) - own.cast(pl.Float64))


class ManyLabels:
    """A multilabel table, with the same methods. Each side is a list of positions."""

    def __init__(self, scan: ScannedTable, tags: Multilabel) -> None:
        self.labelled = scan.plan.outcomes["actual"].expr
        self._unknown = len(tags.classes.names)
        sides = {"actual": "actual"} | _models(scan)
        self.columns = {f"cmgate:{side}": tags.of_rows(own) for side, own in sides.items()}

    def right(self, side: str) -> pl.Expr:
        return _ACTUAL.list.set_symmetric_difference(_of(side)).list.len() == 0

    def invalid(self, side: str) -> pl.Expr:
        return self.holds(side, self._unknown)

    def holds(self, side: str, position: int) -> pl.Expr:
        return _of(side).list.contains(position)

    def in_cell(self, cell: str) -> pl.Expr:
        right, was_right = map(self.right, SIDES)
        return {
            "invalid": self.invalid("predicted"),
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
        return self.holds("actual", actual) & self.holds("predicted", given)

    def error(self) -> pl.Expr | None:
        """How many tags are wrong."""
        return _ACTUAL.list.set_symmetric_difference(_PREDICTED).list.len().cast(pl.Float64)


Outcomes = OneLabel | ManyLabels


def outcomes_of(scan: ScannedTable) -> Outcomes:
    if isinstance(scan.outcomes, SingleLabel):
        return OneLabel(scan, scan.outcomes)
    return ManyLabels(scan, scan.outcomes)


def _models(scan: ScannedTable) -> dict[str, str]:
    """The outcome to read for each side. Without a paired baseline, the candidate is its own."""
    return {"predicted": "predicted", "baseline": SIDES[len(scan.models) - 1]}
