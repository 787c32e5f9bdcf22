"""Changes from the baseline: which are better, which are worse, and which are only noise."""

import polars as pl

from cmgate.result.run_result import RunResult

TONES = {"better": "pass", "worse": "fail"}


def loss(result: RunResult, metric: str) -> pl.Series:
    """How far each segment moved in the metric's bad direction."""
    change = result.metrics[metric].cast(pl.Float64) - result.baseline[metric]
    return change if metric in result.run.get("lower_is_better", []) else -change


def directions(result: RunResult, metric: str) -> pl.Series:
    """A word for each segment's change, or null where the result has no interval for it."""
    if metric not in result.changes:
        return pl.Series(dtype=pl.String).clear(result.segments.height)
    up, down = "better", "worse"
    if metric in result.run.get("undirected", []):
        up, down = "higher", "lower"
    elif metric in result.run.get("lower_is_better", []):
        up, down = down, up
    low, high = pl.first().list.first(), pl.first().list.last()
    word = (
        pl.when(low > 0).then(pl.lit(up))
        .when(high < 0).then(pl.lit(down))
        .when(low.is_not_null() & high.is_not_null()).then(pl.lit("noise"))
    )  # fmt: skip
    return result.changes[metric].to_frame().select(word).to_series()


def regressions(result: RunResult) -> pl.DataFrame:
    """The `id` of each segment that got worse beyond noise, with the `metric` that lost most."""
    found = [pl.DataFrame(schema={"id": pl.UInt32, "metric": pl.String, "loss": pl.Float64})]
    for metric in result.changes.columns:
        each = result.segments.select("id", metric=pl.lit(metric), loss=loss(result, metric))
        found.append(each.filter(pl.col("id") > 0, directions(result, metric) == "worse"))
    worst_first = pl.concat(found).sort("loss", descending=True, maintain_order=True)
    return worst_first.unique("id", keep="first", maintain_order=True).drop("loss")
