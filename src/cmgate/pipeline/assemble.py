"""Putting a result together from what was measured and what was decided."""

from collections.abc import Mapping, Sequence

import polars as pl

from cmgate.errors import ConfigError
from cmgate.gate.model import Gate
from cmgate.matrices.classes import need_positive
from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.matrices.scanned import ScannedTable
from cmgate.metrics import evaluate
from cmgate.metrics.counts import CELLS
from cmgate.metrics.definition import Wanted
from cmgate.metrics.intervals.bounds import Shares
from cmgate.metrics.registry import find
from cmgate.pipeline.fairness import fairness_table
from cmgate.pipeline.provenance import described
from cmgate.pipeline.request import Request
from cmgate.pipeline.wanted import standard_metrics
from cmgate.result.frames import MATRIX, SEGMENTS
from cmgate.result.run_result import RowCounts, Run, RunResult, Suspicion
from cmgate.verdicts.judge import Verdicts

_FOCUS = {
    "binary": ("accuracy", "precision", "recall", "f1"),
    "multiclass": ("accuracy", "precision_macro", "recall_macro", "f1_macro"),
    "multilabel": ("f1_micro", "f1_macro", "hamming_loss", "subset_accuracy"),
    "scores": (
        "roc_auc",
        "roc_auc_macro",
        "average_precision",
        "average_precision_macro",
        "log_loss",
    ),
}


def assemble(
    scan: ScannedTable,
    measurement: Comparison,
    verdicts: Verdicts,
    request: Request,
    inputs: list[str],
) -> RunResult:
    gate, measured = scan.source.gate, measurement.candidate
    classes, counts = measured.classes, measured.counts
    chosen = [find(name) for name in request.metrics]
    asked = [*chosen, *(limit.wanted for limit in verdicts.limits)]
    focus = _focus(measured, chosen, asked)
    had = _obtainable(measured, asked)
    shown = [w for w in had if not w.of_class or classes.positive]
    values = evaluate.values(counts, shown, classes.positive)
    somewhere_null = [w for w in shown if values[w.key].has_nulls()]
    estimates = {
        w.key: measured.estimates(w, classes.positive) for w in shown if w in focus or w in asked
    }
    of_classes = sorted((w for w in had if w.of_class), key=lambda w: not w.metric.is_count)
    weighted = "weight" in scan.plan.measures
    segments = measured.segments.frame.with_columns(
        support=estimates[focus[0].key]["support"], effective_rows=None
    )
    overall = segments.row(0, named=True)
    run = described(scan, measurement, request, inputs) | Run(
        focus=[w.key for w in focus],
        lower_is_better=[w.key for w in had if w.metric.better == "lower"],
        undirected=[w.key for w in had if w.metric.better is None],
    )
    warnings = [*measurement.warnings, *verdicts.warnings]
    doubted = verdicts.summary and any(isinstance(each, Suspicion) for each in warnings)
    return RunResult(
        status="warn" if doubted and verdicts.status == "pass" else verdicts.status,
        name=gate.name,
        warnings=list(map(str, warnings)),
        run=run,
        rows=RowCounts(
            evaluated=overall["rows"],
            missing_label=overall["missing_label"],
            invalid_prediction=overall["invalid_prediction"],
        ),
        classes=classes.names,
        positive=classes.positive,
        junk=measured.junk,
        segments=segments.select(SEGMENTS.names()).cast(dict(SEGMENTS)),  # type: ignore[arg-type]
        metrics=_whole_counts(values, weighted),
        intervals=_intervals(
            measured, [w for w in shown if w.key in estimates], estimates, gate.confidence
        ),
        undefined=evaluate.causes(counts, somewhere_null, classes.positive),
        baseline=_baseline(measurement, gate, shown, weighted),
        cells=pl.DataFrame(schema=MATRIX) if measured.matrix is None else measured.matrix,
        per_class=_whole_counts(evaluate.class_values(counts, of_classes), weighted),
        fairness=fairness_table(measured, values, focus, request),
        checks=_entries(verdicts),
        summary=verdicts.summary,
        waivers=verdicts.waivers,
        curves=measured.curves,
        cutoffs=measured.cutoffs,
    )


def _entries(verdicts: Verdicts) -> pl.DataFrame:
    """An entry names its class only where its check does; otherwise it is of the positive one."""
    checks = (limit.check for limit in verdicts.limits)
    naming = [i for i, check in enumerate(checks) if check.per_class or check.class_ is not None]
    return verdicts.checks.with_columns(pl.when(pl.col("check").is_in(naming)).then("class"))


def _obtainable(measured: Evaluation, asked: Sequence[Wanted]) -> list[Wanted]:
    """What was asked for, and the standard metrics.

    A binary table gets only the familiar averages.
    """
    binary = measured.classes.positive is not None
    standard = [
        w
        for w in standard_metrics()
        if not (binary and w.average) or w.metric.name in _FOCUS["binary"]
    ]
    wanted = {w.key: w for w in (*standard, *asked, *(w.bare for w in asked))}
    return [w for w in wanted.values() if not measured.lacks(w)]


def _focus(measured: Evaluation, chosen: Sequence[Wanted], asked: Sequence[Wanted]) -> list[Wanted]:
    classes = measured.classes
    for wanted in chosen:
        if problem := measured.lacks(wanted):
            raise ConfigError(problem)
        if wanted.of_class:
            need_positive(classes, wanted.name)
    kind = "multiclass" if classes.task == "binary" and not classes.positive else classes.task
    usual = (
        [*_FOCUS[kind], *_FOCUS["scores"][:2]]
        if "prediction" in measured.provides
        else _FOCUS["scores"]
    )
    candidates = {
        w.key: w
        for w in chosen or [*(w for w in asked if not w.metric.is_count), *map(find, usual)]
    }
    usable = [
        w
        for w in candidates.values()
        if not measured.lacks(w) and (classes.positive or not w.of_class)
    ]
    return (usable if chosen else usable[:5]) or [find("rows")]


def _whole_counts(frame: pl.DataFrame, weighted: bool) -> pl.DataFrame:
    return frame if weighted else frame.cast({cell: pl.Int64 for cell in CELLS if cell in frame})


def _intervals(
    measured: Evaluation,
    metrics: Sequence[Wanted],
    estimates: Mapping[str, pl.DataFrame],
    confidence: float,
) -> pl.DataFrame:
    columns = []
    for wanted in metrics:
        if evidence := wanted.evidence(measured.classes.task):
            frame = estimates[wanted.key]
            shares = Shares.of(frame, evidence.link)
            ends = pl.concat_list(
                pl.Series(shares.bound((1 - confidence) / 2, upper)) for upper in (False, True)
            )
            columns.append(
                frame.select(
                    pl.when(pl.col("value").is_not_null()).then(ends).alias(wanted.key)
                ).to_series()
            )
    return pl.DataFrame(columns)


def _baseline(
    measurement: Comparison, gate: Gate, metrics: Sequence[Wanted], weighted: bool
) -> pl.DataFrame:
    """The baseline's metrics in the candidate's segments."""
    candidate, baseline = measurement.candidate, measurement.baseline
    if baseline is None:
        return pl.DataFrame()
    positive = candidate.classes.positive
    usable = [w for w in metrics if not baseline.lacks(w)]
    values = evaluate.values(
        baseline.counts, usable, positive and (baseline.classes.find(positive) or positive)
    )
    values = _whole_counts(values, weighted)
    if measurement.paired:
        totals = candidate.counts.totals
        if "prediction" not in candidate.provides & baseline.provides:
            return values
        return values.hstack(totals.select(fixed="to_right_n", broken="to_wrong_n").cast(pl.Int64))
    theirs = []
    for slicing in gate.slicings:
        ours = candidate.segments.slicing(slicing)
        if not slicing:
            theirs.append(ours["id"])
        elif baseline.segments.has(slicing):
            both = ours.join(
                baseline.segments.slicing(slicing),
                on=ours.columns[2:],
                how="left",
                nulls_equal=True,
                maintain_order="left",
            )
            theirs.append(both["id_right"])
        else:
            theirs.append(ours["id"].clear(ours.height))
    return values.select(pl.all().gather(pl.concat(theirs)))
