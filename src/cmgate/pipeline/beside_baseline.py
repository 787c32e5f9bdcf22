"""The parts of a result that set the baseline beside the candidate."""

from collections.abc import Sequence

import polars as pl

from cmgate.matrices.evaluation import Comparison
from cmgate.metrics import evaluate
from cmgate.metrics.definition import Wanted
from cmgate.verdicts.change import change_intervals

_MOST_LOST = 100


def baseline_values(comparison: Comparison, metrics: Sequence[Wanted]) -> pl.DataFrame:
    """The baseline's metrics in the candidate's segments."""
    candidate, baseline = comparison.candidate, comparison.baseline
    if baseline is None:
        return pl.DataFrame()
    positive = candidate.classes.positive
    usable = [wanted for wanted in metrics if not baseline.lacks(wanted)]
    values = evaluate.values(
        baseline.counts, usable, positive and (baseline.classes.find(positive) or positive)
    )
    if comparison.earlier:  # a count is compared with that of the mean run
        totals = [
            wanted.key for wanted in usable if wanted.metric.is_count or wanted.metric.adds_up
        ]
        values = values.with_columns(values[key] / len(comparison.earlier) for key in totals)
    if not comparison.paired:
        ours, theirs = _keyed(comparison)
        found = ours.join(theirs, on="key", how="left", maintain_order="left")["id_right"]
        return values.select(pl.all().gather(found))
    if not {"prediction", "label"} <= candidate.provides & baseline.provides:
        return values
    moved = candidate.counts.totals.select(fixed="to_right_n", broken="to_wrong_n")
    return values.hstack(moved.cast(pl.Int64))


def changes(comparison: Comparison, metrics: Sequence[Wanted], confidence: float) -> pl.DataFrame:
    found = (change_intervals(comparison, wanted, confidence) for wanted in metrics)
    return pl.DataFrame([column for column in found if column is not None])


def lost_segments(comparison: Comparison) -> list[str]:
    """The baseline's largest segments that the candidate lacks, in slicings that both have."""
    if comparison.baseline is None or comparison.paired:
        return []
    ours, theirs = _keyed(comparison)
    lost = theirs.filter(pl.col("rows") > 0).join(ours, on="slicing", how="semi")
    lost = lost.join(ours.filter(pl.col("rows") > 0), on="key", how="anti")
    return lost.sort("rows", "id", descending=[True, False])["label"].head(_MOST_LOST).to_list()


def _keyed(comparison: Comparison) -> list[pl.DataFrame]:
    """Each side's segments, with a `slicing` and a `key` that ignore the order of the columns."""
    assert comparison.baseline is not None
    order = pl.col("by").list.eval(pl.element().arg_sort())
    by, values = (pl.col(name).list.gather(order) for name in ("by", "values"))
    keys = {"slicing": pl.struct(by), "key": pl.struct(by, values)}
    return [
        side.segments.frame.select(
            "id", "rows", "label", **{name: key.struct.json_encode() for name, key in keys.items()}
        )
        for side in (comparison.candidate, comparison.baseline)
    ]
