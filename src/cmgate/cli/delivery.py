"""From a job to its reports and exit code. Whatever goes wrong, the two agree."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import click

import cmgate
from cmgate.cli import terminal
from cmgate.cli.failures import announce, explained
from cmgate.cli.inputs import Inputs
from cmgate.cli.progress import Progress, watched
from cmgate.errors import CmgateError, ConfigError
from cmgate.reports import View, github, render, write

if TYPE_CHECKING:
    from cmgate.result import Result

PRINTED_FORMATS = ("text", "json", "markdown")


@dataclass(frozen=True)
class Output:
    """Where a result goes, as the flags have it."""

    format: str = "text"
    out: Sequence[str] = ()
    record: str | None = None
    top: int | None = None
    transpose: bool = False

    @property
    def draws(self) -> bool:
        """Whether a report will draw curves, which cost a run extra work."""
        return "html" in map(write.format_of, self.out)

    @property
    def file_view(self) -> View:
        return View(top=self.top, transpose=self.transpose)


def deliver(
    job: Callable[[Progress], "Result"], output: Output, inputs: Inputs, command: str
) -> int:
    """Run `job`, send its result or its error everywhere, and return the exit code."""
    paths: list[str] = []
    try:
        claim(output.out, inputs, paths)
        result = watched(job)
        view = terminal.view(output.top, output.transpose)
        printed = render(output.format, result, view)
        write.write_reports(paths, result, output.file_view)
        _record(result, output)
        _tell_github(result, output, command)
        # Last, so that it never shows a pass for a run whose reports could not be written.
        terminal.show(printed, output.format)
    except BaseException as error:
        return _deliver_error(error, replace(output, out=paths), inputs, command)
    return result.exit_code


def claim(wanted: Sequence[str], inputs: Inputs, claimed: list[str]) -> None:
    """Add to `claimed` the paths that may be written, and remove the earlier reports there.

    If any is refused, the rest are still claimed before the ConfigError is raised.
    """
    refusals = []
    for path in dict.fromkeys(map(os.path.expanduser, wanted)):
        try:
            write.check_destination(path)
            if (reader := inputs.reader_of(path)) is not None:
                raise ConfigError(
                    f"--out {path} is also an input of this run ({reader}), so it was not touched. "
                    "Write the report somewhere else."
                )
            claimed.append(path)
        except ConfigError as refusal:
            refusals.append(str(refusal))
    write.withdraw(claimed)
    if refusals:
        raise ConfigError("\n".join(refusals))


def deliver_usage_error(error: click.UsageError, arguments: Sequence[str]) -> int:
    """A mistyped flag must not leave yesterday's reports standing, so look for them by hand."""
    words = [
        part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    flagged = list(zip(["", *words], words, strict=False))
    last = {flag: word for flag, word in flagged if not word.startswith("--")}
    inputs = Inputs.among([word for flag, word in flagged if flag not in ("--out", "--record")])
    paths: list[str] = []
    with suppress(ConfigError):
        claim([word for flag, word in flagged if flag == "--out"], inputs, paths)
    printed = last["--format"] if last.get("--format") in PRINTED_FORMATS else "text"
    output = Output(printed, paths, last.get("--record") or None)
    return _deliver_error(error, output, inputs, words[0] if words else "")


def _deliver_error(error: BaseException, output: Output, inputs: Inputs, command: str) -> int:
    write.withdraw(output.out)
    failure = explained(error)
    announce(failure)
    if not (output.out or output.record or output.format != "text" or github.is_running()):
        return failure.exit_code  # a typo is answered without waiting for Polars
    result = cmgate.Result.from_error(failure, inputs.gate_name)
    result.run.update({"command": command, "config": inputs.gate})
    write.write_error_reports(output.out, result, output.file_view)
    with suppress(CmgateError):
        _record(result, output)
    with suppress(CmgateError):
        _tell_github(result, output, command)
    with suppress(CmgateError):
        if output.format != "text":
            terminal.show(render(output.format, result, output.file_view), output.format)
    return failure.exit_code


def _record(result: "Result", output: Output) -> None:
    if output.record:
        from cmgate.history import record

        record(result, os.path.expanduser(output.record))


def _tell_github(result: "Result", output: Output, command: str) -> None:
    if command == "check" and github.is_running():
        # The runner reads commands from both streams, so standard output can stay the result.
        terminal.warn(github.annotations(result))
        github.add_step_summary(result, output.file_view)
