"""Sections about segments: the worst ones, and those discovered."""

from dataclasses import replace
from typing import Any

import polars as pl

from cmgate.errors import counted
from cmgate.reports import changes, selection
from cmgate.reports.escaping import pasteable_yaml
from cmgate.reports.names import finding_name
from cmgate.reports.outline.baseline import change_cells
from cmgate.reports.outline.blocks import (
    Block,
    Cell,
    Code,
    Line,
    Section,
    Span,
    filled_table,
    more,
    note,
    quiet,
    strong,
)
from cmgate.reports.outline.metrics import (
    heading,
    interval_heading,
    own_intervals,
    row,
    why_undefined,
)
from cmgate.reports.wording import (
    amount,
    has_labels,
    interval,
    metric_value,
    number,
    signed,
)
from cmgate.result.run_result import RunResult


def table(result: RunResult, top: int) -> Section | None:
    if result.segments.height < 2:
        return None
    names = selection.focus(result)
    worst, left_out = selection.worst_segments(result, top)
    shown = [*worst.to_dicts(), result.segments.row(0, named=True)]
    compared = names and names[0] in result.baseline
    words = changes.directions(result, names[0]) if compared else None
    rows = [_columns(result, segment, names, words) for segment in shown]
    statuses = {at: status for at, status in enumerate(worst["status"]) if status}
    grid = filled_table(list(rows[0]), [list(cells.values()) for cells in rows], statuses=statuses)
    # A gate's verdicts are listed above. An audit has only this table, so it keeps every column.
    spare = [interval_heading(result), "fixed", "broken", *map(heading, names[1:])]
    blocks: list[Block] = [
        replace(grid, spare=spare) if result.summary else grid,
        *why_undefined(result, worst["id"], names),
        *more(left_out, "segment"),
        *([] if compared else own_intervals(result, by_segment=True)),
    ]
    facts = [selection.segment_order(result)]
    if least := result.run.get("min_support"):
        facts.append(f"support of {least:,} or more")
    return Section("Segments", blocks, ", ".join(filter(None, facts)), detail=True)


def _columns(
    result: RunResult, segment: dict[str, Any], names: list[str], directions: pl.Series | None
) -> dict[str, Cell]:
    """A segment's cells by heading. The first metric has its baseline, or else its interval."""
    at = segment["id"]
    values, before = row(result.metrics, at), row(result.baseline, at)
    unlabelled = segment["missing_label"] if has_labels(result) else 0
    cells: dict[str, Cell] = {
        "segment": segment["label"] if at else strong(segment["label"]),
        "rows": amount(segment["rows"]),
        "effective": amount(round(worth)) if (worth := segment["effective_rows"]) else "",
        "no label": amount(unlabelled) if unlabelled else "",
    }
    for name in names:
        cells[heading(name)] = metric_value(name, values[name])
        if name != names[0]:
            continue
        if directions is None:
            cells[interval_heading(result)] = quiet(interval(row(result.intervals, at).get(name)))
            continue
        cells["baseline"] = metric_value(name, before[name])
        cells["change"], cells[""] = change_cells(values[name], before[name], directions[at])
        cells |= {key: amount(before[key]) for key in ("fixed", "broken") if key in before}
    return cells


def findings(result: RunResult, top: int) -> Section | None:
    search = result.search
    if not search:
        return None
    shown = signed if search["against_baseline"] else number
    metric = f"change in {search['metric']}" if search["against_baseline"] else search["metric"]
    blocks: list[Block] = []
    for finding in result.findings[:top]:
        chance = f"p = {finding['p_value']:.1g}" if finding["p_value"] else "p < 1e-300"
        measured = (
            f"{metric} ",
            Span(shown(finding["value"]), "fail"),
            f" against {shown(finding['rest'])} on the rest, on {counted(finding['rows'], 'row')}",
        )
        blocks += [
            Line([strong(finding_name(finding))], status="warn"),
            Line(measured, depth=1),
            note(f"{counted(round(finding['excess']), 'excess error')}, {chance}", depth=1),
            Code(pasteable_yaml(finding["check"]), "yaml", depth=1),
        ]
    if not blocks:
        rivals = "the baseline and the rest" if search["against_baseline"] else "the rest"
        blocks.append(
            Line([f"No segment is worse than {rivals} beyond noise, by {metric}."], status="pass")
        )
    searched = (
        f"Searched {counted(search['candidates'], 'segment')}, "
        f"up to {counted(search['depth'], 'column')} deep, of {', '.join(search['columns'])}."
    )
    skipped: dict[str, list[str]] = {}
    for column, why in search["skipped"].items():
        skipped.setdefault(why, []).append(column)
    blocks += [*more(len(result.findings) - top, "finding"), note(searched)]
    blocks += [note(f"Skipped {', '.join(columns)}: {why}") for why, columns in skipped.items()]
    subtitle = "most excess errors first; paste a check into a gate" if result.findings else ""
    return Section("Weak segments", blocks, subtitle)
