"""Lines of a text table that may not be what their place says: headers, units and totals.

A line that is no data would pass for one more prediction, of a class of its own. Where it cannot
be told from data for certain, it is refused instead of dropped.
"""

import os
import re
from collections.abc import Callable, Set

import polars as pl

from cmgate.errors import counted, private, quoted
from cmgate.expressions.values import MISSING_WORDS
from cmgate.tables.formats.header import Header, row_above
from cmgate.tables.formats.records import QuotingError, is_empty, is_number, record_reader
from cmgate.tables.fragment import Origin, unreadable

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.I)
_TAIL_BYTES = 1 << 16
_FEWEST_ROWS = 3


def refuse_doubtful_top(origin: Origin, top: str, header: Header, wanted: Set[str]) -> None:
    """Raise DataError unless the header is one, and the rows start below it."""
    width = len(header.cells)
    if header.given and not header.whole_rows and header.rows:
        cells = counted(len(header.rows[0]), "cell")
        cause = f"its first row has {cells}, but `header` names {counted(width, 'column')}"
        raise unreadable(origin, cause, "Name every column, in the order of the file.")
    if line := row_above(top, header, wanted):
        cause = f"line {line} looks like a row, but the header is on line {header.start + 1}"
        raise unreadable(origin, cause, "Move the header above the rows.")
    if _lacks_header(header, wanted):
        cause = (
            f"its header may be missing. Line {header.start + 1}{_shown(header, header.cells)} "
            "looks like a row, and names none of the needed columns"
        )
        fix = f"Name its {counted(width, 'column')} in order, as in `--header label,prediction`."
        raise unreadable(origin, cause, fix)
    rows = header.whole_rows
    if len(rows) <= _FEWEST_ROWS or re.search(r"\d", "".join(rows[0])):
        return
    words = _words_above_numbers(rows[0], rows[1:])
    if header.given and words:
        cause = f"its first line{_shown(header, rows[0])} looks like a header, not a row"
        raise unreadable(origin, cause, "Leave out `header`, and use the file's own column names.")
    if words > 1:
        cause = f"the row below the header{_shown(header, rows[0])} looks like units or notes"
        raise unreadable(origin, cause, "Remove it, or move it to the end if it is data.")


def refuse_totals(origin: Origin, header: Header, frame: Callable[[], pl.LazyFrame]) -> None:
    """A last row of numbers, with a word such as Total that no other row has in that column."""
    cells = _last_row(origin.path, header.separator)
    words = [(at, c.strip()) for at, c in enumerate(cells) if c.strip() and not is_number(c)]
    if len(words) != 1 or len(cells) > len(header.cells) or not _TOTAL.fullmatch(words[0][1]):
        return
    at, word = words[0]
    uses = (pl.nth(at).str.strip_chars() == word).sum()
    if frame().select(uses).collect(engine="streaming").item() == 1:
        cause = f"its last row{_shown(header, cells)} looks like totals"
        raise unreadable(origin, cause, "Remove it, or move it up if it is data.")


def repeats_header(names: list[str]) -> pl.Expr:
    """True for a row that spells the header."""
    cells = (pl.nth(at).str.strip_chars('\ufeff "').fill_null("") for at in range(len(names)))
    return pl.all_horizontal(cell == name for cell, name in zip(cells, names, strict=True))


def could_be_row(names: list[str], frame: pl.LazyFrame) -> bool:
    """Whether rows that spell the header are data, as under a header `0,1` or `yes,no`.

    They are if each name is a number among numbers, or a value that other rows hold. Otherwise
    they are the headers of files that were joined end to end.
    """
    cells = [pl.nth(at).str.strip_chars() for at in range(len(names))]
    tests = []
    for cell, name in zip(cells, names, strict=True):
        if is_number(name):
            fits = cell.str.contains(r"^[-+]?[.,]?\d").any() | cell.is_null().all()
        else:
            fits = pl.any_horizontal(other == name for other in cells).any()
        tests.append(fits if name else cell.is_null().any())
    others = frame.filter(~repeats_header(names))
    # A header of words fails at its first word, which spares a wide table the other tests.
    return all(others.select(test).collect(engine="streaming").item() for test in tests)


def _lacks_header(header: Header, wanted: Set[str]) -> bool:
    """Whether the line that was taken for the header is like the rows below it."""
    if header.given or not wanted or header.matches(wanted) or any("*" in n for n in wanted):
        return False
    rows = header.whole_rows
    if not rows or _words_above_numbers(header.cells, rows):
        return False
    return any(
        first in below or all(map(is_number, [first, *below]))
        for first, *below in zip(header.cells, *rows, strict=True)
    )


def _words_above_numbers(first: list[str], rows: list[list[str]]) -> int:
    return sum(
        cell.strip().casefold() not in MISSING_WORDS
        and not is_number(cell)
        and all(map(is_number, below))
        for cell, *below in zip(first, *rows, strict=True)
    )


def _shown(header: Header, cells: list[str]) -> str:
    return private(f", {quoted(header.separator.join(cells))},")


def _last_row(path: str, separator: str) -> list[str]:
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    rows = (row for line in reversed(lines) for row in record_reader([line], separator))
    try:
        return next((row for row in rows if not is_empty(row)), [])
    except QuotingError:
        return []
