"""The fairness table of an audit: each group's rates against those of a reference group."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from cmgate.errors import ConfigError, listing, quoted, suggestion
from cmgate.matrices.evaluation import Evaluation
from cmgate.metrics.definition import Wanted
from cmgate.metrics.intervals.differences import independent, ratio
from cmgate.metrics.intervals.methods import cells
from cmgate.metrics.registry import find
from cmgate.pipeline.request import Reference, Request
from cmgate.result.frames import FAIRNESS
from cmgate.verdicts.selection import matching

_RATES = ("selection_rate", "recall", "false_positive_rate", "false_negative_rate", "precision")
_IS_NAMED = pl.col("values").list.drop_nulls().list.len() == pl.col("values").list.len()


def fairness_table(
    measured: Evaluation, focus: Sequence[Wanted], request: Request, confidence: float
) -> pl.DataFrame:
    usual = [] if request.metrics or not measured.classes.positive else map(find, _RATES)
    metrics = [wanted for wanted in usual if not measured.lacks(wanted)] or focus
    frames = [
        frame
        for reference in request.references
        for wanted in metrics
        for frame in _against(measured, wanted, reference, request.min_support, confidence)
    ]
    return pl.concat([pl.DataFrame(schema=FAIRNESS), *frames], how="diagonal_relaxed")


def _against(
    measured: Evaluation, wanted: Wanted, reference: Reference, min_support: int, confidence: float
) -> Iterator[pl.DataFrame]:
    """One metric in each group. Nothing, if no group has a value to be the highest."""
    of = measured.classes.positive
    segments = measured.segments.slicing(reference.columns).select("id", "values")
    groups = segments.join(measured.estimates(wanted, of), on="id", maintain_order="left")
    if reference.values is None:
        able = groups.filter(_IS_NAMED, pl.col("support") >= min_support).drop_nulls("value")
        held_against = able.sort("value", "support", descending=True, maintain_order=True).head(1)
    else:
        held_against = _named(groups, reference)
    if held_against.is_empty():
        return
    held_against = held_against[np.zeros(groups.height, np.int64)]  # once for each group
    value, theirs = pl.col("value"), pl.lit(held_against["value"])
    table = groups.select(
        "id",
        "value",
        reference=pl.lit(held_against["id"][0], pl.UInt32),
        metric=pl.lit(wanted.key),
        gap=value - theirs,
        ratio=pl.when(theirs > 0).then(value / theirs),
    )
    if wanted.name == "selection_rate" and of is not None:
        # `chosen` are the rows predicted as the class that have no label.
        selected = measured.counts.of_class(of).select(cells(["tp", "fp", "chosen"], "_n"))
        table = table.with_columns(count=selected[groups["id"]].to_series().round().cast(pl.Int64))
    if wanted.has_interval:
        table = _with_intervals(table, measured, wanted, (groups, held_against), confidence)
    yield table


def _named(groups: pl.DataFrame, reference: Reference) -> pl.DataFrame:
    columns, values = reference.columns, reference.values or ()
    selection = {column: [value] for column, value in zip(columns, values, strict=True)}
    found = groups.filter(matching(groups, columns, selection))
    if found.is_empty():
        named, known = ", ".join(map(str, values)), groups["values"].list.join(", ")
        raise ConfigError(
            f"No row has the reference {quoted(named)} in {listing(columns)}; the values found are"
            f" {listing(known.filter(known != ''))}.{suggestion(named, known.head(1000))}"
        )
    return found


def _with_intervals(
    table: pl.DataFrame,
    measured: Evaluation,
    wanted: Wanted,
    sides: tuple[pl.DataFrame, pl.DataFrame],
    confidence: float,
) -> pl.DataFrame:
    """Each is two-sided, and takes no account of the number of groups."""
    (groups, reference), of = sides, measured.classes.positive
    own = measured.margin(wanted, of, groups)
    theirs = measured.margin(wanted, of, reference)
    of_ratio, tail = independent(own, theirs, ratio), (1 - confidence) / 2
    has_ratio = pl.col("ratio").is_not_null() & (pl.col("id") != pl.col("reference"))
    ends = {}
    for end, upper in (("low", False), ("high", True)):
        ends[end] = _known(own.bound(tail, upper), pl.col("value").is_not_null())
        ends[f"ratio_{end}"] = _known(of_ratio(tail, upper), has_ratio)
    return table.with_columns(**ends)


def _known(bounds: np.ndarray, defined: pl.Expr) -> pl.Expr:
    values = pl.lit(pl.Series(bounds))
    return pl.when(defined, values.is_finite()).then(values)
