"""A table's columns by name: its own, their fields, and those that the gate derives."""

from collections.abc import Mapping, Set
from dataclasses import replace
from datetime import datetime

import polars as pl

from cmgate.errors import ConfigError, DataError, listing, quoted, suggestion
from cmgate.expressions.coerce import Coercer, Peek, stored_kind
from cmgate.expressions.compare import compare, joined
from cmgate.expressions.names import column, find_column
from cmgate.expressions.rules import Value
from cmgate.expressions.sql import blaming, parse
from cmgate.expressions.sql_compiler import Compiler
from cmgate.expressions.terms import Term

_MOST_STEPS = 30  # derived columns, each made from the next


class Columns:
    """Row expressions for one table. They refer only to its own columns, and can be pickled.

    `peek(columns, n)` gives the first n rows. It is called only to learn how text is spelt.
    `cells` are the columns in which a null is an empty cell of a text table.
    """

    def __init__(
        self,
        table: str,
        schema: pl.Schema,
        peek: Peek,
        derive: Mapping[str, str],
        as_of: datetime,
        cells: Set[str] = frozenset(),
    ) -> None:
        self._cells = cells
        self._table = table
        self._schema = schema
        self._derive = derive
        self._coerce = Coercer(table, peek)
        self._compiler = Compiler(self._coerce, schema, self._in_sql, as_of)
        self._stored: dict[tuple[str, ...], Term] = {}
        self._derived: dict[str, Term] = {}
        self._deriving: list[str] = []

    def has(self, name: str) -> bool:
        """Whether it is a column, a derived column or a struct field such as a.b."""
        return find_column(name, self._derive) is not None or self._find(name) is not None

    def get(self, name: str) -> Value:
        """The column as it is."""
        return self._term(name)

    def with_blanks(self, name: str) -> Value:
        """The column with its empty cells as empty text, which in a column of tags means none."""
        value = self.get(name)
        if value.dtype == pl.String and self._cells >= set(value.expr.meta.root_names()):
            return Value(value.expr.fill_null(""), value.dtype, value.rules)
        return value

    def number(self, name: str) -> Value:
        """The column as numbers: integers and floats as they are, anything else as Float64."""
        with blaming(name, "the place of a number"):
            return self._coerce.number(self._term(name))

    def time(self, name: str) -> Value:
        """The column as times in UTC. A time without a zone is taken to be in UTC."""
        with blaming(name, "the place of a date"):
            return self._coerce.time(self._term(name))

    def ordered(self, name: str) -> Value:
        """The column as numbers or times, whichever it holds, with NaN as null."""
        term = self._term(name)
        with blaming(name, "the place of a number or a date"):
            return self._coerce.to(
                "number" if self._coerce.kind(term) == "number" else "time", term
            )

    def condition(self, sql: str, setting: str = "where") -> Value:
        """True on the rows that the SQL selects, and false or null on the others."""
        with blaming(sql, setting):
            return self._compiler.condition(parse(sql, setting), filtering=True)

    def within(self, name: str, start: datetime | None, end: datetime) -> Value:
        """True where start <= time < end."""
        term = self._term(name)
        with blaming(name, "window"):
            if stored_kind(term.dtype) != "time":
                term = self._coerce.time(term)
            bounds = [("<", end)] if start is None else [(">=", start), ("<", end)]
            tests = [compare(self._coerce, op, term, Term.of(at), True) for op, at in bounds]
        return joined("AND", tests)

    def _term(self, name: str, hint: str = "") -> Term:
        term = self._find(name)
        if term is None:
            known = [*_paths(self._schema), *self._derive]
            raise DataError(
                f"{self._table} has no column {quoted(name)}.{suggestion(name, known) or hint} "
                f"Its columns are {listing(self._schema, 30)}."
            )
        return term

    def _in_sql(self, path: tuple[str, ...]) -> Term:
        return self._term(".".join(path), " In SQL, text goes between 'single quotes'.")

    def _find(self, name: str) -> Term | None:
        # A derived column hides a stored one of its name, except from its own SQL.
        current = self._deriving[-1:]
        derived = [other for other in self._derive if [other] != current]
        if name in derived or (name not in self._schema and find_column(name, derived)):
            return self._derivation(str(find_column(name, derived)))
        if path := _path_to(name, self._schema):
            if path not in self._stored:
                expr = column(*path)
                read = pl.LazyFrame(schema={path[0]: self._schema[path[0]]}).select(expr)
                self._stored[path] = Term(
                    expr, read.collect_schema().dtypes()[0], (), ".".join(path)
                )
            return self._stored[path]
        return self._derivation(current[0]) if find_column(name, current) else None

    def _derivation(self, name: str) -> Term:
        if name in self._derived:
            return self._derived[name]
        if name in self._deriving:
            cycle = " -> ".join(map(quoted, [*self._deriving[self._deriving.index(name) :], name]))
            raise ConfigError(f"Derived columns depend on themselves: {cycle}. Break the cycle.")
        if len(self._deriving) >= _MOST_STEPS:
            raise ConfigError(
                f"Derived column {quoted(self._deriving[0])} goes through more than "
                f"{_MOST_STEPS} others, which is the limit."
            )
        sql, setting = self._derive[name], f"derived column {quoted(name)}"
        self._deriving.append(name)
        try:
            with blaming(sql, setting):
                self._derived[name] = replace(self._compiler.term(parse(sql, setting)), name=name)
        finally:
            self._deriving.pop()
        return self._derived[name]


def _fields(dtype: object) -> Mapping[str, object]:
    return dtype.to_schema() if isinstance(dtype, pl.Struct) else {}


def _path_to(name: str, schema: Mapping[str, object]) -> tuple[str, ...]:
    """The column and fields that a name leads through; empty if it leads nowhere."""
    if (whole := find_column(name, schema)) is not None:
        return (whole,)
    structs = [key for key, dtype in schema.items() if _fields(dtype)]
    for dot in (at for at, character in enumerate(name) if character == "."):
        head = find_column(name[:dot], structs)
        if head is not None and (rest := _path_to(name[dot + 1 :], _fields(schema[head]))):
            return (head, *rest)
    return ()


def _paths(schema: Mapping[str, object]) -> list[str]:
    inner = [f"{name}.{path}" for name, dtype in schema.items() for path in _paths(_fields(dtype))]
    return [*schema, *inner]
