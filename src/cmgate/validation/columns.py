"""The schema's columns and their types, which are checked before any row is read."""

from collections.abc import Callable, Mapping, Sequence

import pandera.polars as pa
import polars as pl
from polars.datatypes import DataTypeClass

from cmgate.errors import DataError, quoted
from cmgate.expressions.columns import Columns
from cmgate.expressions.values import is_text
from cmgate.validation.pandera_config import schema_errors
from cmgate.validation.witnesses import column_check, literal_name

_KINDS: Mapping[str, Callable[[pl.DataType], bool]] = {
    "classes": lambda t: _plain(t.inner if isinstance(t, pl.List | pl.Array) else t),
    "single values": lambda t: _plain(t),
    "number": lambda t: t.is_numeric() or is_text(t),
    "integer": lambda t: t.is_numeric() or is_text(t),
    "text": is_text,
    "boolean": lambda t: t == pl.Boolean or t.is_integer() or is_text(t),
    "date": lambda t: isinstance(t, pl.Date | pl.Datetime) or is_text(t),
    "timestamp": lambda t: isinstance(t, pl.Date | pl.Datetime) or is_text(t),
}


def _plain(dtype: pl.DataType | DataTypeClass) -> bool:
    return not dtype.is_nested() and dtype != pl.Object


def validate_columns(
    table: str, columns: Columns, needed: Sequence[tuple[str, str | None]]
) -> None:
    """Each named column must exist, and hold that kind of value if one is given."""
    names = {literal_name(name): name for name, _ in needed}
    kinds: dict[str, list[str]] = {name: [] for name in names}
    for name, kind in dict.fromkeys(needed):
        kinds[literal_name(name)] += [kind] if kind else []
    schema = pa.DataFrameSchema(
        {name: pa.Column(checks=[*map(_holds, kinds[name])], nullable=True) for name in names}
    )
    types = {key: columns.get(name).dtype for key, name in names.items() if columns.has(name)}
    problems = []
    for error in schema_errors(schema, pl.DataFrame(schema=types)):
        name = names[error.failure_cases if error.check_index is None else error.schema.name]
        try:
            dtype = columns.get(name).dtype
        except DataError as absent:
            problems.append(absent.marked)
        else:
            problems.append(
                f"{table}: column {quoted(name)} is of type {dtype}, but must hold"
                f" {error.check.name}. Name another column or a field of it (a.b), or convert it"
                " with `derive`."
            )
    if problems:
        raise DataError("\n".join(dict.fromkeys(problems)))


def _holds(kind: str) -> pa.Check:
    return column_check(lambda values: values.dtype == pl.Null or _KINDS[kind](values.dtype), kind)
