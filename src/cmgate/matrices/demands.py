"""Which metrics of scores a run wants, and what that demands of the scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from cmgate.expressions.rules import Rule, unless
from cmgate.metrics.definition import Need, Wanted
from cmgate.planning.outputs.model_output import Model


@dataclass(frozen=True)
class Demand:
    """Each kind of score metric costs a scan, so none is measured unasked."""

    required: Sequence[Wanted] = ()  # scores that cannot give these are an error
    optional: Sequence[Wanted] = ()
    curves: bool = False

    def rules(self, model: Model, is_labelled: pl.Expr) -> Iterator[Rule]:
        """What the required metrics need of every row."""
        if not model.scores:
            return
        column = ", ".join(score.column for score in model.scores)
        example = pl.concat_str([score.expr for score in model.scores], separator=", ")
        if needy := self._first_to_need("score"):
            fix = f"{needy} needs a score on every row. Score them, or leave them out with `where`."
            unscored = unless(model.unscored & is_labelled, model.rules)
            yield Rule(column, unscored, example, "whose score is missing", fix)
        if needy := self._first_to_need("probabilities"):
            fix = f"{needy} needs probabilities, from 0 to 1. Convert the scores, or use roc_auc."
            summing = " that sum to 1" if model.score_classes else ""
            problem = f"whose scores are not probabilities{summing}"
            yield Rule(column, model.improbable, example, problem, fix)

    def to_measure(self, provides: set[Need], with_optional: bool) -> list[Wanted]:
        """The metrics of scores among them that can be had, each once."""
        asked = [*self.required, *(self.optional if with_optional else ())]
        possible = (w for w in asked if w.metric.value is None and w.metric.needs <= provides)
        return list({wanted.key: wanted for wanted in possible}.values())

    def _first_to_need(self, need: Need) -> str | None:
        return next((w.name for w in self.required if need in w.metric.needs), None)


def withheld(side: str, flags: Mapping[str, int]) -> set[Need]:
    """What a model's scores turned out not to provide, given the flags that its rows raised."""
    if flags.get(f"{side} unscored"):
        return {"score", "probabilities"}
    return {"probabilities"} if flags.get(f"{side} improbable") else set()
