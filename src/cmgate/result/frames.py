"""The columns of a result's frames, and the long table made from them."""

from collections.abc import Sequence

import polars as pl

_TEXTS = pl.List(pl.String)

# Overall first, then slicing by slicing, each in its natural order (bins by size, time by time).
SEGMENTS = pl.Schema(
    {
        "id": pl.UInt32(),  # its row number; 0 is overall
        "by": _TEXTS,  # the segment columns
        "values": _TEXTS,  # its value in each
        "label": pl.String(),  # see `segment_columns`
        "rows": pl.Int64(),
        "support": pl.Int64(),  # of the first metric in focus
        "missing_label": pl.Int64(),
        "invalid_prediction": pl.Int64(),
        "weight": pl.Float64(),  # of all its rows; null without weights
        "max_weight": pl.Float64(),
        "effective_rows": pl.Float64(),  # what its rows are worth; null without clusters
    }
)

# The cells that are not empty; a Float64 `weight` follows if rows are weighted. A null `predicted`
# is an invalid prediction. Multilabel results, and those of scores alone, have no cells. In an
# estimated run, `count` is a sum of probabilities, and so a Float64.
MATRIX = pl.Schema(
    {"id": pl.UInt32(), "actual": pl.String(), "predicted": pl.String(), "count": pl.Int64()}
)

# Then a column per metric: support, tp, fp, fn, tn, precision, recall, f1 and the rest. A segment
# lists the classes among its labels or predictions; overall, and in a binary table, all of them.
PER_CLASS = pl.Schema({"id": pl.UInt32(), "class": pl.String()})

# `audit --reference`: each segment of the reference's column against the reference.
FAIRNESS = pl.Schema(
    {
        "id": pl.UInt32(),
        "reference": pl.UInt32(),  # the id of the reference segment
        "metric": pl.String(),
        "value": pl.Float64(),
        "gap": pl.Float64(),  # value minus the reference's
        "ratio": pl.Float64(),
        "count": pl.Int64(),  # for selection_rate: the rows selected
        "low": pl.Float64(),  # the interval of `value`
        "high": pl.Float64(),
        "ratio_low": pl.Float64(),
        "ratio_high": pl.Float64(),
    }
)

# An entry for each segment and class that a check covers.
CHECKS = pl.Schema(
    {
        "check": pl.UInt32(),  # position in `Result.summary`
        "by": _TEXTS,  # empty for overall, and for a gap or ratio over a whole slicing
        "values": _TEXTS,
        "label": pl.String(),
        "class": pl.String(),
        "value": pl.Float64(),
        "baseline_value": pl.Float64(),
        "support": pl.Int64(),
        "rows": pl.Int64(),
        "low": pl.Float64(),  # the interval that the verdict used
        "high": pl.Float64(),
        "status": pl.String(),
        "reason": pl.String(),  # what was measured, against what, on how many rows
        "shortfall": pl.Float64(),  # how far past the limit, negative inside it: sort worst first
        "ends": _TEXTS,  # of a gap or ratio over a slicing: its highest and lowest segment's labels
        "errors": pl.Int64(),  # for a breach: the number of rows that `command` prints
        "command": pl.String(),  # for a breach: the quoted `cmgate rows` command
    }
)


def _term(column: pl.Expr, value: pl.Expr) -> pl.Expr:
    return column + "=" + value.fill_null("(missing)")


def label_of_segment(pairs: pl.Expr) -> pl.Expr:
    """As `segment_columns` has it, from a list of structs with a column's `key` and `value`."""
    terms = pairs.list.eval(_term(*(pl.element().struct.field(f) for f in ("key", "value"))))
    return pl.when(pairs.list.len() > 0).then(terms.list.join(", ")).otherwise(pl.lit("overall"))


def segment_columns(by: Sequence[str], values: Sequence[pl.Expr]) -> dict[str, pl.Expr]:
    """`by`, `values` and `label` (`overall`, or `country=NO, device=(missing)`) of one slicing."""
    parts = [_term(pl.lit(name), value) for name, value in zip(by, values, strict=True)]
    return {
        "by": pl.lit(list(by), _TEXTS),
        "values": pl.concat_list(values) if by else pl.lit([], _TEXTS),
        "label": pl.concat_str(parts, separator=", ") if by else pl.lit("overall"),
    }


def long_table(
    segments: pl.DataFrame,
    metrics: pl.DataFrame,
    intervals: pl.DataFrame,
    baseline: pl.DataFrame,
    per_class: pl.DataFrame,
) -> pl.DataFrame:
    """One row per segment, class and metric; `class` is null for a metric of the whole segment."""
    nothing = pl.lit(None, pl.Float64)

    def whole(name: str) -> pl.DataFrame:
        return segments.select(
            "id",
            pl.lit(None, pl.String).alias("class"),
            metric=pl.lit(name),
            value=metrics[name].cast(pl.Float64),
            low=intervals[name].list.first() if name in intervals else nothing,
            high=intervals[name].list.last() if name in intervals else nothing,
            baseline_value=baseline[name].cast(pl.Float64) if name in baseline else nothing,
        )

    of_classes = per_class.cast(dict.fromkeys(per_class.columns[2:], pl.Float64)).unpivot(
        index=["id", "class"], variable_name="metric"
    )
    of_classes = of_classes.with_columns(
        pl.col("value").cast(pl.Float64), low=nothing, high=nothing, baseline_value=nothing
    )
    table = pl.concat([*map(whole, metrics.columns), of_classes]).sort("id", maintain_order=True)
    names = segments.select(pl.col("by").list.join(","), segment="label", rows="rows")
    return names[table["id"]].hstack(table.drop("id"))
