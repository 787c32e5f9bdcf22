"""The columns of labels, predictions and scores, each with its first values to show its shape."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from cmgate.expressions.columns import Columns
from cmgate.expressions.rules import Rule
from cmgate.expressions.values import is_text
from cmgate.gate.model import Gate
from cmgate.planning.outputs.text_cells import are_nested, parse_bare_scores, parse_cells
from cmgate.planning.plan import Key, columns_of

FIRST_ROWS = 1000

# (columns, a condition or None) -> the first rows; with a condition, the first evaluated ones that
# meet it
FirstRows = Callable[[Sequence[str], pl.Expr | None], pl.DataFrame]


@dataclass(frozen=True, eq=False)
class OutputColumn:
    """One column. The first rows only choose how to read it; rules hold every row to that."""

    column: str
    expr: pl.Expr
    dtype: pl.DataType
    rules: tuple[Rule, ...] = ()
    first: pl.DataFrame = field(default_factory=pl.DataFrame)  # only of text and nested columns

    @cached_property
    def sample(self) -> pl.Series:
        """The first values that are not null."""
        return self.on_first_rows(self.expr).drop_nulls()

    @property
    def key(self) -> Key:
        return Key(self.column, self.expr, self.dtype)

    @property
    def item_type(self) -> pl.DataType:
        assert isinstance(self.dtype, pl.List | pl.Array)
        inner = self.dtype.inner
        return inner if isinstance(inner, pl.DataType) else inner()

    def on_first_rows(self, expr: pl.Expr) -> pl.Series:
        return self.first.select(expr).to_series()

    def becomes(self, expr: pl.Expr, *rules: Rule) -> "OutputColumn":
        dtype = self.first.lazy().select(expr).collect_schema().dtypes()[0]
        return replace(self, expr=expr, dtype=dtype, rules=(*self.rules, *rules))

    def as_list(self) -> "OutputColumn":
        return self.becomes(self.expr.arr.to_list()) if self.dtype == pl.Array else self

    def rule(self, broken: pl.Expr, problem: str, fix: str) -> Rule:
        return Rule(self.column, broken, as_text(self.expr, self.dtype), problem, fix)


def as_text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """A value to show in a message. Of a list, its first items."""
    if isinstance(dtype, pl.Array):
        value = value.arr.to_list()
    elif not isinstance(dtype, pl.List):
        return value
    items = value.list.head(8).list.eval(pl.element().cast(pl.String).fill_null("null"))
    return "[" + items.list.join(", ") + "]"


@dataclass(frozen=True, eq=False)
class CellReader:
    gate: Gate
    columns: Columns
    table: str
    first_rows: FirstRows
    # Columns that stand in for those that the gate names: parsed text, or positions of sequences.
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    _read: dict[str, OutputColumn] = field(default_factory=dict, init=False)

    def stored_name(self, name: str) -> str:
        return self.stand_ins.get(name, name)

    def read(self, name: str) -> OutputColumn:
        """The column, with text that spells a list or an object read as one."""
        if name not in self._read:
            self._read[name] = self._cells(name)
        return self._read[name]

    def scores(self, name: str) -> OutputColumn:
        """As `read`, and text with several scores but no brackets is a list too."""
        cells = self.read(name)
        if not is_text(cells.dtype):
            return cells
        parsed = parse_bare_scores(cells.expr.cast(pl.String), cells.sample.cast(pl.String))
        return cells if parsed is None else cells.becomes(parsed)

    def classes(self, name: str) -> OutputColumn:
        """A column of classes. It is a list if it is an array, or text with a `separator`."""
        cells, separator = self.read(name).as_list(), self.gate.separator
        if separator is None or cells.dtype.is_nested() or name in self.stand_ins:
            return cells
        text = self.columns.get(name).expr.cast(pl.String)
        if self.gate.missing_values:
            text = pl.when(~text.str.strip_chars().is_in(self.gate.missing_values)).then(text)
        first = self.first_rows(columns_of([text]), text.is_not_null())
        return replace(cells, first=first).becomes(text.str.split(separator))

    def _cells(self, name: str) -> OutputColumn:
        value = self.columns.get(self.stored_name(name))
        cells = OutputColumn(name, value.expr, value.dtype, value.rules)
        if not (is_text(value.dtype) or value.dtype.is_nested()):
            return cells
        reads = columns_of([value.expr])
        if value.dtype.is_nested():
            return replace(cells, first=self.first_rows(reads, value.expr.is_not_null()))
        cells = replace(cells, first=self.first_rows(reads, None))
        classes = [*(self.gate.classes or ()), *self.gate.class_names]
        if cells.sample.len() and not are_nested(cells.sample.cast(pl.String), classes):
            return cells
        cells = replace(cells, first=self.first_rows(reads, value.expr.is_not_null()))
        text = cells.becomes(value.expr.cast(pl.String))
        if not are_nested(text.sample, classes):
            return cells
        return text.becomes(parse_cells(text.expr, text.sample))
