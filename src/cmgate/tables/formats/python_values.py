"""Python, NumPy and pandas values as Arrow arrays, as text where they have no one type."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from numbers import Real
from typing import Any

import pyarrow as pa

# Objects with more keys than this, of which each holds few, stay JSON text: as a struct, every
# row would pay for every key.
MOST_FIELDS = 1500
ROWS_PROBED = 2 * MOST_FIELDS
_MISFITS = (pa.ArrowException, OverflowError, TypeError, ValueError)


def to_arrow(values: Any) -> Any:
    """A list, or a NumPy array or pandas column of one dimension. NaN is null."""
    if not _has_many_keys(values):
        with suppress(*_MISFITS):
            return pa.array(values, from_pandas=True)
    # Objects of mixed types, such as 1 and "1", name the same classes as text.
    return settled_array([_as_json_value(value) for value in values])


def settled_array(values: list[Any]) -> Any:
    """JSON values as an array."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) == 1 and kinds.isdisjoint((list, dict)):
        with suppress(OverflowError):
            return pa.array(values)
    shape = Shape(values)
    return pa.array([shape.settled(value) for value in values] if shape.needs_text() else values)


def first_objects(values: Any) -> list[Any]:
    """The first values of a list, or of an array of Python objects; none of any other array."""
    holds_objects = str(getattr(values, "dtype", "object")) == "object"
    return list(islice(values, ROWS_PROBED)) if holds_objects else []


def _has_many_keys(values: Any) -> bool:
    keys = {key for value in first_objects(values) if isinstance(value, dict) for key in value}
    return len(keys) > MOST_FIELDS


class Shape:
    """The types found at one place in JSON values, and the shapes below it."""

    def __init__(self, values: Iterable[object] = ()) -> None:
        self._types: set[type] = set()
        self._below: defaultdict[str | None, Shape] = defaultdict(Shape)
        self._count = self._keys = 0
        self._largest = 0  # of the integers
        self._has_floats = False
        for value in values:
            self.add(value)

    def add(self, value: object) -> None:
        if value is not None:
            self._types.add(float if type(value) is int else type(value))
        if isinstance(value, dict):
            self._count, self._keys = self._count + 1, self._keys + len(value)
            for key, item in value.items():
                self._below[key].add(item)
        elif isinstance(value, list):
            for item in value:
                self._below[None].add(item)
        elif type(value) is int:
            self._largest = max(self._largest, abs(value))
        elif type(value) is float:
            self._has_floats = True

    def needs_text(self) -> bool:
        return self._is_text() or any(shape.needs_text() for shape in self._below.values())

    def settled(self, value: object) -> object:
        """The value, as text wherever the rows disagree on a type."""
        if self._is_text():
            return value if isinstance(value, str | None) else json.dumps(value)
        if isinstance(value, dict):
            return self.settled_fields(value)
        if isinstance(value, list):
            return [self._below[None].settled(item) for item in value]
        return value

    def settled_fields(self, value: dict[str, Any]) -> dict[str, object]:
        return {key: self._below[key].settled(item) for key, item in value.items()}

    def _is_text(self) -> bool:
        fields = len(self._below)
        is_sparse = fields > MOST_FIELDS and 2 * self._keys < fields * self._count
        is_inexact = self._largest >= (2**53 if self._has_floats else 2**63)
        return len(self._types) > 1 or is_inexact or is_sparse


def _as_json_value(value: Any) -> object:
    if isinstance(value, dict):
        return {str(key): _as_json_value(item) for key, item in value.items()}
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays, and tensors
        value = value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        return [_as_json_value(item) for item in value]
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, Real) and value != value:
        return None
    return (
        value if type(value) in (bool, int, float) else str(value).encode(errors="replace").decode()
    )
