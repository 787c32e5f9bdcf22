"""The plans for metrics that rank rows. They follow the main scan, which settles the classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cmgate.metrics.definition import Wanted
from cmgate.planning.plan import Plan, columns_of


def labelled(plan: Plan, truth: pl.Expr) -> Plan:
    """The plan's rows that have a label and count, with nothing left to validate."""
    conditions = [c for c in (plan.where, plan.window) if c is not None] + [truth.is_not_null()]
    if "count" in plan.measures:
        conditions.append(plan.measures["count"] > 0)
    return Plan(
        where=pl.all_horizontal(conditions),
        window=None,
        keys=plan.keys,
        slicings=plan.slicings,
        outcomes=plan.outcomes,
        tallies=plan.tallies,
        measures=plan.measures,
        derived=plan.derived,
    )


def row_weight(plan: Plan) -> pl.Expr | None:
    weight = plan.measures.get("weight", plan.measures.get("count"))
    return None if weight is None else weight.cast(pl.Float64)


def place_among(positions: Sequence[int], truth: pl.Expr) -> pl.Expr:
    """Which score is that of the true class. `positions` has each class once."""
    return pl.lit(pl.Series(positions).arg_sort()).gather(truth)


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The rows that a scan of scores reads, and how to tell their segments."""

    where: pl.Expr
    weight: pl.Expr | None  # of a stored row, with its count multiplied in
    count: pl.Expr | None
    codes: Mapping[str, pl.Expr]  # of each segment column, as small integers
    ids: Sequence[pl.Expr]  # from the codes, the row's segment in each slicing but the overall
    segments: int
    most: int  # no more stored rows than this

    def select(self, frame: pl.LazyFrame, **columns: pl.Expr) -> pl.LazyFrame:
        """These columns, the codes, and any `weight`."""
        weight = {} if self.weight is None else {"weight": self.weight}
        return frame.filter(self.where).select(**columns, **self.codes, **weight)

    def reads(self, *more: pl.Expr | None) -> list[str]:
        return columns_of([self.where, self.weight, self.count, *self.codes.values(), *more])

    def with_weight(self) -> "ScoredRows":
        """Without the rows that weigh nothing."""
        return self if self.weight is None else replace(self, where=self.where & (self.weight > 0))


@dataclass(frozen=True, eq=False)
class Targets:
    """Scores that each rank one class against the rest.

    Each segment has a ROC curve for each class, numbered `segment * width + place of the score`.
    Pooled for a micro average, it has one.
    """

    scores: pl.Expr  # one score, or an array of them
    truth: pl.Expr  # the position of the row's class
    classes: Sequence[int]  # the position of each score's class
    pooled: bool = False

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def curves(self) -> int:
        """How many there are in each segment."""
        return 1 if self.pooled else self.width

    @property
    def columns(self) -> dict[str, pl.Expr]:
        """The `score`; and whether the row is `positive`, or which of its scores is the `true`."""
        if self.width == 1:
            return {"score": self.scores, "positive": self.truth == self.classes[0]}
        return {"score": self.scores, "true": place_among(self.classes, self.truth)}

    def entries(self, rows: pl.LazyFrame, places: range | None = None) -> pl.LazyFrame:
        """From rows of `columns`, one for each score: `score`, `positive`, and any `place`."""
        if self.width > 1:
            places = places or range(self.width)
            numbers = pl.Series([places], dtype=pl.List(pl.UInt16))
            rows = (
                rows.with_columns(
                    pl.col("score").arr.slice(places.start, len(places)),
                    place=pl.lit(numbers).first(),
                )
                .explode("score", "place", empty_as_null=False)
                .with_columns(positive=pl.col("place") == pl.col("true"))
                .drop("true", *["place"] * self.pooled)
            )
        # Adding zero turns -0.0 into 0.0, which it ties with.
        return rows.with_columns(pl.col("score") + 0, pl.col("positive").cast(pl.UInt8))

    def curve(self, segment: pl.Expr | None) -> pl.Expr | None:
        """The number of an entry's curve; None where it is 0 on all. No `segment` is overall."""
        if self.curves == 1:
            return segment
        place = pl.col("place").cast(pl.UInt32)
        return place if segment is None else segment * self.width + place


@dataclass(frozen=True, eq=False)
class Ranking:
    """Walk down the scores from the highest, keeping running totals for each curve."""

    scope: ScoredRows
    targets: Targets
    sizes: pl.DataFrame  # `positives` and `negatives`, with a row for each curve
    metrics: Sequence[Wanted]
    # Above 0, points are kept: one wherever a rate passes into another of so many even steps.
    steps: int = 0
    goals: Sequence[pl.Expr] = ()  # the point where each is highest is kept too
    surcharge: pl.Expr | None = None  # what flagging a row adds to its cost

    @property
    def reads(self) -> list[str]:
        return self.scope.reads(self.targets.scores, self.targets.truth, self.surcharge)

    @property
    def running(self) -> tuple[str, ...]:
        """The totals that carry over from one range of scores to the next."""
        return ("tp", "fp") if self.surcharge is None else ("tp", "fp", "surcharge")

    @property
    def curves(self) -> list[pl.Expr | None]:
        """An entry's curve in each slicing."""
        return [self.targets.curve(segment) for segment in (None, *self.scope.ids)]

    def rows(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """What `Targets.entries` takes."""
        columns, weight = self.targets.columns, self.scope.weight
        if self.surcharge is not None:
            columns["surcharge"] = self.surcharge if weight is None else self.surcharge * weight
        return self.scope.select(frame, **columns)
