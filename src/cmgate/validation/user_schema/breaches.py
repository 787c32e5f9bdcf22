"""Running parts of a user's schema on rows, and counting the rows that fail each check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from pandera.errors import SchemaError, SchemaErrorReason

from cmgate.counting.tally import MIN, Tallies, Tally, merge
from cmgate.expressions.names import column as exactly
from cmgate.validation.pandera_config import schema_errors
from cmgate.validation.user_schema.declared import Library

BREACHES = ("breaches", ())
# `rows` is 0 for a check that gives one answer for all rows. `error` is why one could not run.
BREACH = pl.Schema(
    {
        "column": pl.String(),
        "check": pl.String(),
        "rows": pl.Int64(),
        f"{MIN}example": pl.String(),
        f"{MIN}error": pl.String(),
    }
)
_BATCH_ROWS = 1_000_000
_BATCH_CELLS = 8_000_000


@dataclass(frozen=True, eq=False)
class SchemaPart:
    """A small schema with some of the user's checks, and the columns that it needs."""

    schema: Any
    reads: Sequence[str]
    column: str | None  # None for a check of the whole frame
    custom: bool = False  # it holds one check; its columns are there only to be converted

    def breaches(self, rows: pl.DataFrame) -> Iterator[tuple[object, ...]]:
        """Rows of `BREACH`."""
        frame = Library.of(self.schema).frame(rows.select(pl.selectors.by_name(self.reads)))
        errors = schema_errors(self.schema, frame)
        if any(error.reason_code == SchemaErrorReason.DATATYPE_COERCION for error in errors):
            errors = [e for e in errors if e.reason_code != SchemaErrorReason.WRONG_DATATYPE]
        for error in errors:
            if not self.custom or error.check_index is not None:
                yield _breach(self.column, error)


def _breach(column: str | None, error: SchemaError) -> tuple[object, ...]:
    check = error.check
    name = check if isinstance(check, str) or check is None else check.error or check.name
    if error.reason_code == SchemaErrorReason.CHECK_ERROR:
        return column, name, 0, None, str(error.failure_cases)
    cases = error.failure_cases
    if not hasattr(cases, "shape") or not cases.shape:
        return column, name, 0, None, None
    example = None
    if column and len(cases):
        values = cases.to_series() if isinstance(cases, pl.DataFrame) else cases["failure_case"]
        example = None if name == "not_nullable" else str(next(iter(values)))
    return column, name, _failing_rows(error), example, None


def _failing_rows(error: SchemaError) -> int:
    """The failure cases of a check are cut short, but its output marks every row."""
    passed = error.check_output
    if error.check_index is None or not hasattr(passed, "shape"):
        return len(error.failure_cases)
    if isinstance(passed, pl.DataFrame):
        return int((~passed.to_series()).sum())
    return int((~(passed.all(axis=1) if passed.ndim == 2 else passed)).sum())


def tally(parts: Sequence[SchemaPart], rows: pl.DataFrame) -> Tallies:
    found = [breach for part in parts for breach in part.breaches(rows)]
    return {BREACHES: Tally(("column", "check"), pl.DataFrame(found, BREACH, orient="row"))}


@dataclass(frozen=True, eq=False)
class ColumnScreen:
    """A column's part, with the witnesses that settle it: its extremes, or its distinct values."""

    part: SchemaPart
    by_extremes: bool

    def witnesses(self, frame: pl.LazyFrame) -> pl.DataFrame:
        """A null or a NaN is among them if the column has one."""
        name = str(self.part.column)
        value, dtype = exactly(name), frame.collect_schema()[name]
        if self.by_extremes:
            null_if_any = pl.when(value.null_count() == 0).then(value.min())
            nan_if_any = [value.nan_max()] if dtype.is_float() else []
            extremes = pl.concat_list(value.min(), value.max(), null_if_any, *nan_if_any)
            found = frame.select(extremes).collect(engine="streaming").item()
        else:
            if dtype == pl.String:  # Polars takes codes straight from Parquet's dictionaries
                value = value.cast(pl.Categorical(pl.Categories.random()))
            found = frame.select(value.unique()).collect(engine="streaming").to_series()
        witnesses: pl.DataFrame = found.cast(dtype).to_frame(name)
        return witnesses


@dataclass(frozen=True, eq=False)
class CheckRows:
    """A job for checks that look at one row at a time, so that batches cannot change an answer.

    A screened column is read in batches only if its witnesses fail, to count the rows at fault.
    """

    screens: Sequence[ColumnScreen]
    unscreened: Sequence[SchemaPart]

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        parts = [*self._failing(frame), *self.unscreened]
        found = tally([], pl.DataFrame())
        if reads := list(dict.fromkeys(name for part in parts for name in part.reads)):
            size = min(_BATCH_ROWS, _BATCH_CELLS // len(reads))
            rows = frame.select(pl.selectors.by_name(reads))
            for batch in rows.collect_batches(chunk_size=size, engine="streaming"):
                found = merge(found, tally(parts, batch))
        return found

    def _failing(self, frame: pl.LazyFrame) -> Iterator[SchemaPart]:
        for screen in self.screens:
            if any(screen.part.breaches(screen.witnesses(frame))):
                yield screen.part
