"""`cmgate rows`."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from cmgate.cli import options, terminal
from cmgate.cli.delivery import PRINTED_FORMATS
from cmgate.cli.failures import announce, explained
from cmgate.cli.inputs import Inputs
from cmgate.cli.progress import Progress, watched
from cmgate.errors import CmgateError, ConfigError, counted
from cmgate.reports.wording import printable

if TYPE_CHECKING:
    from cmgate.drilldown.pick import Picked

_ON_A_TERMINAL = 50  # rows, unless --limit says otherwise


@click.command("rows", cls=options.Command)
@options.data
@options.config
@options.flag("--check NAME", "The rows behind this check's breaches. Needs --config.")
@options.flag(
    "--kind KIND",
    "Of a check with several limits, just this one: value, gap, ratio or change.",
    type=click.Choice(["value", "gap", "ratio", "change"]),
)
@options.flag(
    "--segment COLUMN=VALUE",
    "The rows of this segment; nothing after the = for a missing value. Repeatable.",
    multiple=True,
)
@options.flag("--class CLASS", "The class of a check's entry, or of --cell.", "class_")
@options.flag("--cell CELL", "tp, fp, fn, tn, or ACTUAL:PREDICTED.")
@options.flag("--regressed", "Rows that are wrong, and that the baseline has right.", is_flag=True)
@options.flag("--limit N", "Only the first N rows.", type=click.IntRange(0, 2**32 - 1))
@options.flag(
    "--format FORMAT",
    "Of standard output: text (a table on a terminal, else CSV), json or markdown.",
    "format_name",
    type=click.Choice(PRINTED_FORMATS),
)
@options.flag(
    "--out FILE",
    "Write the rows, by its ending: .csv .tsv .jsonl .json .md .parquet .arrow. Repeatable.",
    multiple=True,
)
@options.settings
def command(
    data: tuple[str, ...],
    config: str | None,
    format_name: str | None,
    out: tuple[str, ...],
    settings: dict[str, Any],
    **query: Any,
) -> int:
    """Show the rows behind a failed check, a segment or a cell.

    Prints the table's own rows that meet all the flags, the most confident errors first. Their
    number goes to standard error.

    \b
    Examples:
      cmgate rows --config gate.yaml --check 'recall by country'
      cmgate rows scored/ --segment country=NO --cell fn --limit 20
      cmgate rows scored/ --cell cat:dog --out confused.parquet
      cmgate rows scored/ --baseline-prediction champion --regressed --format json
    """

    def job(progress: Progress) -> "Picked":
        from cmgate.api.commands import pick_rows
        from cmgate.drilldown import export
        from cmgate.explain import words

        inputs = Inputs.of(data, config, settings)
        for path in out:
            _refuse(path, inputs, list(export.WRITERS))
        names = {key: query[key] and words.read(query[key]) for key in ("check", "class_")}
        asked: dict[str, Any] = query | names | {"segment": words.read_segments(query["segment"])}
        picked = pick_rows(list(data) or None, config, progress=progress, **asked, **settings)
        for path in out:
            if any(_is_same(path, file) for file in picked.files):
                raise _is_input(path)
        for path in out:
            export.write(picked.frame, os.path.expanduser(path))
        return picked

    try:
        _show(watched(job), format_name or (None if out else "text"), query["limit"])
    except BaseException as error:
        if isinstance(error.__cause__, BrokenPipeError):  # as `| head` does, having seen enough
            return 0
        failure = explained(error)
        announce(failure)
        return failure.exit_code
    return 0


def _refuse(path: str, inputs: Inputs, endings: Sequence[str]) -> None:
    if "://" in path or not path.lower().endswith(tuple(endings)):
        raise ConfigError(f"--out {path}: give a local file that ends in {', '.join(endings)}.")
    # In a folder of inputs, rows in any format would be read by the next run, as a CSV would.
    path = os.path.expanduser(path)
    if inputs.reader_of(path) or inputs.reader_of(path + ".csv"):
        raise _is_input(path)


def _is_same(path: str, file: str) -> bool:
    path = os.path.expanduser(path)
    return os.path.exists(path) and os.path.exists(file) and os.path.samefile(path, file)


def _is_input(path: str) -> CmgateError:
    return ConfigError(
        f"--out {path} is also an input of this run, or lies among its inputs, so it was not"
        " touched. Write the rows somewhere else."
    )


def _show(picked: "Picked", format_name: str | None, limit: int | None) -> None:
    from cmgate.drilldown import export

    rows, hint = picked.frame, ""
    if format_name == "text" and terminal.is_terminal(sys.stdout):
        if limit is None and picked.found > _ON_A_TERMINAL:
            limit, hint = _ON_A_TERMINAL, " For more, give --limit or --out, or use a pipe."
        for text in export.table(rows.slice(0, limit), terminal.view()):
            terminal.show(text)
    elif format_name:
        render = {"text": export.lines, "json": export.json_array, "markdown": export.markdown}
        for text in render[format_name](rows):
            terminal.show(text, "rows")
    total = counted(picked.counted, "row")
    if picked.counted != picked.found:
        total = f"{counted(picked.found, 'aggregated row')}, which stand for {total}"
    if limit is not None and limit < picked.found:
        total = f"The first {limit:,} of {total}"
    terminal.warn("".join(printable(line) + "\n" for line in (*picked.notes, f"{total}.{hint}")))
