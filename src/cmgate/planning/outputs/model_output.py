"""A model's columns: its predictions, given or made from its scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import polars as pl

from cmgate.expressions.columns import Columns
from cmgate.expressions.rules import Rule, Value
from cmgate.expressions.values import class_names
from cmgate.gate.model import Gate
from cmgate.planning.plan import Key

_ROUNDING = 1e-3  # how far a probability may stray outside 0 to 1
_ROUNDING_OF_SUMS = 0.02  # enough for a few classes saved with two decimals


@dataclass(frozen=True, eq=False)
class Model:
    """The candidate or a paired baseline, as row expressions."""

    predicted: Key | None
    # What `predicted` holds: a class, whether the score reaches the cutoff, or the position in
    # `score_classes` of the highest score.
    says: Literal["class", "cutoff", "highest"]
    scores: tuple[Key, ...]  # null where missing
    score_classes: tuple[str, ...]  # empty for one score, which is of the positive class
    rules: tuple[Rule, ...]

    @property
    def unscored(self) -> pl.Expr:
        return pl.any_horizontal(score.expr.is_null() for score in self.scores)

    @property
    def improbable(self) -> pl.Expr:
        """Rows whose scores are not probabilities."""
        scores = [score.expr for score in self.scores]
        outside = [(score < -_ROUNDING) | (score > 1 + _ROUNDING) for score in scores]
        if self.score_classes:
            outside.append(
                (pl.sum_horizontal(scores, ignore_nulls=False) - 1).abs() > _ROUNDING_OF_SUMS
            )
        return pl.any_horizontal(outside)


def reaches(score: pl.Expr, dtype: pl.DataType, cutoff: float) -> pl.Expr:
    """Compared in the score's own precision: a Float32 0.7 reaches a cutoff of 0.7."""
    return score >= pl.lit(cutoff, pl.Float64).cast(dtype)


def model_of(gate: Gate, columns: Columns) -> Model:
    roles = gate.columns
    by_class = roles.score if isinstance(roles.score, dict) else {}
    names = [roles.score] if isinstance(roles.score, str) else list(by_class.values())
    numbers = [columns.number(name) for name in names]
    scores = tuple(map(_score, names, numbers))
    rules = [
        rule for name, number in zip(names, numbers, strict=True) for rule in _finite(name, number)
    ]
    classes = tuple(map(str, class_names(by_class))) if by_class else ()
    predicted = None
    says: Literal["class", "cutoff", "highest"] = "class"
    if roles.prediction:
        value = tags_of(columns, roles.prediction, gate.separator)
        predicted = Key.of(roles.prediction, value)
        rules.extend(value.rules)
    elif by_class:
        predicted, says = Key(", ".join(names), _highest(scores), pl.UInt16()), "highest"
    elif scores and gate.cutoff is not None:
        reached = reaches(scores[0].expr, scores[0].dtype, gate.cutoff)
        predicted, says = Key(names[0], reached, pl.Boolean()), "cutoff"
    return Model(predicted, says, scores, classes, tuple(rules))


def tags_of(columns: Columns, name: str, separator: str | None) -> Value:
    """A column of classes; as a list if it is an array, or text with a separator."""
    value = columns.with_blanks(name) if separator else columns.get(name)
    if isinstance(value.dtype, pl.Array):
        return Value(value.expr.arr.to_list(), pl.List(value.dtype.inner), value.rules)
    if separator is None or value.dtype.is_nested():
        return value
    return Value(value.expr.cast(pl.String).str.split(separator), pl.List(pl.String), value.rules)


def _score(name: str, number: Value) -> Key:
    if number.dtype.is_float():
        return Key(name, number.expr.fill_nan(None), number.dtype)
    return Key(name, number.expr.cast(pl.Float64), pl.Float64())


def _finite(name: str, number: Value) -> Iterator[Rule]:
    yield from number.rules
    if number.dtype.is_float():
        fix = "Scores must be finite: clip them where they are made."
        yield Rule(name, number.expr.is_infinite(), number.expr, "with an infinite score", fix)


def _highest(scores: tuple[Key, ...]) -> pl.Expr:
    """The first of the highest scores, as NumPy's argmax takes it; null if any is missing."""
    values = [score.expr for score in scores]
    complete = pl.all_horizontal(value.is_not_null() for value in values)
    return pl.when(complete).then(pl.concat_arr(values).arr.arg_max().cast(pl.UInt16))
