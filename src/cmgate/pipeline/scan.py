"""Measuring one table: plan, count, validate, and turn the tallies into counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from cmgate.counting.count import UNTIMED, WHOLE, count, tally_of
from cmgate.counting.tally import Tallies
from cmgate.dataset.source import Source, needed_columns
from cmgate.errors import ConfigError, DataError, counted, listing, quoted
from cmgate.gate.coherence import available
from cmgate.gate.model import Gate
from cmgate.matrices.demands import Demand, withheld
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.missing_labels import label_problems, label_warnings
from cmgate.matrices.multilabel import Multilabel
from cmgate.matrices.scanned import ScannedTable
from cmgate.matrices.score_metrics import reversed_scores, with_scores
from cmgate.matrices.segments import SegmentIndex, Segments
from cmgate.matrices.single_label import Matrices, SingleLabel
from cmgate.metrics.registry import find
from cmgate.planning.main_scan import SIDES, build_plan, has_label
from cmgate.planning.outputs.model_output import Model, model_of
from cmgate.planning.plan import Plan
from cmgate.planning.tag_scan import tag_plan
from cmgate.validation.schema import Validation, validate_columns


def scan(
    source: Source,
    demands: Sequence[Demand],
    baseline: Gate | None = None,
    flags: Mapping[str, pl.Expr] | None = None,
) -> ScannedTable:
    """`baseline` is the gate with a paired baseline's columns. Each model has its own demand."""
    gate, rows, columns = source.gate, source.rows, source.columns
    gates = [gate, *([baseline] if baseline else [])]
    validate_columns(rows.name, columns, [need for g in gates for need in needed_columns(g)])
    models = [model_of(g, columns) for g in gates]
    if demands[0].curves and not (models[0].predicted or demands[0].required):
        # An audit of scores alone has nothing else to show.
        demands = [replace(demands[0], required=[find("roc_auc")]), *demands[1:]]
    rules = list(source.rules)
    for model, demand in zip(models, demands, strict=False):
        rules += demand.rules(model, has_label(gate, columns))
    plan = build_plan(gate, columns, models, source.as_of, rules)
    plan = replace(plan, flags={**plan.flags, **(flags or {})})

    tallies, outcomes = _counted_and_valid(source, plan, models)
    segments = Segments.of(plan, plan.slicings[: len(gate.slicings)], tallies, rows.name)
    found = outcomes.count(segments)
    index = SegmentIndex(_described(segments, found))
    raised = tallies[WHOLE].frame.row(0, named=True) if plan.flags else {}
    warnings = [*found.warnings, *segments.warnings(), *label_warnings(gate, index.frame)]
    warnings += _dropped_or_filled(gate, plan, tallies)

    measured = []
    for side, own, model, counts, demand in zip(
        SIDES, gates, models, found.counts, demands, strict=False
    ):
        provides = available(own) - withheld(side, raised)
        one = Evaluation(outcomes.classes, index, counts, provides, found.matrix, found.junk)
        if model.scores and isinstance(outcomes, SingleLabel):
            if (demand.optional or demand.curves) and "score" not in provides:
                warnings.append(
                    f"Some rows have no {quoted(model.scores[0].column)}, so metrics of scores are"
                    " left out."
                )
            one = with_scores(one, demand, rows, segments, outcomes, model, own)
        measured.append(one)
    warnings += reversed_scores(measured[0])
    return ScannedTable(source, plan, outcomes, models, measured, raised, warnings)


def _counted_and_valid(
    source: Source, plan: Plan, models: Sequence[Model]
) -> tuple[Tallies, SingleLabel | Multilabel]:
    """The main scan. All that is wrong with its values is raised together."""
    gate, rows = source.gate, source.rows
    multilabel = _is_multilabel(plan, models, rows.name)
    counted_plan = tag_plan(plan) if multilabel else plan
    tallies = count(rows, counted_plan)
    validation = Validation(rows, counted_plan, tallies)
    outcomes = (
        Multilabel(gate, plan, validation) if multilabel else SingleLabel(gate, models, validation)
    )
    validation.problems += label_problems(gate, outcomes.labels)
    whole = tally_of(tallies, ()).frame
    if "weight" in whole and whole.height and (whole["weight"] == 0).all():
        column = quoted(gate.columns.weight)
        validation.problems.append(
            f"there are no rows to evaluate: column {column} is 0 on all of them."
        )
    validation.expect(gate, source.as_of)
    validation.finish()
    return tallies, outcomes


def _dropped_or_filled(gate: Gate, plan: Plan, tallies: Tallies) -> Iterator[str]:
    if gate.window and (untimed := tallies[UNTIMED].frame.item()):
        yield f"The window left out {counted(untimed, 'row')} with no {quoted(gate.window.column)}."
    if "listed" in plan.outcomes and not tally_of(tallies, ()).frame["listed"].any():
        yield "No id is in the label table, so every label is `fill_missing`. Do the ids match?"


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


def _described(segments: Segments, found: Matrices) -> pl.DataFrame:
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
