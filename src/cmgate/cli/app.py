"""The table of commands, and what happens before one of them starts."""

from collections.abc import Sequence
from importlib import import_module

import click
from click.exceptions import Exit, NoArgsIsHelpError

from cmgate import __version__
from cmgate.cli import terminal
from cmgate.cli.delivery import deliver_early_error
from cmgate.cli.failures import announce, explained
from cmgate.errors import CmgateError, ConfigError, quoted, suggestion

# Each module has a `command`, which returns its exit code, or None for 0.
COMMANDS = {
    "check": "cmgate.cli.check",
    "audit": "cmgate.cli.audit",
    "discover": "cmgate.cli.discover",
    "rows": "cmgate.cli.rows",
    "init": "cmgate.cli.init",
    "report": "cmgate.cli.report",
    "history": "cmgate.cli.history",
    "metrics": "cmgate.cli.metrics",
    "schema": "cmgate.cli.schema",
}

_EPILOG = """\b
Examples:
  cmgate audit predictions.parquet --by country
  cmgate check gate.yaml predictions.parquet --out report.html

\b
Exit codes:
  0  every check held (warnings allowed)
  1  a check failed
  2  wrong usage or config
  3  the data cannot be read, lacks a column or breaks its schema
  4  anything else: a crash, an interrupt, a report that cannot be written
"""


class _Commands(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command {quoted(cmd_name)}.{suggestion(cmd_name, COMMANDS)}")
        command: click.Command = import_module(COMMANDS[cmd_name]).command
        return command


@click.group(
    cls=_Commands, epilog=_EPILOG, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def group() -> None:
    """A model-quality gate: confusion matrices per segment, judged against YAML limits."""


def run(arguments: Sequence[str]) -> int:
    """The exit code of one command line. Click's own `main` ends a closed pipe with exit 1."""
    try:
        with group.make_context("cmgate", list(arguments)) as context:
            return int(group.invoke(context) or 0)
    except Exit as stop:
        return stop.exit_code
    except NoArgsIsHelpError as error:
        terminal.warn(error.format_message() + "\n")
        return ConfigError.exit_code
    except click.UsageError as error:
        return deliver_early_error(error, arguments)
    except CmgateError as error:  # of a command that looks after its own outputs
        announce(explained(error))
        return error.exit_code
