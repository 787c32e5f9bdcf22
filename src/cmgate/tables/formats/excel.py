"""Excel workbooks. The table's sheet is exported to CSV, so every rule for text tables holds."""

import zipfile
from collections import defaultdict
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import polars as pl

from cmgate.errors import DataError, listing
from cmgate.tables.formats.delimited import DelimitedFragment
from cmgate.tables.formats.header import find_header
from cmgate.tables.fragment import Fragment, Origin, shown, unreadable

if TYPE_CHECKING:
    from cmgate.tables.formats.detect import Reader

_EXPORT = "Save the sheet with the table as CSV."
_TOP_ROWS = 220
_MIDNIGHT = " 00:00:00"
_DAY_ZERO = "1899-12-31 "  # the date of a cell that holds only a time
# A formula that failed, by fastexcel's name for it. Fastexcel itself gives null.
_ERROR_VALUES = {
    "Div0": "#DIV/0!",
    "NA": "#N/A",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
}


def open_file(origin: Origin, head: bytes, reader: "Reader") -> Fragment:
    if head.startswith(b"PK") and not _is_workbook(origin):
        raise unreadable(origin, "it is a zip archive", "Unpack it, or compress it with gzip.")
    if find_spec("fastexcel") is None:
        raise DataError(
            f"{shown(origin)} is an Excel workbook, and reading one needs the fastexcel package. "
            "Install the extra cmgate[excel] with: pip install fastexcel"
        )
    import fastexcel

    try:
        with open(origin.path, "rb") as file:
            workbook = fastexcel.read_excel(file.read())  # given a path, it goes by the ending
        name, cells = _table_sheet(origin, workbook, reader)
        numbers = _cells(workbook, name, "float")
    except fastexcel.FastExcelError as error:
        raise unreadable(origin, error, _EXPORT) from None
    exact = [_exact(cells[at], numbers[at]) for at in cells.columns]
    copy = reader.scratch.path()
    pl.DataFrame(exact).write_csv(copy, include_header=False)
    return DelimitedFragment(replace(origin, path=copy), reader)


def _is_workbook(origin: Origin) -> bool:
    try:
        with zipfile.ZipFile(origin.path) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile:
        raise unreadable(origin, "it is an Excel workbook or zip archive that is damaged") from None
    return any(name.startswith(("xl/", "xl\\")) or name == "content.xml" for name in names)


def _table_sheet(origin: Origin, workbook: Any, reader: "Reader") -> tuple[str, pl.DataFrame]:
    """The visible sheet whose header names the most of the needed columns."""
    found: dict[str, pl.DataFrame] = {}
    most = 0
    for name in workbook.sheet_names:
        cells = _cells(workbook, name, "string")
        if cells.is_empty():
            continue
        top = cells.head(_TOP_ROWS).write_csv(include_header=False)
        header = find_header(top, reader.wanted, reader.options.header)
        is_table = header is not None and (header.fits or not header.given)
        matches = header.matches(reader.wanted) if header and is_table else 0
        if matches > most:
            found, most = {}, matches
        if matches == most:
            found[name] = cells
    if not found:
        raise unreadable(origin, "its visible sheets are empty", "Check the job that writes it.")
    if len(found) > 1 and most:
        cause = f"the sheets {listing(found)} all have the needed columns"
        raise unreadable(origin, cause, f"{_EXPORT} Save each, if all of them count.")
    return next(iter(found.items()))


def _cells(workbook: Any, name: str, dtype: str) -> pl.DataFrame:
    """A sheet from its first row, so that a line of the export is a row of the sheet."""
    sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    if sheet.visible != "visible" or not sheet.width:
        return pl.DataFrame()
    if dtype != "string":
        return pl.DataFrame(sheet.to_arrow())
    batch, failures = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    marks: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for failure in failures.errors if failures else ():
        row, at = failure.offset_position
        kind = failure.detail.rpartition("(")[2].rstrip(")'")
        marks[at][row] = _ERROR_VALUES.get(kind, "#VALUE!")
    for at, by_row in marks.items():
        columns[at] = columns[at].scatter(list(by_row), list(by_row.values()))
    return pl.DataFrame(columns)


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The cells as typed. Fastexcel rounds numbers to 9 decimals, and gives dates a time."""
    cell = pl.col("text")
    is_rounded = cell.cast(pl.Float64, strict=False) != pl.col("number")
    is_time = cell.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.\d]*$")
    only_dates = (~is_time | cell.str.ends_with(_MIDNIGHT)).all()
    exact = (
        pl.when(is_rounded)
        .then(pl.col("number").cast(pl.String))
        .when(is_time & cell.str.starts_with(_DAY_ZERO))
        .then(cell.str.strip_prefix(_DAY_ZERO))
        .when(is_time & only_dates)
        .then(cell.str.strip_suffix(_MIDNIGHT))
        .otherwise(cell)
    )
    return pl.DataFrame({"text": text, "number": numbers}).select(exact.alias(text.name))[text.name]
