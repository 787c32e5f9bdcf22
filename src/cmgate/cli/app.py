"""The Typer application: the table of commands, and how one command line is run."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.completion import shell_complete
from typer.core import TyperCommand, TyperGroup, TyperOption

from cmgate import __version__
from cmgate.cli import notifying, terminal
from cmgate.cli.command_line import flagged
from cmgate.cli.declaring import flag, flattened
from cmgate.cli.delivery import deliver_early_error
from cmgate.errors import CmgateError, ConfigError, quoted, suggestion
from cmgate.storage.location import Location
from cmgate.storage.redaction import redact

# Each is a module of this package, with a function `command` that returns its exit code.
COMMANDS = (
    "check",
    "audit",
    "discover",
    "rows",
    "init",
    "report",
    "history",
    "backtest",
    "metrics",
    "schema",
)
_COMPLETION = "_CMGATE_COMPLETE"  # set by the shell when it asks for completions
_EPILOG = """\
Examples:
  cmgate audit predictions.parquet --by country
  cmgate check gate.yaml predictions.parquet --out report.html

Exit codes:
  0  every check held (warnings are allowed)
  1  a check failed
  2  the command or the gate file is wrong
  3  the data cannot be read, lacks a column or breaks its schema
  4  anything else: a crash, an interrupt, a report that cannot be written
"""


@contextmanager
def _printing_help(parameters: Sequence[object]) -> Iterator[None]:
    for each in parameters:
        if isinstance(each, TyperOption) and each.is_flag:
            each.metavar = ""  # else a switch is shown as taking a <bool>
    try:
        yield
    except SystemExit:  # Rich ends a closed pipe with exit 1, which would mean a failed check
        raise CmgateError("Cannot write to standard output: Broken pipe.") from None


class _StrictCommand(TyperCommand):
    """Refuses two values for a flag that takes one. Typer would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # the shell is completing the line
            return super().parse_args(ctx, args)
        options = {each.opts[0]: each for each in self.params if isinstance(each, TyperOption)}
        given = flagged(args, [name for name, each in options.items() if not each.is_flag])
        typed = {name or word for name, word in given if name or word.startswith("-")} - {"-"}
        if typed <= options.keys():  # else --help or a typo needs them all
            # Typer builds a validator for every option, which takes longer than a small run's scan.
            unused = [o for name, o in options.items() if name not in typed and not o.required]
            self.params = [each for each in self.params if each not in unused]
        rest = super().parse_args(ctx, args)
        first: dict[str, str] = {}
        for name, value in given:
            if name and not options[name].multiple and first.setdefault(name, value) != value:
                both = " and ".join(quoted(redact(each)) for each in (first[name], value))
                ctx.fail(f"{name} takes one value, but was given {both}. Keep one.")
        return rest

    def format_help(self, ctx: Any, formatter: Any) -> None:
        with _printing_help(self.get_params(ctx)):
            super().format_help(ctx, formatter)


class _LazyGroup(TyperGroup):
    """Imports and builds only the command that runs."""

    def get_params(self, ctx: Any) -> Any:
        switches = super().get_params(ctx)
        for switch in switches:
            switch.default = False  # to check a None, Typer would import Pydantic, even for --help
        return switches

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command {quoted(cmd_name)}.{suggestion(cmd_name, COMMANDS)}")
        function = flattened(import_module(f"cmgate.cli.{cmd_name}").command)
        single = typer.Typer(add_completion=False)
        single.command(cmd_name, cls=_StrictCommand)(function)
        return typer.main.get_command(single)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        with _printing_help(self.get_params(ctx)):
            super().format_help(ctx, formatter)


def _show_version(wanted: bool) -> None:
    if wanted:
        terminal.show(f"cmgate {__version__}\n")
        raise typer.Exit


app = typer.Typer(
    name="cmgate",
    cls=_LazyGroup,
    epilog=_EPILOG,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _root(
    version: Annotated[
        bool, flag("--version", "Show the version and exit.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """A model-quality gate: confusion matrices per segment, judged against YAML limits."""


def _keep_secrets(arguments: Sequence[str]) -> None:
    """Learn the secrets on the command line before any message can quote one."""
    given = flagged(arguments, ["--notify"])
    notifying.addresses([word for name, word in given if name == "--notify"])
    for _, word in given:
        Location(word)


def run(arguments: Sequence[str]) -> int:
    """The exit code of one command line. `app()` would give 1 for a closed pipe, 130 for Ctrl-C."""
    group = typer.main.get_command(app)
    if not arguments:
        if request := os.environ.get(_COMPLETION):
            return shell_complete(group, {}, "cmgate", _COMPLETION, request)
        with redirect_stdout(sys.stderr):
            run(["--help"])
        return ConfigError.exit_code
    _keep_secrets(arguments)
    try:
        with group.make_context("cmgate", list(arguments)) as context:
            return int(group.invoke(context))
    except typer.Exit as stop:
        return stop.exit_code
    except BaseException as error:
        if isinstance(error, SystemExit) and arguments[0].endswith("-completion"):
            return ConfigError.exit_code if error.code else 0
        return deliver_early_error(error, arguments)
