"""The per-class report."""

from cmgate.reports import selection
from cmgate.reports.outline.blocks import (
    Cell,
    Section,
    filled_table,
    more,
    quiet,
)
from cmgate.reports.wording import amount, number
from cmgate.result.run_result import RunResult

_PER_CLASS = {"precision": "precision", "recall": "recall", "f1": "f1-score"}
_PER_CLASS_SCORES = {"roc_auc": "roc_auc", "average_precision": "avg precision"}


def per_class(result: RunResult, top: int) -> Section | None:
    """Laid out as scikit-learn's classification report."""
    shown, left_out = selection.worst_classes(result, top)
    offered = _PER_CLASS | (_PER_CLASS_SCORES if len(result.classes) > 2 else {})
    headings = {name: heading for name, heading in offered.items() if name in shown}
    if shown.is_empty() or not headings:
        return None
    rows: list[list[Cell]] = [
        [row["class"], *(number(row[name]) for name in headings), amount(row["support"])]
        for row in shown.to_dicts()
    ]
    rows.append([])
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
    return Section(
        "Per class",
        [
            filled_table(["class", *headings.values(), "support"], rows),
            *more(left_out, "class", "classes"),
        ],
        "worst first" if left_out else "",
        detail=True,
    )
