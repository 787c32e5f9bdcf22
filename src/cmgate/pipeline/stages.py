"""The stages that `run.py` calls, in its order. Each hands its work to one package."""

from collections.abc import Sequence
from dataclasses import replace

from cmgate.baselines.baseline import OpenBaseline
from cmgate.counting.count import tally_of
from cmgate.counting.tally import Tallies
from cmgate.dataset.outputs import read_outputs
from cmgate.dataset.source import needed_columns
from cmgate.errors import quoted
from cmgate.gate.model import Gate
from cmgate.matrices.demands import Demand
from cmgate.matrices.evaluation import Comparison
from cmgate.matrices.measuring import measured_table
from cmgate.matrices.missing_labels import validate_labels
from cmgate.matrices.multilabel import Multilabel
from cmgate.matrices.scanned import PlannedScan, ScannedTable
from cmgate.matrices.single_label import SingleLabel
from cmgate.metrics.registry import find
from cmgate.pipeline.request import Request
from cmgate.planning.main_scan import build_plan
from cmgate.planning.outputs.model_output import Model
from cmgate.planning.tag_scan import tag_plan
from cmgate.validation import schema
from cmgate.validation.schema import Validation
from cmgate.verdicts.judge import Verdicts


def _gates(baseline: OpenBaseline) -> list[Gate]:
    source = baseline.candidate
    gates = [source.gate, *([baseline.paired] if baseline.paired else [])]
    return [replace(source, gate=gate).expanded().gate for gate in gates]


def validate_columns(baseline: OpenBaseline) -> None:
    source = baseline.candidate
    needed = [need for gate in _gates(baseline) for need in needed_columns(gate)]
    schema.validate_columns(source.rows.name, source.columns, needed)


def plan_scan(baseline: OpenBaseline, demands: Sequence[Demand]) -> PlannedScan:
    gates = _gates(baseline)
    source, outputs = read_outputs(baseline.candidate, gates)
    demands = [
        _fitted(demand, model) for demand, model in zip(demands, outputs.models, strict=False)
    ]
    rules = list(source.rules)
    for model, demand in zip(outputs.models, demands, strict=True):
        rules += demand.rules(model, outputs.labelled)
    plan = build_plan(source.gate, source.columns, outputs, source.as_of, rules)
    plan = replace(plan, flags={**plan.flags, **baseline.flags})
    counted = tag_plan(plan, outputs.naming) if outputs.multilabel else plan
    return PlannedScan(baseline.candidate, source, gates, outputs, demands, plan, counted)


def _fitted(demand: Demand, model: Model) -> Demand:
    """What to measure, now that the shape of the model's scores is known."""
    if "class scores" not in model.provides:
        demand = replace(demand, optional=[w for w in demand.optional if w.average is None])
    if demand.curves and not (model.predicted or demand.required):
        return replace(demand, required=[find("roc_auc")])  # such an audit has nothing else to show
    return demand


def validate_values(planned: PlannedScan, tallies: Tallies) -> SingleLabel | Multilabel:
    """Settle the classes. All that is wrong with the table's values is raised together."""
    gate = planned.source.gate
    validation = Validation(planned.source.rows, planned.counted, tallies)
    outcomes = (
        Multilabel(gate, planned.outputs, planned.plan, validation)
        if planned.outputs.multilabel
        else SingleLabel(gate, planned.outputs, validation)
    )
    validate_labels(gate, outcomes.labels, validation)
    whole = tally_of(tallies, ()).frame
    if "weight" in whole and whole.height and (whole["weight"] == 0).all():
        column = quoted(gate.columns.weight)
        validation.problems.append(
            f"there are no rows to evaluate: column {column} is 0 on all of them."
        )
    validation.expect(gate, planned.source.as_of)
    validation.unique(gate, planned.stored.columns, planned.stored.rows)
    validation.finish()
    return outcomes


def evaluate(
    planned: PlannedScan, tallies: Tallies, outcomes: SingleLabel | Multilabel
) -> ScannedTable:
    """Roll the tallies up to each segment's matrices, and add the metrics of scores."""
    return measured_table(planned, tallies, outcomes)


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
