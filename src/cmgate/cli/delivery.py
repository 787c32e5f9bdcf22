"""From a job to its reports and exit code. Whatever goes wrong, the two agree."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import filterfalse
from typing import TYPE_CHECKING, get_args

import typer

import cmgate
from cmgate.cli import terminal
from cmgate.cli.command_line import flagged
from cmgate.cli.failures import announce, explained, redacted
from cmgate.cli.inputs import Inputs
from cmgate.cli.options import Output, PrintedFormat
from cmgate.cli.progress import Progress, watched
from cmgate.errors import CmgateError, ConfigError, iso_time
from cmgate.reports import github, render, write
from cmgate.reports.wording import verdict_line

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult

_NOT_RUNS = ("report", "history", "rows", "init", "metrics", "schema")  # no verdict goes stale
_READ_EARLY = ("--out", "--record", "--format", "--config", "--as-of")


def draws(output: Output) -> bool:
    """Whether a report will draw curves, which cost a run extra work."""
    return "html" in map(write.format_of, output.out or ())


def deliver(
    job: Callable[[Progress], "RunResult"], output: Output, inputs: Inputs, command: str
) -> int:
    """Run `job`, send its result or its error everywhere, and return the exit code."""
    recorded = None
    try:
        paths = claim(output.out or (), inputs)
        result = watched(job)
        printed = render(output.format, result, terminal.fitted(output.view))
        write.write_reports(paths, result, output.view)
        recorded = _record(result, output)
        _tell_github(result, output, command)
        # Last, so that it never shows a pass for a run whose reports could not be written.
        terminal.show(printed, output.format)
    except BaseException as error:
        if recorded:  # the error takes its place
            with suppress(OSError):
                os.unlink(recorded)
        return _deliver_error(error, output, inputs, command)
    return result.exit_code


def claim(wanted: Sequence[str], inputs: Inputs) -> list[str]:
    """The paths to write, cleared of earlier reports. One that is refused spares no other."""
    paths, refusals = _clear(wanted, inputs)
    if refusals:
        raise ConfigError("\n".join(refusals))
    return paths


def deliver_early_error(error: BaseException, arguments: Sequence[str]) -> int:
    """For a command line that was never parsed: a typo must not leave old reports standing."""
    command = arguments[0] if arguments else ""
    given = flagged(arguments[1:], _READ_EARLY)
    last = {flag: word for flag, word in given if not word.startswith("--")}
    words = [word for flag, word in given if flag not in ("--out", "--record")]
    is_run = command not in _NOT_RUNS
    output = Output(
        format=next(
            (name for name in get_args(PrintedFormat) if name == last.get("--format")), "text"
        ),
        out=[word for flag, word in given if flag == "--out" and is_run],
        record=last.get("--record") if is_run else None,
    )
    likely_gate = last.get("--config") or (words[0] if command == "check" and words else None)
    inputs = Inputs.among(words, likely_gate, last.get("--as-of"))
    return _deliver_error(error, output, inputs, command)


def _clear(wanted: Sequence[str], inputs: Inputs) -> tuple[list[str], list[str]]:
    paths, refusals = [], []
    for path in dict.fromkeys(map(os.path.expanduser, wanted)):
        if problem := write.destination_problem(path):
            refusals.append(problem)
        elif reader := inputs.reader_of(path):
            refusals.append(
                f"--out {path} is also an input of this run ({reader}), so it was not touched. "
                "Write the report somewhere else."
            )
        else:
            paths.append(path)
    write.withdraw(paths)
    return paths, refusals


def _deliver_error(error: BaseException, output: Output, inputs: Inputs, command: str) -> int:
    paths, _ = _clear(output.out or (), inputs)
    failure = explained(error)
    announce(failure)

    # Made only if something takes it, so that a typo need not wait for Polars.
    result = cache(lambda: _error_result(failure, inputs, command))

    # Each is tried, whatever became of the others. A report that cannot be written stays absent.
    for path in filterfalse(write.is_users_table, paths):
        with suppress(Exception):
            write.write_reports([path], result(), output.view)
    with suppress(Exception):
        if output.record:
            _record(result(), output)
    with suppress(Exception):
        if github.is_running():
            _tell_github(result(), output, command)
    with suppress(Exception):
        if output.format != "text":
            terminal.show(render(output.format, result(), output.view), output.format)
        elif command == "check" and not isinstance(error, typer.TyperException):
            _end_log(result())
    return failure.exit_code


def _error_result(failure: CmgateError, inputs: Inputs, command: str) -> "RunResult":
    """With the gate's name and time, which give it its place in a history or a dashboard."""
    from cmgate.expressions.times import as_utc

    result = cmgate.Result.from_error(failure, inputs.gate_name)
    result.run.update({"command": command, "config": inputs.gate and redacted(inputs.gate)})
    if moment := as_utc(inputs.as_of):
        result.run["as_of"] = iso_time(moment)
    return result


def _end_log(result: "RunResult") -> None:
    """Schedulers quote the last line. On a terminal it would only repeat the error."""
    if not terminal.is_terminal(sys.stdout):
        terminal.show(verdict_line(result, terminal.fitted().width) + "\n")


def _record(result: "RunResult", output: Output) -> os.PathLike[str] | None:
    if not output.record:
        return None
    from cmgate.history.timeline import record

    return record(result, os.path.expanduser(output.record))


def _tell_github(result: "RunResult", output: Output, command: str) -> None:
    if command == "check" and github.is_running():
        # The runner reads commands from both streams, so standard output can stay the result.
        terminal.warn(github.annotations(result))
        github.add_step_summary(result, output.view)
