"""A table's columns by name: its own, their fields, and those that the gate derives."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import polars as pl

from cmgate.errors import CmgateError, ConfigError, DataError, listing, quoted, suggestion
from cmgate.expressions.coerce import Coercer, Peek, stored_kind
from cmgate.expressions.compare import compare, joined
from cmgate.expressions.names import NameIndex, column
from cmgate.expressions.nesting import field_paths, reach, storage
from cmgate.expressions.rules import Value
from cmgate.expressions.sql import blaming, parse
from cmgate.expressions.sql_compiler import Compiler
from cmgate.expressions.sql_parser import Call
from cmgate.expressions.terms import Term
from cmgate.expressions.values import is_text

_MOST_STEPS = 30  # derived columns, each made from the next


class Columns:
    """Row expressions for one table. They refer only to its own columns, and can be pickled.

    `peek(columns, n)` gives the first n rows. It is called only to learn how text is spelt.
    """

    def __init__(
        self,
        table: str,
        schema: pl.Schema,
        peek: Peek,
        derive: Mapping[str, str],
        as_of: datetime,
    ) -> None:
        self._peek = peek
        self._table = table
        self._schema = schema
        self._derive = derive
        self._coerce = Coercer(table, peek)
        self._compiler = Compiler(self._coerce, schema, self._in_sql, as_of)
        self._stored_names, self._derived_names = NameIndex(schema), NameIndex(derive)
        self._stored: dict[str, Term] = {}
        self._inner: dict[tuple[Term, str], Term | None] = {}
        self._derived: dict[str, Term] = {}
        self._deriving: list[str] = []

    @property
    def table(self) -> str:
        return self._table

    @property
    def names(self) -> list[str]:
        """The stored columns, then the derived ones."""
        return list(dict.fromkeys([*self._schema, *self._derive]))

    def has(self, name: str) -> bool:
        """Whether it is a column, a derived column or a place within one, such as a.b[1]."""
        return self._derived_names.find(name) is not None or self._find(name) is not None

    def get(self, name: str) -> Value:
        """The column as it is."""
        return self._term(name)

    def missing(self, name: str) -> pl.Expr:
        """True where the column has no value, as `IS NULL` finds it."""
        return self._coerce.missing(self._term(name))

    def identifier(self, name: str) -> Value:
        """The column as an id. Among ids that are numbers, `NA` and the like are missing."""
        term = self._term(name)
        if not is_text(term.dtype) or self._coerce.kind(term) == "text":
            return term
        return term.becomes(pl.when(~self._coerce.missing(term)).then(term.expr), term.dtype)

    def first(self, name: str, rows: int) -> pl.Series:
        """The column's values in the first rows."""
        value = self.get(name).expr
        read = self._peek(list(dict.fromkeys(value.meta.root_names())), rows)
        return read.with_columns(value.alias("value"))["value"]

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

    def conjuncts(self, sql: str) -> list[Value]:
        """Those of the conditions joined by AND in the SQL that this table's columns can answer."""
        found: list[Value] = []
        pending = [parse(sql, "where")]
        while pending:
            node = pending.pop()
            if isinstance(node, Call) and node.op == "AND":
                pending += node.args
            else:
                with suppress(CmgateError), blaming(sql, "where"):
                    found.append(self._compiler.condition(node, filtering=True))
        return found

    def numeric(self, sql: str, setting: str) -> Value:
        """The number that the SQL gives for each row."""
        with blaming(sql, setting):
            return self._coerce.number(self._compiler.term(parse(sql, setting)))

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
            known = [*field_paths(self._schema), *self._derive]
            raise DataError(
                f"{self._table} has no column {quoted(name)}.{suggestion(name, known) or hint} "
                f"Its columns are {listing(self._schema, 30)}."
            )
        return term

    def _in_sql(self, path: tuple[str, ...]) -> Term:
        return self._term(".".join(path), " In SQL, text goes between 'single quotes'.")

    def _find(self, name: str) -> Term | None:
        if whole := self._column(name):
            return whole
        for cut in (at for at, character in enumerate(name) if character in ".["):
            if outer := self._column(name[:cut]):
                if (outer, name) not in self._inner:
                    self._inner[outer, name] = reach(self._coerce, outer, name[cut:])
                if inner := self._inner[outer, name]:
                    return inner
        return None

    def _column(self, name: str) -> Term | None:
        """A derived column hides a stored one of its name, except from its own SQL."""
        exactly_stored = name in self._schema and name not in self._derive
        derived = None if exactly_stored else self._derived_names.find(name)
        if derived is not None and [derived] != self._deriving[-1:]:
            return self._derivation(derived)
        if (stored := self._stored_names.find(name)) is not None:
            if stored not in self._stored:
                term = Term(column(stored), self._schema[stored], (), stored)
                self._stored[stored] = storage(term)
            return self._stored[stored]
        return None if derived is None else self._derivation(derived)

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
