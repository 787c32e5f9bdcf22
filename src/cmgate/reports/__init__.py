"""The formats that a result can be rendered in. Each is a module with `render(result, view)`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cmgate.reports import signatures
from cmgate.reports.sharing import for_log, for_sharing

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
    module: str  # in this package; imported on first use
    ending: str | None = None  # of the files that `--out` writes in this format
    signature: bytes = signatures.METADATA  # a pattern that tells those files from any other
    hiding: "Callable[[RunResult, View], RunResult] | None" = None  # takes the table's cells out
    function: str = "render"
    plots: bool = False  # whether it needs Matplotlib


FORMATS = {
    "text": Format("text", hiding=for_log),
    "json": Format("json", ".json", signatures.JSON),
    "markdown": Format("markdown", ".md", signatures.MARKDOWN, hiding=for_sharing),
    "html": Format("html", ".html", signatures.HTML),
    "junit": Format("junit", ".xml", signatures.JUNIT, hiding=for_sharing),
    "prometheus": Format("prometheus", ".prom", signatures.PROMETHEUS, hiding=for_sharing),
    "csv": Format("csv", ".csv", signatures.CSV),
    "parquet": Format("parquet", ".parquet", signatures.PARQUET),
    "png": Format("picture", ".png", function="png", plots=True, hiding=for_sharing),
    "svg": Format("picture", ".svg", function="svg", plots=True, hiding=for_sharing),
    "pdf": Format("picture", ".pdf", function="pdf", plots=True, hiding=for_sharing),
    "notebook": Format("notebook"),
}
ENDINGS = {entry.ending: name for name, entry in FORMATS.items() if entry.ending}


def render(format_name: str, result: "RunResult", view: View | None = None) -> str | bytes:
    """The whole report. Text ends with a newline; Parquet and pictures are bytes."""
    entry, view = FORMATS[format_name], view or View()
    if entry.hiding:
        result = entry.hiding(result, view)
    renderer = getattr(import_module(f"{__name__}.{entry.module}"), entry.function)
    report: str | bytes = renderer(result, view)
    return report


def is_own(path: str, format_name: str) -> bool:
    """Whether the file is a report of this format that cmgate wrote, in any version."""
    return signatures.matches(path, FORMATS[format_name].signature)


def missing_library(format_name: str) -> str | None:
    """What to install for this format, if anything. Ask before a long run starts."""
    if FORMATS[format_name].plots and find_spec("matplotlib") is None:
        return "Pictures need Matplotlib. Install it with: pip install 'cmgate[plot]'"
    return None
