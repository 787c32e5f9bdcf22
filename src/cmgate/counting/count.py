"""Counting a plan: lazy aggregations, one for each tally."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cmgate.counting.cardinality import refuse_crowds
from cmgate.counting.engine import SCANNED, Rows
from cmgate.counting.layout import Layout, choose_layout, estimate_values, keys_of, keys_seen
from cmgate.counting.tally import MAX, Tallies, Tally, merge, merging
from cmgate.expressions.rules import Rule
from cmgate.expressions.values import is_text
from cmgate.planning.plan import ROWS, Plan, Slicing, columns_of

WHOLE = ("whole", ())  # rule0, rule1 and so on, and the flags: each a number of rows
NEWEST = ("newest", ())
UNTIMED = ("untimed", ())
_SMALL_TABLE = 200_000
_BATCH_ROWS = 4_000_000
_STORED = "stored"
_TEXT = pl.Categorical(pl.Categories("text", "cmgate"))  # shared, so that tallies merge by code


def count(rows: Rows, plan: Plan) -> Tallies:
    reads = plan.reads
    size = rows.size(reads)
    layout = Layout.single(plan)
    if plan.tallies and (size is None or size > _SMALL_TABLE):
        seen = keys_seen(plan, rows.glimpses(reads))
        values = estimate_values(plan, seen, size)
        refuse_crowds(rows, plan, values)
        layout = choose_layout(plan, seen, values, size, rows.parquet_files)
    return rows.fold(reads, _Count(plan, layout), plan.filters)


@dataclass
class _Count:
    plan: Plan
    layout: Layout

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        try:
            return self._count(frame)
        except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
            if not self.layout.narrow:
                raise
        # A narrow key may have met a value that it cannot hold. Any other fault comes back.
        self.layout = replace(self.layout, narrow={})
        return self._count(frame)

    def _count(self, frame: pl.LazyFrame) -> Tallies:
        plan = self.plan
        # What is counted over all rows rides along as measures: a query of its own would make
        # Polars hold the rows in memory for it.
        conditions = {f"rule{i}": r.broken for i, r in enumerate(plan.rules)} | dict(plan.flags)
        newest = {f"{MAX}{i}": time for i, time in enumerate(plan.newest.values())}
        riders = conditions | (newest if plan.window is None else {})
        columns = {**self._keys(), **plan.measures, **riders}
        rows = plan.kept(frame).with_columns(**columns).select(*columns)
        wanted = [(name, group) for name in plan.tallies for group in self.layout.groups]
        tallies: Tallies = {}
        for batch in _batches(rows) if len(wanted) > 1 and not self.layout.apart else [rows]:
            found = {
                at: self._tally(batch, *at, riders if at == wanted[0] else ()) for at in wanted
            }
            tallies = merge(tallies, found)

        first = tallies[wanted[0]].frame if wanted else rows.select(merging(riders)).collect()
        if conditions:
            tallies[WHOLE] = Tally((), first.select(pl.col(*conditions).cast(pl.Int64).sum()))
        if newest:
            if plan.window is not None:  # a scan of its own lets the window prune the main one
                first = replace(plan, window=None).kept(frame).select(**newest).max().collect()
            tallies[NEWEST] = Tally((), first.select(merging(newest)))
        if plan.untimed is not None:
            dropped = replace(plan, window=plan.untimed).kept(frame)
            tallies[UNTIMED] = Tally((), dropped.select(pl.len().cast(pl.Int64)).collect())
        if wanted and plan.where is None and plan.window is None:
            tallies[SCANNED] = Tally(
                (), tallies[wanted[0]].frame.select(rows=pl.col(_STORED).sum())
            )
        return tallies | {at: self._finished(tallies[at], riders) for at in wanted}

    def _keys(self) -> dict[str, pl.Expr]:
        """Text goes by codes, which Polars takes straight from Parquet's dictionaries."""
        columns = {}
        for name, key in self.plan.all_keys.items():
            narrow = self.layout.narrow.get(name)
            if key.dtype == pl.String and name not in self.layout.uncoded:
                codes = pl.Categories.random(physical=narrow or pl.UInt32)
                columns[name] = key.expr.cast(pl.Categorical(codes))
            else:
                columns[name] = key.expr.cast(narrow) if narrow else key.expr
        return columns

    def _tally(
        self, rows: pl.LazyFrame, name: str, group: Sequence[Slicing], riders: Iterable[str]
    ) -> Tally:
        outcomes, measures = self.plan.tallies[name], [*self.plan.measures, *riders]
        by = (*keys_of(group), *outcomes)
        items = rows.select(*by, *measures)
        if lists := [key for key in outcomes if self.plan.outcomes[key].dtype.is_nested()]:
            items = items.explode(lists, empty_as_null=False, keep_nulls=False)
        stored = pl.len().cast(pl.Int64).alias(_STORED)
        return Tally(
            by, items.group_by(by).agg(stored, *merging(measures)).collect(engine="streaming")
        )

    def _finished(self, tally: Tally, riders: Iterable[str]) -> Tally:
        stored = {name: self.plan.all_keys[name].dtype for name in tally.keys}
        frame = tally.frame.drop(riders, strict=False).with_columns(
            pl.col(name).cast(_TEXT if is_text(dtype) else dtype)
            for name, dtype in stored.items()
            if is_text(dtype) or name in self.layout.narrow
        )
        if "count" not in self.plan.measures:
            return Tally(tally.keys, frame.rename({_STORED: "count"}))
        # In an aggregated table, a row whose count is 0 is no row at all.
        return Tally(tally.keys, frame.filter(pl.col("count") != 0).drop(_STORED))


def _batches(rows: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    """One scan for several tallies. Left to share it, Polars would buffer all of its rows."""
    batch = None
    for batch in rows.collect_batches(
        chunk_size=_BATCH_ROWS, maintain_order=False, engine="streaming"
    ):
        yield batch.lazy()
    if batch is None:
        yield rows.clear()


def examples(rows: Rows, plan: Plan, rules: Sequence[Rule]) -> list[list[str | None]]:
    """A few of the values that break each rule. It scans again, so only failures pay for them."""
    reads = columns_of(
        [plan.where, plan.window, *(e for r in rules for e in (r.broken, r.example))]
    )
    found = rows.fold(reads, _Examples(replace(plan, derived={}), rules), plan.filters)
    return [found[str(i), ()].frame["value"].sort().head(3).to_list() for i in range(len(rules))]


@dataclass(frozen=True)
class _Examples:
    plan: Plan
    rules: Sequence[Rule]

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        kept = self.plan.kept(frame)
        found = pl.collect_all(
            (
                kept.filter(r.broken).select(value=r.example.cast(pl.String)).head(100)
                for r in self.rules
            ),
            engine="streaming",
        )
        return {(str(i), ()): Tally(("value",), f.unique()) for i, f in enumerate(found)}


def tally_of(tallies: Tallies, slicing: Slicing, name: str = ROWS) -> Tally:
    """The tally that a slicing rolls up from."""
    return next(t for (kind, group), t in tallies.items() if kind == name and slicing in group)
