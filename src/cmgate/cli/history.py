"""`cmgate history`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cmgate.cli import terminal
from cmgate.cli.declaring import path_argument
from cmgate.cli.options import Top, output_flag
from cmgate.errors import ConfigError
from cmgate.reports import View, write
from cmgate.storage.atomic import write_atomically

if TYPE_CHECKING:
    from cmgate.history.timeline import History


def command(
    directory: Annotated[str, path_argument("DIR", "The folder given to --record.")],
    format_name: Annotated[
        Literal["text", "json"],
        output_flag("--format FORMAT", "What to print: text (the default) or json."),
    ] = "text",
    out: Annotated[
        list[str] | None,
        output_flag("--out FILE", "Also write a report: .html or .json. Repeatable."),
    ] = None,
    top: Top = None,
) -> int:
    """Show the runs saved with --record DIR, over time.

    For each gate: its status and metrics run by run, in the order of --as-of, and since when each
    check has been failing. It judges nothing, so it exits with 0 whatever the runs found.

    Examples:
      cmgate history runs/
      cmgate history runs/ --out history.html
    """
    directory = os.path.expanduser(directory)
    paths = [os.path.expanduser(path) for path in out or ()]
    for path in paths:
        _check_destination(path, directory)
    write.withdraw(paths)

    from cmgate.history.timeline import load

    past = load(directory)
    view = terminal.fitted(View(top=top))
    for path in paths:
        write_atomically(path, _render(str(write.format_of(path)), past, view))
    terminal.show(_render(format_name, past, view), format_name)
    return 0


def _check_destination(path: str, directory: str) -> None:
    if write.format_of(path) not in ("html", "json"):
        raise ConfigError(f"--out {path}: the ending chooses the format. Use .html or .json.")
    if problem := write.destination_problem(path):
        raise ConfigError(problem)
    target = Path(path).resolve()
    if target.suffix.lower() == ".json" and target.is_relative_to(Path(directory).resolve()):
        raise ConfigError(
            f"--out {path} is among the runs that are read, so it was not touched. "
            f"Write it outside {directory}."
        )


def _render(format_name: str, past: "History", view: View) -> str:
    if format_name == "json":
        from cmgate.reports.history import render_json

        return render_json(past)
    if format_name == "html":
        from cmgate.reports.html import history

        return history.render(past, view)
    from cmgate.reports import history_text

    return history_text.render(past, view)
