"""Applying a user's schema to a table, and wording what it finds."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

import polars as pl
from pandera.errors import SchemaError, SchemaErrorReason

from cmgate.counting.engine import Repeats, Rows
from cmgate.counting.tally import Tallies, merge
from cmgate.errors import ConfigError, counted, listing, private, quoted, suggestion
from cmgate.expressions.columns import Columns
from cmgate.expressions.names import column as exactly
from cmgate.validation.importing import leaving_no_trace
from cmgate.validation.pandera_config import full_validation, schema_errors
from cmgate.validation.schema import broken_rules, invalid, repeats_sentence
from cmgate.validation.user_schema.breaches import (
    BREACHES,
    CheckRows,
    ColumnScreen,
    SchemaPart,
    tally,
)
from cmgate.validation.user_schema.declared import (
    Library,
    declared_columns,
    from_text,
    is_stored_as,
    kind_of,
)
from cmgate.validation.user_schema.load import load_schema
from cmgate.validation.user_schema.parts import SplitSchema, as_one_part, has_parsers
from cmgate.validation.user_schema.scope import ORDER_CHECKS

MOST_CELLS = 20_000_000  # held at once for a check that may span rows
_FEW_VALUES = 0.05  # of the glimpsed rows; with more, a column's distinct values save no work
_PANDAS_INDEX = "__index_level_"


def validate_stored(rows: Rows, given: object) -> None:
    """Raise DataError if the table breaks the schema: a file's path, a model or a schema."""
    with leaving_no_trace(), full_validation():
        schema = load_schema(given)
        columns = list(declared_columns(schema, rows.schema))
        rows, problems = _typed(rows, columns, Library.of(schema))
        if has_parsers(schema):
            problems += _worded(_on_all_rows(rows, as_one_part(schema, rows.schema)))
        else:
            problems += _problems(rows, SplitSchema(schema, columns, rows.schema))
    if problems:
        raise invalid(rows.name, list(dict.fromkeys(problems)))


def _typed(
    rows: Rows, columns: Sequence[tuple[str, Any]], library: Library
) -> tuple[Rows, list[str]]:
    """The table with its text read as the declared types, if it has no types of its own.

    Where a type is settled here, the column's `Column` is changed not to ask for it again.
    """
    stored = Columns(rows.name, rows.schema, rows.peek, {}, datetime.now(UTC))
    read = {}
    for name, column in columns:
        is_cell = rows.delimited and rows.schema[name] == pl.String
        if is_cell and (value := from_text(name, column, stored)):
            read[name] = value
        if library.is_pandas and (allowed := getattr(column.dtype, "categories", None)):
            column.checks = [*column.checks, library.api.Check.isin(list(allowed))]
        if is_cell and not library.is_pandas:
            column.coerce = column.dtype is not None
        elif is_cell or is_stored_as(column, rows.schema[name], library):
            column.dtype, column.coerce = None, False
    if not read:
        return rows, []
    problems = broken_rules(rows, [rule for value in read.values() for rule in value.rules])
    step = partial(_replaced, {name: value.expr for name, value in read.items()})
    return rows.transformed(step, list(read)), problems


def _replaced(columns: Mapping[str, pl.Expr], frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.with_columns(**columns)


def _problems(rows: Rows, split: SplitSchema) -> Iterator[str]:
    names = [name for name in rows.schema if not name.startswith(_PANDAS_INDEX)]
    untyped = split.library.frame(pl.DataFrame(schema=dict.fromkeys(names, pl.Int8)))
    yield from (_of_names(error, names) for error in schema_errors(split.of_names(), untyped))
    empty = pl.DataFrame(schema=rows.schema)
    mistyped = [part for part in split.of_types() if any(part.breaches(empty))]
    for name, declared in (item for part in mistyped for item in part.schema.columns.items()):
        yield (
            f"column {quoted(name)} is of type {rows.schema[name]}, but the schema's check dtype"
            f" wants {declared.dtype}."
        )

    def can_run(part: SchemaPart) -> bool:
        return all(other.column not in part.reads for other in mistyped)

    custom = [(part, by_row) for part, by_row in split.custom() if can_run(part)]
    found: Tallies = {}
    for part in (part for part, by_row in custom if not by_row):
        found = merge(found, _on_all_rows(rows, part))
    by_row = [part for part, by_row in custom if by_row]
    found = merge(found, _row_by_row(rows, [*filter(can_run, split.of_values())], by_row))
    yield from _worded(found)
    for together in split.unique():
        yield from _repeated(rows, together, dict(split.columns))


def _row_by_row(rows: Rows, values: Sequence[SchemaPart], custom: Sequence[SchemaPart]) -> Tallies:
    reads = list(dict.fromkeys(name for part in (*values, *custom) for name in part.reads))
    if not reads:
        return tally([], pl.DataFrame())
    seen = pl.concat(rows.glimpses(reads))
    screens = {part: _screen(part, seen[str(part.column)]) for part in values}
    unscreened = [part for part, screen in screens.items() if screen is None]
    return rows.fold(reads, CheckRows([*filter(None, screens.values())], [*unscreened, *custom]))


def _screen(part: SchemaPart, seen: pl.Series) -> ColumnScreen | None:
    column, dtype = part.schema.columns[part.column], seen.dtype
    if dtype.is_nested() or dtype in (pl.Object, pl.Null):
        return None
    ordered = dtype.is_numeric() or dtype.is_temporal()
    keeps_order = not column.coerce or kind_of(column.dtype) == kind_of(dtype)
    if ordered and keeps_order and all(check.name in ORDER_CHECKS for check in column.checks):
        return ColumnScreen(part, by_extremes=True)
    few = seen.n_unique() <= _FEW_VALUES * len(seen)
    return ColumnScreen(part, by_extremes=False) if few else None


def _on_all_rows(rows: Rows, part: SchemaPart) -> Tallies:
    most = MOST_CELLS // len(part.reads)
    size = rows.size(part.reads)
    table = None if size and size > most else rows.peek(part.reads, most + 1)
    if table is not None and table.height <= most:
        return tally([part], table)
    owners = (part.schema, *part.schema.columns.values())
    checks = [check.name for owner in owners for check in owner.checks]
    what = f"check {listing(checks)}" if part.custom else "parser"
    raise ConfigError(
        f"The schema's {what} may look across rows, so it needs all of them at once. {rows.name}"
        f" has more than {most:,} rows, the limit for {counted(len(part.reads), 'column')}."
        " Use Pandera's own checks, `unique`, or a Polars expression that works row by row."
    )


def _repeated(rows: Rows, names: Sequence[str], columns: Mapping[str, Any]) -> Iterator[str]:
    parts = []
    for name in names:
        value = exactly(name)
        kind = kind_of(columns[name].dtype) if name in columns and columns[name].coerce else None
        if kind in ("integer", "number"):
            value = value.cast(pl.Int64 if kind == "integer" else pl.Float64, strict=False)
        parts.append(value.alias(name))
    # To Pandera two missing values are equal, and a struct that holds one is not missing.
    found = rows.repeats([pl.struct(parts)])
    if found.ids:
        plain = Repeats(found.ids, found.rows, found.examples.to_series().struct.unnest())
        yield repeats_sentence(names, plain, "That fails the schema's check unique.", "value")


def _of_names(error: SchemaError, stored: Sequence[str]) -> str:
    name = error.failure_cases
    if error.reason_code == SchemaErrorReason.COLUMN_NOT_IN_DATAFRAME:
        return f"the schema needs column {quoted(name)}, which is absent.{suggestion(name, stored)}"
    if error.reason_code == SchemaErrorReason.COLUMN_NOT_IN_SCHEMA:
        return f"column {quoted(name)} is not in the schema, which is strict."
    if error.reason_code == SchemaErrorReason.COLUMN_NOT_ORDERED:
        return f"column {quoted(name)} is out of the schema's order."
    return f"its columns fail the schema's check {error.check}."


def _worded(found: Tallies) -> Iterator[str]:
    breaches = found[BREACHES].frame.sort("column", "check", nulls_last=True)
    for column, check, failing, example, error in breaches.iter_rows():
        subject = "it" if column is None else f"column {quoted(column)}"
        named = f"the schema's check {_shortened(str(check))}"
        if error is not None:
            yield f"{subject} could not be judged by {named}{private(f': {_shortened(error)}')}."
        elif failing:
            shown = "" if example is None else private(f", such as {quoted(example)}")
            yield f"{subject} fails {named} on {counted(failing, 'row')}{shown}."
        else:
            yield f"{subject} fails {named} as a whole."


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 120 else line[:117] + "..."
