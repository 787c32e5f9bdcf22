"""`cmgate rows`."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

from cmgate.api.inputs import Inputs
from cmgate.cli import parsing, terminal
from cmgate.cli.declaring import flag
from cmgate.cli.options import (
    ConfigFlag,
    Data,
    Force,
    PrintedFormat,
    SettingFlags,
    ShowValues,
    output_flag,
)
from cmgate.cli.progress import Progress, watched
from cmgate.errors import CmgateError, counted
from cmgate.reports.escaping import printable
from cmgate.reports.write import OutFiles

if TYPE_CHECKING:
    from cmgate.drilldown.pick import Picked

_ON_A_TERMINAL = 50  # rows, unless --limit says otherwise


def command(
    *,
    data: Data = None,
    config: ConfigFlag = None,
    check: Annotated[
        str | None, flag("--check NAME", "The rows behind this check's breaches. Needs --config.")
    ] = None,
    kind: Annotated[
        Literal["value", "gap", "ratio", "change"] | None,
        flag("--kind KIND", "Pick one of a check's limits: value, gap, ratio or change."),
    ] = None,
    segment: Annotated[
        list[str] | None,
        flag(
            "--segment COLUMN=VALUE",
            "The rows of this segment. For a missing value, put nothing after the =. Repeatable.",
        ),
    ] = None,
    class_: Annotated[
        str | None, flag("--class CLASS", "The class, for --check or --cell.")
    ] = None,
    cell: Annotated[str | None, flag("--cell CELL", "tp, fp, fn, tn, or ACTUAL:PREDICTED.")] = None,
    regressed: Annotated[
        bool, flag("--regressed", "Rows that are wrong now, and that the baseline got right.")
    ] = False,
    limit: Annotated[
        int | None, flag("--limit N", "Only the first N rows.", parser=parsing.count(0, 2**32 - 1))
    ] = None,
    settings: SettingFlags,
    format_name: Annotated[
        PrintedFormat | None,
        output_flag(
            "--format FORMAT", "What to print: text (a table, or CSV in a pipe), json or markdown."
        ),
    ] = None,
    out: Annotated[
        list[str] | None,
        output_flag(
            "--out FILE",
            "Write the rows. The ending sets the format: .csv .tsv .jsonl .json .md .parquet"
            " .arrow. Repeatable.",
        ),
    ] = None,
    force: Force = False,
    show_values: ShowValues = False,  # read where errors are announced
) -> int:
    """Show the rows behind a failed check, a segment or a cell.

    Prints the rows that match all the flags, the most confident errors first.
    The number of rows goes to standard error.

    Examples:
      cmgate rows --config gate.yaml --check 'recall by country'
      cmgate rows scored/ --segment country=NO --cell fn --limit 20
      cmgate rows scored/ --cell cat:dog --out confused.parquet
      cmgate rows scored/ --baseline-prediction champion --regressed
    """

    inputs = Inputs.of(data, config, settings.keywords())

    def reader_of(path: str) -> str | None:
        # In a folder of inputs, rows in any format would be read by the next run, as a CSV would.
        return inputs.reader_of(path) or inputs.reader_of(path + ".csv")

    def job(progress: Progress) -> "Picked":
        from cmgate.api.commands import pick_rows
        from cmgate.drilldown import export
        from cmgate.drilldown.query import Query
        from cmgate.explain import words

        endings = list(export.WRITERS)
        OutFiles(out, reader_of, force=force, endings=endings).raise_refusals()
        query = Query(
            check=check and words.read(check),
            kind=kind,
            segment=words.read_segments(segment or ()),
            class_=class_ and words.read(class_),
            cell=cell,
            regressed=regressed,
            limit=limit,
        )
        picked = pick_rows(data, config, query, progress=progress, **settings.keywords())
        # The table's own files are known only now. Those of a Delta table may lie anywhere.
        files = OutFiles(
            out, Inputs.of(picked.files, None, {}).reader_of, force=force, endings=endings
        )
        files.raise_refusals()
        for path in files.paths:
            export.write(picked.frame, path)
        return picked

    try:
        _show(watched(job), format_name or (None if out else "text"), limit)
    except CmgateError as error:
        if not isinstance(error.__cause__, BrokenPipeError):  # `| head` has seen enough
            raise
    return 0


def _show(picked: "Picked", format_name: str | None, limit: int | None) -> None:
    from cmgate.drilldown import export

    rows, hint = picked.frame, ""
    if format_name == "text" and terminal.is_terminal(sys.stdout):
        if limit is None and picked.found > _ON_A_TERMINAL:
            limit, hint = _ON_A_TERMINAL, " For more, give --limit or --out, or use a pipe."
        for text in export.table(rows.slice(0, limit), terminal.fitted()):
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
