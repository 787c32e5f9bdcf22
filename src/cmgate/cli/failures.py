"""Whatever went wrong, as an error with an exit code and a message that is safe to show."""

import os
import traceback

import typer

from cmgate.cli import terminal
from cmgate.cli.process import Stopped
from cmgate.errors import CmgateError, ConfigError
from cmgate.reports.escaping import printable
from cmgate.reports.wording import shortened

_LONGEST_MESSAGE = 2000


def explained(error: BaseException) -> CmgateError:
    if os.environ.get("CMGATE_DEBUG"):
        terminal.warn(_inert(redacted("".join(traceback.format_exception(error)))))
    match error:
        case CmgateError():
            error.args = (redacted(str(error)),)  # an address may stand where a file was expected
            return error
        case typer.TyperException():
            context = getattr(error, "ctx", None)
            path = context.command_path if context else "cmgate"
            return ConfigError(f"{redacted(error.format_message())}\nSee '{path} --help'.")
        case Stopped() | KeyboardInterrupt():
            return CmgateError(f"Stopped by {str(error) or 'SIGINT'} before the run was complete.")
        case MemoryError():
            return CmgateError("Out of memory. Try fewer or coarser segments.")
    detail = shortened(redacted(f"{type(error).__name__}: {error}"), _LONGEST_MESSAGE)
    if isinstance(error, OSError):
        return CmgateError(detail)
    return CmgateError(
        f"Unexpected {detail}\nThis may be a bug in cmgate. Set CMGATE_DEBUG=1 for a traceback."
    )


def announce(error: CmgateError) -> None:
    terminal.warn(_inert(f"Error: {error}"))


def _inert(text: str) -> str:
    return "".join(printable(line) + "\n" for line in text.rstrip("\n").split("\n"))


def redacted(text: str) -> str:
    try:
        from cmgate.storage.redaction import redact
    except ImportError as error:  # a broken install, which may be the very thing to report
        return f"error, in an install that cannot be loaded: {error}"
    return redact(text)
