"""Proving, at the speed of memory, that Polars will read a CSV file exactly.

When it reads only some columns, Polars pads short rows, cuts long ones, and loses the rows between
two stray quotes, all without an error. So it is given only files that pass here.

A large file is checked in stretches, one for each core. NumPy does the work and frees the GIL.
"""

import codecs
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np
import polars as pl
from numpy.typing import NDArray

_BLOCK = 1 << 19  # fits the processor's cache
_STRETCH_BLOCKS = 16  # the fewest that are worth a thread
_MOST_THREADS = 8
_LONGEST_ROW = 1 << 24
_QUOTE, _LF, _CR, _SPACE = b'"\n\r '
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Offsets = NDArray[np.intp]


@dataclass(frozen=True)
class Dialect:
    """What every row must keep to."""

    separator: int
    width: int
    header: bytes  # its line, without the ending
    quoting: bool


@dataclass
class ByteCensus:
    """What a regular file holds below its header."""

    rows: int = 0  # without the empty ones
    empty_rows: bool = False
    quotes: bool = False
    header_again: bool = False  # as in files joined end to end

    def __add__(self, other: "ByteCensus") -> "ByteCensus":
        return ByteCensus(
            self.rows + other.rows,
            self.empty_rows or other.empty_rows,
            self.quotes or other.quotes,
            self.header_again or other.header_again,
        )


def survey(path: str, start: int, dialect: Dialect) -> ByteCensus | None:
    """Count the rows from byte `start`; None unless all are UTF-8, well quoted and equally wide."""
    size = os.path.getsize(path)
    cuts = _line_starts(path, start, size)
    if len(cuts) > 1:
        with ThreadPoolExecutor(len(cuts)) as pool:
            stretches = list(pool.map(partial(_survey, path, dialect), cuts, [*cuts[1:], size]))
        if all(stretches):
            return reduce(add, filter(None, stretches))
        # A cut may have fallen inside a quoted cell.
    return _survey(path, dialect, start, size)


def _line_starts(path: str, start: int, size: int) -> list[int]:
    """Where each thread begins."""
    most = (size - start) // (_STRETCH_BLOCKS * _BLOCK)
    threads = min(pl.thread_pool_size(), _MOST_THREADS, most)
    cuts = [start]
    for thread in range(1, threads):
        with open(path, "rb") as file:
            file.seek(start + (size - start) * thread // threads)
            if file.readline(_LONGEST_ROW).endswith(b"\n"):
                cuts.append(file.tell())
    return cuts


def _survey(path: str, dialect: Dialect, start: int, stop: int) -> ByteCensus | None:
    found, length = ByteCensus(), _BLOCK
    with open(path, "rb", buffering=0) as file:
        while start < stop:
            file.seek(start)
            is_last = start + length >= stop
            block = file.read(min(length, stop - start))
            if is_last and not block.endswith(b"\n"):
                block += b"\n"
            used = _survey_block(block, dialect, found)
            if used is None or (not used and (is_last or length > _LONGEST_ROW)):
                return None
            start, length = start + used, _BLOCK if used else 2 * length
    return found


def _survey_block(block: bytes, dialect: Dialect, found: ByteCensus) -> int | None:
    """Add the block's whole rows to `found`, and return the bytes that they take."""
    data = np.frombuffer(block, np.uint8)[: block.rfind(b"\n") + 1]
    if not data.size:
        return 0
    if not _is_plain_text(data):
        return None
    separator = dialect.separator
    is_separator, is_end = data == separator, data == _LF
    if b"\r" in block and ((data[:-1] == _CR) & ~is_end[1:]).any():
        return None
    if dialect.quoting and b'"' in block:
        found.quotes = True
        outside = _outside_quotes(data, separator)
        if outside is None:
            return None
        is_separator &= outside
        is_end &= outside
    ends = np.flatnonzero(is_end) + 1
    if not ends.size:
        return 0
    starts = np.concatenate(([0], ends[:-1]))
    firsts = data[starts]
    separators = _per_row(is_separator, ends)
    regular = separators == dialect.width - 1
    rows = ends.size
    if _may_start_empty(firsts, separator):
        filled = _filled(data, separator, ends)
        rows = int(np.count_nonzero(filled))
    if rows < ends.size:
        found.empty_rows = True
        # Between quotes, even a separator is content.
        empty = (separators < dialect.width) & ~_any(data == _QUOTE, ends)
        regular = np.where(filled, regular, empty)
    if not regular.all():
        return None
    found.rows += rows
    if dialect.header and not found.header_again:
        alike = starts[firsts == dialect.header[0]]
        found.header_again = _any_starts_with(data, alike, dialect.header)
    return int(ends[-1])


def _is_plain_text(data: Bytes) -> bool:
    """Whether it is UTF-8, without zero bytes or a byte-order mark at the start of a line."""
    if data.view(np.int8).min() > 0:
        return True  # ASCII
    try:
        text = codecs.decode(data.data, "utf-8")
    except UnicodeDecodeError:
        return False
    return "\0" not in text and "\n\ufeff" not in text and text[0] != "\ufeff"


def _any_starts_with(data: Bytes, starts: Offsets, line: bytes) -> bool:
    """Whether a row at one of these offsets starts with the line. Few get past its first bytes."""
    starts = starts[starts + len(line) < data.size]
    for at, byte in enumerate(line):
        starts = starts[data[starts + at] == byte]
        if not starts.size:
            return False
    return bool(_table(_LF, _CR)[data[starts + len(line)]].any())


def _outside_quotes(data: Bytes, separator: int) -> Mask | None:
    """Which bytes are outside quoted cells; None if a quote is anywhere but around a cell."""
    quotes = np.flatnonzero(data == _QUOTE)
    may_touch = _table(separator, _QUOTE, _LF, _CR)
    # The data ends in a line feed, which also stands before the first byte, at index -1.
    if not (may_touch[data[quotes[::2] - 1]].all() and may_touch[data[quotes[1::2] + 1]].all()):
        return None
    lengths = np.diff(quotes, prepend=0, append=data.size)
    return np.repeat(np.arange(lengths.size) & 1 == 0, lengths)


def _may_start_empty(firsts: Bytes, separator: int) -> bool:
    """Whether any row's first byte is one that an empty row is made of."""
    return bool(((firsts <= _QUOTE) | (firsts == separator)).any())


def _filled(data: Bytes, separator: int, ends: Offsets) -> Mask:
    """Which rows have anything but separators, quotes and spaces."""
    content = (data != separator) & (data != _QUOTE) & (data != _SPACE)
    return _any(content & (data != _LF) & (data != _CR), ends)


def _any(mask: Mask, ends: Offsets) -> Mask:
    return _per_row(mask, ends) > 0


def _per_row(mask: Mask, ends: Offsets) -> NDArray[np.int64]:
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
