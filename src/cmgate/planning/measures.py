"""What the main scan sums in each cell: rows, weights, and costs from a row's own columns."""

import polars as pl

from cmgate.expressions.columns import Columns
from cmgate.expressions.rules import Rule, unless
from cmgate.expressions.values import class_names
from cmgate.gate.model import Gate
from cmgate.metrics.counts import STEP

# The ceilings keep sums and squares from overflowing.
_MOST = {"count": 1e15, "weight": 1e50}
_MOST_COST = 1e50
_PROBLEMS = {
    "count": "whose count is missing, negative, not whole or above 1e15, which is the limit",
    "weight": "whose weight is missing, negative, infinite or above 1e50, which is the limit",
}


def size_measures(gate: Gate, columns: Columns) -> tuple[dict[str, pl.Expr], list[Rule]]:
    measures: dict[str, pl.Expr] = {}
    rules: list[Rule] = []
    for role, name in (("count", gate.columns.count), ("weight", gate.columns.weight)):
        if name is None:
            continue
        number = columns.number(name)
        value = number.expr.cast(pl.Float64)
        valid = value.is_between(0, _MOST[role])  # NaN is above every number in Polars
        if role == "count":
            valid &= value == value.floor()
        fix = f"Give every row a {role} of 0 or more, or leave such rows out with `where`."
        broken = unless(~valid.fill_null(False), number.rules)
        rules += [*number.rules, Rule(name, broken, number.expr, _PROBLEMS[role], fix)]
        if role == "count":
            measures["count"] = number.expr.cast(pl.Int64, strict=False)
        else:
            weight = value * measures["count"] if "count" in measures else value
            measures |= {"weight": weight, "weight_sq": weight * value, STEP: value}
    return measures, rules


def cost_names(entry: int | str) -> tuple[str, str, str, str]:
    """The measures of one entry of `costs`, or of the worst error on one actual class.

    They are the sum, the sum of squares, the largest size, and the rows that lack the cost.
    """
    name = f"cost {entry}" if isinstance(entry, int) else f"worst cost of {entry}"
    return name, f"{name}:squared", f"max:{name}", f"{name}:missing"


def row_costs(gate: Gate, columns: Columns) -> tuple[list[pl.Expr], list[Rule]]:
    """What each entry of `costs` would charge a row, per unit of weight."""
    costs: list[pl.Expr] = []
    rules: list[Rule] = []
    for entry in gate.costs:
        if isinstance(entry.cost, str):
            value = columns.numeric(entry.cost, "cost")
            number = value.expr.cast(pl.Float64)
            costs.append(pl.when(number.abs() <= _MOST_COST).then(number))
            rules += value.rules
        else:
            costs.append(pl.lit(entry.cost, pl.Float64))
    return costs, rules


def cost_measures(
    gate: Gate, columns: Columns, sizes: dict[str, pl.Expr]
) -> tuple[dict[str, pl.Expr], list[Rule]]:
    """Each SQL cost is summed in every cell. Its own cell is picked once the classes are known."""
    if not any(isinstance(entry.cost, str) for entry in gate.costs):
        return {}, []
    costs, rules = row_costs(gate, columns)
    summed: dict[int | str, pl.Expr] = {
        i: cost for i, cost in enumerate(costs) if isinstance(gate.costs[i].cost, str)
    }
    if gate.invalid_predictions == "wrong":
        actuals = class_names(entry.actual for entry in gate.costs)
        for actual in dict.fromkeys(actuals):
            own = [cost for cost, of in zip(costs, actuals, strict=True) if of == actual]
            known = pl.all_horizontal(cost.is_not_null() for cost in own)
            summed[str(actual)] = pl.when(known).then(pl.max_horizontal(*own, 0.0))
    measures: dict[str, pl.Expr] = {}
    for entry, cost in summed.items():
        weighted = cost * sizes[STEP] if STEP in sizes else cost
        total = weighted * sizes["count"] if "count" in sizes else weighted
        values = (total, total * weighted, weighted.abs(), cost.is_null().cast(pl.Int64))
        measures |= dict(zip(cost_names(entry), values, strict=True))
    return measures, rules
