"""CSV and its relatives, with every cell as text."""

import codecs
import io
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from cmgate.expressions.names import column, folded
from cmgate.tables.formats import remarks
from cmgate.tables.formats.header import find_header
from cmgate.tables.formats.regular import ByteCensus, Dialect, survey
from cmgate.tables.formats.text import has_zero_bytes, undecodable
from cmgate.tables.formats.tidy import write_tidy_copy
from cmgate.tables.fragment import Fragment, FrameFragment, Origin, unreadable
from cmgate.tables.table import Part

if TYPE_CHECKING:
    from cmgate.tables.formats.detect import Reader

_TOP_BYTES = 1 << 20
_TOP_LINES = 5  # the fewest, however wide the table
_LARGEST_TOP = 1 << 26


@dataclass(frozen=True)
class _CsvScan:
    """How Polars reads the rows of a file exactly. Files that agree on it share one scan."""

    names: tuple[str, ...]  # as the header spells them
    separator: str
    skip_lines: int
    quotes: bool
    trim_cells: bool
    drop_empty_rows: bool = False
    drop_headers: bool = False

    def frame(self, paths: list[str]) -> pl.LazyFrame:
        """The rows, with columns named by position."""
        frame = pl.scan_csv(
            paths,
            glob=False,
            separator=self.separator,
            has_header=False,
            skip_lines=self.skip_lines,
            schema={str(at): pl.String for at in range(len(self.names))},
            quote_char='"' if self.quotes else None,
            null_values=[""] if self.quotes else None,
        )
        if self.drop_empty_rows:
            frame = frame.filter(pl.any_horizontal(pl.all().str.strip_chars(" ") != ""))
        if self.drop_headers:
            frame = frame.filter(~remarks.repeats_header(list(self.names)))
        if self.trim_cells:
            frame = frame.select(pl.all().str.strip_chars(" ").replace("", None))
        return frame


class DelimitedFragment(Fragment):
    """A UTF-8 file. Polars scans it in place if it is regular, and otherwise a tidied copy."""

    typed = False
    delimited = True

    def __init__(self, origin: Origin, reader: "Reader") -> None:
        top = _top(origin)
        header = find_header(top, reader.wanted, reader.options.header)
        if header is None:
            raise unreadable(origin, "it has no header line")
        remarks.refuse_doubtful_top(origin, top, header, reader.wanted)
        self._header, self._scratch = header, reader.scratch
        # The lines above the rows; where there are none, the first row shows the file's habits.
        self._lines = list(islice(io.StringIO(top, newline=""), header.end or 1))
        self._names = tuple(name or f"column_{at}" for at, name in enumerate(header.names, 1))
        tagged = set(map(folded, reader.options.tag_columns))
        self._tag_columns = {name for name in self._names if tagged and folded(name) in tagged}
        schema = reader.schemas.setdefault(self._names, dict.fromkeys(self._names, pl.String()))
        super().__init__(origin, schema)
        self._path = origin.path
        if not header.rows and len(top) < _TOP_BYTES // 4:
            self.scan_key()  # to know that it has no rows

    def scan(self, columns: Sequence[str]) -> Part:
        return self._with_tags(self._alone.scan(columns), columns)

    def scan_key(self) -> Hashable | None:
        scan = self._scan
        return scan if len(self.schema) == len(self._names) else None

    def scan_together(
        self,
        batch: Sequence[Fragment],
        columns: Sequence[str],
        partition_keys: Mapping[str, pl.DataType] | None = None,
    ) -> Part:
        if len(batch) == 1:
            return self.scan(columns)
        files = [file for file in batch if isinstance(file, DelimitedFragment)]
        return self._with_tags(self._as_one(files).scan(columns), columns)

    def _with_tags(self, part: Part, columns: Sequence[str]) -> Part:
        """Text cannot tell a missing value from an empty one. Among tags it means "none"."""
        filled = [column(n).fill_null("").alias(n) for n in columns if n in self._tag_columns]
        return Part(part.frame.with_columns(filled), part.rows) if filled else part

    @cached_property
    def _alone(self) -> FrameFragment:
        return self._as_one([self])

    def _as_one(self, files: Sequence["DelimitedFragment"]) -> FrameFragment:
        frame = self._scan.frame([file._path for file in files])
        whole = FrameFragment(self.origin, frame, self._names)
        whole.rows = sum(file.rows or 0 for file in files)
        return whole

    @cached_property
    def _scan(self) -> _CsvScan:
        """Check every row, once. This also counts them, and may move `_path` to a tidy copy."""
        header, line = self._header, self._lines[-1]
        # In a table of two columns of tags, a row of two empty cells is a right prediction.
        keeps_blanks = bool(self._tag_columns) and len(header.cells) == 2
        found = self._census()
        if found is None or not found.rows or (found.empty_rows and keeps_blanks):
            self._path, skip = self._scratch.path(), 0
            found = write_tidy_copy(self.origin, header, self._path, keeps_blanks)
        else:
            skip = self._lines_to_skip()
        # The header shows whether spaces around the separator are layout.
        spaced = f"{header.separator} " in line or f" {header.separator}" in line
        names = tuple(header.names)
        scan = _CsvScan(names, header.separator, skip, found.quotes, spaced, found.empty_rows)
        self.rows = found.rows
        if found.header_again:
            scan = self._without_headers(scan)
        remarks.refuse_totals(self.origin, header, lambda: scan.frame([self._path]))
        return scan

    def _without_headers(self, scan: _CsvScan) -> _CsvScan:
        if remarks.could_be_row(self._header.names, scan.frame([self._path])):
            return scan
        scan = replace(scan, drop_headers=True)
        self.rows = scan.frame([self._path]).select(pl.len()).collect(engine="streaming").item()
        return scan

    def _census(self) -> ByteCensus | None:
        """What the file holds, if it is regular."""
        header, line = self._header, self._lines[-1]
        if any(each.endswith("\r") for each in self._lines):
            return None
        path = self.origin.path
        with open(path, "rb") as file:
            start = sum(map(len, islice(file, header.end)))
        spelt = header.separator.join(header.cells) if header.given else line.rstrip("\r\n")
        dialect = Dialect(ord(header.separator), len(header.cells), spelt.encode(), quoting=True)
        found = survey(path, start, dialect)
        may_be_bare = header.separator == "\t" and (header.given or '"' not in line)
        if may_be_bare and (found is None or found.quotes):
            # Many writers of TSV never quote, so a quote in free text must not join lines.
            bare = survey(path, start, replace(dialect, quoting=False))
            if bare and (found is None or found.rows != bare.rows):
                return bare
        return found

    def _lines_to_skip(self) -> int:
        """Those to the first row: Polars takes the table's width from the first line it reads."""
        filler = f" \r\n{self._header.separator}".encode()
        with open(self.origin.path, "rb") as file:
            body = islice(enumerate(file), self._header.end, None)
            return next(number for number, line in body if line.strip(filler))


def open_file(origin: Origin, head: bytes, reader: "Reader") -> Fragment:
    return DelimitedFragment(origin, reader)


def _top(origin: Origin) -> str:
    with open(origin.path, "rb") as file:
        data = file.read(_TOP_BYTES)
        while len(data) < _LARGEST_TOP and (more := _wider_top(file, data)):
            data += more
    try:
        top = codecs.getincrementaldecoder("utf-8-sig")().decode(data)
    except UnicodeError as error:
        raise undecodable(origin, error) from None
    if "\0" in top:
        raise has_zero_bytes(origin)
    return top


def _wider_top(file: io.BufferedReader, data: bytes) -> bytes:
    is_enough = len(data) < _TOP_BYTES or data.count(b"\n") + data.count(b"\r") > 2 * _TOP_LINES
    return b"" if is_enough else file.read(len(data))
