"""The right side of a join on one machine: narrow rows, one for each id, in ranges of its hash.

An integer id is its own key. Any other is known by two 64-bit hashes: rows are matched on the
first, and the match is confirmed on the second.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cmgate.counting.engine import Join, RepeatedIds
from cmgate.counting.ids import hashed
from cmgate.counting.repeats import are_distinct
from cmgate.planning.added_columns import added_column
from cmgate.tables.scratch import Scratch

RANGE_ROWS = 32_000_000  # in one hash table; a longer right side waits on disk
_ALIGNED_FROM, _MOST_ALIGNED = 1_000_000, 120_000_000  # left rows, at 16 bytes each
_CACHED_ROWS = 4_000_000  # with both sides in memory, small hash tables are quicker
_BATCH_ROWS = 1_000_000
_KEY, _CHECK, _THEIR_CHECK = added_column("key"), added_column("check"), added_column("their check")
_LATEST, _PLACE = added_column("latest"), added_column("row")
_CODED = pl.Categorical(pl.Categories("joined", "cmgate"))


@dataclass(frozen=True, eq=False)
class _Range:
    rows: pl.LazyFrame
    collides: bool  # two of its ids share their first hash, so a match needs both

    def matched(self, left: pl.LazyFrame, adds: Sequence[str], few: bool) -> pl.LazyFrame:
        """Keyed rows with the new columns, in narrow types, and without their keys."""
        confirming = _CHECK in self.rows.collect_schema() and not self.collides
        both = left.join(
            self.rows.rename({_CHECK: _THEIR_CHECK}) if confirming else self.rows,
            on=[_KEY, _CHECK] if self.collides else _KEY,
            how="left",
            build_side="force_left" if few else "force_right",
        )
        if confirming:
            same, taken = pl.col(_CHECK) == pl.col(_THEIR_CHECK), pl.selectors.by_name(adds)
            both = both.with_columns(pl.when(same).then(taken.as_expr()).name.keep())
        return both.drop(_KEY, _CHECK, _THEIR_CHECK, strict=False)


@dataclass(frozen=True, eq=False)
class Lookup:
    join: Join
    adds: pl.Schema
    _hashes: bool
    _rows: int
    _ranges: Sequence[_Range]
    _scratch: Scratch  # its files last as long as it does

    @classmethod
    def of(cls, right: pl.LazyFrame, join: Join) -> "Lookup":
        """Raises RepeatedIds."""
        first = right.select(join.right[0]).collect_schema().dtypes()[0]
        hashes = len(join.right) > 1 or not first.is_integer() or first in (pl.Int128, pl.UInt128)
        keyed = _keyed(right, join.right, hashes).drop_nulls(_KEY)
        latest = {} if join.latest is None else {_LATEST: join.latest}
        wanted = keyed.select(_KEY, *[_CHECK] * hashes, **join.take, **latest)
        scratch = Scratch()
        held, total = _held(wanted, scratch)
        count = max(-(-total // RANGE_ROWS), 1)
        ranges = []
        for number in range(count):
            rows = _range_of(held, number, count).collect(engine="streaming")
            unique, collides = _one_row_per_id(rows, keyed, join)
            kept = _on_disk(unique, scratch) if count > 1 else unique.lazy()
            ranges.append(_Range(kept, collides))
            del rows, unique
        adds = right.select(**join.take).collect_schema()
        return cls(join, adds, hashes, total, ranges, scratch)

    def joined(self, left: pl.LazyFrame, few: bool) -> Iterator[pl.LazyFrame]:
        """The rows with the new columns, in one frame for each range.

        Polars hashes one side whole. Unless the left rows are `few`, that must be the right.
        """
        keyed = self._keyed(left).drop(pl.selectors.by_name(self.adds, require_all=False))
        for number, each in enumerate(self._ranges):
            rows = _range_of(keyed, number, len(self._ranges))
            yield each.matched(rows, list(self.adds), few).cast(self.adds)

    def suits_aligning(self, left_rows: int) -> bool:
        """Whether the left side's keys are worth holding: it is large, and about as long."""
        return _ALIGNED_FROM <= left_rows <= min(4 * self._rows, _MOST_ALIGNED)

    def aligned(self, left: pl.LazyFrame) -> tuple[pl.DataFrame, bool]:
        """The new columns in the order of the left rows, and whether those surely repeat no id.

        Scans can then set them beside the table, without reading an id or joining again.
        """
        keys = self._keyed(left).select(_KEY, *[_CHECK] * self._hashes).collect(engine="streaming")
        # An integer that the right side's type cannot hold has become null, and cannot be compared.
        is_whole = self._hashes or not keys[_KEY].has_nulls()
        is_unique = is_whole and are_distinct(keys[_KEY])
        ranges = len(self._ranges)
        count = ranges * max(-(-self._rows // (ranges * _CACHED_ROWS)), 1)
        numbered, found = keys.lazy().with_row_index(_PLACE), []
        order, done = np.empty(keys.height, np.uint32), 0  # where each left row is in `found`
        for number in range(count):
            whole = self._ranges[number % ranges]
            right = replace(whole, rows=_range_of(whole.rows, number, count))
            query = right.matched(_range_of(numbered, number, count), list(self.adds), few=False)
            rows = query.collect(engine="streaming")
            order[rows[_PLACE].to_numpy()] = np.arange(done, done + rows.height, dtype=np.uint32)
            found.append(rows.drop(_PLACE))
            done += rows.height
        assert done == keys.height  # a left join on distinct keys gives each row once
        del keys, numbered
        return pl.concat(found, how="vertical_relaxed").rechunk()[order], is_unique

    def _keyed(self, left: pl.LazyFrame) -> pl.LazyFrame:
        key = pl.col(_KEY).cast(self._ranges[0].rows.collect_schema()[_KEY], strict=False)
        return _keyed(left, self.join.left, self._hashes).with_columns(key)


def _keyed(rows: pl.LazyFrame, ids: Sequence[pl.Expr], hashes: bool) -> pl.LazyFrame:
    """With the key of each row, which is null if any part of its id is."""
    if not hashes:
        return rows.with_columns(ids[0].alias(_KEY))
    named = {added_column(f"id {i}"): part for i, part in enumerate(ids)}
    parts = [pl.col(name) for name in named]
    known = pl.all_horizontal(part.is_not_null() for part in parts)
    keys = {_KEY: pl.when(known).then(hashed(parts)), _CHECK: hashed(parts, seed=1)}
    return rows.with_columns(**named).with_columns(**keys).drop(named)


def _range_of(rows: pl.LazyFrame, number: int, count: int) -> pl.LazyFrame:
    if count == 1:
        return rows
    is_hash = _CHECK in rows.collect_schema()
    hash_ = pl.col(_KEY).fill_null(0) if is_hash else pl.col(_KEY).hash()
    return rows.filter(hash_ % count == number)


def _held(rows: pl.LazyFrame, scratch: Scratch) -> tuple[pl.LazyFrame, int]:
    """The rows in their narrowest types, in memory if they fit; and how many they are."""
    batches, coded, total = [_narrow(rows.clear().collect(), ()).lazy()], None, 0
    for batch in rows.collect_batches(chunk_size=_BATCH_ROWS, maintain_order=False):
        if coded is None:
            texts = (s for s in batch if s.dtype == pl.String and s.name != _LATEST)
            coded = [s.name for s in texts if s.head(10_000).n_unique() < 1000]
            batches = []
        batches.append(_narrow(batch, coded).lazy())
        if total + batch.height > RANGE_ROWS:
            first = 0 if total <= RANGE_ROWS else -1
            batches[first:] = [_on_disk(each.collect(), scratch) for each in batches[first:]]
        total += batch.height
    return pl.concat(batches, how="vertical_relaxed"), total


def _narrow(rows: pl.DataFrame, coded: Collection[str]) -> pl.DataFrame:
    shrunk = (column.shrink_dtype() for column in rows if column.dtype.is_integer())
    return rows.with_columns(shrunk).cast(dict.fromkeys(coded, _CODED))


def _on_disk(rows: pl.DataFrame, scratch: Scratch) -> pl.LazyFrame:
    rows.write_ipc(path := scratch.path())
    return pl.scan_ipc(path, glob=False)


def _one_row_per_id(
    rows: pl.DataFrame, source: pl.LazyFrame, join: Join
) -> tuple[pl.DataFrame, bool]:
    """Also whether two ids share a key. Only the rows whose key repeats need any work."""
    if are_distinct(rows[_KEY]):
        return rows.drop(_LATEST, strict=False), False
    keys = np.sort(rows[_KEY].to_numpy())  # a copy: even a writable array may be a view
    repeated = pl.Series(np.unique(keys[1:][keys[1:] == keys[:-1]]))
    del keys
    is_contested = rows[_KEY].is_in(repeated.implode())
    contested, id_ = rows.filter(is_contested), [name for name in (_KEY, _CHECK) if name in rows]
    if join.latest is not None:
        when = pl.col(_LATEST)
        newest = contested.filter(when.eq_missing(when.max().over(id_)))
        rows, contested = rows.drop(_LATEST), newest.drop(_LATEST).unique()
    twice = contested.group_by(id_).len().filter(pl.col("len") > 1)
    if twice.height:
        parts = [part.alias(str(i)) for i, part in enumerate(join.right)]
        some = twice[_KEY].head(1000).cast(source.collect_schema()[_KEY]).implode()
        examples = source.filter(pl.col(_KEY).is_in(some)).select(parts).unique().sort(pl.all())
        raise RepeatedIds(twice.height, examples.head(1).collect(engine="streaming").row(0))
    collides = contested[_KEY].n_unique() < contested.height
    return pl.concat([rows.filter(~is_contested), contested]), collides
