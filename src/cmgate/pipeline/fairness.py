"""Each segment of a column against a reference segment."""

from collections.abc import Sequence

import polars as pl

from cmgate.errors import ConfigError, listing, quoted, suggestion
from cmgate.matrices.evaluation import Evaluation
from cmgate.metrics.definition import Wanted
from cmgate.pipeline.request import Request
from cmgate.result.frames import FAIRNESS
from cmgate.verdicts.entries import matching

_FAIRNESS = ("selection_rate", "recall", "false_positive_rate", "false_negative_rate", "precision")


def fairness_table(
    measured: Evaluation, values: pl.DataFrame, focus: Sequence[Wanted], request: Request
) -> pl.DataFrame:
    rates = [name for name in _FAIRNESS if name in values and not request.metrics]
    frames = [pl.DataFrame(schema=FAIRNESS)]
    for column, named in request.reference.items():
        segments = measured.segments.slicing([column])
        found = segments.filter(matching(segments, [column], {column: [named]}))["id"]
        if found.is_empty():
            hint = suggestion(named, segments["v0"].drop_nulls().head(1000))
            raise ConfigError(
                f"No row has the reference {quoted(named)} in {quoted(column)}; the values found"
                " are"
                f" {listing(segments['v0'])}.{hint}"
            )
        for metric in rates or [w.key for w in focus]:
            value = values[metric].cast(pl.Float64)
            own, theirs = pl.lit(value).gather("id"), pl.lit(value[found[0]], pl.Float64)
            frames.append(
                segments.select(
                    "id",
                    reference=pl.lit(found[0], pl.UInt32),
                    metric=pl.lit(metric),
                    value=own,
                    gap=own - theirs,
                    ratio=pl.when(theirs > 0).then(own / theirs),
                )
            )
    return pl.concat(frames, how="diagonal")
