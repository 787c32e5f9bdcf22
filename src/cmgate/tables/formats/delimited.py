"""CSV and its relatives, with every cell as text."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from itertools import islice

import polars as pl

from cmgate.errors import DataError, counted, quoted
from cmgate.tables.formats.header import Header, find_header, is_empty, row_above
from cmgate.tables.formats.regular import ByteCensus, survey
from cmgate.tables.formats.remarks import refuse_totals, refuse_units
from cmgate.tables.formats.text import ENCODING_FIX, undecodable
from cmgate.tables.fragment import FrameFragment, Location, unreadable
from cmgate.tables.scratch import Scratch
from cmgate.tables.table import Part

_TOP_BYTES = 1 << 20
_LONGEST_CELL = 1 << 26
_ESCAPE = re.compile(r'\\(["\\])')
_QUOTING = 'Put quotes around a cell that holds the separator, and write a quote in it as "".'


class DelimitedFragment(FrameFragment):
    """A UTF-8 file. Polars scans it in place if it is regular, and otherwise a tidied copy."""

    typed = False
    delimited = True

    def __init__(self, location: Location, wanted: Set[str], scratch: Scratch, tags: bool) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        top = _top(location)
        header = find_header(top, wanted)
        if header is None:
            raise unreadable(location, "it has no header line")
        if line := row_above(top, header, wanted):
            cause = f"line {line} looks like a row, but the header is on line {header.start + 1}"
            raise unreadable(location, cause, "Move the header above the rows.")
        refuse_units(location, header)
        self._header, self._scratch, self._prepared = header, scratch, False
        self._keeps_blanks = tags and len(header.cells) == 2
        self._lines = list(islice(io.StringIO(top, newline=""), header.end))
        names = [name or f"column_{at}" for at, name in enumerate(header.names, 1)]
        schema = {str(at): pl.String for at in range(len(names))}
        super().__init__(location, pl.LazyFrame(schema=schema), names)
        if not header.rows and len(top) < _TOP_BYTES // 4:
            self._prepare()

    def scan(self, columns: Sequence[str]) -> Part:
        self._prepare()
        return super().scan(columns)

    def _prepare(self) -> None:
        if self._prepared:
            return
        header, path = self._header, self.location.path
        found = self._regular()
        if found is None or not found.rows or (found.empty_rows and self._keeps_blanks):
            path, self.rows = self._tidy_copy()
            frame = self._scan_csv(path, 0, quotes=True)
        else:
            self.rows = found.rows
            frame = self._scan_csv(path, self._lines_to_skip(), found.quotes)
            if found.empty_rows:
                frame = frame.filter(pl.any_horizontal(pl.all().str.strip_chars(" ") != ""))
        line = self._lines[-1]
        if f"{header.separator} " in line or f" {header.separator}" in line:
            # The header shows that spaces around the separator are layout.
            frame = frame.select(pl.all().str.strip_chars(" ").replace("", None))
        refuse_totals(self.location, header, frame)
        self.frame, self._prepared = frame, True

    def _regular(self) -> ByteCensus | None:
        if any(line.endswith("\r") for line in self._lines):
            return None
        found = self._survey(quoting=True)
        if self._header.separator == "\t" and '"' not in self._lines[-1]:
            # Many writers of TSV never quote, so a quote in free text must not join lines.
            bare = self._survey(quoting=False) if found is None or found.quotes else None
            if bare and (found is None or found.rows != bare.rows):
                return bare
        return found

    def _survey(self, quoting: bool) -> ByteCensus | None:
        header, line = self._header, self._lines[-1].rstrip("\r\n").encode()
        with open(self.location.path, "rb") as file:
            for _ in range(header.end):
                file.readline()
            return survey(file, header.separator, len(header.cells), line, quoting)

    def _lines_to_skip(self) -> int:
        """Those to the first row: Polars takes the table's width from the first line it reads."""
        filler = f" \r\n{self._header.separator}".encode()
        with open(self.location.path, "rb") as file:
            body = islice(enumerate(file), self._header.end, None)
            return next(number for number, line in body if line.strip(filler))

    def _scan_csv(self, path: str, skip: int, quotes: bool) -> pl.LazyFrame:
        return pl.scan_csv(
            path,
            glob=False,
            separator=self._header.separator,
            has_header=False,
            skip_lines=skip,
            schema=self.frame.collect_schema(),
            quote_char='"' if quotes else None,
            null_values=[""] if quotes else None,
        )

    def _tidy_copy(self) -> tuple[str, int]:
        try:
            return self._copy_rows(backslashes=False)
        except DataError:
            # Spark writes a quote inside a cell as \", where others double it.
            with suppress(DataError):
                return self._copy_rows(backslashes=True)
            raise

    def _copy_rows(self, backslashes: bool) -> tuple[str, int]:
        path, rows = self._scratch.path(), 0
        with open(path, "w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, delimiter=self._header.separator, quoting=csv.QUOTE_ALL)
            for cells in _rows(self.location, self._header, backslashes, self._keeps_blanks):
                writer.writerow(cells)
                rows += 1
        return path, rows


def _top(location: Location) -> str:
    with open(location.path, "rb") as file:
        data = file.read(_TOP_BYTES)
    try:
        top = codecs.getincrementaldecoder("utf-8-sig")().decode(data)
    except UnicodeError as error:
        raise undecodable(location, error) from None
    if "\0" in top:
        raise _binary(location)
    return top


def _binary(location: Location) -> DataError:
    cause = "it has zero bytes in it, so it is damaged, or no table, or not UTF-8"
    return unreadable(location, cause, ENCODING_FIX.replace("cp1252", "utf-16-le"))


def _rows(
    location: Location, header: Header, backslashes: bool, blanks: bool
) -> Iterator[list[str]]:
    """The rows, as wide as the header. Any doubt about which column a cell is in is an error."""
    names, width = header.names, len(header.cells)
    named = max(at for at, name in enumerate(names, 1) if name)
    usual = None
    for line, cells in _records(location, header, backslashes):
        blank = is_empty(cells) and not (blanks and len(cells) == width)
        if blank or [cell.strip('\ufeff "') for cell in cells] == names:
            continue
        # Rows may all have more or fewer separators than the header, if only empty cells differ.
        if usual is None and len(cells) >= named and is_empty(cells[width:]):
            usual = len(cells)
        if len(cells) != usual or not is_empty(cells[width:]):
            cause = (
                f"line {line:,} has {counted(len(cells), 'cell')} where {usual or width} are "
                f"expected: {quoted(header.separator.join(cells))}"
            )
            short = "Complete the row, or remove it if it is a note or a total."
            raise unreadable(location, cause, short if len(cells) < (usual or width) else _QUOTING)
        yield cells[:width] + [""] * (width - len(cells))


def _records(
    location: Location, header: Header, backslashes: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each record below the header, with the number of its first line."""
    line = header.end + 1
    with open(location.path, encoding="utf-8-sig", newline="") as file:
        lines = (text.removeprefix("\ufeff") for text in islice(file, header.end, None))
        if backslashes:
            lines = (_ESCAPE.sub(lambda m: '""' if m[1] == '"' else m[0], text) for text in lines)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                if "\0" in "".join(cells):
                    raise _binary(location)
                yield line, cells
                line = header.end + reader.line_num + 1
        except UnicodeError as error:
            raise undecodable(location, error) from None
        except csv.Error:
            cause = f"a quote on line {line:,} is not closed at the end of its cell"
            raise unreadable(location, cause, _QUOTING) from None
