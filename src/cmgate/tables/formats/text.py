"""Turning the bytes of a text table into UTF-8."""

import codecs
import shutil

from cmgate.errors import ConfigError, DataError, quoted
from cmgate.tables.fragment import Location, unreadable
from cmgate.tables.scratch import Scratch

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
ENCODING_FIX = "Name its encoding, as in `encoding: cp1252` or `--encoding cp1252`."


def codec_of(head: bytes, encoding: str | None) -> str:
    """The codec of a file that starts with these bytes."""
    marked = next((codec for mark, codec in _MARKS.items() if head.startswith(mark)), None)
    name = marked or encoding or "utf-8"
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ConfigError(
            f"The encoding {quoted(name)} is unknown. Use a name such as utf-8, cp1252 or utf-16."
        ) from None
    return codecs.lookup(name).name


def as_utf8(location: Location, codec: str, scratch: Scratch) -> str:
    """The path of a copy in unmarked UTF-8, with a line feed after each line."""
    path = scratch.path()
    try:
        with (
            open(location.path, encoding=codec) as text,
            open(path, "w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(text, copy, 1 << 20)
    except UnicodeError as error:
        raise undecodable(location, error) from None
    return path


def undecodable(location: Location, error: UnicodeError) -> DataError:
    if not isinstance(error, UnicodeDecodeError):
        return unreadable(location, error, ENCODING_FIX)
    near = error.object[max(0, error.start - 12) : error.end + 12]
    cause = f"it is not {error.encoding.upper()} text, as in {repr(near)[1:]}"
    return unreadable(location, cause.replace("CHARMAP", "valid"), ENCODING_FIX)
