"""Putting a result together from what was measured and what was decided."""

from collections.abc import Sequence

import polars as pl

from cmgate.errors import ConfigError
from cmgate.gate.model import Gate
from cmgate.matrices.classes import need_positive
from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.matrices.scanned import ScannedTable
from cmgate.metrics import evaluate
from cmgate.metrics.counts import CELLS
from cmgate.metrics.definition import Wanted
from cmgate.metrics.registry import find
from cmgate.pipeline.beside_baseline import baseline_values, changes, lost_segments
from cmgate.pipeline.fairness import fairness_table
from cmgate.pipeline.provenance import described
from cmgate.pipeline.request import Request
from cmgate.pipeline.wanted import own_metrics, standard_metrics
from cmgate.result.frames import MATRIX, SEGMENTS
from cmgate.result.run_result import Run, RunResult, Suspicion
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
_UNLABELLED = ("selection_rate", "invalid_rate")


def assemble(
    table: ScannedTable,
    comparison: Comparison,
    verdicts: Verdicts,
    request: Request,
    inputs: list[str],
) -> RunResult:
    gate, measured = table.source.gate, comparison.candidate
    counts, positive = measured.counts, measured.classes.positive
    chosen = [gate.metric(name) for name in request.metrics]
    asked = [*chosen, *(limit.wanted for limit in verdicts.limits)]
    focus = _focus(measured, chosen, [*asked, *own_metrics(gate)])
    had = _obtainable(measured, gate, [*asked, *own_metrics(gate)])
    shown = [wanted for wanted in had if not wanted.of_class or positive]
    judged = [wanted for wanted in shown if wanted in focus or wanted in asked]
    of_classes = sorted((w for w in had if w.of_class), key=lambda w: not w.metric.is_count)

    def typed(frame: pl.DataFrame) -> pl.DataFrame:
        """Cells are whole numbers, unless they are sums of weights or of probabilities."""
        whole = "weight" not in table.plan.measures and not gate.estimate_from
        return frame.cast({cell: pl.Int64 for cell in CELLS if whole and cell in frame})

    values = evaluate.values(counts, shown, positive)
    intervals = (measured.interval(wanted, positive, gate.confidence) for wanted in judged)
    theirs = baseline_values(comparison, shown)
    compared = [limit.wanted for limit in verdicts.limits if limit.kind == "change"]
    worth = measured.effective_rows()
    segments = measured.segments.frame.with_columns(
        support=measured.estimates(focus[0], positive)["support"], effective_rows=worth
    )
    rows = table.rows.copy()
    if worth is not None:
        rows["effective_rows"] = worth[0]
    warnings = [*comparison.warnings, *verdicts.warnings]
    doubted = verdicts.summary and any(isinstance(each, Suspicion) for each in warnings)
    return RunResult(
        status="warn" if doubted and verdicts.status == "pass" else verdicts.status,
        name=gate.name,
        warnings=list(map(str, warnings)),
        run=described(table, comparison, request, inputs) | _directions(focus, had),
        rows=rows,
        classes=measured.classes.names,
        positive=positive,
        junk=measured.junk,
        segments=segments.select(pl.col(name).cast(dtype) for name, dtype in SEGMENTS.items()),
        metrics=typed(values),
        intervals=pl.DataFrame([column for column in intervals if column is not None]),
        undefined=evaluate.causes(
            counts, [w for w in shown if values[w.key].has_nulls()], positive
        ),
        baseline=theirs if comparison.earlier else typed(theirs),
        changes=changes(
            comparison, [w for w in judged if w in compared or not verdicts.limits], gate.confidence
        ),
        lost_segments=lost_segments(comparison),
        cells=pl.DataFrame(schema=MATRIX) if measured.matrix is None else measured.matrix,
        per_class=typed(evaluate.class_values(counts, of_classes)),
        fairness=fairness_table(measured, focus, request, gate.confidence),
        checks=_entries(verdicts),
        summary=verdicts.summary,
        waivers=verdicts.waivers,
        curves=measured.curves,
        cutoffs=measured.cutoffs,
        segment_cutoffs=measured.segment_cutoffs,
    )


def _directions(focus: Sequence[Wanted], had: Sequence[Wanted]) -> Run:
    return Run(
        focus=[wanted.key for wanted in focus],
        lower_is_better=[wanted.key for wanted in had if wanted.metric.better == "lower"],
        undirected=[wanted.key for wanted in had if wanted.metric.better is None],
    )


def _entries(verdicts: Verdicts) -> pl.DataFrame:
    """An entry names its class only where its check does; otherwise it is of the positive one."""
    checks = (limit.check for limit in verdicts.limits)
    naming = [i for i, check in enumerate(checks) if check.per_class or check.class_ is not None]
    return verdicts.checks.with_columns(pl.when(pl.col("check").is_in(naming)).then("class"))


def _obtainable(measured: Evaluation, gate: Gate, asked: Sequence[Wanted]) -> list[Wanted]:
    """What was asked for, and the standard metrics.

    A binary table gets only the familiar averages.
    """
    binary = measured.classes.positive is not None
    standard = [
        w
        for w in standard_metrics()
        if not (binary and w.average) or w.metric.name in _FOCUS["binary"]
    ]
    if "label" in measured.provides and not gate.abstain:
        standard = [w for w in standard if w.name != "coverage"]
    if measured.classes.task != "multilabel":
        standard = [w for w in standard if w.name != "subset_accuracy"]
    if len(gate.classes or ()) < 3:
        standard = [w for w in standard if "order" not in w.metric.needs]
    wanted = {w.key: w for w in (*standard, *asked, *(w.bare for w in asked))}
    return [w for w in wanted.values() if not measured.lacks(w)]


def _focus(measured: Evaluation, chosen: Sequence[Wanted], asked: Sequence[Wanted]) -> list[Wanted]:
    classes = measured.classes
    for wanted in chosen:
        if problem := measured.lacks(wanted):
            raise ConfigError(problem)
        if wanted.of_class:
            need_positive(classes, wanted.name)
    abstains = bool(measured.counts.totals["abstained"][0])
    kind = "multiclass" if classes.task == "binary" and not classes.positive else classes.task
    usual = (
        [*_FOCUS[kind], *_FOCUS["scores"][:2]]
        if "prediction" in measured.provides
        else _FOCUS["scores"]
    )
    usual = [*["coverage"] * abstains, *(usual if "label" in measured.provides else _UNLABELLED)]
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
