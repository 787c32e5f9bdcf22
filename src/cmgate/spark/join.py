"""Joins, and repeated ids. Polars works out the ids on executors, and Spark matches them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from operator import and_

import polars as pl
from pyspark.sql import Column, DataFrame, Window, functions

from cmgate.counting.engine import Join, RepeatedIds, Repeats
from cmgate.planning.added_columns import added_column
from cmgate.planning.plan import columns_of
from cmgate.spark.executor_errors import explaining
from cmgate.spark.stream import Input, Stream
from cmgate.spark.tasks import Batches
from cmgate.spark.versions import collected
from cmgate.spark.wire import Wire, gathered
from cmgate.tables.table import Part

_LATEST = added_column("latest")


class Joined(Input):
    def __init__(self, left: Input, right: Input, join: Join) -> None:
        """Raises RepeatedIds."""
        self.name, self.files = left.name, left.files
        self._left, self._join = left, join
        self._ids = [added_column(f"id{i}") for i in range(len(join.left))]
        needed = columns_of([*join.right, *join.take.values(), join.latest])
        stream = right.stream(needed).then(partial(_right_side, join, self._ids))
        taken = {name: stream.schema[name] for name in join.take}
        self.schema = pl.Schema({**left.schema, **taken})
        with explaining(right.name, stream.blame):
            self._right, wire = stream.exposed("right")
            self._keys = wire.names[: len(self._ids)]
            if join.latest is not None:
                self._right = _newest(self._right, self._keys, wire.names[-1])
            ids = Wire({name: stream.schema[name] for name in self._ids}, "right")
            if (repeats := _repeats_in(self._right, ids)).ids:
                raise RepeatedIds(repeats.ids, repeats.examples.row(0))
        self._taken = dict(zip(join.take, wire.names[len(self._ids) :], strict=False))

    def stream(self, columns: Sequence[str]) -> Stream:
        if self._taken.keys().isdisjoint(columns):  # the join keeps each row once
            return self._left.stream(columns)
        own = [name for name in columns if name not in self._taken]
        ids = dict(zip(self._ids, self._join.left, strict=True))
        stream = self._left.stream(self._reads(columns)).then(partial(_left_side, ids, own))
        left, wire = stream.exposed("left")
        place = dict(zip(stream.schema, wire.names, strict=True)) | self._taken
        same = [left[place[i]] == self._right[k] for i, k in zip(ids, self._keys, strict=True)]
        # Spark cannot see how many rows a scan will yield, and would broadcast them all.
        both = left.join(self._right.hint("merge"), same, "left")
        schema = pl.Schema({name: self.schema[name] for name in columns})
        wire = Wire(schema, "c")
        frame = both.select(*(place[name] for name in columns)).toDF(*wire.names)
        return Stream(frame, partial(_decoded, wire), schema, stream.blame)

    def size(self, columns: Sequence[str]) -> int | None:
        return self._left.size(self._reads(columns))

    def peek(self, columns: Sequence[str], rows: int) -> pl.DataFrame:
        if self._taken.keys().isdisjoint(columns):
            return self._left.peek(columns, rows)
        return super().peek(columns, rows)

    def _reads(self, columns: Sequence[str]) -> list[str]:
        own = (name for name in columns if name not in self._taken)
        return list(dict.fromkeys([*own, *columns_of(self._join.left)]))


def _left_side(ids: dict[str, pl.Expr], own: Sequence[str], frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.select(pl.selectors.by_name(own), **ids)


def _right_side(join: Join, ids: Sequence[str], frame: pl.LazyFrame) -> pl.LazyFrame:
    columns = dict(zip(ids, join.right, strict=True)) | dict(join.take)
    if join.latest is not None:
        latest, dtype = join.latest, frame.select(join.latest).collect_schema().dtypes()[0]
        # The widest integers travel as text, which has another order.
        columns[_LATEST] = latest.cast(pl.Decimal(38, 0)) if dtype == pl.Int128 else latest
    return frame.select(**columns).drop_nulls(ids)


def _newest(rows: DataFrame, keys: Sequence[str], latest: str) -> DataFrame:
    highest: Column = functions.max(latest).over(Window.partitionBy(*keys))
    marked = rows.withColumn("newest", rows[latest].eqNullSafe(highest))
    return marked.where("newest").drop("newest", latest).distinct()


def find_repeats(table: Input, ids: Sequence[pl.Expr], filters: Sequence[pl.Expr]) -> Repeats:
    parts = {f"part {i}": part for i, part in enumerate(ids)}
    stream = table.stream(columns_of([*ids, *filters])).then(partial(_evaluated, parts, filters))
    with explaining(table.name, stream.blame):
        return _repeats_in(*stream.exposed("id"))


def _repeats_in(rows: DataFrame, ids: Wire) -> Repeats:
    repeated = rows.groupBy(*ids.names).count()
    known = reduce(and_, (repeated[name].isNotNull() for name in ids.names))
    summary = repeated.where((repeated["count"] > 1) | ~known).agg(
        functions.count_if(known).alias("ids"),
        functions.sum(functions.when(known, repeated["count"])).alias("rows"),
        functions.sum(functions.when(~known, repeated["count"])).alias("without_id"),
        functions.min(functions.when(known, functions.struct(*ids.names))).alias("first"),
    )
    found = collected(summary.select("ids", "rows", "without_id", "first.*"))
    number, on_rows, without_id = (found[n][0].as_py() or 0 for n in ("ids", "rows", "without_id"))
    examples = ids.decode(found) if number else pl.DataFrame(schema=ids.schema)
    return Repeats(number, on_rows, examples, without_id)


def _evaluated(
    parts: Mapping[str, pl.Expr], filters: Sequence[pl.Expr], frame: pl.LazyFrame
) -> pl.LazyFrame:
    return (frame.filter(filters) if filters else frame).select(**parts)


def _decoded(wire: Wire, batches: Batches) -> Iterator[Part]:
    return (Part(wire.decode(table).lazy(), None) for table in gathered(batches))
