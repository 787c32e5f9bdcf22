"""The plan for multilabel tables. Its cost follows the tags present, not rows times labels.

The tally of rows is keyed by `labelled`, by each side's `invalid`, `hits` and `misses`, and for two
models by `moved`. There is a tally of tags for `actual`, for each side, for the tags that a side
has `right`, and for two models for those that `both` give. With `abstain`, every tally is also
keyed by each side's `abstained`.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from cmgate.metrics.counts import BUCKET
from cmgate.planning.main_scan import SIDES, outcome_column
from cmgate.planning.outputs.naming import Naming
from cmgate.planning.plan import ROWS, Key, Plan

_TAG = pl.Categorical(pl.Categories("tags", "cmgate"))


def tag_plan(
    plan: Plan, naming: Naming, renamed: pl.DataFrame | None = None, allowed: Sequence[str] = ()
) -> Plan:
    """Sets are compared inside the scan, so each class must have one spelling by then.

    That is usually so. Otherwise `renamed` gives the class (`to`) of each `name`, and a prediction
    with a tag that is not `allowed` is invalid.
    """

    def as_set(tags: pl.Expr) -> pl.Expr:
        item = pl.element().cast(pl.String)
        if renamed is not None:
            name = naming.name(item, pl.String())
            item = name.replace(renamed["name"], renamed["to"]).drop_nulls()
        return tags.list.eval(item.cast(_TAG)).list.unique()

    sides = [side for side in SIDES if side in plan.outcomes]
    label, actual = _tags(plan, "actual"), pl.col(outcome_column("actual"))
    derived = {outcome_column("actual"): as_set(label)}
    flags, shared = {"labelled": label.is_not_null()}, {}
    sizes, tags = {}, {"actual": actual}
    for side in sides:
        given, predicted = _tags(plan, side), pl.col(outcome_column(side))
        said, invalid = as_set(given), given.is_null()
        if allowed:  # silence counts as one tag of no class
            said = said.fill_null(pl.lit([""], pl.List(pl.String)).cast(pl.List(_TAG)))
            invalid |= predicted.list.eval(~pl.element().cast(pl.String).is_in(allowed)).list.any()
        if naming.abstain:
            shared[f"{side} abstained"] = abstains(given, naming)
            said = pl.when(shared[f"{side} abstained"]).then(said.list.head(0)).otherwise(said)
        derived[outcome_column(side)] = said
        right = actual.list.set_intersection(predicted)
        flags[f"{side} invalid"] = invalid.fill_null(False)
        sizes[f"{side} hits"] = right.list.len()
        sizes[f"{side} misses"] = actual.list.len() + predicted.list.len() - 2 * right.list.len()
        tags |= {side: predicted, f"{side} right": right}
    if len(sides) == 2:
        candidate, baseline = (tags[side] for side in sides)
        both = candidate.list.set_intersection(baseline)
        tags |= {"both": both, "both right": actual.list.set_intersection(both)}
        sizes["moved"] = candidate.list.set_symmetric_difference(baseline).list.len()

    column = plan.outcomes.get("actual", plan.outcomes["predicted"]).column
    typed = ((flags | shared, pl.Boolean()), (sizes, pl.UInt32()), (tags, pl.List(_TAG)))
    outcomes = {name: Key(column, e, dtype) for each, dtype in typed for name, e in each.items()}
    every = [*shared]
    if BUCKET in plan.outcomes:
        outcomes[BUCKET] = plan.outcomes[BUCKET]
        every.append(BUCKET)
    tallies = {ROWS: (*flags, *sizes, *every)} | {name: (name, *every) for name in tags}
    tallies |= {name: (*tallies[name], "labelled") for name in (*sides, "both") if name in tags}
    return replace(plan, derived=derived, outcomes=outcomes, tallies=tallies)


def _tags(plan: Plan, outcome: str) -> pl.Expr:
    """Null where the table has no such column, or one without a type."""
    key = plan.outcomes.get(outcome)
    if key is not None and key.dtype != pl.Null:
        return key.expr
    other = next(key for key in plan.outcomes.values() if key.dtype.is_nested()).expr
    return pl.when(other.is_null() & other.is_not_null()).then(other)


def abstains(tags: pl.Expr, naming: Naming) -> pl.Expr:
    """Whether the only tag is one of `abstain`."""
    only = pl.when(tags.list.len() == 1).then(tags.list.first()).cast(pl.String)
    return naming.name(only, pl.String()).is_in(list(naming.abstain)).fill_null(False)
