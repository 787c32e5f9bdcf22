"""The formats that a result can be rendered in. Each is a module with `render(result, view)`."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


@dataclass(frozen=True)
class View:
    """How people want to see a result. Formats for machines are always complete."""

    top: int | None = None  # the most lines in a list or table; None is the format's own choice
    transpose: bool = False  # confusion matrices with a row per predicted class
    width: int = 80
    color: bool = False
    verbose: bool = False  # every section of a gate's text report, not only what failed
    show_values: bool = False  # quote cells of the table even in reports made for sharing


@dataclass(frozen=True)
class Format:
    name: str
    ending: str | None  # of the files that `--out` writes in this format
    module: str  # imported on first use


FORMATS = {
    entry.name: entry
    for entry in (
        Format("text", None, "cmgate.reports.text"),
        Format("json", ".json", "cmgate.reports.json"),
        Format("markdown", ".md", "cmgate.reports.markdown"),
        Format("html", ".html", "cmgate.reports.html"),
        Format("junit", ".xml", "cmgate.reports.junit"),
        Format("prometheus", ".prom", "cmgate.reports.prometheus"),
        Format("csv", ".csv", "cmgate.reports.csv"),
        Format("parquet", ".parquet", "cmgate.reports.parquet"),
    )
}
ENDINGS = {entry.ending: entry.name for entry in FORMATS.values() if entry.ending}


def render(format_name: str, result: "RunResult", view: View | None = None) -> str | bytes:
    """The whole report. Text ends with a newline; only Parquet is bytes."""
    module = import_module(FORMATS[format_name].module)
    report: str | bytes = module.render(result, view or View())
    return report
