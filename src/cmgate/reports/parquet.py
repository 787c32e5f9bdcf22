"""The long table as Parquet, with every value exactly as it is."""

from io import BytesIO

from cmgate.reports import View
from cmgate.reports.table import table
from cmgate.result.run_result import RunResult


def render(result: RunResult, view: View) -> bytes:
    file = BytesIO()
    table(result).write_parquet(file)
    return file.getvalue()
