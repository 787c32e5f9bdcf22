"""From the tallies of a binary or multiclass table to each model's confusion matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cmgate.counting.count import tally_of
from cmgate.errors import ConfigError, listing, quoted
from cmgate.expressions.values import class_names
from cmgate.gate.model import Gate
from cmgate.matrices import confidence, suspicions
from cmgate.matrices.class_settling import refuse_doubtful, settle_classes, values_found
from cmgate.matrices.classes import Classes, need_positive, with_positive
from cmgate.matrices.costs import cell_cost, with_row_costs
from cmgate.matrices.segments import Segments
from cmgate.metrics.counts import BUCKET, Counts
from cmgate.metrics.summing import from_matrix
from cmgate.planning.main_scan import SIDES, unsure_flag
from cmgate.planning.outputs.model_output import Model, Outputs
from cmgate.result.run_result import Junk
from cmgate.validation.schema import Validation


@dataclass(frozen=True, eq=False)
class Matrices:
    """What the main scan says of each model: the candidate, then any paired baseline."""

    counts: list[Counts]
    unlabelled: pl.DataFrame  # `id` and `count`
    matrix: pl.DataFrame | None  # the candidate's
    junk: list[Junk]
    warnings: list[str]
    abstained: int = 0  # of the candidate's evaluated rows
    recalibrated: Sequence[Counts] = ()  # of estimates: the candidate's, in each bootstrap refit


class SingleLabel:
    """Names the stored outcomes of a scan as classes.

    Its expressions are over a tally's keys, or with `of_rows` over the table's columns.
    """

    def __init__(self, gate: Gate, outputs: Outputs, validation: Validation) -> None:
        self._gate, self._rows = gate, validation.rows
        self.doubts = validation.doubts
        self._plan, self._tallies = validation.plan, validation.tallies
        self._models = dict(zip(SIDES, outputs.models, strict=False))
        self._has_labels = outputs.label is not None
        outcomes = [name for name in self._plan.outcomes if name != BUCKET]
        self._found = tally_of(self._tallies, ()).frame.select(*outcomes, "count")
        self._stored = {
            side: self._found[side].unique()
            for side in ("actual", *self._models)
            if side in outcomes and (side == "actual" or self._models[side].says == "class")
        }
        self._naming = outputs.naming.having_seen(*self._stored.values())
        self._names = {side: self._naming.names(stored) for side, stored in self._stored.items()}
        for side, stored in self._stored.items():
            if side == "actual" or gate.invalid_predictions == "error":
                refuse_doubtful(self._plan.outcomes[side].column, stored, self._naming, validation)

        typed_fill = class_names([gate.label_table and gate.label_table.fill_missing])[0]
        self._fill = self._naming.renamed([typed_fill])[0] if typed_fill else None
        named = self._found.with_columns(name=self._label_name())
        expected = named  # the rows that should have a label
        if self._has_labels and self._naming.padding and named["name"].count():
            expected = named.filter(
                ~self._naming.is_padding(pl.col("actual"), named.schema["actual"])
            )
        self.labels = expected.group_by("name").agg(pl.col("count").sum()).sort("name")
        evaluated = named.drop_nulls("name") if self._has_labels else named
        self._predicted = self._predictions(evaluated, validation)
        given = {self._plan.outcomes[s].column: self._predicted[s] for s in self._given_sides}
        every = [self._answers(named, side)["name"] for side in self._given_sides]
        self.classes: Classes = settle_classes(gate, outputs, self.labels, given, validation, every)

    @property
    def _given_sides(self) -> list[str]:
        return [side for side in self._models if side in self._stored]

    def _answers(self, found: pl.DataFrame, side: str) -> pl.DataFrame:
        """The `name` and `count` of a model's predictions, but for its abstentions."""
        abstains = pl.col("name").is_in(list(self._naming.abstain)).fill_null(False)
        return values_found(found, side, self._naming).filter(~abstains)

    def _predictions(self, found: pl.DataFrame, validation: Validation) -> dict[str, pl.DataFrame]:
        """By side, the `name` and `count` of what may be junk."""
        predicted = {side: self._answers(found, side) for side in self._given_sides}
        for side, model in self._models.items():
            if model.predicted and side not in predicted:
                unscored = found.filter(pl.col(side).is_null())
                predicted[side] = values_found(unscored, side, self._naming)
                if self._gate.invalid_predictions == "error":
                    validation.require(model.predicted.column, predicted[side], *_no_score(model))
        return predicted

    def _label_name(self) -> pl.Expr:
        if not self._has_labels:
            return pl.lit(None, pl.String)
        name = self._by_stored("actual", self._names["actual"], of_rows=False)
        return self._filled(name, self._fill, of_rows=False)

    def _outcome(self, name: str, of_rows: bool) -> pl.Expr:
        return self._plan.outcomes[name].expr if of_rows else pl.col(name)

    def _filled(self, label: pl.Expr, fill: object, of_rows: bool) -> pl.Expr:
        if "listed" not in self._plan.outcomes:
            return label
        return pl.when(self._outcome("listed", of_rows)).then(label).otherwise(pl.lit(fill))

    def _by_stored(self, side: str, values: pl.Series, of_rows: bool) -> pl.Expr:
        """Look a row's stored value up: `values` has an entry for each one found."""
        stored = self._outcome(side, of_rows)
        return stored.replace_strict(self._stored[side], values, default=None).cast(values.dtype)

    def truth(self, of_rows: bool = False) -> pl.Expr:
        """The position of the true class, null if missing."""
        if not self._has_labels:
            return pl.lit(None, pl.UInt32)
        fill = self.classes.positions(pl.Series([self._fill], dtype=pl.String)).item()
        position = self._by_stored("actual", self.classes.positions(self._names["actual"]), of_rows)
        return self._filled(position, fill, of_rows).cast(pl.UInt32)

    def prediction(self, side: str, of_rows: bool = False) -> pl.Expr:
        """The position of the predicted class; null if it is invalid, or an abstention."""
        model = self._models[side]
        if model.predicted is None:
            return pl.lit(None, pl.UInt32)
        if model.says == "class":
            answers = self._names[side].replace(list(self._naming.abstain), None)
            return self._by_stored(side, self.classes.positions(answers), of_rows)
        if model.says == "cutoff":
            positive = self.score_positions(model)[0]
            positions = [1 - positive, positive]
        else:
            positions = self._positions_of(model.classes)
        stored = self._outcome(side, of_rows).cast(pl.UInt32)
        return stored.replace_strict(range(len(positions)), positions, return_dtype=pl.UInt32)

    def abstains(self, side: str, of_rows: bool = False) -> pl.Expr:
        if side not in self._stored or not self._naming.abstain:
            return pl.lit(False)
        silent = self._names[side].is_in(list(self._naming.abstain))
        return self._by_stored(side, silent, of_rows).fill_null(False)

    def invalid(self, side: str, of_rows: bool = False) -> pl.Expr:
        return self.prediction(side, of_rows).is_null() & ~self.abstains(side, of_rows)

    def counted_as(self, side: str, of_rows: bool = False) -> pl.Expr:
        """As `prediction`, but in a binary table an invalid one is the other class."""
        predicted = self.prediction(side, of_rows)
        if len(self.classes.names) != 2:
            return predicted
        other = pl.when(~self.abstains(side, of_rows)).then(1 - self.truth(of_rows))
        return predicted.fill_null(other)

    def scored(self, model: Model) -> pl.Expr:
        """A row's true class, if metrics of the model's scores count the row; else null."""
        side = next(s for s, own in self._models.items() if own.predicted is model.predicted)
        truth = self.truth(of_rows=True)
        if not self._naming.abstain:
            return truth
        return pl.when(~self.abstains(side, of_rows=True)).then(truth)

    def score_positions(self, model: Model) -> list[int]:
        """The class of each of the model's scores."""
        assert model.score is not None
        if model.score.classes:
            return self._positions_of(model.score.classes)
        if model.classes:
            self._positions_of(model.classes)
        positive = need_positive(self.classes, f"The score {quoted(model.score.column)}")
        return [self.classes.names.index(positive)]

    def _positions_of(self, scored: tuple[str, ...]) -> list[int]:
        names, found = self.classes.names, [self.classes.find(name) for name in scored]
        if set(found) != set(names):
            raise ConfigError(
                f"{self._gate.locate('columns', 'score')}there are scores for {listing(scored)},"
                f" but the classes are {listing(names)}. Give one score for each class."
            )
        places = {name: place for place, name in enumerate(names)}
        return [places[str(name)] for name in found]

    def rank(self, model: Model) -> pl.Expr:
        """The place of a row's true class in the model's ranking, from 1; infinite if absent."""
        assert model.ranking is not None
        assert isinstance(model.ranking.dtype, pl.List)
        name = self._naming.name(pl.element(), pl.Series(dtype=model.ranking.dtype.inner).dtype)
        position = self.classes.position(name).cast(pl.Int64).fill_null(-1)
        distance = model.ranking.expr.list.eval(position) - self.truth(of_rows=True).cast(pl.Int64)
        place = distance.list.eval(pl.element().abs()).list.arg_min() + 1
        return pl.when(distance.list.contains(0)).then(place).otherwise(float("inf"))

    def settled(self, side: str, flags: Mapping[str, int]) -> tuple[Model, str | None]:
        """The model with its one score as that of the positive class; or without, and why."""
        model, names, positive = self._models[side], self.classes.names, self.classes.positive
        if model.score is None:
            return model, None
        if model.ranking and (len(model.score.classes) or 2) != len(names):
            return replace(model, score=None), None  # the scores are of only some classes
        if model.score.classes or positive is None or model.predicted is None:
            return model, None
        is_positive = self.counted_as(side, of_rows=True) == names.index(positive)
        if model.score_of == "prediction":
            score = confidence.of_positive_class(model.score, is_positive)
            return replace(model, score=score, score_of="positive"), None
        if flags.get(unsure_flag(side)) == 0:
            said = self.prediction(side, of_rows=True) == names.index(positive)
            if confidence.overlap(self._rows, self._plan, model.score, said):
                return replace(model, score=None), confidence.looks_like_confidence(model.score)
        return model, None

    def count(self, segments: Segments) -> Matrices:
        self.classes = with_positive(self.classes, self._gate)
        rolled = self._rolled(segments)
        lacks_label = pl.col("actual").is_null() & self._has_labels
        unlabelled = rolled.filter(lacks_label).group_by("id").agg(pl.col("count").sum())
        cells = [self._cells(rolled, side) for side in self._models]
        counts = [self._counts(own, segments, self._has_labels) for own in cells]
        if "predicted" not in self._predicted:
            return Matrices(counts, unlabelled, None, [], [])
        overall, paired = cells[0].filter(id=0), "baseline" in self._predicted
        return Matrices(
            counts,
            unlabelled,
            matrix=self._matrix(cells[0]) if self._has_labels else None,
            junk=self.classes.junk(self._predicted["predicted"]),
            warnings=list(suspicions.of_one_label(overall, self.classes.names, paired)),
            abstained=self._abstained(overall.filter(~lacks_label)),
        )

    def _rolled(self, segments: Segments) -> pl.DataFrame:
        """The measures by segment `id`, `actual` class, and what each model says."""
        outcomes = {"actual": self.truth()}
        for side in self._models:
            outcomes[side] = self.counted_as(side)
            outcomes[f"{side} invalid"] = self.invalid(side)
            if self._naming.abstain:
                outcomes[f"{side} abstained"] = self.abstains(side)
        if BUCKET in self._plan.outcomes:
            outcomes[BUCKET] = pl.col(BUCKET)
        return segments.roll(self._tallies, outcomes)

    def _counts(self, cells: pl.DataFrame, segments: Segments, labelled: bool) -> Counts:
        costs = cell_cost(self._gate, self.classes)
        return from_matrix(cells, len(segments), self.classes.names, costs, labelled)

    @staticmethod
    def _abstained(cells: pl.DataFrame) -> int:
        return int(cells.filter("abstained")["count"].sum()) if "abstained" in cells else 0

    def _cells(self, rolled: pl.DataFrame, side: str) -> pl.DataFrame:
        """One model's cells, as `from_matrix` takes them. Every model has the same rows."""
        flags = ["invalid", *(["abstained"] if self._naming.abstain else [])]
        cells = rolled.with_columns(predicted=side, **{flag: f"{side} {flag}" for flag in flags})
        cells = cells.drop(f"{each} {flag}" for each in self._models for flag in flags)
        cells = cells.drop("baseline") if side == "baseline" else cells
        return with_row_costs(cells, self._gate, self.classes, self._rows.name)

    def _matrix(self, cells: pl.DataFrame) -> pl.DataFrame:
        keys = ["id", "actual", "predicted"]
        names = pl.lit(pl.Series(self.classes.names, dtype=pl.String))
        measures = pl.col(name for name in ("count", "weight") if name in cells)
        answered = cells.lazy().drop_nulls("actual")
        answered = answered.filter(~pl.col("abstained")) if "abstained" in cells else answered
        matrix = answered.group_by(keys).agg(measures.sum()).sort(keys, nulls_last=True)
        return matrix.with_columns(**{side: names.gather(side) for side in keys[1:]}).collect()


def _no_score(model: Model) -> tuple[str, str]:
    """The problem of a row that gives no prediction, and the fix."""
    problem = "with no score"
    if model.classes:
        problem += f", or not one for each of {len(model.classes):,} classes"
    return problem, "Score every row, or count them as errors with `invalid_predictions: wrong`."
