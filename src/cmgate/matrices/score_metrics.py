"""Metrics of scores, in scans of their own once the classes and segments are known."""

from collections.abc import Iterator, Sequence

import polars as pl

from cmgate.counting.engine import Rows
from cmgate.errors import quoted
from cmgate.expressions.columns import Columns
from cmgate.matrices.demands import ScoredModel
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.segments import Segments
from cmgate.matrices.single_label import SingleLabel


def with_score_metrics(
    models: Sequence[ScoredModel],
    rows: Rows,
    columns: Columns,
    segments: Segments,
    outcomes: SingleLabel,
) -> list[Evaluation]:
    """Add what is demanded of the candidate's scores, and of any paired baseline's."""
    if not any(each.metrics or each.curves for each in models):
        return [each.measured for each in models]
    from cmgate.matrices.scores.measure import measure

    return measure(models, rows, columns, segments, outcomes)


def reversed_scores(measured: Evaluation) -> Iterator[str]:
    """Warn of a score that ranks its class last."""
    if "roc_auc" not in measured.counts.classes:
        return
    overall = measured.counts.classes.filter(pl.col("id") == 0, pl.col("roc_auc") < 0.4)
    for name, auc in overall.select("class", "roc_auc").head(3).iter_rows():
        if measured.classes.positive in (None, name):
            yield (
                f"The ROC AUC of class {quoted(name)} is {auc:.2f}, far below 0.5. Is the score"
                " that of the other class? Check `score` and `positive`."
            )
