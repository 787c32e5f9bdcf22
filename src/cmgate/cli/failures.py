"""Whatever went wrong, as an error with an exit code and a message that is safe to show."""

import os
import traceback

import typer

from cmgate.cli import terminal
from cmgate.cli.process import Stopped
from cmgate.errors import CmgateError, ConfigError, private
from cmgate.reports import sharing
from cmgate.reports.escaping import printable
from cmgate.reports.wording import shortened
from cmgate.storage.redaction import redact

_LONGEST_MESSAGE = 2000


def explained(error: BaseException) -> CmgateError:
    if os.environ.get("CMGATE_DEBUG"):
        terminal.warn(_inert(redact("".join(traceback.format_exception(error)))))
    match error:
        case CmgateError():
            error.marked = redact(error.marked)  # an address may stand where a file was expected
            return error
        case typer.TyperException():
            context = getattr(error, "ctx", None)
            path = context.command_path if context else "cmgate"
            message = error.format_message().replace("Value error, ", "")  # Pydantic's prefix
            return ConfigError(f"{redact(message)}\nSee '{path} --help'.")
        case Stopped() | KeyboardInterrupt():
            return CmgateError(f"Stopped by {str(error) or 'SIGINT'} before the run was complete.")
        case MemoryError():
            return CmgateError("Out of memory. Try fewer or coarser segments.")
    detail = shortened(redact(f"{type(error).__name__}: {error}"), _LONGEST_MESSAGE)
    if isinstance(error, OSError):
        return CmgateError(detail)
    kind, _, message = detail.partition(":")
    cause = kind + private(f":{message}")  # a library's message may quote cells
    return CmgateError(
        f"Unexpected {cause}\nThis may be a bug in cmgate. Set CMGATE_DEBUG=1 for a traceback."
    )


def announce(error: CmgateError, show_values: bool) -> None:
    """The log of GitHub Actions is shared, so there it quotes no cell unless asked to."""
    hidden = sharing.in_github_actions() and not show_values
    message = error.without_values(sharing.HINT) if hidden else str(error)
    terminal.warn(_inert(f"Error: {message}"))


def _inert(text: str) -> str:
    return "".join(printable(line) + "\n" for line in text.rstrip("\n").split("\n"))
