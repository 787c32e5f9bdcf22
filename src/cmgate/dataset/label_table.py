"""Labels that arrive later, in a table of their own."""

from dataclasses import replace

import polars as pl

from cmgate.dataset.joins import joined
from cmgate.dataset.source import Source, wanted_names
from cmgate.errors import quoted
from cmgate.expressions.names import column, find_column
from cmgate.expressions.rules import Rule, unless
from cmgate.planning.main_scan import LISTED
from cmgate.planning.plan import columns_of
from cmgate.validation.columns import validate_columns


def with_labels(source: Source, labels: Source, label: str) -> Source:
    """The predictions, each with the `label` that the label table gives its id."""
    gate, table = source.gate, source.gate.label_table
    assert table is not None
    columns = labels.columns
    times = [name for name in (table.latest_by, table.known_at) if name]
    validate_columns(labels.rows.name, columns, [(name, None) for name in (label, *times)])
    if table.known_at:
        labels = _known_by_now(labels, label, table.known_at)
    latest = columns.ordered(table.latest_by) if table.latest_by else None
    labels.enforce(latest.rules if latest else ())
    fix = "Remove the repeats, or name the column that tells the newest in `label_table.latest_by`."
    if latest:
        fix = f"They tie on {quoted(table.latest_by)} and disagree. Remove the wrong rows."
    take = _taken(source, labels, label) | {LISTED: pl.lit(True)}
    ids = table.id or gate.columns.id or ()
    return joined(source, labels, ids, take, fix, latest.expr if latest else None)


def _known_by_now(labels: Source, label: str, known_at: str) -> Source:
    """The labels as they stood at `as_of`, so that a backfill repeats the verdict."""
    known = labels.columns.time(known_at)
    undated = Rule(
        known_at,
        unless(known.expr.is_null() & ~labels.columns.missing(label), known.rules),
        known.expr,
        "with a label but no time",
        "Give every label the time at which it became known, or drop `label_table.known_at`.",
    )
    labels.enforce([*known.rules, undated])
    return replace(labels, rows=labels.rows.where(known.expr <= labels.as_of))


def _taken(source: Source, labels: Source, label: str) -> dict[str, pl.Expr]:
    """The label comes from the label table, and so does whatever else the predictions lack."""
    own, theirs = source.rows.schema, labels.rows.schema
    roots = (root for name in wanted_names(source.gate) for root in (name, name.partition(".")[0]))
    lacking = [find_column(root, theirs) for root in roots if not find_column(root, own)]
    taken = [*columns_of([labels.columns.get(label).expr]), *filter(None, lacking)]
    return {find_column(name, own) or name: column(name) for name in taken}
