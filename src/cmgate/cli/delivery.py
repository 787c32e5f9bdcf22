"""From a job to its reports and exit code. Whatever goes wrong, the two agree."""

import os
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import typer

from cmgate.api.inputs import Inputs
from cmgate.cli import notifying, terminal
from cmgate.cli.command_line import flagged
from cmgate.cli.failures import announce, explained
from cmgate.cli.options import Output, PrintedFormat
from cmgate.cli.progress import Progress, watched
from cmgate.errors import ConfigError
from cmgate.reports import ENDINGS, FORMATS, github, render, sharing
from cmgate.reports.escaping import printable
from cmgate.reports.wording import verdict_line
from cmgate.reports.write import OutFiles, content, format_of

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult

# These make no verdict of their own, so none can go stale.
_NOT_RUNS = ("report", "history", "backtest", "rows", "init", "metrics", "schema")
_READ_EARLY = ("--out", "--record", "--format", "--config", "--as-of", "--notify")


def draws(output: Output) -> bool:
    """Whether a report will draw curves, which cost a run extra work."""
    return "html" in map(format_of, output.out or ())


class Delivery:
    """Everywhere that one run's result goes: files, history, GitHub, alerts and standard output."""

    def __init__(
        self,
        command: str,
        output: Output,
        inputs: Inputs,
        *,
        notify: Sequence[str] | None = None,
        endings: Collection[str] = ENDINGS,
    ) -> None:
        self._command, self._output, self._inputs = command, output, inputs
        self._view = output.view
        self._alerts = notifying.addresses(notify) if command == "check" else []
        self._files = OutFiles(output.out, inputs.reader_of, force=output.force, endings=endings)
        self._recorded: Path | None = None

    def run(self, job: Callable[[Progress], "RunResult"]) -> int:
        """Deliver the job's result, or its error, and return the exit code."""
        try:
            self._files.withdraw()
            self._files.raise_refusals()
            notifying.require_no_table(self._alerts)
            if self._output.record:
                self._check_record()
            result = watched(job, self._report_modules())
            self._files.write(lambda name: content(name, result, self._view))
            if self._files.paths and terminal.is_terminal(sys.stderr):
                terminal.warn(printable(f"Wrote {', '.join(self._files.paths)}.") + "\n")
            self._record(result)
            self._tell_github(result)
            self._recorded = notifying.notify(result, self._alerts, self._recorded, self._view)
            # Last, so that it never shows a pass for a run whose reports could not be written.
            self._print(result)
        except BaseException as error:
            return self.fail(error)
        return result.exit_code

    def fail(self, error: BaseException) -> int:
        """Put the error in the place of every report. Each is tried, whatever became of others."""
        self._files.withdraw()
        if self._recorded:
            with suppress(OSError):
                self._recorded.unlink()
            self._recorded = None
        self._failure = explained(error)
        announce(self._failure, self._view.show_values)
        self._files.write_error(lambda name: content(name, self._error_result, self._view))
        with suppress(Exception):
            if self._output.record:
                self._record(self._error_result)
        with suppress(Exception):
            if sharing.in_github_actions():
                self._tell_github(self._error_result)
        with suppress(Exception):
            if self._alerts:
                notifying.notify(self._error_result, self._alerts, self._recorded, self._view)
        with suppress(Exception):
            if self._output.format != "text":
                self._print(self._error_result)
            elif self._command == "check" and not isinstance(error, typer.TyperException):
                self._end_log(self._error_result)
        return self._failure.exit_code

    @cached_property
    def _error_result(self) -> "RunResult":
        """Made only if something takes it, so that a typo need not wait for Polars."""
        from cmgate.api.error_result import error_result

        return error_result(self._failure, self._command, self._inputs)

    def _report_modules(self) -> list[str]:
        names = [self._output.format, *map(format_of, self._files.paths)]
        return [f"cmgate.reports.{FORMATS[name].module}" for name in names if name]

    def _print(self, result: "RunResult") -> None:
        name = self._output.format
        if name == "json":
            terminal.show(content(name, sharing.for_log(result, self._view), self._view), name)
        else:
            terminal.show(render(name, result, terminal.fitted(self._view)), name)

    def _end_log(self, result: "RunResult") -> None:
        """Schedulers quote the last line. On a terminal it would only repeat the error."""
        if not terminal.is_terminal(sys.stdout):
            terminal.show(verdict_line(sharing.for_log(result, self._view)) + "\n")

    def _check_record(self) -> None:
        """Before the run, and before its own reports may appear in that folder."""
        from cmgate.history.recording import require_no_table

        try:
            require_no_table(os.path.expanduser(self._output.record or ""))
        except ConfigError:
            self._output = replace(self._output, record=None)  # nor does the error go there
            raise

    def _record(self, result: "RunResult") -> None:
        if self._output.record:
            from cmgate.history.recording import record

            self._recorded = record(result, os.path.expanduser(self._output.record))

    def _tell_github(self, result: "RunResult") -> None:
        if self._command == "check" and sharing.in_github_actions():
            # The runner reads commands from both streams, so standard output can stay the result.
            terminal.warn(github.annotations(result, self._view))
            github.add_step_summary(result, self._view)


def deliver_early_error(error: BaseException, arguments: Sequence[str]) -> int:
    """For an error outside a `Delivery`, such as a typo. It must not leave old reports standing."""
    command = arguments[0] if arguments else ""
    given = flagged(arguments[1:], _READ_EARLY)
    last = {flag: word for flag, word in given if not word.startswith("--")}
    words = [word for flag, word in given if flag not in ("--out", "--record", "--notify")]
    is_run = command not in _NOT_RUNS
    printed = last.get("--format") if is_run or isinstance(error, typer.TyperException) else None
    output = Output(
        format=next((name for name in get_args(PrintedFormat) if name == printed), "text"),
        out=[word for flag, word in given if flag == "--out" and is_run],
        record=last.get("--record") if is_run else None,
        show_values="--show-values" in words,
    )
    likely_gate = last.get("--config") or (words[0] if command == "check" and words else None)
    gates = (word for word in words if word.lower().endswith((".yaml", ".yml")))
    # Any word may be an input.
    inputs = Inputs.of(words, next(gates, likely_gate), {"as_of": last.get("--as-of")})
    notify = [word for flag, word in given if flag == "--notify"]
    return Delivery(command, output, inputs, notify=notify).fail(error)
