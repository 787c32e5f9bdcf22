"""Finding a text table's header line and separator from the names that the caller wants."""

import io
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from cmgate.expressions.names import folded
from cmgate.tables.formats.records import QuotingError, is_empty, is_number, record_reader

_SEPARATORS = ",\t;| "
_MOST_LINES = 200  # of titles, notes and empty rows above the header
_ROWS_COMPARED = 20
_STACKED = 2  # lines below a convincing header that may yet hold a better one
_COMMENT = "#"  # NumPy's savetxt puts it before the header
_LIKE_AN_ID = re.compile(r"(.*[ _.])?(id|idx|index|row|no|nr|n|num|number|key|#)?", re.I)


@dataclass(frozen=True)
class Header:
    """One reading of the top of a file."""

    cells: list[str]
    separator: str
    start: int  # lines above the header
    end: int  # lines up to the first row
    rows: list[list[str]]  # the first few
    given: bool = False  # by the gate, as the file has none

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells]

    @property
    def whole_rows(self) -> list[list[str]]:
        """The first rows that are as wide as the header."""
        return [row for row in self.rows if len(row) == len(self.cells)]

    @property
    def fits(self) -> bool:
        return 2 * len(self.whole_rows) > len(self.rows) and len(self.cells) > 1

    def matches(self, wanted: Set[str]) -> int:
        return len(wanted & {folded(cell) for cell in self.cells})


def find_header(top: str, wanted: Set[str], given: Sequence[str] = ()) -> Header | None:
    """The file's own header, or else the `given` names. None if the text is blank."""
    lines = list(islice(io.StringIO(top, newline=""), _MOST_LINES + _ROWS_COMPARED))
    if not given:
        return _best_header(lines, wanted)
    words = {name for name in (*wanted, *map(folded, given)) if not is_number(name)}
    own = _best_header(lines, words)
    if own is None or own.matches(words) >= min(2, len(given)):
        return own
    readings = (
        Header(list(given), separator, 0, 0, _first_rows(lines, separator), given=True)
        for separator in dict.fromkeys(_SEPARATORS)
    )
    return max(readings, key=lambda each: (len(each.whole_rows), each.separator == own.separator))


def row_above(top: str, header: Header, wanted: Set[str]) -> int | None:
    """The number of a line above the header that is a row and no title, as in a sorted file."""
    if not header.start:
        return None
    used = [at for at, cell in enumerate(header.cells) if folded(cell) in wanted]
    below = {(at, row[at]) for row in header.whole_rows for at in used if row[at].strip()}
    for number, line in enumerate(islice(io.StringIO(top, newline=""), header.start), 1):
        cells = next(_records([line], header.separator), [])
        if len(cells) != len(header.cells) or not all(cells[at].strip() for at in used):
            continue
        numbers = used and all(is_number(cells[at]) for at in used)
        if numbers or not below.isdisjoint(enumerate(cells)):
            return number
    return None


def _best_header(lines: list[str], wanted: Set[str]) -> Header | None:
    """The line and separator that give the most wanted names; failing any, the most table-like."""
    best, best_rank = None, (0, False, 0)
    for start, line in enumerate(lines[:_MOST_LINES]):
        if best and start > best.end + _STACKED and best_rank >= (2, True) and all(best.names):
            break
        lower = folded(line)
        # Below a header that names a wanted column, only another such line can compete.
        if best_rank[0] and not any(name in lower for name in wanted):
            continue
        for header in _readings(lines, start):
            if (rank := _rank(header, wanted)) > best_rank:
                best, best_rank = header, rank
    return best


def _readings(lines: list[str], start: int) -> Iterator[Header]:
    line = lines[start]
    separators = [each for each in _SEPARATORS if each in line or each == ","]
    for first in dict.fromkeys([line, line.removeprefix(_COMMENT).lstrip(" ")]):
        for separator in separators:
            reader = record_reader([first, *lines[start + 1 :]], separator)
            try:
                cells: list[str] = next(reader, [])
            except QuotingError:
                continue
            if not is_empty(cells):
                end = start + reader.line_num
                header = Header(cells, separator, start, end, _first_rows(lines[end:], separator))
                row_names = _has_row_names(header, [line, *lines[end : end + 1]])
                yield replace(header, cells=["", *cells]) if row_names else header


def _has_row_names(header: Header, first_lines: list[str]) -> bool:
    """Whether each row starts with a name that the header leaves out, as R's write.table does.

    A stray separator in every row looks the same, and would shift the columns. So the names must
    all differ, and either the header is quoted as R quotes it, or they count up under a first
    column that is no id.
    """
    rows = header.rows
    if any(len(row) != len(header.cells) + 1 for row in rows):
        return False
    names = [row[0].strip() for row in rows]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in rows):
        return False
    quoted = [line.startswith('"') for line in first_lines]
    numbers = [int(name) for name in names if name.isdecimal() and len(name) < 20]
    if len(numbers) < len(names):
        return all(quoted) and len(rows) > 1
    rising = len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
    return quoted[0] or (rising and not _LIKE_AN_ID.fullmatch(header.names[0]))


def _first_rows(lines: list[str], separator: str) -> list[list[str]]:
    return list(islice(_records(lines, separator), _ROWS_COMPARED))


def _records(lines: list[str], separator: str) -> Iterator[list[str]]:
    try:
        yield from (cells for cells in record_reader(lines, separator) if not is_empty(cells))
    except QuotingError:
        return


def _rank(header: Header, wanted: Set[str]) -> tuple[int, bool, int]:
    matches = header.matches(wanted)
    if header.separator == " " and not (matches > 1 and header.fits):
        return 0, False, 0  # titles have spaces too
    return matches, header.fits, 1 if matches else sum(bool(name) for name in header.names)
