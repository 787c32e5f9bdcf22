"""A score that is the confidence in the predicted class, and not that of the positive one."""

from dataclasses import replace

import polars as pl

from cmgate.counting.count import count, tally_of
from cmgate.counting.engine import Rows
from cmgate.counting.tally import MAX
from cmgate.errors import quoted
from cmgate.planning.outputs.scores import Scores
from cmgate.planning.plan import ROWS, Key, Plan


def of_positive_class(confidence: Scores, predicts_positive: pl.Expr) -> Scores:
    score = confidence.expr.cast(pl.Float64)
    # Without the rounding, 1 - 0.7 would not tie with 0.3.
    digits = 7 if confidence.dtype == pl.Float32 else 15
    either = pl.when(predicts_positive).then(score).otherwise(1 - score).round(digits)
    return Scores(confidence.column, either, pl.Float64())


def overlap(rows: Rows, plan: Plan, score: Scores, predicts_positive: pl.Expr) -> bool:
    """Whether no cutoff of the score, in either direction, gives the predictions."""
    value = score.expr.cast(pl.Float64)
    extremes = replace(
        Plan(plan.where, plan.window, {}, ((),), {}, {ROWS: ("positive",)}, {}),
        outcomes={"positive": Key(score.column, predicts_positive, pl.Boolean())},
        measures={f"{MAX}high": value, f"{MAX}negated": -value},
    )
    sides = tally_of(count(rows, extremes), ()).frame.drop_nulls()
    lowest_high, highest_low = pl.col(f"{MAX}high").min(), -pl.col(f"{MAX}negated").min()
    return sides.height == 2 and bool(sides.select(lowest_high >= highest_low).item())


def looks_like_confidence(score: Scores) -> str:
    return (
        f"{quoted(score.column)} is never below one half, whichever class is predicted. It looks"
        " like the confidence in the predicted class. If so, set `score_of: prediction` (--score-of"
        " prediction). If it is the score of the positive class, set `score_of: positive`."
    )
