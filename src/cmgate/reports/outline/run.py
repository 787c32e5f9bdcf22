"""Sections about the run as a whole: what it read, and what to be wary of."""

from cmgate.errors import counted, quoted
from cmgate.reports.outline.blocks import Block, Grid, Line, Link, Section, more, note
from cmgate.reports.sharing import HINT
from cmgate.reports.wording import has_labels, number, run_notes, waiver_words
from cmgate.result.run_result import RunResult

_INPUTS_NAMED = 3


def description(result: RunResult) -> Section:
    """Which table and columns were used."""
    inputs = result.run.get("inputs", [])
    source = ", ".join(inputs[:_INPUTS_NAMED])
    if len(inputs) > _INPUTS_NAMED:
        source += f" and {len(inputs) - _INPUTS_NAMED:,} more"
    counts = []
    if rows := result.rows:
        counts.append(counted(rows["evaluated"], "row"))
        if rows["missing_label"] and has_labels(result):
            counts.append(f"{rows['missing_label']:,} more left out for lack of a label")
    roles = [f"{role}: {column}" for role, column in result.run.get("columns", {}).items()]
    if result.positive is not None:
        roles.append(f"positive class: {result.positive}")
    if cutoff := result.run.get("cutoff"):
        roles.append(f"cutoff: {cutoff}")
    if result.error and "as_of" in result.run:
        counts.append(f"as of {result.run['as_of']}")
    lines = [" · ".join(filter(None, line)) for line in ([source, *counts], roles)]
    return Section("", [note(line) for line in (*lines, *run_notes(result)) if line])


def error(result: RunResult, top: int) -> Section | None:
    if not result.error:
        return None
    lines = result.error["message"].split("\n")
    blocks: list[Block] = [
        Line([line.strip().removeprefix("- ")], depth=int(at > 0 and line.startswith((" ", "- "))))
        for at, line in enumerate(lines[:top])
        if line.strip()
    ]
    return Section("Error", [*blocks, *more(len(lines) - top, "line"), *runbook(result)])


def runbook(result: RunResult) -> list[Block]:
    target = result.run.get("runbook")
    return [Link("Runbook", target)] if target else []


def warnings(result: RunResult, top: int) -> Section:
    lines = [Line([warning], status="warn") for warning in result.warnings[:top]]
    return Section("Warnings", [*lines, *more(len(result.warnings) - top, "warning")])


def waivers(result: RunResult, top: int) -> Section:
    lines = [
        Line([waiver_words(waiver)], status="warn" if waiver["expired"] else "waived")
        for waiver in sorted(result.waivers, key=lambda waiver: not waiver["expired"])[:top]
    ]
    return Section("Waivers", [*lines, *more(len(result.waivers) - top, "waiver")])


def junk(result: RunResult, top: int) -> Section | None:
    total = result.rows["invalid_prediction"] if result.rows else 0
    if not total:
        return None
    subtitle = f"{counted(total, 'row')}, counted as wrong"
    if not result.junk:
        return Section("Invalid predictions", [note(HINT)], subtitle)
    shown = result.junk[:top]
    rows = [
        ["(missing)" if item["value"] is None else quoted(item["value"]), number(item["count"])]
        for item in shown
    ]
    return Section(
        "Invalid predictions",
        [Grid(["value", "rows"], rows), *more(total - sum(j["count"] for j in shown), "row")],
        subtitle,
    )
