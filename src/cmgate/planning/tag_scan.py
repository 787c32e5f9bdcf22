"""The plan for multilabel tables. Its cost follows the tags present, not rows times labels."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from cmgate.planning.main_scan import SIDES
from cmgate.planning.outputs.naming import Naming
from cmgate.planning.plan import ROWS, Key, Plan

_TAG = pl.Categorical(pl.Categories("tags", "cmgate"))


def tag_plan(
    plan: Plan, naming: Naming, renamed: pl.DataFrame | None = None, allowed: Sequence[str] = ()
) -> Plan:
    """Count each side's tags, those that a prediction has right, and the rows that match exactly.

    Sets are compared inside the scan, so each class must have one spelling by then. That is
    usually so. Otherwise `renamed` gives the class (`to`) of each plain `name`, and a prediction
    with a tag that is not `allowed` is invalid.
    """

    def as_set(key: Key) -> pl.Expr:
        tags = key.expr.cast(pl.List(pl.String)) if key.dtype == pl.Null else key.expr
        item = pl.element().cast(pl.String)
        if renamed is not None:
            item = (
                naming.name(item, pl.String()).replace(renamed["name"], renamed["to"]).drop_nulls()
            )
        return tags.list.eval(item.cast(_TAG)).list.unique()

    label = plan.outcomes["actual"]
    labelled, actual = label.expr.is_not_null(), pl.col("cmgate:actual")
    derived = {"cmgate:actual": as_set(label)}
    of_rows, of_tags = {"labelled": labelled}, {"actual": actual}
    for side in (side for side in SIDES if side in plan.outcomes):
        key, predicted = plan.outcomes[side], pl.col(f"cmgate:{side}")
        said = as_set(key)
        if allowed:  # silence counts as one tag of no class
            said = said.fill_null(pl.lit([""], pl.List(pl.String)).cast(pl.List(_TAG)))
        derived[f"cmgate:{side}"] = pl.when(labelled).then(said)
        right = actual.list.set_intersection(predicted)
        exact = (right.list.len() == actual.list.len()) & (right.list.len() == predicted.list.len())
        invalid = key.expr.is_null()
        if allowed:
            invalid |= predicted.list.eval(~pl.element().cast(pl.String).is_in(allowed)).list.any()
        of_rows |= {
            f"{side} invalid": invalid.fill_null(False),
            f"{side} exact": exact.fill_null(False),
        }
        of_tags |= {side: predicted, f"{side} right": right}
    outcomes = {name: Key(label.column, expr, pl.Boolean()) for name, expr in of_rows.items()}
    outcomes |= {name: Key(label.column, expr, pl.List(_TAG)) for name, expr in of_tags.items()}
    tallies = {ROWS: tuple(of_rows)} | {name: (name,) for name in of_tags}
    return replace(plan, derived=derived, outcomes=outcomes, tallies=tallies)
