"""Metrics of all segments at once."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import polars as pl

from cmgate.metrics.counts import Counts
from cmgate.metrics.definition import NEGATIVES, POSITIVES, PREDICTED_ROWS, Level, Wanted, divide
from cmgate.metrics.intervals.methods import cells

Columns = dict[Level, dict[str, pl.Expr]]  # expressions by name, at each level

# An entry for each segment, or for each segment and class.
ESTIMATES = pl.Schema(
    {
        "entry": pl.UInt32(),  # its row number, and its place in the arrays of a `Margin`
        "id": pl.UInt32(),
        "class": pl.String(),  # null for a metric of the whole matrix
        "rows": pl.Int64(),  # of the segment
        "value": pl.Float64(),
        "support": pl.Int64(),
        "positives": pl.Int64(),  # the rows labelled with the class
        "cause": pl.String(),  # why the value is null
        "witnesses": pl.Float64(),  # above 0 where the model, not the labels, left it so
        "overall": pl.Float64(),  # the class's value in the whole table
        "overall_miss_rate": pl.Float64(),  # how often rows like the witnesses are wrong there
    }
)
ENTRY_KEYS = ["id", "class"]


def aligned(entries: pl.DataFrame, frame: pl.DataFrame) -> pl.DataFrame:
    """The row of `frame` for each of these entries, in their order."""
    keys = entries.select(ENTRY_KEYS)
    return keys.join(frame, on=ENTRY_KEYS, how="left", nulls_equal=True, maintain_order="left")


def part(wanted: Wanted) -> str:
    """The column, of the classes and of the totals, from which a formula reads a metric."""
    return f"part:{wanted.key}"


def with_parts(counts: Counts, metrics: Iterable[Wanted]) -> Counts:
    """Add the `part` columns that these metrics read."""
    parts = {used.key: used for wanted in metrics for used in wanted.metric.parts}
    for used in parts.values():
        name, (level, value) = part(used), expression(used)
        classes, totals = counts.classes, counts.totals
        if used.of_class:
            classes = classes.with_columns(value.cast(pl.Float64).alias(name))
            pooled = expression(replace(used, average="micro"))[1]
            if set(pooled.meta.root_names()) <= set(totals.columns):
                totals = totals.with_columns(pooled.cast(pl.Float64).alias(name))
        else:
            found = _per_segment(counts, {level: {name: value.cast(pl.Float64)}}, None)[name]
            classes = classes.with_columns(found.gather(totals["id"].search_sorted(classes["id"])))
            totals = totals.with_columns(found)
        counts = replace(counts, classes=classes, totals=totals)
    return counts


def expression(wanted: Wanted) -> tuple[Level, pl.Expr]:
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
    counts = pl.col("present") if wanted.average == "macro" else cells(["tp", "fn"])
    weight = counts.cast(pl.Float64) * term.is_not_null()
    mean = divide((term * weight).sum(), weight.sum())
    if metric.uses:  # 0 may flatter a formula
        return "across", pl.when(~(value.is_null() & (weight > 0)).any()).then(mean)
    return "across", mean


def _per_segment(counts: Counts, columns: Columns, of: str | None) -> pl.DataFrame:
    """Evaluate expressions of each level, for one row per segment."""
    frames = [counts.totals.lazy().select("id", **columns.get("total", {}))]
    if "class" in columns and of is not None:
        frames.append(counts.of_class(of).lazy().select("id", **columns["class"]).drop("id"))
    if "across" in columns:
        across = counts.classes.lazy().group_by("id").agg(**columns["across"])
        aligned = frames[0].select("id").join(across, on="id", how="left", maintain_order="left")
        frames.append(aligned.drop("id"))
    return pl.concat(pl.collect_all(frames), how="horizontal")


def per_entry(counts: Counts, wanted: Wanted, of: str | None, columns: Columns) -> pl.DataFrame:
    """`id`, `class` and these columns. A metric of a class is of `of`, or else of each class."""
    if wanted.of_class and of is None:
        return counts.classes.select("id", "class", **columns["class"])
    named = pl.lit(of if wanted.of_class else None, pl.String)
    return _per_segment(counts, columns, of).with_columns(named.alias("class"))


def _prepared(counts: Counts, metrics: Iterable[Wanted], of: str | None) -> Counts:
    """A formula's parts must also stand beside a class where it does not occur."""
    formulas = [wanted for wanted in metrics if wanted.metric.uses]
    if formulas and of is not None:
        counts = counts.with_classes(counts.totals["id"], [of])
    return with_parts(counts, formulas)


def entry_values(counts: Counts, wanted: Wanted, of: str | None) -> pl.DataFrame:
    """`id`, `class` and `value`, for the entries of `estimates`."""
    level, value = expression(wanted)
    columns: Columns = {level: {"value": value.cast(pl.Float64)}}
    return per_entry(_prepared(counts, [wanted], of), wanted, of, columns)


def _unanswered(wanted: Wanted) -> pl.Expr:
    """How many of the rows that support the metric the model abstained on."""
    if wanted.support is PREDICTED_ROWS:
        return pl.col("abstained_n")
    if wanted.support is POSITIVES:
        return pl.col("unanswered_n")
    return pl.col("withheld_n") - (pl.col("unanswered_n") if wanted.support is NEGATIVES else 0)


def _causes(wanted: Wanted, level: Level, value: pl.Expr) -> dict[str, pl.Expr]:
    """Why a value is null, and how many rows the model had to get wrong to make it so."""
    metric, nothing = wanted.metric, pl.lit(0.0)
    silence = metric.silence
    if wanted.average in ("macro", "weighted") and not metric.uses:
        silence = None
    witnesses, miss_rate = (silence.witnesses, silence.miss_rate) if silence else (nothing, nothing)
    if level == "across" and wanted.average and silence:
        witnesses, miss_rate = witnesses.max(), miss_rate.max()
    unanswered = _unanswered(wanted)
    unanswered = unanswered.first() if level == "across" else unanswered
    cause = (
        pl.when(witnesses > 0).then(pl.lit(silence.reason if silence else None))
        .when(unanswered > 0).then(pl.lit("the model abstained on the rows that it needs"))
        .otherwise(pl.lit(metric.lacking))
    )  # fmt: skip
    return {
        "cause": pl.when(value.is_null()).then(cause),
        "witnesses": pl.max_horizontal(witnesses, unanswered) * value.is_null(),
        "miss_rate": miss_rate,
    }


def _table(
    counts: Counts,
    metrics: Iterable[Wanted],
    positive: str | None,
    column: Callable[[Wanted, Level, pl.Expr], pl.Expr],
) -> pl.DataFrame:
    columns: Columns = {}
    names = {f"={wanted.key}": wanted for wanted in metrics}  # a metric may be called `id`
    for name, wanted in names.items():
        level, value = expression(wanted)
        columns.setdefault(level, {})[name] = column(wanted, level, value)
    table = _per_segment(_prepared(counts, names.values(), positive), columns, positive)
    return pl.DataFrame({wanted.key: table[name] for name, wanted in names.items()})


def values(counts: Counts, metrics: Iterable[Wanted], positive: str | None) -> pl.DataFrame:
    """A row per segment and a column per metric; bare metrics of a class are of `positive`."""
    return _table(counts, metrics, positive, lambda _, __, value: value)


def causes(counts: Counts, metrics: Iterable[Wanted], positive: str | None) -> pl.DataFrame:
    """Like `values`, with the reason for each null."""
    return _table(counts, metrics, positive, lambda *metric: _causes(*metric)["cause"])


def class_values(counts: Counts, metrics: Iterable[Wanted]) -> pl.DataFrame:
    """A row per segment and class, and a column per metric."""
    metrics = list(metrics)
    classes = with_parts(counts, metrics).classes
    return classes.select("id", "class", **{w.key: expression(w)[1] for w in metrics})


def estimates(counts: Counts, wanted: Wanted, of: str | None) -> pl.DataFrame:
    """One metric with all that a verdict needs, as `ESTIMATES`."""
    level, value = expression(wanted)
    columns: Columns = {level: {"value": value.cast(pl.Float64), **_causes(wanted, level, value)}}
    columns.setdefault(level if wanted.of_class else "total", {}).update(
        rows=pl.col("predicted_rows" if wanted.support is PREDICTED_ROWS else "rows"),
        support=wanted.support.rows,
        positives=pl.col("support") if wanted.of_class else pl.lit(None),
    )
    undefined = pl.col("value").is_null()
    frame = per_entry(_prepared(counts, [wanted], of), wanted, of, columns).with_columns(
        pl.col("witnesses").fill_null(0),
        pl.col("cause").fill_null(pl.when(undefined).then(pl.lit(wanted.metric.lacking))),
    )
    # A model that is silent overall gives no rate to go by.
    rate = pl.when(~undefined).then("miss_rate")
    overall = frame.filter(id=0).select("class", overall="value", overall_miss_rate=rate)
    frame = frame.join(overall, on="class", how="left", nulls_equal=True, maintain_order="left")
    return frame.with_row_index("entry").select(pl.col(n).cast(t) for n, t in ESTIMATES.items())
