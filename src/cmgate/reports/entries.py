"""What the formats for machines share: each check entry under names that no other entry has."""

import polars as pl

from cmgate.reports.wording import limit_words
from cmgate.result.run_result import RunResult

_CHECK = {
    "name": pl.String,
    "metric": pl.String,
    "kind": pl.String,
    "limit": pl.String,
    "check_status": pl.String,
}


def literal(text: str | None) -> pl.Expr:
    """Text from outside a frame, which may hold the undecodable bytes of a file's name."""
    return pl.lit(text and text.encode(errors="backslashreplace").decode(), pl.String)


def numbered(frame: pl.DataFrame, column: str, *within: str) -> pl.DataFrame:
    """Repeats in `column` become `name #2`, `name #3`, until none is left."""
    keys = [column, *within]
    while frame.select(keys).is_duplicated().any():
        turn = pl.int_range(1, pl.len() + 1).over(keys)
        again = pl.format("{} #{}", pl.col(column).fill_null(""), turn)
        frame = frame.with_columns(pl.when(turn > 1).then(again).otherwise(column).alias(column))
    return frame


def segments(result: RunResult) -> pl.DataFrame:
    """`result.segments`, with distinct labels: a missing value and the text `(missing)` differ."""
    return numbered(result.segments, "label")


def checks(result: RunResult) -> pl.DataFrame:
    """A row for each check, with a distinct `name`."""
    rows = [
        (
            check["name"],
            check["metric"],
            check["kind"],
            limit_words(check["limit"]),
            check["status"],
        )
        for check in result.summary
    ]
    return numbered(pl.DataFrame(rows, schema=_CHECK, orient="row"), "name").with_row_index("check")


def entries(result: RunResult) -> pl.DataFrame:
    """`result.checks` beside their check's columns, labelled as `segments` labels them."""
    renamed = segments(result).filter(pl.col("label") != result.segments["label"])
    frame = result.checks.join(checks(result), on="check", maintain_order="left")
    if renamed.is_empty():
        return frame
    labels = renamed.select("by", "values", distinct="label")
    frame = frame.join(labels, on=["by", "values"], how="left", maintain_order="left")
    return frame.with_columns(label=pl.coalesce("distinct", "label")).drop("distinct")
