"""From a valid table's tallies to each model's evaluation, and what to warn of."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from cmgate.counting.count import WHOLE, tally_of
from cmgate.counting.distinct import count_distinct
from cmgate.counting.tally import Tallies
from cmgate.counting.totals import left_out, untimed
from cmgate.errors import ConfigError, DataError, counted, quoted
from cmgate.gate.coherence import available
from cmgate.gate.model import Gate
from cmgate.matrices.classes import Classes
from cmgate.matrices.demands import Demand, ScoredModel, withheld
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.missing_labels import label_warnings
from cmgate.matrices.multilabel import Multilabel
from cmgate.matrices.scanned import PlannedScan, ScannedTable
from cmgate.matrices.score_metrics import reversed_scores, with_score_metrics
from cmgate.matrices.segments import SegmentIndex, Segments
from cmgate.matrices.single_label import Matrices, SingleLabel
from cmgate.metrics.definition import Need
from cmgate.planning.main_scan import SIDES
from cmgate.planning.outputs.model_output import OF_MODEL, Model
from cmgate.planning.plan import Plan
from cmgate.result.run_result import RowCounts, Suspicion


def measured_table(
    planned: PlannedScan, tallies: Tallies, outcomes: SingleLabel | Multilabel
) -> ScannedTable:
    source, plan = planned.source, planned.plan
    gate, rows = source.gate, source.rows
    segments = Segments.of(plan, plan.slicings[: len(gate.slicings)], tallies, rows.name)
    found = outcomes.count(segments)
    index = SegmentIndex(_described(segments, found, "label" in available(gate)))
    raised = tallies[WHOLE].frame.row(0, named=True) if plan.flags else {}
    warnings = [*found.warnings, *segments.warnings(), *label_warnings(gate, index.frame)]
    warnings += [*_dropped_or_filled(planned, tallies), *map(Suspicion, outcomes.doubts)]

    scored = []
    for side, own, model, counts, demand in zip(
        SIDES, planned.gates, planned.outputs.models, found.counts, planned.demands, strict=False
    ):
        cause = None
        if isinstance(outcomes, SingleLabel) and planned.outputs.label:
            model, cause = outcomes.settled(side, raised)
        if cause and demand.needed:
            raise DataError(f"{rows.name}: the score {cause}")
        provides = _provided(own, model, outcomes.classes) - withheld(side, raised)
        if planned.calibration:
            provides -= OF_MODEL - {"prediction"}
            _refuse_scores(demand)
        elif "label" in provides and (demand.optional or demand.curves):
            warnings += _left_out_scores(model, provides, cause)
        one = Evaluation(outcomes.classes, index, counts, provides, found.matrix, found.junk)
        one = replace(one, recalibrated=found.recalibrated)
        scored.append(ScoredModel(one, demand, model, own))
    models, measured = [each.model for each in scored], [each.measured for each in scored]
    if isinstance(outcomes, SingleLabel):
        measured = with_score_metrics(scored, rows, source.columns, segments, outcomes)
    warnings += reversed_scores(measured[0])
    sizes = _row_counts(planned, tallies, index, found)
    return ScannedTable(source, plan, outcomes, models, measured, raised, sizes, warnings)


def _refuse_scores(demand: Demand) -> None:
    if demand.needed:
        raise ConfigError(
            f"{demand.needed[0].name} cannot be estimated: `estimate_from` gives the matrix and its"
            " metrics. Check it in a gate that has the labels."
        )


def _provided(gate: Gate, model: Model, classes: Classes) -> set[Need]:
    numbers = pl.Series(classes.names, dtype=pl.String).cast(pl.Float64, strict=False)
    in_order = not numbers.has_nulls() and numbers.is_sorted()
    ordered: set[Need] = {"order"} if in_order or len(classes.names) == 2 else set()
    return (available(gate) - OF_MODEL) | model.provides | ordered


def _left_out_scores(model: Model, provides: set[Need], cause: str | None) -> Iterator[str]:
    if cause:
        yield f"Metrics of scores are left out: {cause}"
    elif model.score and "score" not in provides:
        column = quoted(model.score.column)
        yield f"Some rows have no {column}, so metrics of scores are left out."


def _dropped_or_filled(planned: PlannedScan, tallies: Tallies) -> Iterator[str]:
    window, whole = planned.source.gate.window, tally_of(tallies, ()).frame
    if window and (dropped := untimed(tallies)):
        warning = f"The window left out {counted(dropped, 'row')} with no {quoted(window.column)}."
        yield Suspicion(warning) if dropped > whole["count"].sum() else warning
    if "listed" in planned.plan.outcomes and not whole["listed"].any():
        yield Suspicion(
            "No id is in the label table, so every label is `fill_missing`. Do the ids match?"
        )


def _described(segments: Segments, found: Matrices, labelled: bool) -> pl.DataFrame:
    totals, weighted = found.counts[0].totals, "weight" in segments.plan.measures
    unlabelled = found.unlabelled.rename({"count": "missing_label"})
    frame = segments.frame().join(unlabelled, on="id", how="left", maintain_order="left")
    nothing = pl.lit(None, pl.Float64)
    return frame.with_columns(
        pl.col("missing_label").fill_null(0),
        rows=totals["rows"],
        invalid_prediction=totals["invalid_n"].cast(pl.Int64)
        * ("predicted" in segments.plan.outcomes),
        weight=totals["total" if labelled else "answered"] if weighted else nothing,
        max_weight=totals["step"] if weighted else nothing,
    )


def _row_counts(
    planned: PlannedScan, tallies: Tallies, index: SegmentIndex, found: Matrices
) -> RowCounts:
    source, plan = planned.source, planned.plan
    overall = index.frame.row(0, named=True)
    sizes = RowCounts(
        evaluated=overall["rows"],
        missing_label=overall["missing_label"],
        invalid_prediction=overall["invalid_prediction"],
    )
    if source.gate.abstain:
        sizes["abstained"] = found.abstained
    if plan.where is not None or plan.window is not None:
        by_position = source.gate.lists == "sequence"
        filters = Plan(
            plan.where, plan.window, {}, (), {}, {}, {}
        )  # which read only stored columns
        sizes["left_out"] = None if by_position else left_out(planned.stored.rows, filters, tallies)
    if names := source.gate.columns.cluster or (planned.outputs.cluster and source.gate.columns.id):
        clusters = [source.columns.get(name) for name in names]
        counted_rows = planned.outputs.labelled if planned.outputs.label else pl.lit(True)
        kept = replace(
            plan, where=counted_rows if plan.where is None else plan.where & counted_rows
        )
        sizes["clusters"] = count_distinct(source.rows, kept, clusters)
    return sizes
