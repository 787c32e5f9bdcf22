"""A model's columns: its predictions, given or made from its scores."""

from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from cmgate.errors import ConfigError, DataError, listing, quoted
from cmgate.expressions.rules import Rule, Value
from cmgate.expressions.values import class_names, usual_pair
from cmgate.gate.model import Gate
from cmgate.metrics.definition import Need
from cmgate.planning.outputs.cells import CellReader, OutputColumn
from cmgate.planning.outputs.cutoffs import row_cutoff
from cmgate.planning.outputs.model_scores import (
    StoredScores,
    as_probabilities,
    best,
    best_first,
    read_scores,
)
from cmgate.planning.outputs.naming import Naming
from cmgate.planning.outputs.score_shapes import names_where
from cmgate.planning.outputs.scores import Scores, reaches
from cmgate.planning.plan import Key

# What only the table can tell: a column named in the gate may hold any shape.
OF_MODEL: set[Need] = {"prediction", "score", "probabilities", "class scores", "ranking"}


@dataclass(frozen=True, eq=False)
class Model:
    """The candidate or a paired baseline, as row expressions."""

    predicted: Key | None = None
    # What `predicted` holds: a class or a list of tags, whether the score reaches the cutoff, or
    # the position in `classes` of the highest score.
    says: Literal["class", "cutoff", "highest"] = "class"
    score: Scores | None = None
    # What one score is of; None if the gate does not say. That of the prediction is turned into
    # that of the positive class once the classes are known.
    score_of: Literal["positive", "prediction"] | None = None
    classes: tuple[str, ...] = ()  # all that the model can predict, if its scores name them
    ranking: Key | None = None  # lists of classes, the best first
    cutoff: float | None = None  # if there is one for all rows
    row_cutoff: pl.Expr | None = None
    rules: tuple[Rule, ...] = ()

    @property
    def provides(self) -> set[Need]:
        by_class = self.score and self.score.classes
        provided: dict[Need, object] = {
            "prediction": self.predicted,
            "score": self.score,
            "probabilities": self.score,
            "class scores": by_class,
            "ranking": by_class or self.ranking or (self.score and self.score.source),
        }
        return {need for need, present in provided.items() if present}

    @property
    def may_be_confidence(self) -> bool:
        """Whether one score stands beside a prediction, and the gate does not say what it is of."""
        return bool(self.score and self.predicted and self.says == "class" and not self.score_of)


@dataclass(frozen=True, eq=False)
class Outputs:
    """The labels and the models of one table."""

    label: Key | None
    labelled: pl.Expr  # true on the rows that have a label
    models: list[Model]  # the candidate, then any paired baseline
    naming: Naming
    multilabel: bool = False
    classes: tuple[str, ...] = ()  # if indicators or the candidate's scores name them all
    cluster: tuple[str, ...] = ()  # the columns whose values make a cluster
    rules: tuple[Rule, ...] = ()

    def unscored(self, model: Model) -> pl.Expr:
        """True on the rows that lack a score, though they have a label and an answer."""
        assert model.score is not None
        missing = model.score.missing & self.labelled
        if not (self.naming.abstain and model.predicted and model.says == "class"):
            return missing
        said = self.naming.name(pl.when(missing).then(model.predicted.expr), model.predicted.dtype)
        return missing & ~said.is_in(list(self.naming.abstain)).fill_null(False)


def model_of(
    gate: Gate,
    reader: CellReader,
    naming: Naming,
    given: OutputColumn | None,
    ranking: OutputColumn | None = None,
    multilabel: bool = False,
) -> Model:
    """`given` is the model's own prediction, and `ranking` the list whose first it is."""
    model = Model(
        predicted=given.key if given else None,
        ranking=ranking.key if ranking else None,
        score_of=gate.score_of,
        cutoff=gate.cutoff if isinstance(gate.cutoff, float | int) else None,
        rules=given.rules if given else (),
    )
    stored = read_scores(gate, reader, naming, ranking)
    if stored is None:
        return model
    if stored.is_ranking:  # the scores order the list, and so choose the prediction
        model, given, ranking = replace(model, ranking=None), None, None
    if gate.logits:
        stored = as_probabilities(stored, reader.table, multilabel=multilabel)
    cutoff = row_cutoff(gate, reader)
    rules = (*model.rules, *stored.rules, stored.scores.finite)
    model = replace(
        model,
        score=stored.scores,
        classes=() if stored.partial else stored.scores.classes,
        row_cutoff=cutoff.expr if cutoff else None,
        rules=(*rules, *(cutoff.rules if cutoff and not given else ())),
    )
    if multilabel:
        tags = model.predicted or _tags_at(cutoff, stored, gate)
        return replace(model, predicted=tags, score=None)
    if stored.listed and stored.partial and not ranking:
        model = replace(model, ranking=best_first(stored.listed).key)
    if stored.of_best or stored.scores.classes:
        model = replace(model, score_of=_score_of(gate, stored))
    model = _with_positive_score(model, gate, naming)
    return model if given else _with_prediction(model, stored, cutoff, gate)


def _score_of(gate: Gate, stored: StoredScores) -> Literal["positive", "prediction"]:
    """A score beside one class is of that class, unless it is too low to have chosen it."""
    if not (stored.of_best and stored.listed):
        return "positive"
    names, scores = stored.listed.classes.sample, stored.listed.scores.sample
    alone = (scores.list.len() <= 1).all() and names.explode().n_unique() <= 2
    too_low = alone and (scores.list.max() < 0.5).any()
    return gate.score_of or ("positive" if too_low else "prediction")


def _with_positive_score(model: Model, gate: Gate, naming: Naming) -> Model:
    """Of a binary vector, the positive class's entry is the score."""
    if model.score is None or len(classes := model.score.classes) != 2:
        return model
    position = positive_position(classes, gate, naming)
    return model if position is None else replace(model, score=model.score.only(position))


def positive_position(classes: tuple[str, ...], gate: Gate, naming: Naming) -> int | None:
    """Which of two classes is the positive one, if the gate or their names say so."""
    if gate.positive is None:
        pair = usual_pair(classes)
        wanted = [pair[1] if pair else naming.renames.get("1", "")]
    else:
        typed = class_names([gate.positive])[0] or ""
        wanted = [typed, *naming.renamed([typed])]
    for names in (classes, tuple(name.lower() for name in classes)):
        for name in wanted:
            if (spelt := name if names is classes else name.lower()) in names:
                return names.index(spelt)
    return None


def _with_prediction(model: Model, stored: StoredScores, cutoff: Value | None, gate: Gate) -> Model:
    """The score against the cutoff, or else the class with the highest score."""
    score, column = model.score, stored.scores.column
    assert score is not None
    if stored.listed and not cutoff:
        return replace(model, predicted=best(stored.listed).key)
    if model.score_of == "prediction":
        raise ConfigError(
            f"{gate.locate('score_of')}the score {quoted(column)} is the confidence in the"
            " predicted class, so it cannot make the prediction. Name the predicted class with"
            " `prediction` (--prediction), and use no `cutoff`."
        )
    if cutoff and score.classes:
        fix = "Set `positive` (--positive)." if len(score.classes) == 2 else "Remove the cutoff."
        raise ConfigError(
            f"{gate.locate('cutoff')}a cutoff applies to the score of the positive class, but"
            f" {quoted(column)} has scores for {listing(score.classes)}. {fix}"
        )
    if cutoff:
        reached = reaches(score.expr, score.dtype, cutoff.expr)
        return replace(model, predicted=Key(column, reached, pl.Boolean()), says="cutoff")
    if stored.scores.classes:
        highest = Key(column, stored.scores.highest, pl.UInt16())
        return replace(model, predicted=highest, says="highest")
    return model


def _tags_at(cutoff: Value | None, stored: StoredScores, gate: Gate) -> Key:
    """The classes whose scores reach the cutoff."""
    scores = stored.scores
    if not (scores.classes or stored.listed):
        raise DataError(
            f"The labels are lists of tags, but {quoted(scores.column)} is one score. Give a score"
            " for each class, or the predicted tags as `prediction` (--prediction)."
        )
    if cutoff is None:
        raise ConfigError(
            f"{gate.locate('columns', 'score')}a row may have several labels, so the highest score"
            " cannot be the prediction. Set `cutoff` (--cutoff): each class whose score reaches it"
            " is predicted."
        )
    limit = cutoff.expr.cast(scores.dtype)
    if stored.listed and not gate.logits:
        reached = (stored.listed.scores.expr - limit).list.eval((pl.element() >= 0).arg_true())
        tags = stored.listed.classes.expr.list.gather(reached)
        known = ~stored.listed.scores.expr.list.sum().is_nan()
        return Key(scores.column, pl.when(known).then(tags), stored.listed.classes.dtype)
    margins = pl.when(~scores.missing).then(scores.expr.arr.to_list()) - limit
    flags = margins.list.eval((pl.element() >= 0).cast(pl.Int32))
    return Key(scores.column, names_where(flags, stored.spellings), pl.List(pl.String))
