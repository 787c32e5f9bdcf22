"""The errors that users see, each with its exit code, and the phrases that they share."""

import re
from collections.abc import Iterable
from datetime import datetime
from difflib import get_close_matches
from typing import ClassVar

_OPEN, _CLOSE = "\ufdd0", "\ufdd1"  # noncharacters, which Unicode keeps for a program's own use
_PRIVATE = re.compile(f"{_OPEN}[^{_CLOSE}]*{_CLOSE}?")


class CmgateError(Exception):
    """A failure with a message for the user. Raised as is, it is neither config's nor data's."""

    exit_code: ClassVar[int] = 4
    _hidden: str | None = None

    def __str__(self) -> str:
        return _unmarked(super().__str__())

    @property
    def marked(self) -> str:
        """The message with the marks of `private`, to build another message from."""
        return self._hidden or super().__str__()

    @marked.setter
    def marked(self, message: str) -> None:
        self.args, self._hidden = (message,), None

    @property
    def shareable(self) -> str:
        """The message without the cells that it quotes."""
        return _PRIVATE.sub("", self.marked)

    @property
    def with_values(self) -> str:
        """The whole message, even after `hide_values`."""
        return _unmarked(self.marked)

    def without_values(self, hint: str) -> str:
        """The shareable message, which ends with the hint if it left any cell out."""
        return self.shareable if self.shareable == self.with_values else f"{self.shareable}\n{hint}"

    def hide_values(self, hint: str) -> None:
        """Make `without_values` the error's message."""
        self.args, self._hidden = (self.without_values(hint),), self.marked


class ConfigError(CmgateError):
    """Wrong usage, or a wrong gate file."""

    exit_code = 2


class DataError(CmgateError):
    """The data cannot be read, lacks a column or breaks its schema."""

    exit_code = 3


def private(text: str) -> str:
    """Mark the part of an error's message that quotes cells. Reports for sharing leave it out.

    The message must read well without it: `f"has 3 bad rows{private(f', such as {cell}')}."`
    """
    return _OPEN + _unmarked(text) + _CLOSE


def _unmarked(text: str) -> str:
    return text.replace(_OPEN, "").replace(_CLOSE, "")


def quoted(value: object) -> str:
    """One value from the user's data or config, short and with control characters escaped."""
    if value is None:
        return "null"
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(values: Iterable[object], most: int = 10) -> str:
    """The first few values, quoted, and how many were left out."""
    items = list(values)
    shown = ", ".join(quoted(item) for item in items[:most]) or "none"
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def iso_time(moment: datetime) -> str:
    """A time in UTC, as results and commands write it: `2027-01-02T00:00:00Z`."""
    return moment.isoformat().replace("+00:00", "Z")


def suggestion(word: object, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest valid spelling; or nothing."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(str(word).casefold()[:100], folded, n=1)
    return f" Did you mean {quoted(folded[nearest[0]])}?" if nearest else ""
