"""The long table as CSV that is safe to open in a spreadsheet."""

import polars as pl

from cmgate.reports import View
from cmgate.reports.escaping import without_control_codes
from cmgate.reports.table import table
from cmgate.result.run_result import RunResult

_FORMULA = r"^(?:\t|\s*[=+\-@\u{FF1D}\u{FF0B}\u{FF0D}\u{FF20}])"
_NUMBER = r"^[+-]?\d+(?:\.\d+)?$"


def render(result: RunResult, view: View) -> str:
    rows = table(result)
    for name in rows.select(pl.col(pl.String)).columns:
        changes = spreadsheet_changes(rows[name].unique())
        if changes.height:
            rows = rows.with_columns(pl.col(name).replace(changes["old"], changes["new"]))
    return rows.write_csv()


def spreadsheet_changes(distinct: pl.Series) -> pl.DataFrame:
    """A leading apostrophe keeps a formula as text. A number, such as class -1, needs none."""
    text = without_control_codes(pl.col("old"))
    formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    frame = distinct.to_frame("old").with_columns(
        new=pl.when(formula).then("'" + text).otherwise(text)
    )
    return frame.filter(pl.col("old") != pl.col("new"))
