"""Proving, at the speed of memory, that Polars will read a CSV file exactly.

When it reads only some columns, Polars pads short rows, cuts long ones, and loses the rows between
two stray quotes, all without an error. So it is given only files that pass here.
"""

from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

_BLOCK = 1 << 19  # fits the processor's cache
_LONGEST_ROW = 1 << 24
_QUOTE, _LF, _CR, _SPACE = b'"\n\r '
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]


@dataclass
class ByteCensus:
    """What a regular file holds below its header."""

    rows: int = 0  # without the empty ones
    empty_rows: bool = False
    quotes: bool = False


def survey(
    file: IO[bytes], separator: str, width: int, header: bytes, quoting: bool = True
) -> ByteCensus | None:
    """Count the rest of a file; None unless it is UTF-8, quoted properly and `width` cells wide.

    A `header` that comes again, as in files joined end to end, also makes it irregular.
    """
    found, rest, more = ByteCensus(), b"", True
    while more:
        more = bool(block := file.read(max(_BLOCK, len(rest))))
        block = rest + (block or b"\n" * bool(rest))
        used = _survey_block(block, ord(separator), width, found, quoting)
        if used is None or not _is_plain_text(block[:used], header):
            return None
        rest = block[used:]
        if len(rest) > _LONGEST_ROW:
            return None
    return None if rest else found


def _is_plain_text(rows: bytes, header: bytes) -> bool:
    if b"\0" in rows or header + b"\n" in rows or (b"\r" in rows and header + b"\r" in rows):
        return False
    try:
        return rows.isascii() or bool(rows.decode())
    except UnicodeDecodeError:
        return False


def _survey_block(
    block: bytes, separator: int, width: int, found: ByteCensus, quoting: bool
) -> int | None:
    """Add the block's whole rows to `found`, and return the bytes that they take."""
    data = np.frombuffer(block, np.uint8)[: block.rfind(b"\n") + 1]
    is_separator, is_end = data == separator, data == _LF
    if b"\r" in block and ((data[:-1] == _CR) & ~is_end[1:]).any():
        return None
    if quoting and b'"' in block:
        found.quotes = True
        outside = _outside_quotes(data, separator)
        if outside is None:
            return None
        is_separator &= outside
        is_end &= outside
    ends = np.flatnonzero(is_end) + 1
    if not ends.size:
        return 0
    starts, used = np.concatenate(([0], ends[:-1])), int(ends[-1])
    separators = _per_row(is_separator, ends)
    regular = separators == width - 1
    filled = _filled(data, separator, starts, ends)
    if not filled.all():
        found.empty_rows = True
        # Between quotes, even a separator is content.
        regular = np.where(filled, regular, (separators < width) & ~_any(data == _QUOTE, ends))
    if not regular.all():
        return None
    found.rows += int(filled.sum())
    return used


def _outside_quotes(data: Bytes, separator: int) -> Mask | None:
    """Which bytes are outside quoted cells; None if a quote is anywhere but around a cell."""
    quotes = np.flatnonzero(data == _QUOTE)
    may_touch = _table(separator, _QUOTE, _LF, _CR)
    # The data ends in a line feed, which also stands before the first byte, at index -1.
    if not (may_touch[data[quotes[::2] - 1]].all() and may_touch[data[quotes[1::2] + 1]].all()):
        return None
    lengths = np.diff(quotes, prepend=0, append=data.size)
    return np.repeat(np.arange(lengths.size) & 1 == 0, lengths)


def _filled(data: Bytes, separator: int, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> Mask:
    """Which rows have anything but separators, quotes and spaces."""
    filled: Mask = ~_table(separator, _QUOTE, _LF, _CR, _SPACE)[data[starts]]
    if filled.all():
        return filled
    content = (data != separator) & (data != _QUOTE) & (data != _SPACE)
    return _any(content & (data != _LF) & (data != _CR), ends)


def _any(mask: Mask, ends: NDArray[np.intp]) -> Mask:
    return _per_row(mask, ends) > 0


def _per_row(mask: Mask, ends: NDArray[np.intp]) -> NDArray[np.int64]:
    """How many bytes of each row are marked, counting 64 at a time."""
    packed = np.packbits(mask, bitorder="little")
    words = np.pad(packed, (0, 8 - packed.size % 8)).view("<u8")
    word, bit = ends >> 6, (ends & 63).astype(np.uint64)
    through_word = np.bitwise_count(words).cumsum(dtype=np.int64)[word]
    before: NDArray[np.int64] = through_word - np.bitwise_count(words[word] >> bit)
    return np.diff(before, prepend=0)


def _table(*members: int) -> Mask:
    table = np.zeros(256, np.bool_)
    table[list(members)] = True
    return table
