"""Which metrics of scores a run wants, and what that demands of the scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cmgate.expressions.rules import Rule, unless
from cmgate.gate.model import Gate
from cmgate.matrices.evaluation import Evaluation
from cmgate.metrics.definition import Need, Wanted
from cmgate.planning.outputs.model_output import Model, Outputs


@dataclass(frozen=True)
class Demand:
    """Each kind of score metric costs a scan, so none is measured unasked."""

    required: Sequence[Wanted] = ()  # scores that cannot give these are an error
    optional: Sequence[Wanted] = ()
    curves: bool = False

    @property
    def needed(self) -> list[Wanted]:
        """The metrics of scores among the required ones, and behind their formulas."""
        return _of_scores(self.required)

    def rules(self, model: Model, outputs: Outputs) -> Iterator[Rule]:
        """What the required metrics need of every row."""
        if (score := model.score) is None:
            return
        needs: set[Need] = {"score"} if model.ranking else {"score", "ranking"}
        if needy := self._first_to_need(needs):
            fix = f"{needy} needs a score on every row. Score them, or leave them out with `where`."
            unscored = unless(outputs.unscored(model), model.rules)
            yield Rule(score.column, unscored, score.example, "whose score is missing", fix)
        if needy := self._first_to_need({"probabilities"}):
            fix = (
                f"{needy} needs probabilities, from 0 to 1. If the scores are logits, set"
                " `logits: true` (--logits). Otherwise convert them, or use roc_auc."
            )
            summing = " that sum to 1" if score.classes else ""
            problem = f"whose scores are not probabilities{summing}"
            yield Rule(score.column, score.improbable, score.example, problem, fix)

    def _first_to_need(self, needs: set[Need]) -> str | None:
        return next((w.name for w in self.needed if needs & w.metric.needs), None)


def _of_scores(metrics: Iterable[Wanted]) -> list[Wanted]:
    parts = (part for wanted in metrics for part in wanted.ingredients)
    return list({part.key: part for part in parts if part.metric.value is None}.values())


def withheld(side: str, flags: Mapping[str, int]) -> set[Need]:
    """What a model's scores turned out not to provide, given the flags that its rows raised."""
    if flags.get(f"{side} unscored"):
        return {"score", "probabilities"}
    return {"probabilities"} if flags.get(f"{side} improbable") else set()


@dataclass(frozen=True, eq=False)
class ScoredModel:
    """A model as the main scan left it, and what the run wants of it."""

    measured: Evaluation
    demand: Demand
    model: Model
    gate: Gate

    @property
    def curves(self) -> bool:
        return self.demand.curves and "score" in self._provides and self._knows_class

    @property
    def metrics(self) -> list[Wanted]:
        """The metrics of scores that are wanted and can be had."""
        provides = self._provides
        # Averaging over the two classes of one score doubles the work, to no use.
        optional = [w for w in self.demand.optional if not w.average or "class scores" in provides]
        asked = _of_scores([*self.demand.required, *(optional if self._knows_class else ())])
        return [wanted for wanted in asked if wanted.metric.needs <= provides]

    @property
    def _provides(self) -> set[Need]:
        provides = self.measured.provides
        if "label" not in provides or not self.measured.counts.totals["total"][0]:
            return set()
        return provides if self.model.ranking or "score" in provides else provides - {"ranking"}

    @property
    def _knows_class(self) -> bool:
        score = self.model.score
        return score is None or bool(score.classes or self.measured.classes.positive)
