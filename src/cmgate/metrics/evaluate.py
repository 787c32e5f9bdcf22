"""Metrics of all segments at once."""

from collections.abc import Callable, Iterable

import polars as pl

from cmgate.metrics.counts import Counts
from cmgate.metrics.definition import Level, Wanted, divide
from cmgate.metrics.intervals.methods import cells, with_context
from cmgate.result.run_result import Task

_Columns = dict[Level, dict[str, pl.Expr]]


def _formula(wanted: Wanted) -> tuple[Level, pl.Expr]:
    """The level at which a metric is computed, and its expression there."""
    metric = wanted.metric
    if metric.value is None:
        value = pl.col(wanted.key if wanted.average == "micro" else wanted.bare.key)
    else:
        value = metric.value(wanted.argument)
    if wanted.average is None or wanted.average == "micro":
        return "total" if wanted.average else metric.level, value
    # As in scikit-learn, 0/0 counts as 0; but a class with no ranking is left out.
    term = pl.when("present").then(value if metric.value is None else value.fill_null(0))
    if wanted.average == "macro":
        return "across", term.mean()
    weight = cells(["tp", "fn"]) * term.is_not_null()
    return "across", divide((term * weight).sum(), weight.sum())


def _per_segment(counts: Counts, columns: _Columns, of: str | None) -> pl.DataFrame:
    """Evaluate expressions of each level, for one row per segment."""
    frames = [counts.totals.lazy().select("id", "rows", **columns.get("total", {}))]
    if "class" in columns and of is not None:
        frames.append(counts.of_class(of).lazy().select("id", **columns["class"]).drop("id"))
    if "across" in columns:
        across = counts.classes.lazy().group_by("id").agg(**columns["across"])
        aligned = frames[0].select("id").join(across, on="id", how="left", maintain_order="left")
        frames.append(aligned.drop("id"))
    return pl.concat(pl.collect_all(frames), how="horizontal")


def _causes(wanted: Wanted, value: pl.Expr) -> dict[str, pl.Expr]:
    """Why a value is null, and how many rows the model had to get wrong to make it so."""
    silence = wanted.metric.silence
    lacking = pl.lit(wanted.metric.lacking)
    if silence is None or wanted.average in ("macro", "weighted"):
        nothing = pl.lit(0.0)
        return {
            "cause": pl.when(value.is_null()).then(lacking),
            "witnesses": nothing,
            "miss_rate": nothing,
        }
    cause = pl.when(silence.witnesses > 0).then(pl.lit(silence.reason)).otherwise(lacking)
    return {
        "cause": pl.when(value.is_null()).then(cause),
        "witnesses": silence.witnesses * value.is_null(),
        "miss_rate": silence.miss_rate,
    }


def _table(
    counts: Counts,
    metrics: Iterable[Wanted],
    positive: str | None,
    column: Callable[[Wanted, pl.Expr], pl.Expr],
) -> pl.DataFrame:
    columns: _Columns = {}
    names = {f"={wanted.key}": wanted for wanted in metrics}  # `rows` is also a metric
    for name, wanted in names.items():
        level, value = _formula(wanted)
        columns.setdefault(level, {})[name] = column(wanted, value)
    table = _per_segment(counts, columns, positive)
    return pl.DataFrame({wanted.key: table[name] for name, wanted in names.items()})


def values(counts: Counts, metrics: Iterable[Wanted], positive: str | None) -> pl.DataFrame:
    """A row per segment and a column per metric; bare metrics of a class are of `positive`."""
    return _table(counts, metrics, positive, lambda _, value: value)


def causes(counts: Counts, metrics: Iterable[Wanted], positive: str | None) -> pl.DataFrame:
    """Like `values`, with the reason for each null."""
    return _table(counts, metrics, positive, lambda wanted, value: _causes(wanted, value)["cause"])


def class_values(counts: Counts, metrics: Iterable[Wanted]) -> pl.DataFrame:
    """A row per segment and class, and a column per metric."""
    return counts.classes.select("id", "class", **{w.key: _formula(w)[1] for w in metrics})


def estimates(counts: Counts, wanted: Wanted, task: Task, of: str | None) -> pl.DataFrame:
    """One metric with all that a verdict needs; a metric of a class, of `of` or else of each.

    The columns are `id`, `class`, `rows`, `value`, `support`, `cause`, `witnesses` (above 0 where
    the model left it undefined) and `miss_rate`; the class's `overall` value and
    `overall_miss_rate`; and those of `Shares` if it has an interval.
    """
    frame = _estimates(counts, wanted, task, of)
    # A model that is silent overall gives no rate to go by.
    rate = pl.when(pl.col("value").is_not_null()).then("miss_rate")
    overall = frame.filter(id=0).select("class", overall="value", overall_miss_rate=rate)
    return frame.join(overall, on="class", how="left", nulls_equal=True, maintain_order="left")


def _estimates(counts: Counts, wanted: Wanted, task: Task, of: str | None) -> pl.DataFrame:
    level, value = _formula(wanted)
    columns: _Columns = {level: {"value": value.cast(pl.Float64), **_causes(wanted, value)}}
    columns.setdefault(level if wanted.of_class else "total", {})["support"] = wanted.support.rows
    if evidence := wanted.evidence(task):
        counts = with_context(counts)
        shares = evidence.columns(value, wanted.argument)
        columns.setdefault(evidence.level or level, {}).update(shares)
    if wanted.of_class and of is None:
        return counts.classes.select("id", "class", "rows", **columns["class"])
    named = pl.lit(of if wanted.of_class else None, pl.String)
    return _per_segment(counts, columns, of).with_columns(
        named.alias("class"),
        pl.col("witnesses").fill_null(0),
        pl.col("cause").fill_null(
            pl.when(pl.col("value").is_null()).then(pl.lit(wanted.metric.lacking))
        ),
    )
