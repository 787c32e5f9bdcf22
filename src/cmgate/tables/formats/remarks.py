"""Rows that people add to a table and that are no data: its units, and its totals.

Either would pass for one more correct prediction, of a class of its own. Neither can be told from
data for certain, so both are refused instead of dropped.
"""

import csv
import os
import re

import polars as pl

from cmgate.errors import quoted
from cmgate.expressions.values import MISSING_WORDS
from cmgate.tables.formats.header import Header, is_empty, is_number
from cmgate.tables.fragment import Location, unreadable

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.I)
_TAIL_BYTES = 1 << 16
_FEWEST_ROWS = 3


def refuse_units(location: Location, header: Header) -> None:
    """A first row with no digit in it, and with words above several columns of numbers."""
    rows = [row for row in header.rows if len(row) == len(header.cells)]
    if len(rows) <= _FEWEST_ROWS or re.search(r"\d", "".join(rows[0])):
        return
    words = [
        first
        for first, *below in zip(*rows, strict=True)
        if first.strip().casefold() not in MISSING_WORDS and all(map(is_number, below))
    ]
    if len(words) > 1:
        row = quoted(header.separator.join(rows[0]))
        cause = f"the row below the header, {row}, looks like units or notes"
        raise unreadable(location, cause, "Remove it, or move it to the end if it is data.")


def refuse_totals(location: Location, header: Header, frame: pl.LazyFrame) -> None:
    """A last row of numbers, with a word such as Total that no other row has in that column."""
    cells = _last_row(location.path, header.separator)
    words = [(at, c.strip()) for at, c in enumerate(cells) if c.strip() and not is_number(c)]
    if len(words) != 1 or len(cells) > len(header.cells) or not _TOTAL.fullmatch(words[0][1]):
        return
    at, word = words[0]
    uses = (pl.nth(at).str.strip_chars() == word).sum()
    if frame.select(uses).collect(engine="streaming").item() == 1:
        cause = f"its last row, {quoted(header.separator.join(cells))}, looks like totals"
        raise unreadable(location, cause, "Remove it, or move it up if it is data.")


def _last_row(path: str, separator: str) -> list[str]:
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    rows = (next(csv.reader([line], delimiter=separator), []) for line in reversed(lines))
    return next((row for row in rows if not is_empty(row)), [])
