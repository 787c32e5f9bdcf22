"""What a user's schema declares of each stored column, and how that column is handed to it."""

import copy
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pandera.polars as pa
import polars as pl

from cmgate.expressions.columns import Columns
from cmgate.expressions.rules import Rule, Value, unless
from cmgate.expressions.spelling import parse_flag, unreadable
from cmgate.expressions.values import is_text
from cmgate.validation.importing import leaving_no_trace

# By the start of a type's name, in lower case, in either library.
_KINDS = {
    "integer": "u?int(?!erval)",
    "number": "float|double|decimal",
    "boolean": "bool",
    "time": "datetime|timestamp",
    "date": "date",
    "text": "str|large_string|categor|object",
    "duration": "timedelta|duration",
}
# What cmgate's readers make of types that Polars cannot count by.
_READ_AS = {"Binary": pl.String, "Float16": pl.Float32}


@dataclass(frozen=True)
class Library:
    """Polars or pandas: Pandera's classes for it, and its frames."""

    is_pandas: bool

    @classmethod
    def of(cls, schema: Any) -> "Library":
        return cls(not isinstance(schema, pa.DataFrameSchema))

    @property
    def api(self) -> Any:
        with leaving_no_trace():
            return import_module("pandera.pandas") if self.is_pandas else pa

    def frame(self, rows: pl.DataFrame) -> Any:
        return rows.to_pandas(date_as_object=True) if self.is_pandas else rows


def declared_columns(schema: Any, stored: Mapping[str, object]) -> Iterator[tuple[str, Any]]:
    """Each stored column that the schema names or matches, with a `Column` of its own."""
    library = Library.of(schema)
    named = named_columns(schema)
    if not named and schema.dtype is not None:
        named = {name: library.api.Column() for name in stored}
    for key, column in named.items():
        names = [key] if key in stored else []
        if column.regex and library.is_pandas:
            names = [name for name in stored if re.match(key, name)]
        elif column.regex:
            names = [name for name in stored if re.search(column.selector, name)]
            names = [name for name in names if name not in named]
        for name in names:
            own = copy.copy(column)
            own.name, own.regex, own.drop_invalid_rows = name, False, False
            own.coerce = column.coerce or schema.coerce
            own.dtype = column.dtype if schema.dtype is None else schema.dtype
            yield name, own


def named_columns(schema: Any) -> dict[str, Any]:
    """A table has no index: pandas stores a named one as a column."""
    levels = getattr(schema.index, "indexes", [schema.index] if schema.index else [])
    column = Library.of(schema).api.Column
    return {
        level.name: column(level.dtype, level.checks, nullable=level.nullable, unique=level.unique)
        for level in levels
        if level.name is not None
    } | dict(schema.columns)


def kind_of(dtype: object) -> str | None:
    name = str(dtype).lower()
    return next((kind for kind, start in _KINDS.items() if re.match(start, name)), None)


def from_text(name: str, column: Any, columns: Columns) -> Value | None:
    """A column of a text table as the type that the schema declares; None if it stays text."""
    kind, text = kind_of(column.dtype), columns.get(name).expr
    compared = [check for check in column.checks if not str(check.name).startswith("str_")]
    bounds = [bound for check in compared for bound in (check.statistics or {}).items()]
    if column.dtype is None and any(_is_number(*bound) for bound in bounds):
        kind = "number"
    fix = "Fix the data, or change the schema."
    if kind == "boolean":
        flag = parse_flag(text)
        problem = "that cannot be read as true or false"
        return Value(flag, pl.Boolean(), (Rule(name, unreadable(text, flag), text, problem, fix),))
    if kind in ("time", "date"):
        time = columns.time(name)
        plain = time.expr if _has_zone(column.dtype) else time.expr.dt.replace_time_zone(None)
        return Value(plain.dt.date() if kind == "date" else plain, time.dtype, time.rules)
    if kind == "integer":
        number = columns.number(name)
        whole = pl.when(number.expr == number.expr.floor()).then(number.expr)
        exact = pl.coalesce(text.cast(pl.Int64, strict=False), whole.cast(pl.Int64, strict=False))
        broken = unless(number.expr.is_not_null() & exact.is_null(), number.rules)
        rule = Rule(name, broken, text, "that cannot be read as an integer", fix)
        return Value(exact, pl.Int64(), (*number.rules, rule))
    return columns.number(name) if kind == "number" else None


def is_stored_as(column: Any, stored: pl.DataType, library: Library) -> bool:
    """Whether this is how a table stores the declared type, though Pandera would tell them apart.

    A pandas type depends on who reads the file, and on whether a batch has a missing value.
    """
    declared = str(column.dtype)
    if not library.is_pandas:
        return declared in _READ_AS and stored == _READ_AS[declared]
    kind = kind_of(declared)
    if kind == "text":
        return is_text(stored)
    if kind == "time":
        return isinstance(stored, pl.Datetime) and bool(stored.time_zone) == _has_zone(declared)
    if declared == "float64" and column.nullable and stored.is_integer():
        return True
    if kind in ("integer", "number") and not stored.is_decimal():
        return declared.lower().split("[")[0].replace("double", "float64") == str(stored).lower()
    return kind is not None and kind == kind_of(stored)


def _has_zone(dtype: object) -> bool:
    return "," in str(dtype) and "time_zone=None" not in str(dtype)


def _is_number(statistic: str, value: object) -> bool:
    first = next(iter(value), None) if isinstance(value, list | tuple | set | frozenset) else value
    is_numeric = isinstance(first, int | float) and not isinstance(first, bool)
    return is_numeric and statistic.endswith(("value", "values"))
