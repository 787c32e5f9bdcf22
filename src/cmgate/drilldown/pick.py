"""Picking rows: a second pass over a table whose classes and segments a scan has settled."""

from dataclasses import dataclass, replace
from glob import glob

import polars as pl

from cmgate.counting.engine import Rows
from cmgate.counting.local_engine import LocalRows
from cmgate.counting.tally import Tallies
from cmgate.drilldown.query import Filters, Query, narrowed
from cmgate.drilldown.sorting import Sorter
from cmgate.errors import ConfigError, listing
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
from cmgate.planning.score_scans import labelled

_RIGHT, _LEAN, _COUNT = "cmgate:right", "cmgate:lean", "cmgate:count"


@dataclass(frozen=True, eq=False)
class Picked:
    frame: pl.LazyFrame
    found: int  # rows of the table, before the limit
    counted: int  # the rows that those stand for, which differs in an aggregated table
    notes: list[str]
    files: list[str]  # that were read


def need_local(rows: Rows | None) -> None:
    if not isinstance(rows, LocalRows):
        raise ConfigError(
            "`rows` reads the table on this machine, not on Spark. Leave out --engine and --table,"
            " and give the path of the table's files."
        )


def pick_for(request: Request, query: Query) -> Picked:
    if request.engine == "spark" or request.table:
        need_local(None)
    opened = open_predictions(load_gate(request.config, request.settings), request)
    need_local(opened.source.rows)
    source = narrowed(opened.source, query)
    return pick(*measure(replace(opened, source=source), checked(source.gate)), query)


def pick(scan: ScannedTable, measurement: Comparison, query: Query) -> Picked:
    """Errors come first, the most confident at the top; ties keep the table's order."""
    rows, outcomes = scan.source.rows, outcomes_of(scan)
    filters = Filters(query, scan, measurement, outcomes)
    plan = labelled(scan.plan, outcomes.labelled)
    shown, error = readable(rows, own_columns(rows)), outcomes.error()
    keys = {
        _RIGHT: ~outcomes.in_cell("wrong"),
        _LEAN: pl.lit(0.0) if error is None else -error.fill_null(float("-inf")) + 0.0,
    }
    sorter = Sorter(list(keys), query.limit)
    found = counted = 0

    def take(frame: pl.LazyFrame) -> Tallies:
        nonlocal found, counted
        frame = plan.kept(frame).with_columns(**outcomes.columns)
        for step in filters.steps:
            frame = step(frame)
        frame = frame.with_columns(**keys, **{_COUNT: plan.measures.get("count", 1)})
        frame = frame.select(*map(column, shown), *keys, _COUNT)
        sorter.add(frame.drop(_COUNT).clear().collect())
        for batch in frame.collect_batches(engine="streaming"):
            found, counted = found + batch.height, counted + int(batch[_COUNT].sum())
            sorter.add(batch.drop(_COUNT))
        return {}

    rows.fold(list(dict.fromkeys([*shown, *scan.plan.reads])), take)
    notes = filters.notes
    if left_out := [name for name in own_columns(rows) if name not in shown]:
        notes.append(f"Left out, as the table's files disagree on them: {listing(left_out)}.")
    gate = scan.source.gate
    others = [path for t in (gate.label_table, gate.baseline) if t for path in t.path or ()]
    files = [*rows.files, *(file for path in others for file in glob(path, recursive=True))]
    return Picked(sorter.finish(), found, counted, notes, files)
