"""The stages that `run.py` calls, in its order. Each hands its work to one package."""

from collections.abc import Sequence
from dataclasses import replace

from cmgate.baselines.baseline import OpenBaseline, alone
from cmgate.counting.count import count, tally_of
from cmgate.counting.tally import Tallies
from cmgate.dataset.outputs import read_outputs
from cmgate.dataset.source import Source, needed_columns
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
    if source.gate.table_schema is not None:
        from cmgate.validation.user_schema import validate_stored

        validate_stored(source.unjoined or source.rows, source.gate.table_schema)


def plan_scan(baseline: OpenBaseline, demands: Sequence[Demand]) -> PlannedScan:
    gates = _gates(baseline)
    source, outputs = read_outputs(baseline.candidate, gates)
    demands = [
        _fitted(demand, model) for demand, model in zip(demands, outputs.models, strict=False)
    ]
    rules = list(source.rules)
    for model, demand in zip(outputs.models, demands, strict=True):
        rules += demand.rules(model, outputs)
    plan = build_plan(source.gate, source.columns, outputs, source.as_of, rules)
    plan = replace(plan, flags={**plan.flags, **baseline.flags})
    counted = tag_plan(plan, outputs.naming) if outputs.multilabel else plan
    planned = PlannedScan(baseline.candidate, source, gates, outputs, demands, plan, counted)
    return _estimating(planned) if source.labelled else planned


def _estimating(planned: PlannedScan) -> PlannedScan:
    from cmgate.matrices.calibration import calibration_for
    from cmgate.matrices.estimates import estimating

    def scan(labelled: Source) -> ScannedTable:
        validate_columns(alone(labelled))
        own = plan_scan(alone(labelled), [Demand()])
        tallies = count(own.source.rows, own.counted)
        return evaluate(own, tallies, validate_values(own, tallies))

    return estimating(planned, calibration_for(planned.source, scan))


def _fitted(demand: Demand, model: Model) -> Demand:
    """What to measure, now that the shape of the model's scores is known."""
    if demand.curves and not (model.predicted or demand.required):
        return replace(demand, required=[find("roc_auc")])  # such an audit has nothing else to show
    return demand


def validate_values(planned: PlannedScan, tallies: Tallies) -> SingleLabel | Multilabel:
    """Settle the classes. All that is wrong with the table's values is raised together."""
    gate = planned.source.gate
    validation = Validation(planned.source.rows, planned.counted, tallies)
    outcomes = _outcomes(planned, validation)
    validate_labels(gate, planned.source.as_of, outcomes.labels, validation)
    whole = tally_of(tallies, ()).frame
    if (weight := gate.columns.weight) and "weight" in whole and whole.height:
        problem = f"there are no rows to evaluate: column {quoted(weight)} is 0 on all of them."
        validation.some(weight, (whole["weight"] != 0).sum(), problem)
    validation.expect(gate, planned.source.as_of)
    validation.unique(gate, planned.stored.columns, planned.stored.rows)
    validation.finish()
    return outcomes


def _outcomes(planned: PlannedScan, validation: Validation) -> SingleLabel | Multilabel:
    gate, outputs = planned.source.gate, planned.outputs
    if planned.calibration:
        from cmgate.matrices.estimates import Estimated

        return Estimated(gate, outputs, validation, planned.calibration)
    if outputs.multilabel:
        return Multilabel(gate, outputs, planned.plan, validation)
    return SingleLabel(gate, outputs, validation)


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
    return explained(table, comparison, verdicts, command)
