"""The search from end to end: measure, choose columns, count, test, drop echoes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cmgate.baselines.baseline import alone
from cmgate.baselines.forms import open_baseline
from cmgate.discovery.cells import Cells, count_cells
from cmgate.discovery.checks import check_for
from cmgate.discovery.clusters import MOST_TESTED, across_clusters
from cmgate.discovery.columns import choose
from cmgate.discovery.echoes import Distinct, without_echoes
from cmgate.discovery.leaks import lineage
from cmgate.discovery.statistics import regressed, remainder
from cmgate.discovery.suspects import ANY, Suspects, excess, find_suspects
from cmgate.discovery.target import Side, Target, searchable
from cmgate.errors import ConfigError, DataError, quoted
from cmgate.gate.load import load_gate
from cmgate.gate.model import Gate
from cmgate.matrices.demands import Demand
from cmgate.matrices.missing_labels import require_labels
from cmgate.metrics.counts import BUCKET
from cmgate.pipeline.assemble import assemble
from cmgate.pipeline.opening import open_predictions
from cmgate.pipeline.request import Request
from cmgate.pipeline.run import scan
from cmgate.result.run_result import Finding, RunResult, Search
from cmgate.verdicts.judge import Verdicts

MOST_DEPTH = 3


def search(
    request: Request, columns: str | Sequence[str] | None, depth: int, metric: str | None
) -> RunResult:
    """The result's `findings` come best first. Its `search` says what was searched and skipped."""
    if depth not in range(1, MOST_DEPTH + 1):
        raise ConfigError(f"The depth is {quoted(depth)}, but must be from 1 to {MOST_DEPTH}.")
    wanted = searchable(metric or "error_rate")
    named = columns.split(",") if isinstance(columns, str) else list(columns or ())
    request = replace(request, also_by=named)
    run = open_predictions(load_gate(request.config, request.settings), request)
    gate = run.source.gate
    # The columns were named only so that tables are opened with them.
    reported = gate.segments[: len(gate.segments) - len(named)]
    update: dict[str, object] = {"segments": reported}
    if gate.baseline and gate.baseline.recent:  # earlier runs are no other model to compare with
        update["baseline"] = None
    source = replace(run.source, gate=gate.model_copy(update=update))
    require_labels(gate, "discover looks for errors")
    baseline = open_baseline(source, Demand(), run.opener)
    found = scan(baseline, (Demand(), Demand()))
    unpaired = baseline.other_rows and scan(alone(baseline.other_rows), [Demand()])
    measurement = baseline.compare(found, lambda _: unpaired or found)
    if measurement.baseline and not (measurement.paired or unpaired):
        raise ConfigError(
            f"The baseline {measurement.baseline_name} has no rows to search. Give the baseline's"
            " table or its column (--baseline, --baseline-prediction), not a saved result."
        )
    for measured in filter(None, (measurement.baseline, measurement.candidate)):
        compared = measurement.baseline is not None
        target = Target.settle(wanted, gate, measured, compared, measurement.paired)
    sides = [Side.of(found, target)]
    if unpaired:
        sides.append(Side.of(unpaired, target, is_baseline=True))

    choice = choose(sides, named, depth)
    cells = count_cells(sides, choice, depth)
    suspects = find_suspects(cells, target.design, gate.confidence)
    if not suspects.tried:
        raise DataError(
            f"{source.rows.name}: {wanted.name} is undefined in every segment, so there is nothing"
            " to search. Check the rows that are kept and their weights, or change --metric."
        )
    complete, clustered = True, BUCKET in found.plan.outcomes
    if clustered:
        complete = len(suspects.z) <= MOST_TESTED
        suspects = across_clusters(sides, cells, suspects, target.design)
    distinct = without_echoes(sides, cells, suspects, target.design, choice.stored)

    result = assemble(found, measurement, Verdicts(), request, run.inputs)
    searched = Search(
        metric=wanted.name,
        against_baseline=compared,
        depth=min(depth, len(cells.axes)),
        columns=[axis.column.name for axis in cells.axes.values()],
        skipped=cells.skipped,
        candidates=suspects.tried,
    )
    findings = _findings(target, result, cells, suspects, distinct, gate, request.settings)
    warnings = list(result.warnings)
    if (
        compared
        and not clustered
        and regressed(target.design, suspects.whole) >= suspects.threshold
    ):
        warnings.append(
            f"Over all rows, {wanted.name} got worse by {abs(target.value(suspects.whole)):.3g}."
            " Only segments that lost more than the rest are listed."
        )
    if not (complete and distinct.complete):
        warnings.append(
            "More segments may be weak than are listed. To see them, leave these out with --where,"
            " or name fewer --columns."
        )
    return replace(result, search=searched, findings=findings, warnings=warnings)


def _findings(
    target: Target,
    result: RunResult,
    cells: Cells,
    suspects: Suspects,
    distinct: Distinct,
    gate: Gate,
    settings: Mapping[str, Any],
) -> list[Finding]:
    overall = result.segments.row(0, named=True)
    mean_weight = overall["weight"] / overall["rows"] if overall["weight"] else 1.0
    errors = excess(target.design, suspects.sums[distinct.suspects], suspects.whole) / mean_weight
    in_the_file = gate.bins.keys() - (settings.get("bins") or {}).keys()
    findings = []
    for i in np.lexsort((distinct.suspects, -errors.round(6))):
        at = distinct.suspects[i]
        codes = zip(cells.axes.values(), suspects.codes[at].tolist(), strict=True)
        fixed = [(axis.column, axis.names[code]) for axis, code in codes if code != ANY]
        segment = {column.name: name for column, name in fixed}
        value = target.value(suspects.sums[at])
        rest = target.value(remainder(suspects.whole, suspects.sums[at]))
        made = lineage(segment, gate.derive)
        needs: dict[str, Mapping[str, object]] = {
            "derive": {n: sql for n, sql in (settings.get("derive") or {}).items() if n in made},
            "bins": {c.name: c.cut for c, _ in fixed if c.cut and c.name not in in_the_file},
        }
        of = None if result.positive else target.of
        findings.append(
            Finding(
                segment=segment,
                rows=distinct.rows[i],
                value=value,
                rest=rest,
                p_value=min(math.erfc(suspects.z[at] / math.sqrt(2)) * suspects.tried, 1.0),
                excess=float(errors[i]),
                check=check_for(target, of, segment, value, rest, needs),
            )
        )
    return findings
