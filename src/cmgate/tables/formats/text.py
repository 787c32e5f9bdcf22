"""Turning the bytes of a text table into UTF-8."""

import codecs
import shutil

from cmgate.errors import ConfigError, DataError, private, quoted
from cmgate.tables.fragment import Origin, unreadable
from cmgate.tables.scratch import Scratch

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_ENCODING_FIX = "Name its encoding, as in `encoding: cp1252` or `--encoding cp1252`."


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


def as_utf8(origin: Origin, codec: str, scratch: Scratch) -> str:
    """The path of a copy in unmarked UTF-8, with a line feed after each line."""
    path = scratch.path()
    try:
        with (
            open(origin.path, encoding=codec) as text,
            open(path, "w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(text, copy, 1 << 20)
    except UnicodeError as error:
        raise undecodable(origin, error) from None
    return path


def undecodable(origin: Origin, error: UnicodeError) -> DataError:
    if not isinstance(error, UnicodeDecodeError):
        return unreadable(origin, error, _ENCODING_FIX)
    near = error.object[max(0, error.start - 12) : error.start + 13]
    codec = error.encoding.upper().replace("CHARMAP", "valid")
    cause = f"it is not {codec} text{private(', as in ' + repr(near)[1:])}"
    return unreadable(origin, cause, _ENCODING_FIX)


def has_zero_bytes(origin: Origin) -> DataError:
    cause = "it has zero bytes in it, so it is damaged, or no table, or not UTF-8"
    return unreadable(origin, cause, _ENCODING_FIX.replace("cp1252", "utf-16-le"))
