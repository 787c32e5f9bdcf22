"""Measuring one table: plan, count, validate, and turn the tallies into counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from cmgate.config.coherence import available
from cmgate.config.model import Gate
from cmgate.data.rules import Rule, unless
from cmgate.engines.count import UNTIMED, WHOLE, count, tally_of
from cmgate.errors import ConfigError, DataError, counted, listing, quoted
from cmgate.measure.confusion import Confusion, Counted
from cmgate.measure.costs import costs_of
from cmgate.measure.labels import label_problems, label_warnings
from cmgate.measure.model import Measured
from cmgate.measure.scores import Scoring, reversed_scores
from cmgate.measure.segments import SegmentIndex, Segments
from cmgate.measure.tables import Source, needed_columns
from cmgate.measure.tags import Tags
from cmgate.measure.validate import Validation, validate_columns
from cmgate.metrics.model import Need, Wanted
from cmgate.metrics.registry import find
from cmgate.plan.build import SIDES, build_plan, has_label
from cmgate.plan.model import Plan
from cmgate.plan.roles import Model, model_of
from cmgate.plan.scores import labelled
from cmgate.plan.tags import tag_plan


@dataclass(frozen=True)
class Demand:
    """Which metrics of scores to measure. Each kind costs a scan, so none is taken unasked."""

    required: Sequence[Wanted] = ()  # scores that cannot give these are an error
    optional: Sequence[Wanted] = ()
    curves: bool = False


@dataclass(frozen=True, eq=False)
class Scan:
    source: Source
    plan: Plan
    outcomes: Confusion | Tags
    models: list[Model]
    measured: list[Measured]  # the candidate, then any paired baseline
    flags: Mapping[str, int]  # how many stored rows have each flag of the plan
    warnings: list[str] = field(default_factory=list)
    unpaired: "Scan | None" = None  # of a baseline on other rows


def scan(
    source: Source,
    demands: Sequence[Demand],
    baseline: Gate | None = None,
    flags: Mapping[str, pl.Expr] | None = None,
) -> Scan:
    """`baseline` is the gate with a paired baseline's columns, and `demands` has one for each
    model.
    """
    gate, rows, columns = source.gate, source.rows, source.columns
    gates = [gate, *([baseline] if baseline else [])]
    validate_columns(
        rows.name, columns, list(dict.fromkeys(n for g in gates for n in needed_columns(g)))
    )
    models = [model_of(g, columns) for g in gates]
    if demands[0].curves and not (models[0].predicted or demands[0].required):
        # An audit of scores alone has nothing else to show.
        demands = [replace(demands[0], required=[find("roc_auc")]), *demands[1:]]
    rules = [
        *source.rules,
        *(
            r
            for m, d in zip(models, demands, strict=False)
            for r in _score_rules(m, d, has_label(gate, columns))
        ),
    ]
    plan = build_plan(gate, columns, models, source.as_of, rules)
    plan = replace(plan, flags={**plan.flags, **(flags or {})})
    multilabel = _is_multilabel(plan, models, rows.name)
    counted_plan = tag_plan(plan) if multilabel else plan
    tallies = count(rows, counted_plan)

    validation = Validation(rows, counted_plan, tallies)
    outcomes = Tags(gate, plan, validation) if multilabel else Confusion(gate, models, validation)
    validation.problems += label_problems(gate, outcomes.labels)
    whole = tally_of(tallies, ()).frame
    if "weight" in whole and whole.height and (whole["weight"] == 0).all():
        validation.problems.append(
            f"there are no rows to evaluate: column {quoted(gate.columns.weight)} is 0 on all of"
            " them."
        )
    validation.expect(gate, source.as_of)
    validation.finish()

    segments = Segments.of(plan, plan.slicings[: len(gate.slicings)], tallies, rows.name)
    found = outcomes.count(segments)
    raised = tallies[WHOLE].frame.row(0, named=True) if plan.flags else {}
    index = SegmentIndex(_described(segments, found))
    warnings = [*found.warnings, *segments.warnings(), *label_warnings(gate, index.frame)]
    if gate.window and (untimed := tallies[UNTIMED].frame.item()):
        warnings.append(
            f"The window left out {counted(untimed, 'row')} with no {quoted(gate.window.column)}."
        )
    if "listed" in plan.outcomes and not tally_of(tallies, ()).frame["listed"].any():
        warnings.append(
            "No id is in the label table, so every label is `fill_missing`. Do the ids match?"
        )
    measured = []
    for side, own, model, counts, demand in zip(
        SIDES, gates, models, found.counts, demands, strict=False
    ):
        provides = available(own) - _withheld(side, raised)
        one = Measured(outcomes.classes, index, counts, provides, found.matrix, found.junk)
        if model.scores and isinstance(outcomes, Confusion):
            if (demand.optional or demand.curves) and "score" not in provides:
                warnings.append(
                    f"Some rows have no {quoted(model.scores[0].column)}, so metrics of scores are"
                    " left out."
                )
            one = _with_scores(one, demand, source, plan, segments, outcomes, model, own)
        measured.append(one)
    warnings += reversed_scores(measured[0])
    return Scan(source, plan, outcomes, models, measured, raised, warnings)


def _with_scores(
    measured: Measured,
    demand: Demand,
    source: Source,
    plan: Plan,
    segments: Segments,
    outcomes: Confusion,
    model: Model,
    gate: Gate,
) -> Measured:
    usable = "score" in measured.provides and bool(model.score_classes or measured.classes.positive)
    extra = [w for w in demand.optional if usable and w.metric.needs <= measured.provides]
    required = [w for w in demand.required if w.metric.needs <= measured.provides]
    wanted = list({w.key: w for w in (*required, *extra) if w.metric.value is None}.values())
    curves = demand.curves and usable
    if not (wanted or curves):
        return measured
    truth = outcomes.truth(of_rows=True)
    reported = replace(
        plan, slicings=tuple(segments.found), keys={k: plan.keys[k] for k in segments.codings}
    )
    scoring = Scoring(
        source.rows,
        labelled(reported, truth),
        segments,
        truth,
        model,
        outcomes.score_positions(model),
        gate.cutoff,
        costs_of(gate, outcomes.classes),
        any(
            check.wanted.metric.point and (check.per_class or check.class_) for check in gate.checks
        ),
    )
    return scoring.add_to(measured, wanted, curves)


def _withheld(side: str, flags: Mapping[str, int]) -> set[Need]:
    if flags.get(f"{side} unscored"):
        return {"score", "probabilities"}
    return {"probabilities"} if flags.get(f"{side} improbable") else set()


def _score_rules(model: Model, demand: Demand, is_labelled: pl.Expr) -> Iterator[Rule]:
    """What the required metrics demand of the scores."""
    if not model.scores:
        return
    column = ", ".join(score.column for score in model.scores)
    example = pl.concat_str([score.expr for score in model.scores], separator=", ")
    if needy := [w.name for w in demand.required if "score" in w.metric.needs]:
        fix = f"{needy[0]} needs a score on every row. Score them, or leave them out with `where`."
        unscored = unless(model.unscored & is_labelled, model.rules)
        yield Rule(column, unscored, example, "whose score is missing", fix)
    if needy := [w.name for w in demand.required if "probabilities" in w.metric.needs]:
        fix = f"{needy[0]} needs probabilities, from 0 to 1. Convert the scores, or use roc_auc."
        problem = "whose scores are not probabilities" + " that sum to 1" * bool(
            model.score_classes
        )
        yield Rule(column, model.improbable, example, problem, fix)


def _is_multilabel(plan: Plan, models: Sequence[Model], table: str) -> bool:
    sides = [key for name, key in plan.outcomes.items() if name != "listed"]
    lists = [key.column for key in sides if key.dtype.is_nested()]
    if not lists:
        return False
    if plain := [key.column for key in sides if not key.dtype.is_nested() and key.dtype != pl.Null]:
        raise DataError(
            f"{table}: {listing(lists)} holds lists of tags, but {listing(plain)} does not. Make"
            " both lists, or set `separator` if the tags are written as text."
        )
    if not all(model.predicted for model in models) or "listed" in plan.outcomes:
        raise ConfigError(
            "A multilabel gate needs each model's `prediction` as tags, and takes no"
            " `fill_missing`."
        )
    return True


def _described(segments: Segments, found: Counted) -> pl.DataFrame:
    totals, weighted = found.counts[0].totals, "weight" in segments.plan.measures
    unlabelled = found.unlabelled.rename({"count": "missing_label"})
    frame = segments.frame().join(unlabelled, on="id", how="left", maintain_order="left")
    nothing = pl.lit(None, pl.Float64)
    return frame.with_columns(
        pl.col("missing_label").fill_null(0),
        rows=totals["rows"],
        invalid_prediction=totals["invalid_n"].cast(pl.Int64)
        * ("predicted" in segments.plan.outcomes),
        weight=totals["total"] if weighted else nothing,
        max_weight=totals["step"] if weighted else nothing,
    )
