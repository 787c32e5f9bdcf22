"""Counting a plan: lazy aggregations that share one scan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from cmgate.data.rules import Rule
from cmgate.engines.crowds import refuse_crowds
from cmgate.engines.layout import Layout, choose_layout, estimate_values, keys_of
from cmgate.engines.rows import SCANNED, Rows
from cmgate.plan.model import ROWS, Key, Plan, columns_of
from cmgate.tally import MAX, Slicing, Tallies, Tally, merging
from cmgate.values import is_text

WHOLE = ("whole", ())  # rule0, rule1 and so on, and the flags: each a number of rows
NEWEST = ("newest", ())
_SMALL_TABLE = 200_000
_TEXT = pl.Categorical(pl.Categories("text", "cmgate"))  # shared, so that tallies merge by code


def count(rows: Rows, plan: Plan) -> Tallies:
    reads = plan.reads
    size = rows.size(reads)
    layout = Layout.single(plan)
    if plan.tallies and (size is None or size > _SMALL_TABLE):
        values = estimate_values(plan, rows.glimpses(reads), size)
        refuse_crowds(rows, plan, values)
        layout = choose_layout(plan, values, size)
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
        # A narrow key may have met more values than it can hold. Any other fault comes back.
        self.layout = replace(self.layout, narrow=frozenset())
        return self._count(frame)

    def _count(self, frame: pl.LazyFrame) -> Tallies:
        plan = self.plan
        keys: dict[str, Key] = {**plan.keys, **plan.outcomes}
        text = [name for name, key in keys.items() if is_text(key.dtype)]
        columns = {name: key.expr for name, key in keys.items()}
        for name in text:
            bits = pl.UInt8 if name in self.layout.narrow else pl.UInt32
            columns[name] = columns[name].cast(pl.Categorical(pl.Categories.random(physical=bits)))
        conditions = {f"rule{i}": rule.broken for i, rule in enumerate(plan.rules)} | dict(
            plan.flags
        )
        if plan.newest:
            frame = (frame if plan.where is None else frame.filter(plan.where)).cache()
        rows = plan.kept(frame).with_columns(**columns, **plan.measures, **conditions)
        rows = rows.select(*columns, *plan.measures, *conditions)
        measures = merging(plan.measures)
        measures.append(
            pl.len().cast(pl.Int64).alias("stored" if "count" in plan.measures else "count")
        )

        queries: dict[tuple[str, tuple[Slicing, ...]], tuple[tuple[str, ...], pl.LazyFrame]] = {}
        if conditions or len(plan.tallies) * len(self.layout.groups) > 1:
            rows = rows.cache()
        for name, outcomes in plan.tallies.items():
            lists = [outcome for outcome in outcomes if keys[outcome].dtype.is_nested()]
            for group in self.layout.groups:
                by = (*keys_of(group), *outcomes)
                items = rows.select(*by, *plan.measures)
                if lists:
                    items = items.explode(lists, empty_as_null=False, keep_nulls=False)
                tally = items.group_by(by).agg(measures)
                queries[name, group] = by, tally.cast({key: _TEXT for key in by if key in text})
        if conditions:
            queries[WHOLE] = (), rows.select(pl.col(*conditions).sum().cast(pl.Int64))
        if plan.newest:
            newest = {f"{MAX}{i}": time.max() for i, time in enumerate(plan.newest.values())}
            queries[NEWEST] = (), frame.select(**newest)
        frames = pl.collect_all([query for _, query in queries.values()], engine="streaming")
        tallies = {
            name: Tally(by, _counting(found))
            for (name, (by, _)), found in zip(queries.items(), frames, strict=True)
        }
        if plan.tallies and plan.where is None and plan.window is None:
            stored = pl.col("stored" if "count" in plan.measures else "count").sum()
            tallies[SCANNED] = Tally((), frames[0].select(rows=stored))
        return tallies


def _counting(tally: pl.DataFrame) -> pl.DataFrame:
    """In an aggregated table, a row whose count is 0 is no row at all."""
    return tally.filter(pl.col("count") != 0).drop("stored") if "stored" in tally else tally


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
