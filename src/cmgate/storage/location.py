"""What the text that names an input stands for: a path, a glob, a URL or standard input."""

import os
import re
import stat
from urllib.parse import unquote

from cmgate.storage.redaction import safe_address

STANDARD_INPUT = "standard input"

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.I)  # one letter is a drive
_FILE_URL = re.compile(r"file://(?:localhost(?=/))?", re.I)
_WILDCARD = re.compile(r"[*?\[]")


def has_wildcard(text: str) -> bool:
    return _WILDCARD.search(text) is not None


class Location:
    """One input, as the user named it.

    Making one from a URL tells `redact` its password and query, which no message then shows.
    """

    def __init__(self, given: str | os.PathLike[str]) -> None:
        self.given = os.fsdecode(given)
        match = _SCHEME.match(self.given)
        self.scheme = match[1].lower() if match else ""
        self.is_url = self.scheme not in ("", "file")
        self.is_web = self.scheme in ("http", "https")
        self.is_stdin = self.given in ("-", "/dev/stdin")
        # The text for results and commands: as it was given, without credentials.
        self.safe = safe_address(self.given) if self.is_url else self.given

    def __repr__(self) -> str:
        return f"Location({self.safe!r})"

    @property
    def name(self) -> str:
        """What messages call it."""
        return STANDARD_INPUT if self.given == "-" else self.safe

    @property
    def path(self) -> str:
        """What to open: the whole URL, or a path on this machine with `~` and `file://` undone."""
        if self.is_url:
            url = self.scheme + self.given[len(self.scheme) :]
            return url if self.is_web else url.rstrip("/")
        if self.is_stdin:
            return "/dev/stdin"
        if self.scheme:
            return unquote(_FILE_URL.sub("", self.given, count=1))
        return self.given if os.path.lexists(self.given) else os.path.expanduser(self.given)

    @property
    def is_glob(self) -> bool:
        """Whether it has wildcards. A file or folder that has this very name is no glob."""
        if self.is_url:
            return not self.is_web and has_wildcard(self.safe)
        return has_wildcard(self.path) and not os.path.lexists(self.path)

    @property
    def is_stream(self) -> bool:
        """Whether it can be read only once, as standard input or a pipe can."""
        if self.is_stdin or self.is_url:
            return self.is_stdin
        try:
            mode = os.stat(self.path).st_mode
        except (OSError, ValueError):
            return False
        return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)

    @property
    def is_repeatable(self) -> bool:
        """Whether another process that is given `safe` reads the same data."""
        own_descriptor = self.path.startswith(("/dev/fd/", "/proc/self/"))
        return self.safe == self.given and not self.is_stream and not own_descriptor

    def relative_to(self, folder: str) -> str:
        """The text that names it when it is written in a file in `folder`."""
        if self.scheme or self.is_stdin or not self.given:
            return self.given
        return os.path.join(folder, os.path.expanduser(self.given))
