"""From the tallies of a binary or multiclass table to each model's confusion matrices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from cmgate.counting.count import tally_of
from cmgate.errors import ConfigError, listing, quoted
from cmgate.expressions.values import class_name, class_names
from cmgate.gate.model import Gate
from cmgate.matrices.classes import Classes, need_positive, settle_classes, with_positive
from cmgate.matrices.costs import cell_cost
from cmgate.matrices.segments import Segments
from cmgate.metrics.counts import Counts, from_matrix
from cmgate.planning.main_scan import SIDES
from cmgate.planning.outputs.model_output import Model
from cmgate.result.run_result import Junk
from cmgate.validation.schema import Validation, names_found

LEAK = "The predictions equal the labels on every row. Has the label leaked into them?"


@dataclass(frozen=True, eq=False)
class Matrices:
    """What the main scan says of each model: the candidate, then any paired baseline."""

    counts: list[Counts]
    unlabelled: pl.DataFrame  # `id` and `count`
    matrix: pl.DataFrame | None  # the candidate's
    junk: list[Junk]
    warnings: list[str]


class SingleLabel:
    """Names the stored outcomes of a scan as classes."""

    def __init__(self, gate: Gate, models: Sequence[Model], validation: Validation) -> None:
        self._gate, self._plan, self._tallies = gate, validation.plan, validation.tallies
        self._models = dict(zip(SIDES, models, strict=False))
        outcomes = list(self._plan.outcomes)
        self._found = (
            tally_of(self._tallies, ()).frame.group_by(outcomes).agg(pl.col("count").sum())
        )
        self._fill = class_names([gate.label_table and gate.label_table.fill_missing])[0]
        label = self._filled(class_name(pl.col("actual"), self._found.schema["actual"]), self._fill)
        named = self._found.with_columns(label=label)
        self.labels = names_found(named, "label")
        labelled = named.drop_nulls("label")
        self._predicted = {s: names_found(labelled, s) for s in self._models if s in outcomes}
        given = {}
        for side, found in self._predicted.items():
            column = self._plan.outcomes[side].column
            if self._models[side].says == "class":
                given[column] = found
            elif gate.invalid_predictions == "error":
                fix = "Score every row, or count them as errors with `invalid_predictions: wrong`."
                validation.require(column, found, "with no score", fix)
        self.classes: Classes = settle_classes(
            gate, self.labels, given, validation, models[0].score_classes
        )

    def _filled(self, label: pl.Expr, fill: object, listed: pl.Expr | None = None) -> pl.Expr:
        if "listed" not in self._plan.outcomes:
            return label
        return (
            pl.when(pl.col("listed") if listed is None else listed)
            .then(label)
            .otherwise(pl.lit(fill))
        )

    def _position(self, outcome: str, stored: pl.Expr) -> pl.Expr:
        values = self._found[outcome].unique().to_frame()
        names = values.select(class_name(pl.first(), values.dtypes[0])).to_series()
        return stored.replace_strict(
            values.to_series(), self.classes.positions(names), default=None
        ).cast(pl.UInt32)

    def truth(self, of_rows: bool = False) -> pl.Expr:
        """The position of the true class, null if missing: of the table's rows, or of a tally's."""
        keys = {
            name: key.expr if of_rows else pl.col(name) for name, key in self._plan.outcomes.items()
        }
        fill = self.classes.positions(pl.Series([self._fill], dtype=pl.String)).item()
        return self._filled(
            self._position("actual", keys["actual"]), fill, keys.get("listed")
        ).cast(pl.UInt32)

    def score_positions(self, model: Model) -> list[int]:
        """The class of each of the model's scores."""
        names = self.classes.names
        scored = model.score_classes or [
            need_positive(self.classes, f"The score {quoted(model.scores[0].column)}")
        ]
        found = [self.classes.find(name) for name in scored]
        if model.score_classes and set(found) != set(names):
            raise ConfigError(
                f"{self._gate.locate('columns', 'score')}there are scores for {listing(scored)},"
                f" but the classes are {listing(names)}. Give one score for each class."
            )
        return [names.index(str(name)) for name in found]

    def prediction(self, side: str, of_rows: bool = False) -> pl.Expr:
        """The position of the predicted class, null if invalid."""
        model = self._models[side]
        if model.predicted is None:
            return pl.lit(None, pl.UInt32)
        stored = model.predicted.expr if of_rows else pl.col(side)
        if model.says == "class":
            return self._position(side, stored)
        positions = self.score_positions(model)
        if model.says == "cutoff":
            positions = [1 - positions[0], positions[0]]
        return pl.lit(pl.Series(positions, dtype=pl.UInt32)).gather(stored.cast(pl.UInt32))

    def counted_as(self, predicted: pl.Expr, actual: pl.Expr) -> pl.Expr:
        """In a binary table an invalid prediction is the other class."""
        return predicted.fill_null(1 - actual) if len(self.classes.names) == 2 else predicted

    def count(self, segments: Segments) -> Matrices:
        self.classes = with_positive(self.classes, self._gate)
        names, costs = self.classes.names, cell_cost(self._gate, self.classes)
        outcomes = {
            "actual": self.truth(),
            **{side: self.prediction(side) for side in self._models},
        }
        rolled = segments.roll(self._tallies, outcomes)
        unlabelled = (
            rolled.filter(pl.col("actual").is_null()).group_by("id").agg(pl.col("count").sum())
        )
        rolled = rolled.drop_nulls("actual")
        said = {side: self.counted_as(pl.col(side), pl.col("actual")) for side in self._models}
        cells = [
            rolled.with_columns(invalid=pl.col("predicted").is_null(), **said),
            *(
                rolled.with_columns(invalid=pl.col(side).is_null(), predicted=said[side]).drop(side)
                for side in said.keys() & {"baseline"}
            ),
        ]
        counts = [from_matrix(matrix, len(segments), names, costs) for matrix in cells]
        if "predicted" not in self._predicted:
            return Matrices(counts, unlabelled, None, [], [])
        given = self._predicted["predicted"]
        if self._models["predicted"].says != "class":
            given = given.filter(pl.col("name").is_null())
        warnings = list(self._suspicions(cells[0].filter(pl.col("id") == 0)))
        return Matrices(
            counts, unlabelled, self._matrix(cells[0]), self.classes.junk(given), warnings
        )

    def _matrix(self, cells: pl.DataFrame) -> pl.DataFrame:
        keys = ["id", "actual", "predicted"]
        names = pl.lit(pl.Series(self.classes.names, dtype=pl.String))
        measures = pl.col(name for name in ("count", "weight") if name in cells)
        matrix = cells.lazy().group_by(keys).agg(measures.sum()).sort(keys, nulls_last=True)
        return matrix.with_columns(**{side: names.gather(side) for side in keys[1:]}).collect()

    def _suspicions(self, overall: pl.DataFrame) -> Iterator[str]:
        """Signs of a broken pipeline."""
        names = self.classes.names
        actual, predicted = (
            set(overall["actual"].unique()),
            set(overall["predicted"].unique()) - {None},
        )
        if len(predicted) == 1 and len(actual) > 1:
            yield (
                f"The predictions are constant: every one is {quoted(names[min(predicted)])}. Is"
                " the model broken?"
            )
        if overall["predicted"].equals(overall["actual"], check_names=False):
            yield LEAK
        if "baseline" in self._predicted and overall["predicted"].equals(
            overall["baseline"], check_names=False
        ):
            yield "The predictions equal the baseline's on every row. Is it the same model?"
        if unseen := sorted(predicted - actual):
            yield unlabelled_classes([names[i] for i in unseen])


def unlabelled_classes(names: Sequence[str]) -> str:
    return f"The model predicts {listing(names)}, which no label has."
