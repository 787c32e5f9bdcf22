"""Report files: which format a path asks for, taking old reports away, and writing new ones."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cmgate.reports import ENDINGS, View, render
from cmgate.storage.atomic import write_atomically

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult

_TABLE_COLUMNS = (b"segment", b"metric", b"baseline_value")
_SCHEMA_BYTES = 1 << 14


def format_of(path: str) -> str | None:
    return ENDINGS.get(os.path.splitext(path)[1].lower())


def destination_problem(path: str) -> str | None:
    if "://" in path:
        return "--out takes a local file, not an address. Upload the report afterwards."
    if format_of(path) is None:
        return f"--out {path}: the ending chooses the format. Use {', '.join(ENDINGS)}."
    return None


def withdraw(paths: Sequence[str]) -> None:
    """Remove earlier reports, so that even a run that is killed outright leaves none behind."""
    for path in paths:
        if os.path.isfile(path) and not is_users_table(path):
            target = os.path.realpath(path)
            try:
                os.unlink(target)
            except OSError:  # the folder is read-only, which the write will report
                with suppress(OSError):
                    os.truncate(target, 0)


def write_reports(paths: Sequence[str], result: "RunResult", view: View) -> None:
    """Render all before any is written, so that a slow one does not leave the set incomplete."""
    reports = {path: render(str(format_of(path)), result, view) for path in paths}
    for path, report in reports.items():
        write_atomically(path, report)


def is_users_table(path: str) -> bool:
    """Whether this is a table but no report. Only a run that succeeds may replace one of those.

    In `--out $UNSET predictions.csv`, the data takes the place of the report.
    """
    if format_of(path) not in ("csv", "parquet") or not os.path.isfile(path):
        return False
    # Column names are plain text in a CSV header and a Parquet footer. Opening either properly
    # would take Polars, and an old report would stand for as long as that takes to import.
    try:
        with Path(path).open("rb") as file:
            if format_of(path) == "parquet":
                file.seek(max(os.path.getsize(path) - _SCHEMA_BYTES, 0))
            names = file.read(_SCHEMA_BYTES)
    except OSError:
        return True
    return bool(names) and not all(name in names for name in _TABLE_COLUMNS)
