"""How a result describes the run that made it."""

import os
from datetime import datetime
from pathlib import Path

from cmgate import __version__
from cmgate.baselines.comparable import defining_settings
from cmgate.errors import iso_time
from cmgate.gate.model import Gate
from cmgate.gate.periods import window_at
from cmgate.matrices.evaluation import Comparison
from cmgate.matrices.scanned import ScannedTable
from cmgate.pipeline.request import Request
from cmgate.result.run_result import Period, Run, SegmentKind
from cmgate.storage.redaction import safe_link


def identified(gate: Gate, command: str, as_of: datetime) -> Run:
    """What gives a run its place in a history, whether or not it reaches a verdict."""
    return Run(
        command=command,
        estimated=gate.estimate_from is not None,
        as_of=iso_time(as_of),
        config=gate.file,
        config_path=gate.file and os.path.realpath(gate.file),
        config_hash=gate.fingerprint,
        named=gate.name is not None and gate.name != Path(gate.file or "").stem,
        version=__version__,
        runbook=gate.runbook and safe_link(gate.runbook),
    )


def described(
    table: ScannedTable, comparison: Comparison, request: Request, inputs: list[str]
) -> Run:
    gate, settings = table.source.gate, defining_settings(table)
    return identified(gate, request.command, table.source.as_of) | Run(
        labelled="label" in comparison.candidate.provides,
        classes_listed=bool(gate.classes or gate.class_names),
        lists=gate.lists,
        inputs=inputs,
        columns=_columns(table),
        where=settings["where"],
        window=_window(table),
        cutoff=None if gate.cutoff is None else str(gate.cutoff),
        settings=settings,
        confidence=gate.confidence,
        task=comparison.candidate.classes.task,
        baseline=comparison.baseline_name,
        paired=comparison.paired,
        segment_kinds=_segment_kinds(table),
        against_highest=any(each.values is None for each in request.references),
        min_support=request.min_support,
    )


def _columns(table: ScannedTable) -> dict[str, str]:
    roles, score = table.source.gate.columns, table.models[0].score
    named = {
        "label": roles.label,
        "prediction": roles.prediction,
        "score": score.column if score else None,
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
