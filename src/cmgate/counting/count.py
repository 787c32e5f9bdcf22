"""Counting a plan: lazy aggregations, one for each tally."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cmgate.counting.cardinality import refuse_crowds
from cmgate.counting.engine import SCANNED, Rows
from cmgate.counting.layout import Layout, choose_layout, estimate_values, keys_of, keys_seen
from cmgate.counting.tally import MAX, MIN, Tallies, Tally, merge, merging, roll_up
from cmgate.errors import DataError
from cmgate.expressions.rules import BoundRule, Rule
from cmgate.expressions.values import is_text
from cmgate.planning.plan import ROWS, Plan, Slicing

# Tallies of one row, over all rows that are kept. `counting.totals` reads them.
WHOLE = ("whole", ())  # for each flag of the plan, the number of rows that have it
TRACES = ("traces", ())  # for each rule, in order: see `_trace`
NEWEST = ("newest", ())  # for each of the plan's `newest`, in order: its highest value
UNTIMED = ("untimed", ())  # the number of rows that the window drops for having no time
KEPT = ("kept", ())  # the number of stored rows
MOST_COUNTED = 1e18  # by a `count` column in all, which leaves room in 64-bit integers
_ROUGH_TOTAL = ("rough total", ())  # of the `count` column, in floats, which cannot wrap
_ROUGH = "rough count"
_SMALL_TABLE = 200_000
_BATCH_ROWS, _BATCH_BYTES = 4_000_000, 100_000_000  # a batch has the larger of the two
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
    tallies = rows.fold(reads, _Count(plan, layout), plan.filters)
    if _ROUGH_TOTAL in tallies and (total := tallies[_ROUGH_TOTAL].frame.item()) > MOST_COUNTED:
        raise DataError(
            f"{rows.name}: its counts add up to {total:.3g}, and the limit is {MOST_COUNTED:g}."
            " If the column holds weights, give it as `weight` (--weight) and not as `count`."
        )
    return tallies


def _trace(position: int, rule: Rule) -> tuple[str, pl.Expr]:
    """The measure that a rule leaves: its number's extreme, or else how many rows are suspect."""
    if isinstance(rule, BoundRule):
        return f"{MIN if rule.side == 'min' else MAX}trace {position}", rule.number
    return f"trace {position}", rule.broken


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
        traces = dict(_trace(*numbered) for numbered in enumerate(plan.rules))
        newest = {f"{MAX}{i}": time for i, time in enumerate(plan.newest.values())}
        riders = traces | dict(plan.flags) | (newest if plan.window is None else {})
        columns = {**self._keys(), **self._measures(), **riders}
        rows = plan.kept(frame).with_columns(**columns).select(*columns)
        wanted = [(name, group) for name in plan.tallies for group in self.layout.groups]
        tallies: Tallies = {}
        for batch in _batches(rows) if len(wanted) > 1 and not self.layout.apart else [rows]:
            found = {
                at: self._tally(batch, *at, riders if at == wanted[0] else ()) for at in wanted
            }
            tallies = merge(tallies, found)

        first = tallies[wanted[0]].frame if wanted else rows.select(merging(riders)).collect()
        by = plan.totals_by
        totals: Tallies = {}

        def total(source: pl.DataFrame, measures: Iterable[str]) -> Tally:
            return Tally(by, roll_up(source.lazy(), by, measures).collect())

        if traces:
            totals[TRACES] = total(first, traces)
        if plan.flags:
            totals[WHOLE] = total(first.cast(dict.fromkeys(plan.flags, pl.Int64)), plan.flags)
        if newest and plan.window is None:
            totals[NEWEST] = total(first, newest)
        elif newest:  # a scan of its own lets the window prune the main one
            times = replace(plan, window=None).kept(frame).select(**newest)
            totals[NEWEST] = Tally((), times.max().collect())
        if plan.untimed is not None:
            dropped = replace(plan, window=plan.untimed).kept(frame)
            totals[UNTIMED] = Tally((), dropped.select(pl.len().cast(pl.Int64)).collect())
        if wanted:
            totals[KEPT] = total(first, [_STORED])
            if plan.where is None and plan.window is None:
                totals[SCANNED] = Tally((), pl.DataFrame({"rows": [first[_STORED].sum()]}))
            if "count" in plan.measures:
                largest = max(tallies[at].frame[_ROUGH].sum() for at in wanted)
                totals[_ROUGH_TOTAL] = Tally((), pl.DataFrame({_ROUGH: [float(largest)]}))
        return totals | {at: self._finished(tallies[at], riders) for at in wanted}

    def _measures(self) -> dict[str, pl.Expr]:
        measures = dict(self.plan.measures)
        if "count" in measures:
            measures[_ROUGH] = measures["count"].cast(pl.Float64)
        return measures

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
        outcomes, measures = self.plan.tallies[name], [*self._measures(), *riders]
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
        return Tally(tally.keys, frame.filter(pl.col("count") != 0).drop(_STORED, _ROUGH))


def _batches(rows: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    """One scan for several tallies. Left to share it, Polars would buffer all of its rows."""
    types, size, batch = rows.collect_schema(), _BATCH_ROWS, None
    if not any(dtype.is_nested() or dtype == pl.String for dtype in types.values()):
        # Each batch builds its tallies anew, so narrow rows go in larger ones.
        width = pl.DataFrame(schema=types).clear(1000).estimated_size() / 1000
        size = max(size, int(_BATCH_BYTES / max(width, 4)))
    for batch in rows.collect_batches(chunk_size=size, maintain_order=False, engine="streaming"):
        yield batch.lazy()
    if batch is None:
        yield rows.clear()


def tally_of(tallies: Tallies, slicing: Slicing, name: str = ROWS) -> Tally:
    """The tally that a slicing rolls up from."""
    return next(t for (kind, group), t in tallies.items() if kind == name and slicing in group)
