"""What later tables are expected to hold."""

from typing import Any

import polars as pl

from cmgate.expressions.names import find_column
from cmgate.gate.model import Gate
from cmgate.matrices.scanned import ScannedTable
from cmgate.propose.checks import ROWS_TO_RECUR
from cmgate.propose.columns import recurs


def expectations(gate: Gate, table: ScannedTable) -> dict[str, dict[str, Any]]:
    """The gate's `expect`, with `present` for values too common to be absent by chance.

    A check by a column says nothing of a value that no row has, so a lost country would pass.
    """
    expect = {name: own.model_dump(exclude_defaults=True) for name, own in gate.expect.items()}
    for column, values in _common_values(gate, table).items():
        if len(values) and recurs(column, values):
            own = expect.setdefault(find_column(column, expect) or column, {})
            own.setdefault("present", values.to_list())
    return expect


def _common_values(gate: Gate, table: ScannedTable) -> dict[str, pl.Series]:
    measured = table.measured[0]
    segments = measured.segments.frame
    worth = measured.effective_rows()
    common = segments.filter((segments["rows"] if worth is None else worth) >= ROWS_TO_RECUR)
    pairs = common.select("by", "values").explode("by", "values", empty_as_null=False).drop_nulls()
    sliced = dict.fromkeys(column for slicing in gate.slicings for column in slicing)
    found = {
        column: pairs.filter(by=column)["values"].unique(maintain_order=True)
        for column in sliced
        if not find_column(column, gate.bins)
    }
    label = table.plan.outcomes["actual"]
    as_stored = label.expr.meta.is_column() and not (gate.classes or gate.class_names)
    if measured.classes.task == "multiclass" and as_stored and not gate.label_table:
        independent = 1 if worth is None else worth[0] / segments["rows"][0]
        enough = pl.col("support") * independent >= ROWS_TO_RECUR
        found[label.column] = measured.counts.classes.filter(enough, id=0)["class"]
    return found
