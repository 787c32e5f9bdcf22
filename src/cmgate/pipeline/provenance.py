"""How a result describes the run that made it."""

import hashlib
import os
from pathlib import Path

from cmgate import __version__
from cmgate.baselines.comparable import defining_settings
from cmgate.dataset.source import model_columns
from cmgate.errors import iso_time
from cmgate.gate.model import Gate
from cmgate.gate.periods import window_at
from cmgate.matrices.evaluation import Comparison
from cmgate.matrices.scanned import ScannedTable
from cmgate.pipeline.request import Request
from cmgate.result.run_result import Period, Run, SegmentKind
from cmgate.storage.redaction import safe_link


def described(
    table: ScannedTable, comparison: Comparison, request: Request, inputs: list[str]
) -> Run:
    gate, settings = table.source.gate, defining_settings(table)
    return Run(
        command=request.command,
        labelled=gate.columns.label is not None,
        estimated=gate.estimate_from is not None,
        as_of=iso_time(table.source.as_of),
        inputs=inputs,
        config=gate.file,
        config_path=gate.file and os.path.realpath(gate.file),
        config_hash=_fingerprint(gate),
        named=gate.name is not None and gate.name != Path(gate.file or "").stem,
        version=__version__,
        runbook=gate.runbook and safe_link(gate.runbook),
        columns=_columns(gate),
        where=settings["where"],
        window=_window(table),
        cutoff=None if gate.cutoff is None else str(gate.cutoff),
        settings=settings,
        confidence=gate.confidence,
        task=comparison.candidate.classes.task,
        baseline=comparison.baseline_name,
        paired=comparison.paired,
        segment_kinds=_segment_kinds(table),
        min_support=request.min_support,
    )


def _fingerprint(gate: Gate) -> str:
    """Of what the gate demands, which where its tables are is no part of."""
    places: dict[str, bool | set[str]] = {"label_table": {"path"}, "baseline": {"path", "history"}}
    places |= dict.fromkeys(["data", "extends", "estimate_from", "table_schema"], True)
    demands = gate.model_dump_json(exclude=places, exclude_defaults=True)
    return hashlib.sha256(demands.encode()).hexdigest()[:16]


def _columns(gate: Gate) -> dict[str, str]:
    roles = gate.columns
    named = {
        "label": roles.label,
        "prediction": roles.prediction,
        "score": ", ".join(model_columns(roles)[bool(roles.prediction) :]),
        "weight": roles.weight,
        "count": roles.count,
        "id": ", ".join(roles.id or ()),
        "cluster": ", ".join(roles.cluster or ()),
    }
    return {role: name for role, name in named.items() if name}


def _window(table: ScannedTable) -> Period | None:
    gate = table.source.gate
    if gate.window is None:
        return None
    start, end = window_at(gate, table.source.as_of)
    return Period(column=gate.window.column, start=iso_time(start), end=iso_time(end))


def _segment_kinds(table: ScannedTable) -> dict[str, SegmentKind]:
    sliced = {name for slicing in table.source.gate.slicings for name in slicing}
    kinds: dict[str, SegmentKind] = {}
    for key in table.plan.keys.values():
        if key.column in sliced:
            plain: SegmentKind = "time" if key.dtype.is_temporal() else "value"
            kinds.setdefault(key.column, key.bins.kind if key.bins else plain)
    return kinds
