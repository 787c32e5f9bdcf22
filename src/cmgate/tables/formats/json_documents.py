"""One JSON value that is a whole table: as pandas writes it, or as an object of columns."""

import re
from collections.abc import Iterable, Sequence, Set
from typing import Any

from cmgate.errors import counted, private, quoted
from cmgate.expressions.names import folded
from cmgate.tables.fragment import Origin, unreadable

JsonColumns = list[tuple[str, list[Any]]]  # names may repeat
_INDEX = "index"  # pandas saves the index without its name, and calls it this when it resets it
_ONE_ROW = "If the object is one row, end the file's name in .jsonl."
_SPARK_PART = re.compile(r"(.*[/\\])?part-\d[^/\\]*")


def columns_of(origin: Origin, value: Any, wanted: Set[str], header: Sequence[str]) -> JsonColumns:
    """The table that the file's only value holds."""
    if isinstance(value, list):
        if any(value) and all(isinstance(row, list) for row in value):
            return _from_arrays(origin, value, wanted, header)
        return from_records(origin, value)
    if not isinstance(value, dict) or _SPARK_PART.fullmatch(origin.name):
        return from_records(origin, [value])
    data, names = value.get("data"), value.get("columns")
    if isinstance(data, list) and isinstance(names, list):  # orient="split"
        columns = _by_position(origin, data, [str(name) for name in names])
        index = value.get(_INDEX)
        is_whole = isinstance(index, list) and len(index) == len(data)
        return _with_index(columns, value[_INDEX]) if is_whole else columns
    if (rows := _wrapped_records(value, wanted)) is not None:
        return from_records(origin, rows)
    nested = {name: each for name, each in value.items() if isinstance(each, dict)}
    notes = {folded(name) for name, each in value.items() if name not in nested}
    # Notes on the whole table may stand beside its columns or rows.
    if nested and (not notes or (len(nested) > 1 and notes.isdisjoint(wanted))):
        return _from_nested(origin, nested, wanted)
    return _from_lists(origin, value, wanted)


def from_records(origin: Origin, rows: Sequence[Any]) -> JsonColumns:
    """An object for each row, as with orient="records"."""
    for row in rows:
        if not isinstance(row, dict):
            cause = f"it holds a value that is no object{private(', ' + quoted(row))}"
            raise unreadable(origin, cause, "Write one JSON object for each row.")
    return [(name, [row.get(name) for row in rows]) for name in _keys(rows)]


def _wrapped_records(value: dict[str, Any], wanted: Set[str]) -> list[Any] | None:
    """The rows that the object only wraps, as with orient="table" or {"predictions": [...]}."""
    if len(wanted & set(map(folded, value))) > 1:
        return None
    lists = [each for each in value.values() if isinstance(each, list)]
    records = [each for each in lists if all(isinstance(row, dict) for row in each)]
    if len(lists) > 1:
        records = [each for each in records if not wanted.isdisjoint(map(folded, _keys(each)))]
    return records[0] if len(records) == 1 else None


def _from_arrays(
    origin: Origin, rows: list[list[Any]], wanted: Set[str], header: Sequence[str]
) -> JsonColumns:
    """An array for each row, as with orient="values". The first may name the columns."""
    first = rows[0]
    if all(isinstance(cell, str) for cell in first):
        names = {folded(cell) for cell in first if not cell.isdecimal()}
        if len(names & wanted) >= (2 if header else 1):
            return _by_position(origin, rows[1:], first)
    numbered = [str(at) for at in range(len(first))]
    if not header and wanted and wanted.isdisjoint(numbered):
        fix = f"Name its {counted(len(first), 'column')} in order, as in `--header label,pred`."
        raise unreadable(origin, "its rows are arrays, and a header is missing", fix)
    return _by_position(origin, rows, header or numbered)


def _by_position(origin: Origin, rows: Sequence[Any], names: Sequence[str]) -> JsonColumns:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            cause = f"row {number:,} is not an array of {counted(len(names), 'value')}"
            raise unreadable(origin, cause, "Give each row one value for each column.")
    return [(name, [row[at] for row in rows]) for at, name in enumerate(names)]


def _from_nested(origin: Origin, value: dict[str, Any], wanted: Set[str]) -> JsonColumns:
    """An object of objects: by column and then by row (orient="columns"), or the reverse."""
    inner = _keys(value.values())

    def likeness_to_columns(names: Iterable[str]) -> tuple[int, int]:
        """Row labels are numbers more often than column names are, and there are more of them."""
        keys = list(names)
        return len({folded(key) for key in keys if not key.isdecimal()} & wanted), -len(keys)

    if likeness_to_columns(inner) > likeness_to_columns(value):
        return _with_index(from_records(origin, list(value.values())), list(value))
    columns = [(name, [cells.get(row) for row in inner]) for name, cells in value.items()]
    return _with_index(columns, inner)


def _from_lists(origin: Origin, value: dict[str, Any], wanted: Set[str]) -> JsonColumns:
    """An object of columns, which may also hold notes on the whole table; or else one row."""
    needed = {name: each for name, each in value.items() if folded(name) in wanted} or value
    lists = {name: each for name, each in needed.items() if isinstance(each, list)}
    if not lists or (len(lists) == 1 and len(needed) > 1):
        return from_records(origin, [value])
    first, rows = next((name, len(each)) for name, each in lists.items())
    if needed is not value:
        for name, each in needed.items():
            if not isinstance(each, list) or len(each) != rows:
                found = counted(len(each), "value") if isinstance(each, list) else "no list"
                cause = (
                    f"column {quoted(first)} has {rows:,} values, but {quoted(name)} has {found}"
                )
                raise unreadable(origin, cause, f"Give one value for each row. {_ONE_ROW}")
    return [(n, each) for n, each in value.items() if isinstance(each, list) and len(each) == rows]


def _with_index(columns: JsonColumns, index: list[Any]) -> JsonColumns:
    is_taken = any(folded(name) == _INDEX for name, _ in columns)
    return columns if is_taken else [*columns, (_INDEX, index)]


def _keys(objects: Iterable[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for each in objects for key in each))
