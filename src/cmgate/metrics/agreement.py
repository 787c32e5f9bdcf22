"""Agreement beyond chance: MCC and the kappas, as aggregations across a segment's classes."""

import polars as pl

from cmgate.metrics.counts import difference, farthest
from cmgate.metrics.definition import divide

tp = pl.col("tp")
_actual, _predicted = tp + pl.col("fn"), tp + pl.col("fp")
_position = pl.col("position").cast(pl.Float64)


def _agreement() -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    """The total, the agreement expected by chance, and the agreement beyond it, both x total."""
    total, chance = _actual.sum(), (_actual * _predicted).sum()
    return total, chance, tp.sum() * total - chance


def mcc(_: float) -> pl.Expr:
    total, _chance, excess = _agreement()
    invalid = difference(total, _predicted.sum())  # one more class among the predictions
    of_labels = difference(total**2, (_actual**2).sum())
    of_predictions = difference(total**2, (_predicted**2).sum() + invalid**2)
    return divide(excess, (of_labels * of_predictions).sqrt())


def kappa(_: float) -> pl.Expr:
    total, chance, excess = _agreement()
    return divide(excess, difference(total**2, chance))


def _weighted_kappa(off_by: pl.Expr, from_predictions: pl.Expr, power: int) -> pl.Expr:
    """`from_predictions` adds up how far each class is from all the valid predictions."""
    invalid = difference(_actual.sum(), _predicted.sum())
    worst = farthest(_position, pl.col("labels")) ** power
    by_chance = (_actual * (from_predictions + invalid * worst)).sum()
    return 1 - divide(off_by.sum() * _actual.sum(), by_chance)


def kappa_linear(_: float) -> pl.Expr:
    # The classes are in order, so running totals split the predictions into lower and higher.
    signed = (2 * mass.cum_sum() - mass.sum() for mass in (_predicted, _predicted * _position))
    rows, positions = signed
    return _weighted_kappa(pl.col("off_by"), _position * rows - positions, power=1)


def kappa_quadratic(_: float) -> pl.Expr:
    centre = divide((_predicted * _position).sum(), _predicted.sum()).fill_null(0)
    squares = (_position - centre) ** 2
    distances = squares * _predicted.sum() + (squares * _predicted).sum()
    return _weighted_kappa(pl.col("off_by_squared"), distances, power=2)
