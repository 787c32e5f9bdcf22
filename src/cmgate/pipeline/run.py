"""A run from end to end. Read from the top: each function's stages are the ones below it."""

from collections.abc import Sequence

from cmgate.baselines.baseline import OpenBaseline
from cmgate.baselines.forms import open_baseline
from cmgate.gate.load import load_gate
from cmgate.matrices.demands import Demand
from cmgate.matrices.evaluation import Comparison
from cmgate.matrices.scanned import ScannedTable
from cmgate.pipeline.assemble import assemble
from cmgate.pipeline.opening import Opened, open_predictions
from cmgate.pipeline.request import Request
from cmgate.pipeline.stages import evaluate, explain, plan_scan, validate_columns, validate_values
from cmgate.pipeline.wanted import audited, checked
from cmgate.result.run_result import RunResult
from cmgate.verdicts.judge import Verdicts, judge


def check(request: Request) -> RunResult:
    """Judge a table against a gate."""
    gate = load_gate(request.config, request.settings, judging=True)
    opened = open_predictions(gate, request)
    table, comparison = measure(opened, checked(opened.source.gate, request.curves))
    verdicts = judge(opened.source.gate, comparison, opened.source.as_of.date())
    verdicts = explain(verdicts, table, comparison, request)
    return assemble(table, comparison, verdicts, request, opened.inputs)


def audit(request: Request) -> RunResult:
    """Measure a table without judging it."""
    gate = load_gate(request.config, request.settings)
    opened = open_predictions(gate, request)
    table, comparison = measure(opened, audited(opened.source.gate, request.metrics))
    return assemble(table, comparison, Verdicts(), request, opened.inputs)


def measure(opened: Opened, demands: Sequence[Demand]) -> tuple[ScannedTable, Comparison]:
    """Scan the candidate, and set it beside its baseline. Each of the two has its demand."""
    return compare(open_baseline(opened.source, demands[1], opened.opener), demands)


def compare(baseline: OpenBaseline, demands: Sequence[Demand]) -> tuple[ScannedTable, Comparison]:
    table = scan(baseline, demands)
    return table, baseline.compare(table, lambda rows: scan(rows, demands[1:]))


def scan(baseline: OpenBaseline, demands: Sequence[Demand]) -> ScannedTable:
    """One table's confusion matrices and metrics, overall and for each segment."""
    if not baseline.validated:
        validate_columns(baseline)  # Pandera, on the names and types
    planned = plan_scan(baseline, demands)
    tallies = baseline.count(planned.source, planned.counted)  # Polars: lazy aggregations
    outcomes = validate_values(planned, tallies)  # Pandera, on what the scan found
    return evaluate(planned, tallies, outcomes)
