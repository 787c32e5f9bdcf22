"""The stages that `run.py` calls, in its order. Each hands its work to one package."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cmgate.baselines.baseline import OpenBaseline
from cmgate.counting.count import UNTIMED, WHOLE, tally_of
from cmgate.counting.tally import Tallies
from cmgate.dataset.source import Source, needed_columns
from cmgate.errors import ConfigError, DataError, counted, listing, quoted
from cmgate.gate.coherence import available
from cmgate.gate.model import Gate
from cmgate.matrices.demands import Demand, withheld
from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.matrices.missing_labels import label_problems, label_warnings
from cmgate.matrices.multilabel import Multilabel
from cmgate.matrices.scanned import ScannedTable
from cmgate.matrices.score_metrics import reversed_scores, with_scores
from cmgate.matrices.segments import SegmentIndex, Segments
from cmgate.matrices.single_label import Matrices, SingleLabel
from cmgate.metrics.registry import find
from cmgate.pipeline.request import Request
from cmgate.planning.main_scan import SIDES, build_plan, has_label
from cmgate.planning.outputs.model_output import Model, model_of
from cmgate.planning.plan import Plan
from cmgate.planning.tag_scan import tag_plan
from cmgate.result.run_result import Suspicion
from cmgate.validation import schema
from cmgate.validation.schema import Validation
from cmgate.verdicts.judge import Verdicts


@dataclass(frozen=True, eq=False)
class PlannedScan:
    """Each list has the candidate, and then any paired baseline."""

    source: Source
    gates: list[Gate]
    models: list[Model]
    demands: Sequence[Demand]
    plan: Plan
    counted: Plan  # the same, but for multilabel: that counts tags

    @property
    def multilabel(self) -> bool:
        return self.counted is not self.plan


def _gates(baseline: OpenBaseline) -> list[Gate]:
    return [baseline.candidate.gate, *([baseline.paired] if baseline.paired else [])]


def validate_columns(baseline: OpenBaseline) -> None:
    source = baseline.candidate
    needed = [need for gate in _gates(baseline) for need in needed_columns(gate)]
    schema.validate_columns(source.rows.name, source.columns, needed)


def plan_scan(baseline: OpenBaseline, demands: Sequence[Demand]) -> PlannedScan:
    source, gates = baseline.candidate, _gates(baseline)
    gate, columns = source.gate, source.columns
    models = [model_of(own, columns) for own in gates]
    if demands[0].curves and not (models[0].predicted or demands[0].required):
        # An audit of scores alone has nothing else to show.
        demands = [replace(demands[0], required=[find("roc_auc")]), *demands[1:]]
    rules = list(source.rules)
    for model, demand in zip(models, demands, strict=False):
        rules += demand.rules(model, has_label(gate, columns))
    plan = build_plan(gate, columns, models, source.as_of, rules)
    plan = replace(plan, flags={**plan.flags, **baseline.flags})
    counted = tag_plan(plan) if _is_multilabel(plan, models, source.rows.name) else plan
    return PlannedScan(source, gates, models, demands, plan, counted)


def validate_values(planned: PlannedScan, tallies: Tallies) -> SingleLabel | Multilabel:
    """Settle the classes. All that is wrong with the table's values is raised together."""
    gate = planned.source.gate
    validation = Validation(planned.source.rows, planned.counted, tallies)
    outcomes = (
        Multilabel(gate, planned.plan, validation)
        if planned.multilabel
        else SingleLabel(gate, planned.models, validation)
    )
    validation.problems += label_problems(gate, outcomes.labels)
    whole = tally_of(tallies, ()).frame
    if "weight" in whole and whole.height and (whole["weight"] == 0).all():
        column = quoted(gate.columns.weight)
        validation.problems.append(
            f"there are no rows to evaluate: column {column} is 0 on all of them."
        )
    validation.expect(gate, planned.source.as_of)
    validation.finish()
    return outcomes


def evaluate(
    planned: PlannedScan, tallies: Tallies, outcomes: SingleLabel | Multilabel
) -> ScannedTable:
    """Roll the tallies up to each segment's matrices, and add the metrics of scores."""
    source, plan = planned.source, planned.plan
    gate, rows = source.gate, source.rows
    segments = Segments.of(plan, plan.slicings[: len(gate.slicings)], tallies, rows.name)
    found = outcomes.count(segments)
    index = SegmentIndex(_described(segments, found))
    raised = tallies[WHOLE].frame.row(0, named=True) if plan.flags else {}
    warnings = [*found.warnings, *segments.warnings(), *label_warnings(gate, index.frame)]
    warnings += _dropped_or_filled(gate, plan, tallies)

    measured = []
    for side, own, model, counts, demand in zip(
        SIDES, planned.gates, planned.models, found.counts, planned.demands, strict=False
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
    return ScannedTable(source, plan, outcomes, planned.models, measured, raised, warnings)


def explain(
    verdicts: Verdicts, table: ScannedTable, comparison: Comparison, request: Request
) -> Verdicts:
    """Add why each check was breached, and the command that shows its rows."""
    if verdicts.status == "pass":
        return verdicts
    from cmgate.explain.breaches import explained
    from cmgate.explain.command import repeating

    settings = {**request.settings, "table": request.table}
    command = repeating(table.source, request.data, settings, request.as_of is not None)
    return explained(table.source.gate, comparison, verdicts, command)


def _dropped_or_filled(gate: Gate, plan: Plan, tallies: Tallies) -> Iterator[str]:
    if gate.window and (untimed := tallies[UNTIMED].frame.item()):
        warning = (
            f"The window left out {counted(untimed, 'row')} with no {quoted(gate.window.column)}."
        )
        kept = tally_of(tallies, ()).frame["count"].sum()
        yield Suspicion(warning) if untimed > kept else warning
    if "listed" in plan.outcomes and not tally_of(tallies, ()).frame["listed"].any():
        yield Suspicion(
            "No id is in the label table, so every label is `fill_missing`. Do the ids match?"
        )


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
