"""GitHub Actions: annotations at the lines of the gate file, and the step summary."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cmgate.errors import CmgateError, counted
from cmgate.reports import View, render
from cmgate.reports.escaping import printable
from cmgate.reports.sharing import for_sharing
from cmgate.reports.wording import ESTIMATES, entry_place, shortened

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult

_LEVELS = {"fail": "error", "warn": "warning", "inconclusive": "warning", "waived": "notice"}
_MOST_PER_LEVEL = 10  # GitHub drops the rest without a word
_ENTRIES_PER_CHECK = 5
_LONGEST_LINE = 500
_LARGEST_SUMMARY = 1 << 20  # GitHub drops a larger one whole

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(result: "RunResult", view: View | None = None) -> str:
    """Workflow commands: one for each check that did not simply pass, worst first."""
    found = list(_all_annotations(for_sharing(result, view or View())))
    commands = []
    for level in dict.fromkeys(_LEVELS.values()):
        kept = [command for its_level, command in found if its_level == level]
        if len(kept) > _MOST_PER_LEVEL:
            rest = counted(len(kept) - _MOST_PER_LEVEL + 1, f"more {level}")
            kept[_MOST_PER_LEVEL - 1 :] = [_command(level, "cmgate", [f"{rest}: see the report."])]
        commands += kept
    return "".join(commands)


def add_step_summary(result: "RunResult", view: View) -> None:
    """Append the Markdown report, which other commands of the same step may have written before."""
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not path:
        return
    summary = f"\n{render('markdown', result, view)!s}".encode(errors="backslashreplace")
    try:
        with open(path, "ab") as file:
            if file.tell() + len(summary) <= _LARGEST_SUMMARY:
                file.write(summary)
    except OSError as error:
        raise CmgateError(f"Cannot write the step summary {path}: {error.strerror}.") from error


def _all_annotations(result: "RunResult") -> Iterator[tuple[str, str]]:
    from cmgate.reports import selection
    from cmgate.reports.names import with_plain_ranges

    gate = result.run.get("config")
    if result.error:
        message = result.error["message"]
        lines = message.split("\n")[:20]
        yield "error", _command("error", "cmgate", lines, *_place_named(message, gate))
        return
    result = with_plain_ranges(result)
    worst = selection.worst_entries(result, _ENTRIES_PER_CHECK)
    for position in selection.checks_worst_first(result):
        check = result.summary[position]
        status = check["status"]
        if status not in _LEVELS:
            continue
        entries = worst.filter(check=position, status=status).to_dicts()
        lines = [
            ": ".join(filter(None, (entry_place(entry["label"], entry["class"]), entry["reason"])))
            for entry in entries
        ]
        if (left_out := check["entries"].get(status, 0) - len(entries)) > 0:
            lines.append(f"And {left_out:,} more.")
        lines += check["notes"]
        if result.run.get("estimated"):
            lines.append(ESTIMATES)
        if runbook := result.run.get("runbook"):
            lines.append(f"Runbook: {runbook}")
        level = _LEVELS[status]
        title, file = f"{check['name']} ({status})", check.get("file") or gate
        yield level, _command(level, title, lines, file, check["line"])
    for warning in result.warnings:
        yield "warning", _command("warning", "cmgate", [warning])


def _place_named(message: str, gate: str | None) -> tuple[str | None, int | None]:
    """The file and line that an error names: the gate's own, or those of a file that it extends."""
    files = "|".join([*([re.escape(gate)] if gate else []), r"[^\s'\"]+\.ya?ml"])
    found = re.search(rf"({files})(?::|, line )(\d+)", message)
    return (found[1], int(found[2])) if found else (gate, None)


def _command(
    level: str, title: str, lines: list[str], file: str | None = None, line: int | None = None
) -> str:
    place = {"file": _in_repository(file), "line": line} if file else {}
    properties = ",".join(
        f"{key}={_short(value).translate(_IN_PROPERTY)}"
        for key, value in (place | {"title": title}).items()
        if value is not None
    )
    message = "\n".join(map(_short, lines)).translate(_IN_MESSAGE)
    return f"::{level} {properties}::{message}\n"


def _short(text: object) -> str:
    return shortened(printable(text), _LONGEST_LINE)


def _in_repository(file: str) -> str:
    """GitHub finds a file by its path from the repository's root, whatever folder a step ran in."""
    path, root = Path(file).resolve(), Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else file
