"""`cmgate history`."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cmgate.cli import terminal
from cmgate.cli.declaring import path_argument
from cmgate.cli.options import Force, ShowValues, Top, output_flag
from cmgate.cli.progress import Progress, watched
from cmgate.reports import View
from cmgate.reports.history import HISTORY_ENDINGS, render_history
from cmgate.reports.write import OutFiles

if TYPE_CHECKING:
    from cmgate.history.timeline import History


@dataclass(frozen=True)
class HistoryOutput:
    """The flags that say where a history goes."""

    format: Annotated[
        Literal["text", "json"],
        output_flag("--format FORMAT", "What to print: text (the default) or json."),
    ] = "text"
    out: Annotated[
        list[str] | None,
        output_flag("--out FILE", "Also write a report: .html or .json. Repeatable."),
    ] = None
    force: Force = False
    top: Top = None
    show_values: ShowValues = False

    def deliver(
        self, job: Callable[[Progress], "History"], reader_of: Callable[[str], str | None]
    ) -> int:
        files = OutFiles(self.out, reader_of, force=self.force, endings=HISTORY_ENDINGS)
        files.withdraw()
        files.raise_refusals()
        past = watched(job)
        view = terminal.fitted(View(top=self.top, show_values=self.show_values))
        files.write(lambda format_name: render_history(format_name, past, view))
        terminal.show(render_history(self.format, past, view, printed=True), self.format)
        return 0


def command(
    directory: Annotated[str, path_argument("DIR", "The folder given to --record.")],
    output: HistoryOutput,
) -> int:
    """Show the runs saved with --record, over time.

    For each gate, it shows which checks and segments fail, and since when.
    It also names segments that are getting worse.
    The exit code is 0, whatever the runs found.

    Examples:
      cmgate history runs/
      cmgate history runs/ --out history.html
    """
    folder = os.path.expanduser(directory)

    def job(_progress: Progress) -> "History":
        from cmgate.history.timeline import load

        return load(folder, output.top)

    return output.deliver(job, lambda path: directory if is_among_runs(path, folder) else None)


def is_among_runs(path: str, folder: str) -> bool:
    target, runs = Path(path).resolve(), Path(folder).expanduser().resolve()
    return target.suffix.lower() == ".json" and target.is_relative_to(runs)
