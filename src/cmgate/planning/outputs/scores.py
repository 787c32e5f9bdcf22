"""The one inner form of a model's scores, which every metric of scores is written for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from cmgate.expressions.rules import Rule
from cmgate.planning.outputs.cells import as_text

_ROUNDING = 1e-3  # how far a probability may stray outside 0 to 1
_ROUNDING_OF_SUMS = 0.02  # enough for a few classes saved with two decimals


@dataclass(frozen=True, eq=False)
class Scores:
    """One score, which is of the positive class, or an array with a score for each class."""

    column: str  # as the user calls it
    # On rows that are `missing`, one score is null, and an array may hold null or NaN.
    expr: pl.Expr
    dtype: pl.DataType  # of one score: Float32 or Float64
    classes: tuple[str, ...] = ()  # of each position; empty for one score
    parts: Sequence[pl.Expr] = ()  # each position, if it is stored as a column of its own
    source: "tuple[Scores, int] | None" = None  # the array and position that one score is from

    def at(self, position: int) -> pl.Expr:
        if not self.classes:
            return self.expr
        return self.parts[position] if self.parts else self.expr.arr.get(position, null_on_oob=True)

    @property
    def missing(self) -> pl.Expr:
        if not self.classes:
            return self.expr.is_null()
        total = self.expr.arr.eval(pl.element().fill_null(float("nan"))).arr.sum()
        return total.is_nan().fill_null(True)

    @property
    def improbable(self) -> pl.Expr:
        """Rows whose scores are not probabilities."""
        if not self.classes:
            return (self.expr < -_ROUNDING) | (self.expr > 1 + _ROUNDING)
        # None can be far above 1 if none is negative and their sum is 1.
        off = (self.expr.arr.sum() - 1).abs() > _ROUNDING_OF_SUMS
        return ((self.expr.arr.min() < -_ROUNDING) | off) & ~self.missing

    @property
    def below_half(self) -> pl.Expr:
        """Rows whose one score is below 0.5, or as a percentage below 50."""
        return ~(self.expr.is_between(0.5, 1) | self.expr.is_between(50, 100))

    @property
    def highest(self) -> pl.Expr:
        """The position of the first of the highest scores, as NumPy's argmax takes it."""
        return pl.when(~self.missing).then(self.expr.arr.arg_max().cast(pl.UInt16))

    @property
    def example(self) -> pl.Expr:
        """A row's scores as short text."""
        shape = pl.Array(self.dtype, len(self.classes)) if self.classes else self.dtype
        return as_text(self.expr, shape).cast(pl.String)

    @property
    def finite(self) -> Rule:
        infinite = self.expr.is_infinite()
        if self.classes:
            infinite = self.expr.arr.sum().is_infinite()
        fix = "Scores must be finite: clip them where they are made."
        return Rule(self.column, infinite, self.example, "with an infinite score", fix)

    def only(self, position: int) -> "Scores":
        """One position as the one score."""
        score = pl.when(~self.missing).then(self.at(position))
        return Scores(self.column, score, self.dtype, source=(self, position))

    def logistic(self) -> "Scores":
        """Each logit as a probability of its own."""
        if not self.classes:
            return Scores(self.column, _logistic(self.expr), pl.Float64())
        each = self.expr.arr.eval(_logistic(pl.element()))
        return replace(self, expr=each, dtype=pl.Float64(), parts=())

    def softmax(self) -> "Scores":
        logits = self.expr.cast(pl.Array(pl.Float64, len(self.classes)))
        powers = (logits - logits.arr.max()).arr.eval(pl.element().exp())
        return replace(self, expr=powers / powers.arr.sum(), dtype=pl.Float64(), parts=())


def _logistic(logit: pl.Expr) -> pl.Expr:
    return 1 / (1 + (-logit.cast(pl.Float64)).exp())


def reaches(score: pl.Expr, dtype: pl.DataType, cutoff: float | pl.Expr) -> pl.Expr:
    """Compared in the score's own precision: a Float32 0.7 reaches a cutoff of 0.7."""
    limit = cutoff if isinstance(cutoff, pl.Expr) else pl.lit(cutoff, pl.Float64)
    return score >= limit.cast(dtype)
