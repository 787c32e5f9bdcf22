"""A check's explanation, from the counts that judged it: confusions, segments and traffic mix."""

from collections.abc import Iterator, Sequence
from typing import cast

import polars as pl

from cmgate.explain.blame import (
    MISTAKES,
    MOVED,
    amounts,
    by_cell,
    of_one_class,
)
from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.metrics import evaluate
from cmgate.metrics.definition import Wanted
from cmgate.metrics.intervals.methods import cells
from cmgate.metrics.score_entries import MeanMetric
from cmgate.metrics.summing import membership
from cmgate.result.run_result import Carrier, Confusion, Explanation, Shift
from cmgate.verdicts.limits import Limit

_MOST = 10  # of each list
_weight = pl.col("weight")


def explanation(
    limit: Limit, measurement: Comparison, blame: pl.DataFrame, slicings: Sequence[Sequence[str]]
) -> Explanation:
    """`blame` holds the limit's breaching entries; `slicings` are all that were measured."""
    own, measured = limit.check.slicing, measurement.candidate
    parents = blame.select(parent_values="values", parent="id").unique()
    finer = [
        [*own, *(column for column in slicing if column not in own)]
        for slicing in slicings
        if set(slicing) > set(own) or (set(slicing) == set(own) and parents.height > 1)
    ]
    found = Explanation(confusions=[], segments=[], shifts=[])
    errors = blame.filter(pl.col("cell").is_in([*MISTAKES, "invalid"]))
    if limit.wanted.metric.better and errors.height:
        found["confusions"] = _confusions(measured, errors)
        families = [_family(measured, slicing, parents) for slicing in finer]
        found["segments"] = _carriers(limit.wanted, measured, errors, families)
    if blame["class"].n_unique() == 1 and (limit.kind == "change" or not measurement.paired):
        shifts = _shifts(limit.wanted, measurement, blame["class"][0], finer, parents)
        found["shifts"] = sorted(shifts, key=lambda shift: -abs(round(shift["mix"], 12)))[:_MOST]
    return found


def _family(measured: Evaluation, slicing: Sequence[str], parents: pl.DataFrame) -> pl.DataFrame:
    """The segments of a slicing that lie in one of the `parent` segments."""
    segments = measured.segments.slicing(slicing).select("id", "values")
    leading = pl.col("values").list.head(len(parents["parent_values"][0]))
    return segments.with_columns(parent_values=leading).join(
        parents, on="parent_values", nulls_equal=True
    )


def _matrix(measured: Evaluation, errors: pl.DataFrame) -> pl.DataFrame | None:
    """The confusion matrices that the errors are in, where those were counted."""
    cell, matrix, names = errors["cell"][0], measured.matrix, measured.classes.names
    if matrix is None or cell == "invalid":
        return None
    if not cell.startswith(MOVED):
        return matrix if "weight" in matrix else matrix.with_columns(weight=pl.col("count"))
    if len(names) != 2:
        return None
    other = pl.col("actual").replace_strict(names, names[::-1])
    return amounts(measured, "to_fn").rename({"class": "actual"}).with_columns(predicted=other)


def _confused(matrix: pl.DataFrame, errors: pl.DataFrame, family: pl.DataFrame) -> pl.DataFrame:
    """The cells of these segments' matrices that hold errors. One that two classes share is one."""
    matrix = matrix.join(family.select("id", "parent"), on="id").with_row_index("at")
    actual, predicted, parts = pl.col("actual"), pl.col("predicted"), []
    for cell, places in by_cell(errors):
        holds, of = membership(cell.removeprefix(MOVED), actual, predicted, predicted)
        keys = {"parent": "id"} | ({"of": "class"} if of_one_class(cell) else {})
        held = matrix.filter(holds, _weight > 0).with_columns(of=of)
        parts.append(held.join(places.select(**keys), on=list(keys), how="semi"))
    return pl.concat(parts).unique("at")


def _confusions(measured: Evaluation, errors: pl.DataFrame) -> list[Confusion]:
    if (matrix := _matrix(measured, errors)) is None:
        return []
    confused = _confused(matrix, errors, errors.select("id", parent="id").unique())
    commonest = (
        confused.group_by("actual", "predicted")
        .agg(pl.col("count", "weight").sum())
        .select("actual", "predicted", "count", share=_weight / _weight.sum())
        .sort("share", "actual", "predicted", descending=[True, False, False])
    )
    return cast(list[Confusion], commonest.head(_MOST).to_dicts())


def _held(measured: Evaluation, errors: pl.DataFrame, family: pl.DataFrame) -> pl.DataFrame:
    """The `count` and `weight` of the errors in each segment of a family."""
    if (matrix := _matrix(measured, errors)) is not None:
        held = _confused(matrix, errors, family)
    else:
        on = ["parent", "class"]
        held = pl.concat(
            amounts(measured, cell)
            .join(family.select("id", "parent"), on="id")
            .join(places.select("class", parent="id"), on=on, how="semi", nulls_equal=True)
            for cell, places in by_cell(errors)
        )
    return held.group_by("id").agg(pl.col("count", "weight").sum())


def _population(wanted: Wanted, measured: Evaluation, of: str | None) -> pl.Series:
    """In each segment, the weight of the rows that the metric is taken over."""
    below = wanted.metric.hits + wanted.metric.misses
    if not below or (wanted.metric.level == "class" and of is None):
        return measured.counts.totals["total"]
    table = measured.counts.totals if of is None else measured.counts.of_class(of)
    return table.select(cells(below)).to_series()


def _carriers(
    wanted: Wanted, measured: Evaluation, errors: pl.DataFrame, families: Sequence[pl.DataFrame]
) -> list[Carrier]:
    """The segments with more than their share of the errors, by how much more."""
    if not families:
        return []
    of = errors["class"][0] if errors["class"].n_unique() == 1 else None
    population = pl.lit(_population(wanted, measured, of)).gather("id")
    shares = pl.concat(
        family.join(_held(measured, errors, family), on="id", how="left").select(
            "id",
            errors="count",
            share=_weight / _weight.sum(),
            row_share=population / population.sum(),
        )
        for family in families
    )
    excess = (pl.col("share") - pl.col("row_share")).round(9)
    worst = shares.filter(excess.is_finite(), excess > 0).sort(-excess, "id").head(_MOST)
    labels = measured.segments.frame["label"].gather(worst["id"])
    return cast(list[Carrier], worst.drop("id").insert_column(0, labels).to_dicts())


def _is_mean(wanted: Wanted) -> bool:
    """Whether the metric of a whole is the mean of its parts, weighted by their populations."""
    metric = wanted.metric
    binned = isinstance(metric, MeanMetric) and metric.folded_in_bins
    other = metric.is_count or metric.adds_up or metric.uses or binned
    of_rows = metric.level == "total" and not other
    return of_rows or bool(metric.hits and not wanted.average)


def _shifts(
    wanted: Wanted,
    measurement: Comparison,
    of: str | None,
    slicings: Sequence[Sequence[str]],
    parents: pl.DataFrame,
) -> Iterator[Shift]:
    """Kitagawa's split. A segment on one side only has no change within it, so it is all mix."""
    baseline = measurement.baseline
    if baseline is None or baseline.lacks(wanted) or not (_is_mean(wanted) and slicings):
        return
    sides = [(measurement.candidate, of), (baseline, of and (baseline.classes.find(of) or of))]
    figures = [
        pl.DataFrame(
            {
                "weight": _population(wanted, side, name),
                "rate": evaluate.values(side.counts, [wanted], name).to_series(),
            }
        )
        for side, name in sides
    ]
    for slicing in filter(baseline.segments.has, slicings):
        families = [_family(side, slicing, parents) for side, _ in sides]
        now, then = (
            family.select("values")
            .hstack(table[family["id"]])
            .filter(_weight > 0)
            .with_columns(_weight / _weight.sum())
            for family, table in zip(families, figures, strict=True)
        )
        if now.is_empty() or then.is_empty():
            continue
        both = now.join(then, on="values", how="full", nulls_equal=True, suffix="_then")
        both = both.sort(pl.all().exclude("values", "values_then"))  # so that sums repeat exactly
        share, was = _weight.fill_null(0), pl.col("weight_then").fill_null(0)
        rate, before = pl.coalesce("rate", "rate_then"), pl.coalesce("rate_then", "rate")
        mix, within = both.select(
            mix=((share - was) * (rate + before) / 2).sum(),
            within=((share + was) / 2 * (rate - before)).sum(),
        ).row(0)
        yield Shift(by=list(slicing), change=mix + within, mix=mix, within=within)
