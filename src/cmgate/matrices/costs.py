"""A gate's `costs`, by the positions of a table's classes."""

import polars as pl

from cmgate.errors import ConfigError, listing, quoted
from cmgate.gate.model import Gate
from cmgate.matrices.classes import Classes


def costs_of(gate: Gate, classes: Classes) -> dict[tuple[int, int], float]:
    """(actual, predicted) -> cost"""
    costs = {}
    for i, cost in enumerate(gate.costs):
        actual, predicted = classes.find(cost.actual), classes.find(cost.predicted)
        if actual is None or predicted is None:
            unknown = cost.predicted if actual else cost.actual
            raise ConfigError(
                f"{gate.locate('costs', i)}{quoted(unknown)} is not among the classes"
                f" {listing(classes.names)}. Fix it, or add it to `classes`."
            )
        costs[classes.names.index(actual), classes.names.index(predicted)] = cost.cost
    return costs


def cell_cost(gate: Gate, classes: Classes) -> pl.Expr | None:
    """Of `actual` and `predicted`. A prediction of no class costs as much as the worst error."""
    if not (costs := costs_of(gate, classes)):
        return None
    size = len(classes.names)
    table: dict[int, float] = {}
    for (actual, predicted), cost in costs.items():
        row = actual * (size + 1)
        table |= {row + predicted: cost, row + size: max(table.get(row + size, 0.0), cost)}
    cell = pl.col("actual").cast(pl.Int64) * (size + 1) + pl.col("predicted").fill_null(size)
    return cell.replace_strict(table, default=0.0, return_dtype=pl.Float64)
