"""Finding a text table's header line and separator from the names that the caller wants."""

import csv
import io
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import islice

from cmgate.expressions.names import folded

_SEPARATORS = ",\t;|"
_MOST_LINES = 200  # of titles, notes and empty rows above the header
_ROWS_COMPARED = 20
_STACKED = 2  # lines below a convincing header that may yet hold a better one


@dataclass(frozen=True)
class Header:
    """One reading of the top of a file."""

    cells: list[str]
    separator: str
    start: int  # lines above the header
    end: int  # lines up to the first row
    rows: list[list[str]]  # the first few

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells]

    def matches(self, wanted: Set[str]) -> int:
        return len(wanted & {folded(cell) for cell in self.cells})


def find_header(top: str, wanted: Set[str]) -> Header | None:
    """The line and separator that give the most wanted names; failing any, the most table-like."""
    lines = list(islice(io.StringIO(top, newline=""), _MOST_LINES + _ROWS_COMPARED))
    best, best_rank = None, (0, False, 0)
    for start, line in enumerate(lines[:_MOST_LINES]):
        if best and start > best.end + _STACKED and best_rank >= (2, True) and all(best.names):
            break
        lower = folded(line)
        # Below a header that names a wanted column, only another such line can compete.
        if best_rank[0] and not any(name in lower for name in wanted):
            continue
        for separator in _SEPARATORS:
            header = _read(lines, start, separator)
            if header is not None and (rank := _rank(header, wanted)) > best_rank:
                best, best_rank = header, rank
    return best


def row_above(top: str, header: Header, wanted: Set[str]) -> int | None:
    """The number of a line above the header that is a row and no title, as in a sorted file."""
    used = [at for at, cell in enumerate(header.cells) if folded(cell) in wanted]
    whole = [row for row in header.rows if len(row) == len(header.cells)]
    below = {(at, row[at]) for row in whole for at in used if row[at].strip()}
    for number, line in enumerate(islice(io.StringIO(top, newline=""), header.start), 1):
        cells = next(_records([line], header.separator), [])
        if len(cells) != len(header.cells) or not all(cells[at].strip() for at in used):
            continue
        numbers = used and all(is_number(cells[at]) for at in used)
        if numbers or not below.isdisjoint(enumerate(cells)):
            return number
    return None


def is_empty(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _read(lines: list[str], start: int, separator: str) -> Header | None:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    if is_empty(cells):
        return None
    end = start + reader.line_num
    rows = list(islice(_records(lines[end:], separator), _ROWS_COMPARED))
    return Header(cells, separator, start, end, rows)


def _records(lines: list[str], separator: str) -> Iterator[list[str]]:
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            if not is_empty(cells):
                yield cells
    except csv.Error:
        return


def _rank(header: Header, wanted: Set[str]) -> tuple[int, bool, int]:
    width = len(header.cells)
    fits = 2 * sum(len(row) == width for row in header.rows) > len(header.rows) and width > 1
    matches = header.matches(wanted)
    return matches, fits, 1 if matches else sum(bool(name) for name in header.names)


def is_number(cell: str) -> bool:
    return cell.strip(" -%").replace(".", "").replace(",", "").isdigit()
