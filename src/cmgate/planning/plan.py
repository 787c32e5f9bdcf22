"""A plan: picklable row expressions and slicings, which any engine can turn into tallies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from cmgate.expressions.bins import Binned
from cmgate.expressions.rules import Rule, Value

Slicing = tuple[str, ...]

ROWS = "rows"  # the tally in which each row of the table counts once
MAX_SEGMENTS = 1_000_000
MAX_CLASSES = 50_000


@dataclass(frozen=True, eq=False)
class Key:
    """A column to count by. Its values stay as stored; they are named after counting."""

    column: str  # as the user calls it
    expr: pl.Expr
    dtype: pl.DataType
    bins: Binned | None = None

    @classmethod
    def of(cls, column: str, value: Value, bins: Binned | None = None) -> "Key":
        if value.dtype == pl.Binary:  # some writers do not mark their text as text
            return cls(column, value.expr.cast(pl.String), pl.String())
        return cls(column, value.expr, value.dtype, bins)


@dataclass(frozen=True, eq=False)
class Plan:
    where: pl.Expr | None
    window: pl.Expr | None
    keys: Mapping[str, Key]  # of segments
    slicings: tuple[Slicing, ...]  # of `keys`; the first is overall
    outcomes: Mapping[str, Key]  # what the model and the labels say of a row
    # The name of a tally -> the outcomes that it is keyed by. A list counts once for each item.
    tallies: Mapping[str, tuple[str, ...]]
    measures: Mapping[str, pl.Expr]  # of one row; `count` is 1 unless it is among them
    # Counted over all rows: the rules, conditions that only matter to some metrics, and the
    # highest value of each of `newest` before the window.
    rules: tuple[Rule, ...] = ()
    flags: Mapping[str, pl.Expr] = field(default_factory=dict)
    newest: Mapping[str, pl.Expr] = field(default_factory=dict)
    # Columns that outcomes and measures share, computed once. They are named by `added_column`, so
    # as to hide none of the table's.
    derived: Mapping[str, pl.Expr] = field(default_factory=dict)
    untimed: pl.Expr | None = None  # rows that the window drops for having no time
    totals_by: tuple[str, ...] = ()  # outcomes of every tally, by which its totals stay apart too
    expects_junk: bool = False  # among the predictions

    @property
    def all_keys(self) -> dict[str, Key]:
        """Those of segments, and the outcomes."""
        return {**self.keys, **self.outcomes}

    @property
    def filters(self) -> list[pl.Expr]:
        """Conditions that every row it looks at meets."""
        return [c for c in (self.where, None if self.newest else self.window) if c is not None]

    @property
    def evaluated(self) -> list[pl.Expr]:
        """Conditions on stored columns for a row to count. One whose `count` is 0 is no row."""
        conditions = [c for c in (self.where, self.window) if c is not None]
        return conditions + ([self.measures["count"] > 0] if "count" in self.measures else [])

    @property
    def reads(self) -> list[str]:
        expressions = [
            self.where,
            self.window,
            *(key.expr for key in self.all_keys.values()),
            *self.measures.values(),
            *(rule.broken for rule in self.rules),
            *self.flags.values(),
            *self.newest.values(),
            *self.derived.values(),
        ]
        return [name for name in columns_of(expressions) if name not in self.derived]

    def kept(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """The rows to evaluate."""
        for condition in (self.where, self.window):
            frame = frame if condition is None else frame.filter(condition)
        return frame.with_columns(**self.derived)

    def slicing(self, columns: Iterable[str]) -> Slicing:
        """The keys of these segment columns."""
        names = {key.column: name for name, key in reversed(list(self.keys.items()))}
        return tuple(names[column] for column in columns)


def columns_of(expressions: Iterable[pl.Expr | None]) -> list[str]:
    """The table's columns that the expressions read."""
    roots = (name for e in expressions if e is not None for name in e.meta.root_names())
    return list(dict.fromkeys(roots))
