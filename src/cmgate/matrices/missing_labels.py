"""What is said of rows that have no label."""

from collections.abc import Iterator
from datetime import datetime

import polars as pl

from cmgate.dataset.source import own_label
from cmgate.errors import ConfigError, counted, iso_time, listing, quoted
from cmgate.gate.model import Gate
from cmgate.gate.periods import window_at
from cmgate.result.run_result import Suspicion
from cmgate.validation.schema import Validation


def require_labels(gate: Gate, purpose: str) -> None:
    """For a command that needs each row's own label."""
    if not own_label(gate):
        fix = "Name them with --label."
        if gate.estimate_from:
            fix = "With `estimate_from` they are not read: leave it out."
        raise ConfigError(f"{purpose}, so it needs labels. {fix}")


def validate_labels(
    gate: Gate, as_of: datetime, labels: pl.DataFrame, validation: Validation
) -> None:
    """`labels` has the `name` and `count` of each label; the name is null where it is missing."""
    rows = int(labels["count"].sum())
    missing = int(labels.filter(pl.col("name").is_null())["count"].sum())
    validation.some("rows", rows, f"there are no rows to evaluate. {_why_empty(gate, as_of)}")
    if not (missing and (label := own_label(gate))):
        return
    column = f"column {quoted(label)}"
    if missing == rows and not _can_wait_for_labels(gate):
        hint = (
            "Check that the ids match the label table's."
            if gate.label_table
            else "Is it the right column?"
        )
        validation.some(
            label,
            rows - missing,
            f"there are no rows to evaluate: {column} is missing on all {counted(rows, 'row')}."
            f" {hint}",
        )
        return
    cause = " or an id that the label table lacks" if gate.label_table else ""
    validation.limit_missing(
        label,
        labels,
        gate.max_missing_labels,
        f"{column} has {counted(missing, 'row')} of {rows:,} ({missing / rows:.2%}) with a missing"
        f" label{cause}. `max_missing_labels` (--max-missing-labels) allows"
        f" {gate.max_missing_labels:.2%}: raise it to leave them out.",
    )


def _why_empty(gate: Gate, as_of: datetime) -> str:
    filters = [name for name in ("where", "window") if getattr(gate, name)]
    if not filters:
        return "It is empty."
    cause = f"It is empty, or `{'` and `'.join(filters)}` kept none."
    if gate.window:
        start, end = map(iso_time, window_at(gate, as_of))
        cause += f" The window is from {start} to {end}. For another time, give --as-of."
    return cause


def _can_wait_for_labels(gate: Gate) -> bool:
    """Whether the gate allows every label to be missing, and checks only what needs none."""
    needs = {need for check in gate.checks for need in check.wanted.metric.needs}
    return gate.max_missing_labels == 1 and bool(gate.checks) and "label" not in needs


def label_warnings(gate: Gate, segments: pl.DataFrame) -> Iterator[str]:
    unlabelled = segments.filter(pl.col("missing_label") > 0, pl.col("rows") == 0)
    if unlabelled.height:
        yield Suspicion(
            f"{counted(unlabelled.height, 'segment has', 'segments have')} no labels at all, so"
            f" nothing was judged there: {listing(unlabelled['label'], 3)}."
        )
    if gate.lists == "sequence" and gate.missing_values:  # most of those are padding
        return
    share = pl.col("missing_label") / (pl.col("missing_label") + pl.col("rows"))
    over = segments.with_columns(share=share).filter(
        pl.col("share") > gate.max_missing_labels + 1e-12, pl.col("rows") > 0
    )
    if over.height:
        worst = over.sort("missing_label", descending=True, maintain_order=True).row(0, named=True)
        yield (
            f"More than {gate.max_missing_labels:.0%} of labels are missing in"
            f" {counted(over.height, 'segment')}, such as {worst['label']} ({worst['share']:.0%})."
            " Metrics there may mislead."
        )
