"""Checking the CRC-32 that some writers, Spark among them, store with each Parquet page.

Polars ignores it, and PyArrow checks it only while decoding. Stepping from one page header to the
next checks the same bytes without decompressing anything.
"""

import re
import zlib

_NUMBER = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
# A page header is a Thrift struct in the compact protocol. Its first fields are 32-bit integers:
# the page's type, its size, its compressed size and, optionally, the checksum. A struct follows,
# which starts with the number of values.
_START = re.compile(
    rb"\x15(?P<type>%b)\x15%b\x15(?P<size>%b)(?:\x15(?P<crc>%b))?(?=.\x15(?P<values>%b))"
    % ((_NUMBER,) * 5),
    re.DOTALL,
)
_DICTIONARY_PAGE = 2
_BINARY, _STRUCT = 8, 12


def _tags(*types: int) -> bytes:
    """A pattern for the byte that starts a field of one of these Thrift types."""
    return b"[%b]" % re.escape(bytes(step << 4 | kind for step in range(1, 16) for kind in types))


# Any booleans and integers, and then: the end of a struct, the start of one, or a length of bytes.
_STEP = re.compile(
    rb"(?:%b%b|%b)*+(?:(\x00)|(%b)|%b(%b))"
    % (_tags(4, 5, 6), _NUMBER, _tags(1, 2), _tags(_STRUCT), _tags(_BINARY), _NUMBER)
)


def has_checksum(page: bytes) -> bool:
    """Whether the page header at the start of these bytes holds a checksum."""
    start = _START.match(page)
    return start is not None and start["crc"] is not None


def is_intact(chunk: bytes, values: int) -> bool:
    """Whether a column chunk is a run of whole pages that match their checksums.

    No checksum covers the headers, so their counts must also add up to the footer's `values`.
    """
    view, at = memoryview(chunk), 0
    while at < len(chunk):
        start = _START.match(chunk, at)
        if start is None or (body := _header_end(chunk, start.end())) is None:
            return False
        at = body + _int32(start["size"])
        if start["crc"] is not None and zlib.crc32(view[body:at]) != _int32(start["crc"]):
            return False
        if _int32(start["type"]) != _DICTIONARY_PAGE:
            values -= _int32(start["values"])
    return at == len(chunk) and not values


def _header_end(chunk: bytes, at: int) -> int | None:
    depth = 1
    while depth:
        step = _STEP.match(chunk, min(at, len(chunk)))
        if step is None:
            return None
        at = step.end()
        if step[3]:
            at += _varint(step[3])
        else:
            depth += 1 if step[2] else -1
    return at


def _varint(encoded: bytes) -> int:
    number = 0
    for byte in reversed(encoded):
        number = number << 7 | byte & 0x7F
    return number


def _int32(encoded: bytes) -> int:
    """The bits of a zigzag integer, as an unsigned number."""
    number = _varint(encoded)
    return (number >> 1 ^ -(number & 1)) & 0xFFFFFFFF
