"""JSON files. Each is parsed once into an Arrow file, with the keys and types of all its rows."""

import json
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl

from cmgate.errors import DataError, private, quoted
from cmgate.tables.formats import json_documents
from cmgate.tables.formats.detect import ending
from cmgate.tables.formats.python_values import MOST_FIELDS, ROWS_PROBED, Shape, settled_array
from cmgate.tables.formats.registry import JSON
from cmgate.tables.formats.text import undecodable
from cmgate.tables.fragment import Fragment, FrameFragment, Origin, unreadable

if TYPE_CHECKING:
    from cmgate.tables.formats.detect import Reader

_FIX = "Write one JSON object on each line."
_LARGEST_DOCUMENT = 1 << 27  # bytes; unlike lines, a document is parsed whole
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_SPACE = re.compile(r"[\s\ufeff]*")
# An escaped backslash or a surrogate pair; or else half of a pair, as in a cut-off emoji.
_SURROGATES = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.I)
_DECODER = json.JSONDecoder(
    strict=False,
    parse_constant=lambda word: None if word == "NaN" else word.replace("Infinity", "inf"),
    parse_int=lambda digits: int(digits) if len(digits) < 38 else digits,
)


class JsonFragment(FrameFragment):
    typed = False

    def __init__(self, origin: Origin, copy: str, names: list[str] | None = None) -> None:
        super().__init__(origin, pl.scan_ipc(copy, glob=False, hive_partitioning=False), names)
        self.rows = self.frame.select(pl.len()).collect().item()


def open_file(origin: Origin, head: bytes, reader: "Reader") -> Fragment:
    copy = reader.scratch.path()
    try:
        if not _is_lines(origin):
            return _open_document(origin, reader, copy)
        if not _parsed(origin.path, copy):
            _parse(_tidy_copy(origin, reader.scratch.path()), copy)
    except UnicodeError as error:
        raise undecodable(origin, error) from None
    except RecursionError:
        raise unreadable(origin, "its JSON is nested too deeply", _FIX) from None
    return JsonFragment(origin, copy)


def _is_lines(origin: Origin) -> bool:
    """Whether the first line is a whole object, and either more follow or the name says so."""
    with open(origin.path, encoding="utf-8") as file:
        lines = filter(None, map(str.strip, iter(lambda: file.readline(_LARGEST_DOCUMENT), "")))
        first = next(lines, "")
        if not (first.startswith("{") and first.endswith("}")):
            return False
        if ending(origin.name) in JSON.endings:
            return True
        return next(lines, "").startswith(("{", "\ufeff"))


def _parse(path: str, copy: str) -> None:
    # An open file, as Polars would read brackets in a path as a pattern.
    with open(path, "rb") as file:
        pl.scan_ndjson(file, infer_schema_length=None).sink_ipc(copy, compression="lz4")


def _parsed(path: str, copy: str) -> bool:
    """Whether Polars took the file as it is."""
    try:
        with open(path, "rb") as file:
            probed = pl.scan_ndjson(file, infer_schema_length=ROWS_PROBED).collect_schema()
        # Where each row brings keys of its own, Polars' time grows with the square of the rows.
        if any(map(_has_many_fields, probed.dtypes())):
            return False
        _parse(path, copy)
    except _FAILURES:
        return False
    return True


def _has_many_fields(dtype: object) -> bool:
    if isinstance(dtype, pl.Struct):
        fields = dtype.fields
        return len(fields) > MOST_FIELDS or any(_has_many_fields(each.dtype) for each in fields)
    return isinstance(dtype, pl.List) and _has_many_fields(dtype.inner)


def _tidy_copy(origin: Origin, path: str) -> str:
    """A copy without what Python writes and Polars refuses: NaN, and true beside numbers."""
    shape = Shape(_objects(origin))
    with open(path, "w", encoding="utf-8") as copy:
        copy.writelines(json.dumps(shape.settled_fields(row)) + "\n" for row in _objects(origin))
    return path


def _objects(origin: Origin) -> Iterator[dict[str, Any]]:
    with open(origin.path, encoding="utf-8") as file:
        for number, line in enumerate(file, 1):
            for row in _values(origin, line.rstrip(), number):
                if not isinstance(row, dict):
                    cause = f"line {number:,} holds{private(f' {quoted(row)}, which is')} no object"
                    raise unreadable(origin, cause, _FIX)
                yield row


def _open_document(origin: Origin, reader: "Reader", copy: str) -> Fragment:
    if os.path.getsize(origin.path) > _LARGEST_DOCUMENT:
        cause = f"it has over {_LARGEST_DOCUMENT >> 20} MiB, and its first line is no whole row"
        raise unreadable(origin, cause, _FIX)
    with open(origin.path, encoding="utf-8") as file:
        values = list(_values(origin, file.read(), 1))
    if len(values) == 1:
        columns = json_documents.columns_of(origin, values[0], reader.wanted, reader.options.header)
    else:  # objects over several lines each, as jq prints them
        columns = json_documents.from_records(origin, values)
    if not columns:
        raise unreadable(origin, "it holds no rows", "Check the job that writes it.")
    arrays = {str(at): settled_array(cells) for at, (_, cells) in enumerate(columns)}
    pl.DataFrame(arrays).write_ipc(copy, compression="lz4")
    return JsonFragment(origin, copy, [name for name, _ in columns])


def _values(origin: Origin, text: str, first_line: int) -> Iterator[Any]:
    """The JSON values that follow one another in the text."""
    text, at = _SURROGATES.sub(lambda found: found[1] or "\ufffd", text), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = _DECODER.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise _invalid(origin, error, first_line) from None
        yield value


def _invalid(origin: Origin, error: json.JSONDecodeError, first_line: int) -> DataError:
    near = quoted(error.doc[max(0, error.pos - 40) : error.pos + 15].strip())
    cause = f"line {first_line + error.lineno - 1:,} is not valid JSON{private(', near ' + near)}"
    return unreadable(origin, cause, _FIX)
