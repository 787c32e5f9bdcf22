"""Picking rows: a second pass over a table whose classes and segments a scan has settled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from glob import glob

import polars as pl

from cmgate.drilldown.query import Filter, Filters, Query, narrowed
from cmgate.drilldown.sorting import Sorter
from cmgate.errors import listing
from cmgate.explain.table_columns import own_columns, readable
from cmgate.expressions.names import column
from cmgate.gate.load import load_gate
from cmgate.matrices.evaluation import Comparison
from cmgate.matrices.row_outcomes import outcomes_of
from cmgate.matrices.scanned import ScannedTable
from cmgate.pipeline.opening import open_predictions
from cmgate.pipeline.request import Request
from cmgate.pipeline.run import measure
from cmgate.pipeline.wanted import checked
from cmgate.planning.added_columns import POSITION, added_column
from cmgate.planning.score_scans import labelled

_RIGHT, _LEAN, _COUNT = map(added_column, ("right", "lean", "count"))


@dataclass(frozen=True, eq=False)
class Picked:
    frame: pl.LazyFrame
    found: int  # rows of the table, before the limit
    counted: int  # the rows that those stand for, which differs in an aggregated table
    notes: list[str]
    files: list[str]  # that were read


def pick_for(request: Request, query: Query) -> Picked:
    opened = open_predictions(load_gate(request.config, request.settings), request)
    source = narrowed(opened.source, query)
    return pick(*measure(replace(opened, source=source), checked(source.gate)), query)


def pick(scan: ScannedTable, measurement: Comparison, query: Query) -> Picked:
    """Errors come first, the most confident at the top; ties keep the table's order."""
    rows, outcomes = scan.source.rows, outcomes_of(scan)
    filters = Filters(query, scan, measurement, outcomes)
    # A rate that needs no labels also counts the rows that have none.
    needs = [check.wanted.metric.needs for check in scan.source.gate.checks]
    every_row = any("prediction" in own and "label" not in own for own in needs)
    plan = labelled(scan.plan, pl.lit(True) if every_row else outcomes.labelled)
    shown, error = readable(rows, own_columns(rows)), outcomes.error()
    keys = {
        _RIGHT: ~outcomes.in_cell("wrong"),
        _LEAN: pl.lit(0.0) if error is None else -error.fill_null(float("-inf")) + 0.0,
    }
    placed = {"position": pl.col(POSITION)} if POSITION in rows.schema else {}  # in a sequence
    placed = {name: place for name, place in placed.items() if name not in shown}
    steps: list[Filter] = [plan.kept, partial(_with_columns, outcomes.columns), *filters.steps]
    steps.append(
        partial(_with_columns, placed | keys | {_COUNT: plan.measures.get("count", pl.lit(1))})
    )
    job = partial(_batches, steps, [*shown, *placed, *keys], query.limit)
    sorter, found, counted = Sorter(list(keys), query.limit), 0, 0
    reads = dict.fromkeys([*shown, *scan.plan.reads, *[POSITION] * bool(placed)])
    for stored, standing_for, batch in rows.gather(list(reads), job):
        found, counted = found + stored, counted + standing_for
        sorter.add(batch)
    notes = filters.notes
    if left_out := [name for name in own_columns(rows) if name not in shown]:
        notes.append(f"Left out, as the table's files disagree on them: {listing(left_out)}.")
    gate = scan.source.gate
    others = [path for t in (gate.label_table, gate.baseline) if t for path in t.path or ()]
    files = [*rows.files, *(file for path in others for file in glob(path, recursive=True))]
    return Picked(sorter.finish(), found, counted, notes, files)


def _with_columns(columns: Mapping[str, pl.Expr], frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.with_columns(**columns)


def _batches(
    steps: Sequence[Filter], columns: Sequence[str], limit: int | None, frame: pl.LazyFrame
) -> Iterator[tuple[int, int, pl.DataFrame]]:
    """Each batch of the rows picked, after their number and the number that they stand for.

    On Spark it runs on the executors, so only the rows that may be within the limit travel.
    """
    for step in steps:
        frame = step(frame)
    frame = frame.select(*map(column, columns), _COUNT)
    yield 0, 0, frame.drop(_COUNT).clear().collect()  # the types, even if no row is picked
    for batch in frame.collect_batches(engine="streaming"):
        rows = batch.drop(_COUNT)
        if limit is not None:
            rows = rows.sort(_RIGHT, _LEAN, maintain_order=True).head(limit)
        yield batch.height, int(batch[_COUNT].sum()), rows
