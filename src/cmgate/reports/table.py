"""The long table of the CSV and Parquet reports: `RunResult.to_polars`, and the verdicts."""

from dataclasses import replace

import polars as pl

from cmgate.reports.entries import entries, literal, segments
from cmgate.result.run_result import PROBLEMS, STATUS_ORDER, RunResult

_KEYS = ["segment", "class", "metric"]


def table(result: RunResult) -> pl.DataFrame:
    """One row per segment, class and metric. A verdict without such a row gets one at the end."""
    values = replace(result, segments=segments(result)).to_polars()
    verdicts = _verdicts(result)
    joined = values.join(
        verdicts.drop("by", "rows"), on=_KEYS, how="left", nulls_equal=True, maintain_order="left"
    )
    judged = joined.filter(pl.col("status").is_not_null())
    unmatched = verdicts.join(judged, on=_KEYS, how="anti", nulls_equal=True, maintain_order="left")
    parts = [joined, unmatched]
    if result.error:
        parts.append(pl.select(status=literal("error"), reason=literal(result.error["message"])))
    needs_action = pl.col("status").is_in(["error", *PROBLEMS])
    rows = pl.concat(parts, how="diagonal_relaxed").with_columns(
        runbook=pl.when(needs_action).then(literal(result.run.get("runbook")))
    )
    if result.run.get("estimated"):
        return rows.select(pl.exclude("estimated"), estimated=True)
    return rows


def _verdicts(result: RunResult) -> pl.DataFrame:
    """Where several checks judge one value, the worst status, and all their words, worst first."""
    status = pl.col("status").cast(pl.Enum(STATUS_ORDER))
    return (
        entries(result)
        .sort(status, maintain_order=True)
        .group_by(pl.col("label").alias("segment"), "class", "metric", maintain_order=True)
        .agg(
            pl.col("by", "rows", "status").first(),
            pl.col("name").alias("check"),
            "limit",
            "reason",
        )
        .with_columns(
            pl.col("by").list.join(","),
            pl.col("check", "limit", "reason").list.join("; "),
        )
    )
