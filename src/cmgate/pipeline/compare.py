"""Measuring the candidate, and its baseline in whichever form the gate gives it."""

import glob
import os
from dataclasses import replace
from pathlib import Path

from cmgate.baselines.paired import baseline_is_candidate, pair
from cmgate.baselines.saved_result import measured_before
from cmgate.counting.engine import Opener
from cmgate.dataset.predictions import open_source
from cmgate.dataset.source import Source, model_columns, wanted_names
from cmgate.errors import DataError, listing
from cmgate.expressions.names import folded
from cmgate.gate.model import Baseline, Gate
from cmgate.matrices.demands import Demand
from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.matrices.scanned import ScannedTable
from cmgate.pipeline.scan import scan
from cmgate.result.run_result import RunResult
from cmgate.storage.redaction import redact


def measure(
    source: Source, demands: tuple[Demand, Demand], opener: Opener
) -> tuple[ScannedTable, Comparison]:
    """The candidate's scan, and what was measured.

    `demands` are the candidate's and the baseline's.
    """
    gate, baseline = source.gate, source.gate.baseline
    if baseline is None:
        return _alone(scan(source, demands))
    name = _name(baseline)
    if baseline.path and not any(map(_exists, baseline.path)):
        if baseline.if_missing == "error":
            raise DataError(
                f"The baseline {name} does not exist. If it may not yet, set `baseline.if_missing:"
                " warn`."
            )
        return _alone(
            scan(source, demands),
            f"The baseline {name} does not exist yet, so nothing was compared.",
        )
    if baseline.path and is_result(baseline.path[0]):
        return _against_result(scan(source, demands), baseline.path[0])

    theirs = _gate_of(gate, baseline)
    other = replace(source, gate=theirs)
    if baseline.path and gate.columns.id:
        other = Source(
            theirs, opener(baseline.path, wanted_names(theirs), gate.encoding), source.as_of
        )
    elif baseline.path:
        other = open_source(theirs, baseline.path, source.as_of, opener)
    other = _without_absent_scores(other, demands[1])
    same_table = not baseline.path or (
        bool(source.rows.files) and other.rows.files == source.rows.files
    )
    same_model = _identity(other.gate) == _identity(gate)
    same_rows = same_table and (theirs.where or "").split() == (gate.where or "").split()
    if same_rows and same_model:
        raise baseline_is_candidate(gate)
    if same_rows or gate.columns.id:
        if not same_rows:
            source, other = pair(source, other, same_table and same_model)
        found = scan(source, demands, other.gate)
        return found, Comparison(found.measured[0], found.measured[1], name, True, found.warnings)

    shared = (
        {"shared": source.columns.condition(baseline.where).expr}
        if same_table and baseline.where
        else {}
    )
    found = scan(source, demands, flags=shared)
    unpaired = scan(other, demands[1:])
    found, before = replace(found, unpaired=unpaired), unpaired.measured[0]
    warnings = found.warnings
    if found.flags.get("shared"):
        if same_model and _same_counts(found.measured[0], before):
            raise baseline_is_candidate(gate)
        warnings.append(
            f"{found.flags['shared']:,} rows are both the candidate's and the baseline's, which"
            " hides some of any change. Narrow the gate's `where` to the candidate's rows."
        )
    elif _same_counts(found.measured[0], before):
        warnings.append(_SAME)
    before = _per_label_of(found.measured[0], before)
    return found, Comparison(found.measured[0], before, name, False, warnings)


_SAME = "The baseline has exactly the candidate's counts. Is it the same model on the same rows?"


def _alone(found: ScannedTable, *warnings: str) -> tuple[ScannedTable, Comparison]:
    return found, Comparison(found.measured[0], warnings=[*found.warnings, *warnings])


def _against_result(found: ScannedTable, path: str) -> tuple[ScannedTable, Comparison]:
    candidate = found.measured[0]
    before = measured_before(
        RunResult.from_json(Path(path).read_bytes(), path), path, found.source.gate
    )
    weighted = [side.segments.frame["weight"][0] is not None for side in (candidate, before)]
    if weighted[0] != weighted[1]:
        raise DataError(
            f"Only one of this run and the baseline {path} has weights. Save the baseline with this"
            " gate."
        )
    warnings = [*found.warnings, *([_SAME] if _same_counts(candidate, before) else [])]
    return found, Comparison(candidate, _per_label_of(candidate, before), path, False, warnings)


def _per_label_of(candidate: Evaluation, baseline: Evaluation) -> Evaluation:
    """Both sides' errors over one number of labels, or a model could gain by inventing tags."""
    totals = baseline.counts.totals.with_columns(labels=len(candidate.classes.names))
    return replace(baseline, counts=replace(baseline.counts, totals=totals))


def _name(baseline: Baseline) -> str:
    columns = model_columns(baseline)
    parts = [
        baseline.path and redact(", ".join(baseline.path)),
        columns and f"column {listing(columns)}",
        baseline.cutoff is not None and f"cutoff {baseline.cutoff:g}",
        baseline.where and f"rows where {' '.join(baseline.where.split())}",
    ]
    return ", ".join(str(part) for part in parts if part)


def _exists(path: str) -> bool:
    return (
        path == "-"
        or "://" in path
        or os.path.exists(path)
        or bool(glob.glob(path, recursive=True))
    )


def is_result(path: str) -> bool:
    """Whether it is a saved result, and not a table in JSON."""
    is_json = path.lower().endswith(".json") and os.path.isfile(path)
    return is_json and b'"schema_version"' in Path(path).read_bytes()


def _gate_of(gate: Gate, baseline: Baseline) -> Gate:
    """The gate as it reads the baseline. What `expect` demands is of the candidate alone."""
    model = {}
    if baseline.prediction or baseline.score:
        model = {"prediction": baseline.prediction, "score": baseline.score}
    elif baseline.cutoff is not None:
        model = {"prediction": None}
    return gate.model_copy(
        update={
            "columns": gate.columns.model_copy(update=model),
            "cutoff": gate.cutoff if baseline.cutoff is None else baseline.cutoff,
            "where": baseline.where or gate.where,
            "expect": {},
        }
    )


def _without_absent_scores(source: Source, demand: Demand) -> Source:
    """Another table need not have the gate's score, unless a check compares scores."""
    roles, baseline = source.gate.columns, source.gate.baseline
    needed = (
        not roles.prediction
        or (baseline and baseline.score)
        or any("score" in w.metric.needs for w in demand.required)
    )
    if needed or all(map(source.columns.has, model_columns(roles))):
        return source
    return source.with_roles(score=None)


def _identity(gate: Gate) -> tuple[object, ...]:
    """What decides a model's predictions, or else its scores."""
    names = [folded(name) for name in model_columns(gate.columns)]
    return (names[0],) if gate.columns.prediction else (*names, gate.cutoff)


def _same_counts(candidate: Evaluation, baseline: Evaluation) -> bool:
    cells = [
        side.counts.classes.select("id", "class", "tp", "fp", "fn")
        for side in (candidate, baseline)
    ]
    return "prediction" in candidate.provides and cells[0].equals(cells[1])
