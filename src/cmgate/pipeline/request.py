"""What a command asks of a result, and how the result describes its run."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cmgate import __version__
from cmgate.dataset.source import model_columns
from cmgate.errors import iso_time
from cmgate.matrices.evaluation import Comparison
from cmgate.matrices.scanned import ScannedTable
from cmgate.metrics.definition import Wanted
from cmgate.result.run_result import Run, SegmentKind
from cmgate.storage.redaction import redact


@dataclass(frozen=True)
class Request:
    """What a command asks of a result, beyond the gate."""

    command: str
    inputs: list[str]
    metrics: Sequence[Wanted] = ()  # to put in focus
    min_support: int = 0
    reference: Mapping[str, Any] = field(default_factory=dict)


def described(scan: ScannedTable, measurement: Comparison, request: Request) -> Run:
    gate = scan.source.gate
    roles = gate.columns
    named = {
        "label": roles.label,
        "prediction": roles.prediction,
        "score": ", ".join(model_columns(roles)[bool(roles.prediction) :]),
        "weight": roles.weight,
        "count": roles.count,
        "id": ", ".join(roles.id or ()),
    }
    keys = [
        key for name, key in scan.plan.keys.items() if any(key.column in by for by in gate.slicings)
    ]
    kinds: dict[str, SegmentKind] = {}
    for key in keys:
        kinds.setdefault(
            key.column,
            key.bins.kind if key.bins else "time" if key.dtype.is_temporal() else "value",
        )
    # Where the tables are is no part of what the gate demands.
    demands = gate.model_dump_json(
        exclude={"data": True, "label_table": {"path"}, "baseline": {"path"}}, exclude_defaults=True
    )
    return Run(
        command=request.command,
        as_of=iso_time(scan.source.as_of),
        inputs=request.inputs,
        config=gate.file,
        config_hash=hashlib.sha256(demands.encode()).hexdigest()[:16],
        version=__version__,
        runbook=gate.runbook and redact(gate.runbook),
        columns={role: name for role, name in named.items() if name},
        confidence=gate.confidence,
        task=measurement.candidate.classes.task,
        baseline=measurement.baseline_name,
        paired=measurement.paired,
        segment_kinds=kinds,
        min_support=request.min_support,
    )
