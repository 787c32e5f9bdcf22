"""What every scan of one model's scores needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from cmgate.counting.count import count
from cmgate.counting.engine import Rows
from cmgate.expressions.values import is_text
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.segments import Segments
from cmgate.matrices.single_label import SingleLabel
from cmgate.planning.outputs.model_output import Model
from cmgate.planning.outputs.scores import Scores
from cmgate.planning.plan import Plan
from cmgate.planning.score_scans import ScoredRows, labelled, row_weight
from cmgate.planning.score_terms import sum_plan


@dataclass(frozen=True, eq=False)
class ModelScan:
    rows: Rows
    segments: Segments
    outcomes: SingleLabel
    model: Model
    measured: Evaluation  # by the main scan
    may_abstain: bool

    @property
    def scores(self) -> Scores:
        assert self.model.score is not None
        return self.model.score

    @cached_property
    def positions(self) -> list[int]:
        """The class of each score."""
        return self.outcomes.score_positions(self.model)

    @cached_property
    def truth(self) -> pl.Expr:
        """The position of a row's class; null on rows that do not count."""
        return self.outcomes.scored(self.model)

    @cached_property
    def scope(self) -> ScoredRows:
        return self.rows_with(self.truth)

    def rows_with(self, truth: pl.Expr) -> ScoredRows:
        plan, segments = self._plan(truth), self.segments
        codes = {}
        for name, coding in segments.codings.items():
            key = plan.keys[name]
            stored = key.expr.cast(coding.stored.dtype) if is_text(key.dtype) else key.expr
            narrow = pl.UInt8 if len(coding.names) <= 256 else pl.UInt32
            codes[name] = stored.replace_strict(coding.stored, coding.codes.cast(narrow))
        assert plan.where is not None
        return ScoredRows(
            where=plan.where,
            weight=row_weight(plan),
            count=plan.measures.get("count"),
            codes=codes,
            ids=[segments.id(slicing) for slicing in segments.found if slicing],
            segments=len(segments),
            most=self.measured.counts.totals["rows"][0],
        )

    def sums(self, summed: Mapping[str, pl.Expr], bin_: pl.Expr) -> pl.DataFrame:
        """One scan of `sum_plan`, by segment `id` and `bin`."""
        plan = sum_plan(self._plan(self.truth), summed, bin_)
        return self.segments.roll(count(self.rows, plan), {"bin": pl.col("bin")})

    def _plan(self, truth: pl.Expr) -> Plan:
        plan = self.segments.plan
        keys = {name: plan.keys[name] for name in self.segments.codings}
        if not (self.may_abstain or self.measured.segments.frame["missing_label"][0]):
            truth = pl.lit(0)  # every row counts, so none needs testing
        return labelled(replace(plan, slicings=tuple(self.segments.found), keys=keys), truth)
