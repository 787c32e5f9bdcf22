"""Fetching the rows that break a rule. It scans again, so only a table at fault pays for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from cmgate.counting.engine import Rows
from cmgate.counting.tally import Tallies, Tally
from cmgate.expressions.names import column
from cmgate.expressions.rules import Rule
from cmgate.planning.added_columns import added_column
from cmgate.planning.plan import Plan, columns_of

_FETCHED = 100  # rows for each rule, from each share of the table
_EXAMPLE = added_column("example")
_COUNTS = ("counts", ())


@dataclass(frozen=True, eq=False)
class SuspectRows:
    rows: int  # in the whole table
    cells: pl.Series  # of the first few rows, as structs of the columns that the rule reads

    @property
    def examples(self) -> list[str | None]:
        return self.cells.struct.field(_EXAMPLE).unique().sort().head(3).to_list()


def fetch_suspects(rows: Rows, plan: Plan, rules: Sequence[Rule]) -> dict[Rule, SuspectRows]:
    if not rules:
        return {}
    used = [plan.where, plan.window, *plan.derived.values()]
    used += [expr for rule in rules for expr in (rule.broken, rule.example)]
    reads = [name for name in columns_of(used) if name not in plan.derived]
    found = rows.fold(reads, _Fetch(plan, rules), plan.filters)
    counts = found[_COUNTS].frame.row(0)
    return {
        rule: SuspectRows(counts[i], found[str(i), ()].frame.to_series())
        for i, rule in enumerate(rules)
    }


@dataclass(frozen=True)
class _Fetch:
    plan: Plan
    rules: Sequence[Rule]

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        kept = self.plan.kept(frame)
        marks = {added_column(f"rule {i}"): rule.broken for i, rule in enumerate(self.rules)}
        counts = kept.with_columns(**marks).select(pl.col(*marks).cast(pl.Int64).sum())
        found: Tallies = {_COUNTS: Tally((), counts.collect(engine="streaming"))}
        for i, rule in enumerate(self.rules):
            example = rule.example.alias(_EXAMPLE)
            cells = [column(name).alias(name) for name in columns_of([rule.broken])]
            first = kept.filter(rule.broken).head(_FETCHED).select(*cells, example)
            rows = first.collect(engine="streaming")
            readable = rows.with_columns(_as_text(rows[_EXAMPLE]))
            found[str(i), ()] = Tally(("cells",), readable.to_struct("cells").to_frame())
        return found


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Duration):
        texts = [None if value is None else str(value) for value in values.to_list()]
        return pl.Series(values.name, texts, pl.String)
    return values.cast(pl.String)
