"""Copying an irregular text table, row by row, into one that Polars reads exactly."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from cmgate.errors import DataError, counted, private, quoted
from cmgate.tables.formats.header import Header
from cmgate.tables.formats.records import QuotingError, is_empty, record_reader
from cmgate.tables.formats.regular import ByteCensus
from cmgate.tables.formats.text import has_zero_bytes, undecodable
from cmgate.tables.fragment import Origin, unreadable

_ESCAPE = re.compile(r'\\(["\\])')
_QUOTING = 'Put quotes around a cell that holds the separator, and write a quote in it as "".'


def write_tidy_copy(origin: Origin, header: Header, path: str, keep_blanks: bool) -> ByteCensus:
    """Write the rows alone to `path`, with every cell in quotes."""
    try:
        return _copy(_rows(origin, header, False, keep_blanks), header, path)
    except DataError:
        # Spark writes a quote inside a cell as \", where others double it.
        with suppress(DataError):
            return _copy(_rows(origin, header, True, keep_blanks), header, path)
        raise


def _copy(rows: Iterator[list[str]], header: Header, path: str) -> ByteCensus:
    found, names = ByteCensus(quotes=True), header.names
    with open(path, "w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, delimiter=header.separator, quoting=csv.QUOTE_ALL)
        for cells in rows:
            writer.writerow(cells)
            found.rows += 1
            found.header_again |= _spells(cells, names)
    return found


def _spells(cells: list[str], names: list[str]) -> bool:
    return all(cell.strip('\ufeff "') == name for cell, name in zip(cells, names, strict=True))


def _rows(origin: Origin, header: Header, backslashes: bool, blanks: bool) -> Iterator[list[str]]:
    """The rows, as wide as the header. Any doubt about which column a cell is in is an error."""
    names, width = header.names, len(header.cells)
    named = max(at for at, name in enumerate(names, 1) if name)
    usual = None
    for line, cells in _records(origin, header, backslashes):
        if is_empty(cells) and not (blanks and len(cells) == width):
            continue
        if usual != width == len(cells) and _spells(cells, names):
            yield cells
            continue
        # Rows may all have more or fewer separators than the header, if only empty cells differ.
        if usual is None and len(cells) >= named and is_empty(cells[width:]):
            usual = len(cells)
        if len(cells) != usual or not is_empty(cells[width:]):
            cause = (
                f"line {line:,} has {counted(len(cells), 'cell')} where {usual or width} are "
                f"expected{private(': ' + quoted(header.separator.join(cells)))}"
            )
            short = "Complete the row, or remove it if it is a note or a total."
            raise unreadable(origin, cause, short if len(cells) < (usual or width) else _QUOTING)
        yield cells[:width] + [""] * (width - len(cells))


def _records(origin: Origin, header: Header, backslashes: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record below the header, with the number of its first line."""
    line = header.end + 1
    with open(origin.path, encoding="utf-8-sig", newline="") as file:
        lines = (text.removeprefix("\ufeff") for text in islice(file, header.end, None))
        if backslashes:
            lines = (_ESCAPE.sub(lambda m: '""' if m[1] == '"' else m[0], text) for text in lines)
        reader = record_reader(lines, header.separator, strict=True)
        try:
            for cells in reader:
                if "\0" in "".join(cells):
                    raise has_zero_bytes(origin)
                yield line, cells
                line = header.end + reader.line_num + 1
        except UnicodeError as error:
            raise undecodable(origin, error) from None
        except QuotingError:
            cause = f"a quote on line {line:,} is not closed at the end of its cell"
            raise unreadable(origin, cause, _QUOTING) from None
