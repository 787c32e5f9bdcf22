"""Taking a user's schema apart, by what each check needs to see of the table."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cmgate.validation.user_schema.breaches import SchemaPart
from cmgate.validation.user_schema.declared import Library, named_columns
from cmgate.validation.user_schema.scope import is_value_check, scope_of

_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class SplitSchema:
    """`columns` are the stored columns that the schema declares, each with its `Column`."""

    schema: Any
    columns: Sequence[tuple[str, Any]]
    stored: pl.Schema

    @property
    def library(self) -> Library:
        return Library.of(self.schema)

    def of_names(self) -> Any:
        """Which columns there must be, and in what order."""
        whole, api = self.schema, self.library.api
        addable = whole.add_missing_columns
        columns = {
            name: api.Column(
                nullable=True,
                regex=each.regex,
                required=each.required and not (addable and (each.nullable or _has_default(each))),
            )
            for name, each in named_columns(whole).items()
        }
        ordered = whole.ordered and not whole.index
        return api.DataFrameSchema(columns, strict=whole.strict is True, ordered=ordered)

    def of_types(self) -> Iterator[SchemaPart]:
        """The types that no conversion will change. An empty frame settles them."""
        for name, column in self.columns:
            if column.dtype is not None and not column.coerce:
                typed = self.library.api.Column(column.dtype, nullable=True)
                yield SchemaPart(self.library.api.DataFrameSchema({name: typed}), [name], name)

    def of_values(self) -> Iterator[SchemaPart]:
        """For each column, what it demands of every value alone."""
        for name, column in self.columns:
            checks = [check for check in _enforced(column.checks) if is_value_check(check)]
            if checks or column.coerce or not column.nullable:
                own = _converted(column, checks)
                own.nullable = column.nullable
                yield SchemaPart(self.library.api.DataFrameSchema({name: own}), [name], name)

    def custom(self) -> Iterator[tuple[SchemaPart, bool]]:
        """Each other check, and whether it is known to look at one row at a time."""
        checks: list[tuple[str | None, Any]] = [(None, c) for c in _enforced(self.schema.checks)]
        for name, column in self.columns:
            checks += [(name, c) for c in _enforced(column.checks) if not is_value_check(c)]
        for owner, check in checks:
            scope = scope_of(check, owner, self.stored, self.library.is_pandas)
            columns = {
                name: _converted(column, [check] if name == owner else [])
                for name, column in dict(self.columns).items()
                if name in scope.reads
            }
            schema = self.library.api.DataFrameSchema(columns, checks=[] if owner else [check])
            yield SchemaPart(schema, scope.reads, owner, custom=True), scope.by_row

    def unique(self) -> list[list[str]]:
        """The sets of columns that must not repeat."""
        together = self.schema.unique or []
        sets = together if any(isinstance(each, list) for each in together) else [together]
        present = [[name for name in names if name in self.stored] for names in sets]
        return [*([name] for name, each in self.columns if each.unique), *filter(None, present)]


def has_parsers(schema: Any) -> bool:
    """Whether it rewrites the table before it checks it."""
    columns = schema.columns.values()
    parsed = any(c.parsers or type(c).__name__ == "ParsedColumn" for c in columns)
    return parsed or bool(schema.parsers)


def as_one_part(schema: Any, stored: pl.Schema) -> SchemaPart:
    whole = copy.deepcopy(schema)
    for each in (whole, *whole.columns.values()):
        each.drop_invalid_rows = False
    return SchemaPart(whole, stored.names(), None)


def _enforced(checks: Sequence[Any]) -> list[Any]:
    """A check that only warns can fail nothing."""
    enforced = [copy.copy(check) for check in checks if not check.raise_warning]
    for check in enforced:
        check.n_failure_cases = _EXAMPLES
    return enforced


def _converted(column: Any, checks: list[Any]) -> Any:
    """The column with its conversion and default, and with no demand but these checks."""
    own = copy.copy(column)
    own.checks, own.nullable, own.unique = checks, True, False
    if not (column.coerce or _has_default(column)):
        own.dtype = None
    return own


def _has_default(column: Any) -> bool:
    return column.default is not None and str(column.default) != "nan"
