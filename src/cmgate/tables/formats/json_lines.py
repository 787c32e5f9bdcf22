"""JSON Lines, and JSON arrays of objects."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from cmgate.errors import quoted
from cmgate.tables.formats.arrow import ArrowFragment
from cmgate.tables.formats.text import undecodable
from cmgate.tables.fragment import Location, unreadable
from cmgate.tables.scratch import Scratch

_FIX = "Write one JSON object on each line."
_LARGEST_ARRAY = 1 << 27  # bytes; unlike lines, an array is parsed whole
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class JsonFragment(ArrowFragment):
    """A UTF-8 file, parsed once into Arrow, with the keys and types of all its rows."""

    typed = False

    def __init__(self, location: Location, is_array: bool, scratch: Scratch) -> None:
        copy = scratch.path()
        if is_array or not _parsed(location.path, copy):
            tidy = _tidy_copy(location, is_array, scratch)
            _parse(tidy, copy)
        super().__init__(location, copy)


def _parse(path: str, copy: str) -> None:
    # An open file, as Polars would read brackets in a path as a pattern.
    with open(path, "rb") as file:
        pl.scan_ndjson(file, infer_schema_length=None).sink_ipc(copy, compression="lz4")


def _parsed(path: str, copy: str) -> bool:
    try:
        _parse(path, copy)
    except _FAILURES:
        return False
    return True


def _tidy_copy(location: Location, is_array: bool, scratch: Scratch) -> str:
    """A copy without what Python writes and Polars refuses: NaN, and true beside numbers."""
    if is_array and os.path.getsize(location.path) > _LARGEST_ARRAY:
        raise unreadable(location, f"it is one JSON array of over {_LARGEST_ARRAY >> 20} MiB", _FIX)
    shape = _Shape()
    for row in _objects(location, is_array):
        shape.add(row)
    path = scratch.path()
    with open(path, "w", encoding="utf-8") as copy:
        for row in _objects(location, is_array):
            copy.write(json.dumps(shape.settled(row)) + "\n")
    return path


class _Shape:
    """The types found at one place in the rows, and the shapes below it."""

    def __init__(self) -> None:
        self._types: set[type] = set()
        self._below: defaultdict[str | None, _Shape] = defaultdict(_Shape)

    def add(self, value: object) -> None:
        if value is not None:
            self._types.add(float if type(value) is int else type(value))
        if isinstance(value, dict):
            for key, item in value.items():
                self._below[key].add(item)
        elif isinstance(value, list):
            for item in value:
                self._below[None].add(item)

    def settled(self, value: object) -> object:
        """The value, as text wherever the rows disagree on a type."""
        if len(self._types) > 1:
            return value if isinstance(value, str | None) else json.dumps(value)
        if isinstance(value, dict):
            return {key: self._below[key].settled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._below[None].settled(item) for item in value]
        return value


def _constant(word: str) -> str | None:
    return None if word == "NaN" else word.replace("Infinity", "inf")


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 38 else digits


def _objects(location: Location, is_array: bool) -> Iterator[dict[str, Any]]:
    decode = json.JSONDecoder(parse_constant=_constant, parse_int=_integer).decode
    with open(location.path, encoding="utf-8") as file:
        try:
            for number, text in enumerate([file.read()] if is_array else file):
                line = text.removeprefix("\ufeff")
                if not line.strip():
                    continue
                try:
                    value = decode(line if is_array else line.rstrip())
                except json.JSONDecodeError as error:
                    near = quoted(line[max(0, error.pos - 40) : error.pos + 15].strip())
                    cause = f"line {number + error.lineno:,} is not valid JSON, near {near}"
                    raise unreadable(location, cause, _FIX) from None
                for row in value if is_array else [value]:
                    if not isinstance(row, dict):
                        where = "its array" if is_array else f"line {number + 1:,}"
                        raise unreadable(location, f"{where} holds {quoted(row)}", _FIX)
                    yield row
        except UnicodeError as error:
            raise undecodable(location, error) from None
