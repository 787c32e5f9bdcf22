"""What the labels and the models say of each row of the table, as row expressions."""

import polars as pl

from cmgate.matrices.multilabel import Multilabel
from cmgate.matrices.scanned import ScannedTable
from cmgate.matrices.single_label import SingleLabel
from cmgate.metrics.summing import membership
from cmgate.planning.main_scan import SIDES, outcome_column
from cmgate.planning.outputs.scores import Scores


def _of(outcome: str) -> pl.Expr:
    return pl.col(outcome_column(outcome))


ACTUAL, PREDICTED, BASELINE = map(_of, ("actual", *SIDES))
LABEL, _ABSTAINED = _of("label"), _of("predicted abstained")
_JUDGED = ACTUAL.is_not_null()


def _columns(label: pl.Expr, said: dict[str, pl.Expr]) -> dict[str, pl.Expr]:
    """`ACTUAL` is the `LABEL`, but null also where the candidate abstains, as in its matrix."""
    every = {"label": label, "actual": pl.when(~said["predicted abstained"]).then(label), **said}
    return {outcome_column(name): value for name, value in every.items()}


def _in_row_cell(cell: str, invalid: pl.Expr) -> pl.Expr | None:
    """The cells that need no label."""
    cells = {"invalid": invalid, "valid": ~invalid & ~_ABSTAINED, "total": pl.lit(True)}
    return (cells | {"abstained": _ABSTAINED, "answered": ~_ABSTAINED}).get(cell)


class OneLabel:
    """A binary or multiclass table. `columns` must be added before its expressions are used.

    `labelled` is null on the rows that the run leaves out for having no label.
    """

    def __init__(self, scan: ScannedTable, confusion: SingleLabel) -> None:
        self._scan, self._confusion = scan, confusion
        actual = confusion.truth(of_rows=True)
        self.labelled = actual if "actual" in scan.plan.outcomes else pl.lit(True)
        said = {}
        for side, model in _models(scan).items():
            said[side] = confusion.counted_as(model, of_rows=True)
            said[f"{side} invalid"] = confusion.invalid(model, of_rows=True)
            said[f"{side} abstained"] = confusion.abstains(model, of_rows=True)
        self.columns = _columns(actual, said)

    def right(self, side: str) -> pl.Expr:
        return _of(side).eq_missing(LABEL)

    def abstains(self, side: str) -> pl.Expr:
        return _of(f"{side} abstained")

    def invalid(self, side: str) -> pl.Expr:
        return _of(f"{side} invalid")

    def holds(self, side: str, position: int) -> pl.Expr:
        """Whether a prediction, or the `label`, is the class at this position."""
        return _of(side).eq_missing(position)

    def in_cell(self, cell: str) -> pl.Expr:
        """For a cell of one class, whether the row is in that of any class."""
        of_row = _in_row_cell(cell, self.invalid("predicted"))
        return self._membership(cell)[0] if of_row is None else of_row

    def in_class_cell(self, cell: str, offset: pl.Expr, keys: pl.Series) -> pl.Expr:
        """Whether it is in that cell of a class whose position plus `offset` is among `keys`."""
        holds, of = self._membership(cell)
        return holds & (offset + of).is_in(keys.implode()).fill_null(False)

    @staticmethod
    def _membership(cell: str) -> tuple[pl.Expr, pl.Expr]:
        if cell == "chosen":
            return ~_JUDGED & ~_ABSTAINED, PREDICTED
        holds, of = membership(cell, ACTUAL, PREDICTED, BASELINE)
        return holds & _JUDGED, of

    def confuses(self, actual: int, predicted: int | None) -> pl.Expr:
        given = self.invalid("predicted") if predicted is None else PREDICTED.eq(predicted)
        return ACTUAL.eq(actual) & given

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
        return pl.when(ACTUAL.eq(classes.names.index(classes.positive))).then(-lean).otherwise(lean)

    @staticmethod
    def _margin(scores: Scores, positions: list[int]) -> pl.Expr:
        """The highest score of another class, less that of the true class."""
        own = scores.expr.arr.get(
            ACTUAL.replace_strict(positions, range(len(positions)), default=None), null_on_oob=True
        )
        falling = scores.expr.arr.sort(descending=True)
        highest, second = (falling.arr.get(place, null_on_oob=True) for place in (0, 1))
        rival = pl.when(own == highest).then(second).otherwise(highest)
        return pl.when(~scores.missing).then(rival.cast(pl.Float64) - own.cast(pl.Float64))


class ManyLabels:
    """A multilabel table, with the same methods. Each side is a list of positions."""

    def __init__(self, scan: ScannedTable, tags: Multilabel) -> None:
        label = scan.plan.outcomes.get("actual")
        self.labelled = label.expr if label else pl.lit(True)
        self._unknown = len(tags.classes.names)
        said = {side: tags.of_rows(own) for side, own in _models(scan).items()}
        said |= {f"{side} abstained": tags.abstains(own) for side, own in _models(scan).items()}
        self.columns = _columns(tags.of_rows("actual"), said)

    def right(self, side: str) -> pl.Expr:
        return LABEL.list.set_symmetric_difference(_of(side)).list.len() == 0

    def abstains(self, side: str) -> pl.Expr:
        return _of(f"{side} abstained")

    def invalid(self, side: str) -> pl.Expr:
        return self.holds(side, self._unknown)

    def holds(self, side: str, position: int) -> pl.Expr:
        return _of(side).list.contains(position)

    def in_cell(self, cell: str) -> pl.Expr:
        right, was_right = (pl.when(_JUDGED).then(self.right(side)) for side in SIDES)
        of_row = _in_row_cell(cell, self.invalid("predicted"))
        cells = {"wrong": ~right, "to_wrong": ~right & was_right, "to_right": right & ~was_right}
        return cells.get(cell, pl.lit(True)).fill_null(False) if of_row is None else of_row

    def in_class_cell(self, cell: str, offset: pl.Expr, keys: pl.Series) -> pl.Expr:
        gained = PREDICTED.list.set_difference(BASELINE)
        lost = BASELINE.list.set_difference(PREDICTED)
        tags = {
            "tp": ACTUAL.list.set_intersection(PREDICTED),
            "fn": ACTUAL.list.set_difference(PREDICTED),
            "fp": PREDICTED.list.set_difference(ACTUAL),
            "to_tp": gained.list.set_intersection(ACTUAL),
            "to_fn": lost.list.set_intersection(ACTUAL),
            "to_fp": gained.list.set_difference(ACTUAL),
            "to_tn": lost.list.set_difference(ACTUAL),
            "chosen": pl.when(~_JUDGED).then(PREDICTED),
        }[cell]
        return (tags + offset).list.eval(pl.element().is_in(keys.implode())).list.any()

    def confuses(self, actual: int, predicted: int | None) -> pl.Expr:
        given = self._unknown if predicted is None else predicted
        return self.holds("actual", actual) & self.holds("predicted", given)

    def error(self) -> pl.Expr | None:
        """How many tags are wrong."""
        return ACTUAL.list.set_symmetric_difference(PREDICTED).list.len().cast(pl.Float64)


Outcomes = OneLabel | ManyLabels


def outcomes_of(scan: ScannedTable) -> Outcomes:
    if isinstance(scan.outcomes, SingleLabel):
        return OneLabel(scan, scan.outcomes)
    return ManyLabels(scan, scan.outcomes)


def _models(scan: ScannedTable) -> dict[str, str]:
    """The outcome to read for each side. Without a paired baseline, the candidate is its own."""
    return {"predicted": "predicted", "baseline": SIDES[len(scan.models) - 1]}
