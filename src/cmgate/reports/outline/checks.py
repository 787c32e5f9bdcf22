"""Sections about the checks: the breaches in full, then every check on a line."""

from typing import Any

import polars as pl

from cmgate.errors import counted
from cmgate.reports import selection
from cmgate.reports.escaping import pasteable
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
from cmgate.reports.outline.run import runbook
from cmgate.reports.wording import (
    checked_value,
    entry_place,
    errors_word,
    limit_words,
    percent,
    signed,
)
from cmgate.result.run_result import PROBLEMS, STATUS_ORDER, CheckSummary, Explanation, RunResult

_EXPLAINED = 3  # confusions, segments and slicings under one check


def problems(result: RunResult, top: int, per_check: int) -> Section | None:
    """The checks that failed or warned, each with its worst entries."""
    order = selection.checks_worst_first(result)
    troubled = [at for at in order if result.summary[at]["status"] in PROBLEMS]
    if not troubled:
        return None
    entries = selection.worst_entries(result, per_check).filter(pl.col("status").is_in(PROBLEMS))
    blocks: list[Block] = []
    for at in troubled[:top]:
        blocks += _problem(result, result.summary[at], entries.filter(check=at).to_dicts())
    blocks += [*more(len(troubled) - top, "check"), *runbook(result)]
    return Section("Worth a look" if result.passed else "Failures", blocks)


def _problem(result: RunResult, check: CheckSummary, entries: list[dict[str, Any]]) -> list[Block]:
    facts = [limit_words(check["limit"]), _tally(check)]
    if check["evidence"] != "observed":
        facts.insert(1, check["evidence"])
    heading = (strong(check["name"]), quiet("  " + " · ".join(filter(None, facts))))
    blocks: list[Block] = [Line(heading, status=check["status"])]
    for entry in entries:
        blocks += _entry(entry, check["status"])
    breached = sum(check["entries"].get(status, 0) for status in PROBLEMS)
    blocks += more(breached - len(entries), "breach", "breaches", depth=1)
    blocks += [note(text, depth=1) for text in check["notes"]]
    if "explanation" in check:
        blocks += _explanation(check["explanation"], errors_word(result, check), bool(check["by"]))
    return blocks


def _entry(entry: dict[str, Any], check_status: str) -> list[Block]:
    place = entry_place(entry["label"], entry["class"])
    if entry["status"] != check_status:
        place = f"{place} ({entry['status']})".lstrip()
    lead: list[Cell] = [Span(f"{place}:", entry["status"]), " "] if place else []
    reason = entry["reason"] or ""
    parts: list[Cell] = [*lead, reason if reason.endswith((".", "?")) else f"{reason}."]
    if not entry["command"]:
        return [Line(parts, depth=1)]
    rows = "the rows" if entry["errors"] is None else f"the {counted(entry['errors'], 'row')}"
    return [
        Line([*parts, quiet(f" See {rows}:")], depth=1),
        Code([pasteable(entry["command"])], "sh", depth=2),
    ]


def _explanation(explanation: Explanation, errors: str, is_sliced: bool) -> list[Block]:
    confusions = [
        f"actual {cell['actual']}, predicted {cell['predicted'] or '(invalid)'}: "
        f"{counted(round(cell['count']), 'row')}, {percent(cell['share'])} of the {errors}"
        for cell in explanation["confusions"]
    ]
    carriers = [
        f"{carrier['label']}: {counted(round(carrier['errors']), 'row')}, "
        f"{percent(carrier['share'])} of the {errors}, where its size would explain"
        f" {percent(carrier['row_share'])}"
        for carrier in explanation["segments"]
    ]
    where = " in the segments above together" if is_sliced else ""
    shifts = [
        f"of {signed(shift['change'])}{where}, {signed(shift['mix'])} comes from the mix of "
        f"{' and '.join(shift['by'])}, and {signed(shift['within'])} from within its segments"
        for shift in explanation["shifts"]
    ]
    blocks: list[Block] = []
    for title, lines in (
        (f"Where the {errors} are", confusions[:_EXPLAINED] + carriers[:_EXPLAINED]),
        ("Where the change comes from", shifts[:_EXPLAINED]),
    ):
        if lines:
            blocks += [note(f"{title}:", depth=1), *(Line([line], depth=2) for line in lines)]
    return blocks


def _tally(check: CheckSummary) -> str:
    """`3 fail, 45 pass, 2 skipped`, for a check with several entries."""
    counts = check["entries"]
    if sum(counts.values()) < 2:
        return ""
    return ", ".join(f"{counts[s]:,} {s}" for s in STATUS_ORDER if counts.get(s))


def overview(result: RunResult, top: int) -> Section | None:
    """Every check, worst first, with the value of its worst entry."""
    if not result.summary:
        return None
    order = selection.checks_worst_first(result)
    order.sort(key=lambda at: at if result.summary[at]["status"] == "pass" else -1)
    rows: list[list[Cell]] = []
    notes: list[Block] = []
    for at in order[:top]:
        check = result.summary[at]
        held = sum(check["entries"].values()) - check["entries"].get("skipped", 0)
        rows.append(
            [
                check["name"],
                Span(check["status"], check["status"]),
                checked_value(check, check["worst"]),
                limit_words(check["limit"]),
                f"{check['entries'].get('pass', 0):,} of {held:,}" if _tally(check) else "",
            ]
        )
        if check["status"] not in PROBLEMS:
            notes += [note(f"{check['name']}: {text}") for text in check["notes"]]
    several = any(row[-1] for row in rows)
    table = filled_table(
        ["check", "status", "worst" if several else "value", "limit", "passing"],
        rows,
        statuses={row: result.summary[at]["status"] for row, at in enumerate(order[:top])},
    )
    return Section("Checks", [table, *more(len(order) - top, "check"), *notes])
