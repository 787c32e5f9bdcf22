"""What is said of rows that have no label."""

from collections.abc import Iterator

import polars as pl

from cmgate.errors import counted, quoted
from cmgate.gate.model import Gate


def label_problems(gate: Gate, labels: pl.DataFrame) -> Iterator[str]:
    rows, missing = (
        int(labels["count"].sum()),
        int(labels.filter(pl.col("name").is_null())["count"].sum()),
    )
    column = f"column {quoted(gate.columns.label)}"
    if not labels.height:
        filters = [name for name in ("where", "window") if getattr(gate, name)]
        cause = (
            f"It is empty, or `{'` and `'.join(filters)}` kept none." if filters else "It is empty."
        )
        yield f"there are no rows to evaluate. {cause}"
    elif missing == rows:
        hint = (
            "Check that the ids match the label table's."
            if gate.label_table
            else "Is it the right column?"
        )
        yield (
            f"there are no rows to evaluate: {column} is missing on all {counted(rows, 'row')}."
            f" {hint}"
        )
    elif missing > gate.max_missing_labels * rows * (1 + 1e-12):
        cause = " or an id that the label table lacks" if gate.label_table else ""
        yield (
            f"{column} has {counted(missing, 'row')} of {rows:,} ({missing / rows:.2%}) with a"
            f" missing label{cause}. `max_missing_labels` (--max-missing-labels) allows"
            f" {gate.max_missing_labels:.2%}: raise it to leave them out."
        )


def label_warnings(gate: Gate, segments: pl.DataFrame) -> Iterator[str]:
    share = pl.col("missing_label") / (pl.col("missing_label") + pl.col("rows"))
    over = segments.with_columns(share=share).filter(
        pl.col("share") > gate.max_missing_labels + 1e-12
    )
    if over.height:
        worst = over.sort("missing_label", descending=True, maintain_order=True).row(0, named=True)
        yield (
            f"More than {gate.max_missing_labels:.0%} of labels are missing in"
            f" {counted(over.height, 'segment')}, such as {worst['label']} ({worst['share']:.0%})."
            " Metrics there may mislead."
        )
