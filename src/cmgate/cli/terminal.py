"""Standard output, which holds the result, and standard error, which holds everything else."""

import os
import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from typing import TextIO

from cmgate.errors import CmgateError
from cmgate.reports import View
from cmgate.storage.atomic import Content

_NARROWEST, _WIDEST = 40, 160
# For a terminal that lacks the report's symbols. One character each, so that tables stay aligned.
_PLAIN_SYMBOLS = str.maketrans("·…→\N{EN DASH}░▒▓█✓✗▁▂▃▄▅▆▇", "-~>-.:*#+x__..==*")
_PLAIN_SIGNS = str.maketrans({"≥": ">=", "≤": "<="})  # these would change meaning in one character


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def fitted(view: View | None = None) -> View:
    """With the width and colour that suit standard output. A pipe gets 80 plain columns."""
    forced = os.environ.get("FORCE_COLOR", "") not in ("", "0")
    color = not os.environ.get("NO_COLOR") and (forced or is_terminal(sys.stdout))
    width = min(max(shutil.get_terminal_size().columns, _NARROWEST), _WIDEST)
    return replace(view or View(), width=width, color=color)


def show(content: Content, format_name: str = "text") -> None:
    """Write all of it to standard output, or raise. Only text follows the terminal's encoding."""
    if sys.stdout is None:
        raise CmgateError("Cannot write to standard output: it is closed.")
    for piece in [content] if isinstance(content, str | bytes) else content:
        _show_piece(piece, format_name)


def _show_piece(content: str | bytes, format_name: str) -> None:
    if isinstance(content, str):
        encoding = sys.stdout.encoding if format_name == "text" else "utf-8"
        if not encoding.lower().startswith("utf"):
            content = content.translate(_PLAIN_SYMBOLS).translate(_PLAIN_SIGNS)
        content = content.encode(encoding, "backslashreplace")
    try:
        sys.stdout.flush()
        rest = memoryview(content)
        while rest:  # under `python -u`, one write may take only a part
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        raise CmgateError(f"Cannot write to standard output: {error.strerror}.") from error


def warn(text: str) -> None:
    """Write to standard error. If that is broken, the exit code and reports still stand."""
    if sys.stderr is not None:
        with suppress(OSError):
            sys.stderr.write(text)
            sys.stderr.flush()
