"""From a good run to a gate: measure it, refuse it if it is no good, and write what it passes."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from cmgate.dataset.source import Source
from cmgate.errors import DataError, counted, quoted
from cmgate.gate.load import load_gate
from cmgate.gate.model import Gate
from cmgate.matrices.demands import Demand
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.missing_labels import require_labels
from cmgate.metrics.registry import find
from cmgate.pipeline.opening import open_predictions
from cmgate.pipeline.request import Request
from cmgate.pipeline.run import measure
from cmgate.propose.checks import Proposer
from cmgate.propose.clusters import cluster_column
from cmgate.propose.columns import MOST_VALUES, segment_columns
from cmgate.propose.document import document
from cmgate.propose.expectations import expectations
from cmgate.propose.settling import settled
from cmgate.storage.location import Location

_MOST_CLASSES = 30
_RARE_CLASS = 5  # rows; where a class has fewer, the next run may well bring a new one
_RECENT = 14  # windows to compare with
_GOOD_RUN = "A gate is proposed from a good run: give one."


def propose(request: Request) -> str:
    run = open_predictions(load_gate(request.config, request.settings), request)
    source, gate = run.source, run.source.gate
    require_labels(gate, "init sets floors on how often the model is right")
    slicings = [list(slicing) for slicing in gate.slicings[1:]]
    chosen = [] if slicings else segment_columns(source)
    update = {"segments": slicings or [[name] for name in chosen], "checks": [], "waivers": []}
    gate = gate.model_copy(update=update | ({} if request.data is None else {"data": None}))
    source = replace(source, gate=gate)
    demand = Demand(optional=[find("roc_auc")] if gate.columns.score else [])
    table, measurement = measure(replace(run, source=source), (demand, demand))
    warnings = []
    if cluster := cluster_column(table):
        source = source.with_roles(cluster=[cluster])
        table, measurement = measure(replace(run, source=source), (demand, demand))
        warnings.append(f"Rows with the same {quoted(cluster)} err together, so it is `cluster`.")
    gate, measured = source.gate, measurement.candidate
    # The first rows may hide how many values a column has.
    crowded = [[c] for c in chosen if measured.segments.slicing([c]).height > 2 * MOST_VALUES]
    gate = gate.model_copy(update={"segments": [s for s in gate.segments if s not in crowded]})
    overall = measured.counts.classes.filter(pl.col("id") == 0)
    if "prediction" not in measured.provides and measured.lacks(find("roc_auc")):
        demand = Demand([find("roc_auc")])  # the run that demands it says what the scores lack
        measure(replace(run, source=source), (demand, demand))
    _refuse_poor(source, measured, overall)
    warnings += [*measurement.warnings, *_doubts(measured)]
    positive = measured.classes.positive
    if measured.classes.task == "binary" and positive is None:
        positive = overall.sort("support", maintain_order=True)["class"][0]
        warnings.append(f"The rarer class, {quoted(positive)}, is taken as `positive`.")
        classes = replace(measured.classes, positive=positive)
        measurement = replace(measurement, candidate=replace(measured, classes=classes))

    proposer = Proposer(gate, measurement, positive)
    unlimited = [metric for metric in proposer.overall if not proposer.floor(metric)]
    if unlimited and (positive is not None or unlimited == proposer.overall):
        raise DataError(
            f"{source.rows.name} has too few rows, or too few right ones, to set a floor on"
            f" {unlimited[0]}. {_GOOD_RUN}"
        )
    settings = _settings(gate, overall, measured, positive)
    settings |= {"expect": expect} if (expect := expectations(gate, table)) else {}
    checks, left_out = settled(settings, proposer.checks(), measurement, source.as_of.date())
    if gate.window and not gate.baseline:
        settings["baseline"] = {"recent": _RECENT}
    if settings.get("baseline", {}).get("recent"):
        checks += proposer.against_recent_runs()
    if "schema" not in settings and gate.table_schema is not None:
        warnings.append("The schema is left out: a gate file takes it only as YAML or JSON.")
    return document(settings, checks, warnings + left_out)


def _refuse_poor(source: Source, measured: Evaluation, overall: pl.DataFrame) -> None:
    name, rows = source.rows.name, measured.segments.frame["rows"][0]
    labels = overall.filter(pl.col("support") > 0)["class"]
    if measured.classes.task != "multilabel" and len(labels) < 2:
        raise DataError(f"{name}: every label is {quoted(labels[0])}. {_GOOD_RUN}")
    given = pl.col("tp_n") + pl.col("fp_n")
    if "prediction" in measured.provides and overall.filter(given > 0, given < rows).is_empty():
        raise DataError(
            f"{name}: the model predicts the same for all {counted(rows, 'row')}. {_GOOD_RUN}"
        )


def _doubts(measured: Evaluation) -> Iterator[str]:
    if measured.classes.task == "multilabel":
        return
    predicts = "prediction" in measured.provides
    if not predicts:
        yield "Without a cutoff, recall and precision cannot be limited. Give --cutoff."
    wanted, chance = (find("mcc"), 0.0) if predicts else (find("roc_auc"), 0.5)
    estimates = measured.estimates(wanted, measured.classes.positive).head(1)
    margin = measured.margin(wanted, measured.classes.positive, estimates)
    if not margin.bound(0.05, upper=False)[0] > chance:
        yield "The model is not clearly better than chance. Is this a good run?"


def _settings(
    gate: Gate, overall: pl.DataFrame, measured: Evaluation, positive: str | None
) -> dict[str, Any]:
    """The keys of the gate but its checks, in their usual order."""
    classes = measured.classes
    settled = overall.height <= _MOST_CLASSES and (overall["support"] >= _RARE_CLASS).all()
    names = classes.names if classes.task == "binary" or settled else None
    update = {"positive": positive, "classes": gate.classes or names, "segments": []}
    update |= {"extends": None, "table_schema": None}  # what it extends is written out
    settings = gate.model_copy(update=update).model_dump(mode="json", exclude_defaults=True)
    if isinstance(gate.table_schema, str | os.PathLike):
        settings["schema"] = os.fspath(gate.table_schema)
    tables = [(settings.get(key) or {}, "path") for key in ("label_table", "baseline")]
    for holder, key in ((settings, "data"), (settings, "estimate_from"), *tables):
        if key in holder:
            holder[key] = [Location(path).safe for path in holder[key]]
    return settings
