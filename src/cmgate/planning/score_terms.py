"""Metrics that are means over rows: each row's terms, and the plan that sums them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from cmgate.planning.outputs.scores import Scores
from cmgate.planning.plan import ROWS, Key, Plan
from cmgate.planning.score_scans import place_among, row_weight

CALIBRATION_BINS = 10


def row_terms(scores: Scores, truth: pl.Expr, positions: Sequence[int]) -> dict[str, pl.Expr]:
    """What a metric's `term` may use. `positions` are the classes of the scores.

    `of_label` is the probability of the true class, and `rank` its place among the scores.
    `confidence` is the probability of the positive class, or else the highest, and `outcome` is 1
    where that class is true.
    """
    if not scores.classes:
        confidence, outcome = scores.expr.cast(pl.Float64).clip(0, 1), truth == positions[0]
        own = pl.when(outcome).then(confidence).otherwise(1 - confidence)
        terms = {"squared_error": (1 - own) ** 2}
    else:
        width, place = len(positions), place_among(positions, truth)
        own = scores.expr.arr.get(place, null_on_oob=True).cast(pl.Float64)
        confidence = scores.expr.arr.max().cast(pl.Float64).clip(0, 1)
        outcome = scores.expr.arr.arg_max() == place
        exact = scores.expr.cast(pl.Array(pl.Float64, width))
        errors = (exact.arr.dot(exact) - own**2).clip(0) + (1 - own) ** 2
        rank = pl.struct(scores=scores.expr, place=place).map_batches(
            partial(_rank, _sorted_order(scores.classes)), pl.Float64, is_elementwise=True
        )
        terms = {"squared_error": errors / (2 if width == 2 else 1), "rank": rank}
    least = float(np.finfo(np.float32 if scores.dtype == pl.Float32 else np.float64).eps)
    return terms | {
        "of_label": own.clip(least, 1 - least),
        "confidence": confidence,
        "outcome": outcome.cast(pl.Float64),
        **(_of_both_classes(*scores.source, outcome) if scores.source else {}),
    }


def _of_both_classes(both: Scores, positive: int, is_positive: pl.Expr) -> dict[str, pl.Expr]:
    """Two scores rank the classes. Two columns are calibrated as more are, by the highest."""
    place = pl.when(is_positive).then(positive).otherwise(1 - positive)
    terms = row_terms(both, place, (0, 1))
    kept = ("rank", "confidence", "outcome") if both.parts else ("rank",)
    return {name: terms[name] for name in kept}


def _sorted_order(classes: Sequence[str]) -> list[int]:
    numeric = all(name.lstrip("-").isdecimal() for name in classes)
    ranks = {name: i for i, name in enumerate(sorted(classes, key=float if numeric else str))}
    return [ranks[name] for name in classes]


def _rank(order: Sequence[int], rows: pl.Series) -> pl.Series:
    """As in scikit-learn, the class that sorts later wins a tie."""
    scores = rows.struct.field("scores").to_numpy().reshape(len(rows), len(order))
    place, sorts = rows.struct.field("place").fill_null(0).to_numpy(), np.array(order)
    own = np.take_along_axis(scores, place[:, None], axis=1)
    ahead = np.count_nonzero(scores > own, axis=1)
    tied = np.flatnonzero(np.count_nonzero(scores == own, axis=1) > 1)
    ahead[tied] += ((scores[tied] == own[tied]) & (sorts > sorts[place[tied], None])).sum(axis=1)
    return pl.Series(ahead + 1.0)


def calibration_bin(terms: Mapping[str, pl.Expr]) -> pl.Expr:
    """Like scikit-learn's calibration curve, a bin includes its upper edge."""
    return terms["confidence"].map_batches(_bin_of, pl.UInt8, is_elementwise=True)


def _bin_of(confidence: pl.Series) -> pl.Series:
    edges = np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]
    return pl.Series(edges.searchsorted(confidence.to_numpy()).astype(np.uint8))


def sum_plan(plan: Plan, summed: Mapping[str, pl.Expr], bin_: pl.Expr) -> Plan:
    """Weighted sums of expressions over the rows, and the `total` weight, in each `bin`."""
    weight = row_weight(plan)
    return replace(
        plan,
        derived={},
        outcomes={"bin": Key("bin", bin_, pl.UInt8())},
        tallies={ROWS: ("bin",)},
        measures={name: plan.measures[name] for name in plan.measures.keys() & {"count"}}
        | {
            name: term.cast(pl.Float64) if weight is None else term.cast(pl.Float64) * weight
            for name, term in {**summed, "total": pl.lit(1)}.items()
        },
    )
