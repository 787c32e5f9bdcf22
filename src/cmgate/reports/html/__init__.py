"""One self-contained page for a result."""

from typing import TYPE_CHECKING

from cmgate.reports import View

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


def render(result: "RunResult", view: View) -> str:
    # The history's page shares this package, and needs no Polars.
    from cmgate.reports.html.report import report_page

    return report_page(result, view)
