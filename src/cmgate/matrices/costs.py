"""A gate's `costs`, by the positions of a table's classes."""

import polars as pl

from cmgate.errors import ConfigError, DataError, counted, listing, quoted
from cmgate.expressions.values import class_names
from cmgate.gate.model import Gate
from cmgate.matrices.classes import Classes
from cmgate.metrics.counts import COST, COST_SQ, COST_STEP, STEP
from cmgate.planning.measures import cost_names

_ACTUAL, _PREDICTED = pl.col("actual"), pl.col("predicted")


def cost_cells(gate: Gate, classes: Classes) -> list[tuple[int, int]]:
    """The actual and the predicted class of each entry."""
    cells = []
    for i, cost in enumerate(gate.costs):
        actual, predicted = classes.find(cost.actual), classes.find(cost.predicted)
        if actual is None or predicted is None:
            unknown = cost.predicted if actual else cost.actual
            raise ConfigError(
                f"{gate.locate('costs', i)}{quoted(unknown)} is not among the classes"
                f" {listing(classes.names)}. Fix it, or add it to `classes`."
            )
        cell = classes.names.index(actual), classes.names.index(predicted)
        if cell in cells:
            raise ConfigError(f"{gate.locate('costs', i)}a cell has two costs. Keep one.")
        cells.append(cell)
    return cells


def costs_of(gate: Gate, classes: Classes) -> dict[tuple[int, int], float]:
    """(actual, predicted) -> cost. Empty if any cost is SQL."""
    cells = cost_cells(gate, classes)
    numbers = [entry.cost for entry in gate.costs if not isinstance(entry.cost, str)]
    return dict(zip(cells, numbers, strict=True)) if len(numbers) == len(cells) else {}


def cell_cost(gate: Gate, classes: Classes) -> pl.Expr | None:
    """Of `actual` and `predicted`. A prediction of no class costs as much as the worst error."""
    if not (costs := costs_of(gate, classes)):
        return None
    size = len(classes.names)
    table: dict[int, float] = {}
    for (actual, predicted), cost in costs.items():
        row = actual * (size + 1)
        table |= {row + predicted: cost, row + size: max(table.get(row + size, 0.0), cost)}
    cell = _ACTUAL.cast(pl.Int64) * (size + 1) + _PREDICTED.fill_null(size)
    return cell.replace_strict(table, default=0.0, return_dtype=pl.Float64)


def with_row_costs(cells: pl.DataFrame, gate: Gate, classes: Classes, table: str) -> pl.DataFrame:
    """Where costs are SQL, each cell's own: `COST`, `COST_SQ` and `COST_STEP`."""
    if not any(isinstance(entry.cost, str) for entry in gate.costs):
        return cells
    choices: list[tuple[pl.Expr, int | str, float | str]] = []
    for i, (actual, predicted) in enumerate(cost_cells(gate, classes)):
        entry = gate.costs[i]
        choices.append((_ACTUAL.eq(actual) & _PREDICTED.eq(predicted), i, entry.cost))
        if cost_names(worst := str(class_names([entry.actual])[0]))[0] in cells:
            no_class = _ACTUAL.eq(actual) & _PREDICTED.is_null() & pl.col("invalid")
            choices.append((no_class, worst, f"the worst error on class {worst}"))

    picked: dict[str, list[pl.Expr]] = {COST: [], COST_SQ: [], COST_STEP: []}
    for holds, name, cost in choices:
        if isinstance(cost, str):
            *sums, missing = map(pl.col, cost_names(name))
            _need_costs(cells.filter(holds, id=0).select(missing.sum()).item(), cost, table)
        else:
            sums = _of_constant(cost, weighted="weight" in cells)
        for options, value in zip(picked.values(), sums, strict=True):
            options.append(pl.when(holds).then(value))
    return cells.with_columns(**{name: pl.coalesce(*each, 0.0) for name, each in picked.items()})


def _of_constant(cost: float, weighted: bool) -> list[pl.Expr]:
    weight, squared = map(pl.col, ("weight", "weight_sq") if weighted else ("count", "count"))
    return [
        weight * cost,
        squared * cost**2,
        (pl.col(STEP) if weighted else pl.lit(1.0)) * abs(cost),
    ]


def _need_costs(missing: int, cost: str, table: str) -> None:
    if missing:
        raise DataError(
            f"{table}: the cost {quoted(cost)} is missing or infinite on {counted(missing, 'row')}"
            " that it applies to. Fill the values in, or write the cost as coalesce(amount, 0)."
        )
