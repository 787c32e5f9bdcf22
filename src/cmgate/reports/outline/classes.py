"""The per-class report, and the tags of each segment."""

from cmgate.reports import selection
from cmgate.reports.outline.blocks import (
    Cell,
    Grid,
    Section,
    filled_table,
    more,
    quiet,
)
from cmgate.reports.outline.metrics import heading
from cmgate.reports.wording import amount, metric_value, number
from cmgate.result.run_result import RunResult

_PER_CLASS = {"precision": "precision", "recall": "recall", "f1": "f1-score"}
_PER_CLASS_SCORES = {"roc_auc": "roc_auc", "average_precision": "avg precision"}
_TAG_CELLS = ("tp", "fp", "fn")
_TAGS_PER_SEGMENT = 2


def per_class(result: RunResult, top: int) -> Section | None:
    """Laid out as scikit-learn's classification report."""
    shown, left_out = selection.worst_classes(result, top)
    offered = _PER_CLASS | (_PER_CLASS_SCORES if len(result.classes) > 2 else {})
    offered |= {
        name: heading(name) for name in selection.class_metrics(result) if name not in offered
    }
    headings = {name: title for name, title in offered.items() if name in shown}
    if shown.is_empty() or not headings:
        return None
    if "support" in shown:
        headings["support"] = "support"
    rows: list[list[Cell]] = [
        [row["class"], *(metric_value(name, row[name]) for name in headings)]
        for row in shown.to_dicts()
    ]
    averages = _averages(result, list(headings)[:-1]) if "support" in shown else []
    table = filled_table(
        ["class", *headings.values()], [*rows, [], *averages] if averages else rows
    )
    blocks = [table, *more(left_out, "class", "classes")]
    return Section("Per class", blocks, "worst first" if left_out else "", detail=True)


def _averages(result: RunResult, headings: list[str]) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    overall = result.metrics.row(0, named=True)
    support = amount(result.per_class.filter(id=0)["support"].sum())
    averages = ["macro", "weighted"]
    if result.run.get("task") == "multilabel":
        averages.insert(0, "micro")
    elif "accuracy" in overall:
        values = (number(overall["accuracy"]) if name == "f1" else "" for name in headings)
        rows.append([quiet("accuracy"), *values, support])
    for average in averages:
        keys = [f"{name}_{average}" for name in headings]
        if any(key in overall for key in keys):
            values = (number(overall[key]) if key in overall else "" for key in keys)
            rows.append([quiet(f"{average} avg"), *values, support])
    return rows


def tags_by_segment(result: RunResult, top: int) -> Section | None:
    """Multilabel tables have no single matrix, so each segment shows its weakest tags."""
    if not selection.has_tags(result) or result.segments.height < 2:
        return None
    segments, left_out = selection.worst_segments(result, top)
    tags = selection.weakest_tags(result, segments["id"], _TAGS_PER_SEGMENT)
    names = [name for name in (*_TAG_CELLS, *_PER_CLASS) if name in tags]
    rows = [
        [
            result.segments["label"][tag["id"]],
            tag["class"],
            *(metric_value(n, tag[n]) for n in names),
        ]
        for tag in tags.to_dicts()
    ]
    blocks = [Grid(["segment", "tag", *names], rows, text_columns=2), *more(left_out, "segment")]
    return Section("Weakest tags of each segment", blocks, "lowest f1 first", detail=True)
