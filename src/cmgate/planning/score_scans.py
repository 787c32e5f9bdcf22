"""The plans for metrics of scores. They follow the main scan, which settles the classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cmgate.metrics.definition import Wanted, of_row
from cmgate.planning.outputs.model_output import Model
from cmgate.planning.plan import ROWS, Key, Plan, columns_of

CALIBRATION_BINS = 10
CURVE_STEPS = 200  # a thinned curve has a point in each such step of either rate


def labelled(plan: Plan, truth: pl.Expr) -> Plan:
    """The plan's rows that have a label and count, with nothing left to validate."""
    conditions = [c for c in (plan.where, plan.window) if c is not None] + [truth.is_not_null()]
    if "count" in plan.measures:
        conditions.append(plan.measures["count"] > 0)
    where = pl.all_horizontal(conditions)
    return replace(plan, where=where, window=None, rules=(), flags={}, newest={}, untimed=None)


def row_weight(plan: Plan) -> pl.Expr | None:
    weight = plan.measures.get("weight", plan.measures.get("count"))
    return None if weight is None else weight.cast(pl.Float64)


def row_scores(model: Model, truth: pl.Expr, positions: Sequence[int]) -> dict[str, pl.Expr]:
    """What a metric's `per_row` may use. `positions` are the classes of the model's scores.

    `of_label` is the probability of the true class, and `rank` its place among the scores.
    `confidence` is the probability of the positive class, or else the highest, and `outcome` is 1
    where that class is true.
    """
    raw = [score.expr.cast(pl.Float64) for score in model.scores]
    chances = [score.clip(0, 1) for score in raw]
    is_true = [truth == position for position in positions]
    errors = [(p - true.cast(pl.Float64)) ** 2 for p, true in zip(chances, is_true, strict=True)]
    if not model.score_classes:
        own = pl.when(is_true[0]).then(chances[0]).otherwise(1 - chances[0])
        columns = {"squared_error": errors[0], "confidence": chances[0], "outcome": is_true[0]}
    else:
        own = pl.coalesce(pl.when(true).then(s) for s, true in zip(raw, is_true, strict=True))
        # As in scikit-learn, the class that sorts later wins a tie.
        order = _sorted_order(model.score_classes)
        place = truth.replace_strict(dict(zip(positions, order, strict=True)), default=None)
        ahead = [(s > own) | ((s == own) & (place < at)) for s, at in zip(raw, order, strict=True)]
        top = pl.concat_arr(raw).arr.arg_max()
        columns = {
            "rank": pl.sum_horizontal(ahead) + 1,
            "squared_error": pl.sum_horizontal(errors) / (2 if len(errors) == 2 else 1),
            "confidence": pl.max_horizontal(chances),
            "outcome": truth == top.replace_strict(dict(enumerate(positions)), default=None),
        }
    least = float(np.finfo(np.float32 if model.scores[0].dtype == pl.Float32 else np.float64).eps)
    outcome = columns["outcome"].cast(pl.Float64)
    return columns | {"of_label": own.clip(least, 1 - least), "outcome": outcome}


def _sorted_order(classes: Sequence[str]) -> list[int]:
    numeric = all(name.lstrip("-").isdecimal() for name in classes)
    ranked = sorted(classes, key=float) if numeric else sorted(classes)
    return [ranked.index(name) for name in classes]


def mean_plan(plan: Plan, scores: Mapping[str, pl.Expr], metrics: Sequence[Wanted]) -> Plan:
    """Sum each metric's `per_row`, and what a calibration curve needs, by bin of the score."""
    weight = row_weight(plan)
    terms = {w.key: w.metric.per_row(w.argument) for w in metrics if w.metric.per_row}
    terms |= {name: of_row(name) for name in ("confidence", "outcome")} | {"total": pl.lit(1)}
    # Like scikit-learn's calibration curve, a bin includes its upper edge.
    edges = np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]
    bin_ = pl.sum_horizontal((of_row("confidence") > edge).cast(pl.UInt8) for edge in edges)
    return replace(
        plan,
        derived={of_row(name).meta.output_name(): expr for name, expr in scores.items()},
        outcomes={"bin": Key("bin", bin_, pl.UInt8())},
        tallies={ROWS: ("bin",)},
        measures={name: plan.measures[name] for name in plan.measures.keys() & {"count"}}
        | {
            name: term.cast(pl.Float64) * (1 if weight is None else weight)
            for name, term in terms.items()
        },
    )


@dataclass(frozen=True, eq=False)
class Ranking:
    """Walk down one class's scores from the highest, keeping running totals for each segment."""

    where: pl.Expr | None
    # Scores, each with whether its row is a positive. Several are pooled, for a micro average.
    targets: Sequence[tuple[pl.Expr, pl.Expr]]
    weight: pl.Expr | None
    codes: Mapping[str, pl.Expr]  # of each segment column, as small integers
    ids: Sequence[pl.Expr]  # from the codes, the row's segment in each slicing but the overall
    sizes: pl.DataFrame  # `positives` and `negatives`, with a row for each segment id
    metrics: Sequence[Wanted]
    # Which points of the overall curve to keep, besides evenly spaced ones; None for no curve.
    keep: pl.Expr | None

    @property
    def reads(self) -> list[str]:
        targets = (expr for target in self.targets for expr in target)
        return columns_of([self.where, self.weight, *targets, *self.codes.values()])

    def rows(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """`score`, `positive`, perhaps `weight`, and the codes."""
        frame = frame if self.where is None else frame.filter(self.where)
        rest = {**self.codes} | ({} if self.weight is None else {"weight": self.weight})
        # Adding zero turns -0.0 into 0.0, which it ties with.
        return pl.concat(
            [frame.select(score=s + 0, positive=true, **rest) for s, true in self.targets],
            how="vertical_relaxed",
        )
