"""Sections about segments: the worst ones, groups against a reference, and those discovered."""

from dataclasses import replace
from typing import Any

import polars as pl

from cmgate.errors import counted
from cmgate.reports import selection
from cmgate.reports.escaping import pasteable_yaml
from cmgate.reports.outline.blocks import (
    Block,
    Cell,
    Code,
    Grid,
    Line,
    Section,
    Span,
    filled_table,
    more,
    note,
    quiet,
    strong,
)
from cmgate.reports.outline.metrics import change, interval_heading, row, why_undefined
from cmgate.reports.wording import amount, interval, metric_value, number, segment_words, signed
from cmgate.result.run_result import BREACHES, RunResult

_SHORT = {"false_positive_rate": "fpr", "false_negative_rate": "fnr"}


def table(result: RunResult, top: int) -> Section | None:
    if result.segments.height < 2:
        return None
    names = selection.focus(result)
    worst, left_out = selection.worst_segments(result, top)
    shown = [*worst.to_dicts(), result.segments.row(0, named=True)]
    rows = [_columns(result, segment, names) for segment in shown]
    breached = selection.ranked_entries(result, BREACHES).unique("label", keep="first")
    status_of = dict(
        breached.filter(pl.col("label").is_in(worst["label"].implode()))["label", "status"].rows()
    )
    statuses = {at: status_of[s["label"]] for at, s in enumerate(shown) if s["label"] in status_of}
    grid = filled_table(list(rows[0]), [list(cells.values()) for cells in rows], statuses=statuses)
    # A gate's verdicts are listed above. An audit has only this table, so it keeps every column.
    spare = [interval_heading(result), *(_SHORT.get(name, name) for name in names[1:])]
    blocks: list[Block] = [
        replace(grid, spare=spare) if result.summary else grid,
        *why_undefined(result, worst["id"], names),
        *more(left_out, "segment"),
    ]
    facts = [f"worst {names[0]} first"] if names else []
    if least := result.run.get("min_support"):
        facts.append(f"support of {least:,} or more")
    return Section("Segments", blocks, ", ".join(facts), detail=True)


def _columns(result: RunResult, segment: dict[str, Any], names: list[str]) -> dict[str, Cell]:
    """A segment's cells by heading. The first metric has its baseline, or else its interval."""
    values, before = row(result.metrics, segment["id"]), row(result.baseline, segment["id"])
    cells: dict[str, Cell] = {
        "segment": segment["label"] if segment["id"] else strong(segment["label"]),
        "rows": amount(segment["rows"]),
        "no label": amount(segment["missing_label"]) if segment["missing_label"] else "",
    }
    for name in names:
        cells[_SHORT.get(name, name)] = metric_value(name, values[name])
        if name == names[0]:
            if name in before:
                cells["baseline"] = metric_value(name, before[name])
                cells["change"] = change(result, name, values[name], before[name])
                cells |= {key: amount(before[key]) for key in ("fixed", "broken") if key in before}
            else:
                bounds = row(result.intervals, segment["id"]).get(name)
                cells[interval_heading(result)] = quiet(interval(bounds))
    return cells


def fairness(result: RunResult, top: int) -> Section | None:
    """For each metric, every group's value, and its gap and ratio to the reference."""
    if result.fairness.is_empty():
        return None
    groups, left_out = selection.widest_gaps(result, top)
    references = result.fairness["reference"].unique(maintain_order=True).head(top).to_list()
    labels, sizes = result.segments["label"], result.segments["rows"]
    shown = result.fairness.filter(pl.col("id").is_in([*groups["id"], *references]))
    blocks: list[Block] = []
    for (metric,), part in shown.group_by("metric", maintain_order=True):
        rows: list[list[Cell]] = []
        for id_, reference, _, value, gap, ratio in part.sort(
            "gap", descending=True, nulls_last=True
        ).rows():
            against = (
                [quiet("reference"), ""] if id_ == reference else [signed(gap), number(ratio, 2)]
            )
            rows.append([labels[id_], amount(sizes[id_]), number(value), *against])
        blocks.append(Grid(["group", "rows", _SHORT.get(metric, metric), "gap", "ratio"], rows))
    against_whom = ", ".join(labels[reference] for reference in references[:3])
    return Section("Fairness", [*blocks, *more(left_out, "group")], f"against {against_whom}")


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
            Line([strong(segment_words(finding["segment"]))], status="warn"),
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
