"""The right side of a join on one machine: narrow rows, one for each id, in ranges of its hash.

An integer id is its own key. Any other is known by two 64-bit hashes: rows are matched on the
first, and the match is confirmed on the second.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cmgate.counting.engine import Join, RepeatedIds
from cmgate.counting.ids import hashed
from cmgate.tables.scratch import Scratch

RANGE_ROWS = 32_000_000  # in one hash table; a longer right side waits on disk
_BATCH_ROWS = 1_000_000
_KEY, _CHECK, _THEIR_CHECK = "cmgate:key", "cmgate:check", "cmgate:their check"
_LATEST = "cmgate:latest"
_CODED = pl.Categorical(pl.Categories("joined", "cmgate"))


@dataclass(frozen=True, eq=False)
class _Range:
    rows: pl.LazyFrame
    collides: bool  # two of its ids share their first hash, so a match needs both


@dataclass(frozen=True, eq=False)
class Lookup:
    join: Join
    adds: pl.Schema
    _hashes: bool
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
        held, count = _held(wanted, scratch)
        ranges = []
        for number in range(count):
            rows = held.filter(_in_range(number, count)) if count > 1 else held
            unique, collides = _one_row_per_id(rows.collect(engine="streaming"), keyed, join)
            kept = _on_disk(unique, scratch) if count > 1 else unique.lazy()
            ranges.append(_Range(kept, collides))
            del unique
        adds = right.select(**join.take).collect_schema()
        return cls(join, adds, hashes, ranges, scratch)

    def joined(self, left: pl.LazyFrame, few: bool) -> Iterator[pl.LazyFrame]:
        """The rows with the new columns, in one frame for each range.

        Polars hashes one side whole. Unless the left rows are `few`, that must be the right.
        """
        key = pl.col(_KEY).cast(self._ranges[0].rows.collect_schema()[_KEY], strict=False)
        keyed = _keyed(left, self.join.left, self._hashes).with_columns(key)
        keyed = keyed.drop(pl.selectors.by_name(self.adds, require_all=False))
        for number, each in enumerate(self._ranges):
            rows = keyed
            if len(self._ranges) > 1:
                rows = rows.filter(_in_range(number, len(self._ranges)))
            confirming = self._hashes and not each.collides
            both = rows.join(
                each.rows.rename({_CHECK: _THEIR_CHECK}) if confirming else each.rows,
                on=[_KEY, _CHECK] if each.collides else _KEY,
                how="left",
                build_side="force_left" if few else "force_right",
            )
            taken = pl.selectors.by_name(self.adds).as_expr()
            if confirming:
                same = pl.col(_CHECK) == pl.col(_THEIR_CHECK)
                both = both.with_columns(pl.when(same).then(taken).name.keep())
            yield both.cast(self.adds).drop(_KEY, _CHECK, _THEIR_CHECK, strict=False)


def _keyed(rows: pl.LazyFrame, ids: Sequence[pl.Expr], hashes: bool) -> pl.LazyFrame:
    """With the key of each row, which is null if any part of its id is."""
    if not hashes:
        return rows.with_columns(ids[0].alias(_KEY))
    named = {f"cmgate:id {i}": part for i, part in enumerate(ids)}
    parts = [pl.col(name) for name in named]
    known = pl.all_horizontal(part.is_not_null() for part in parts)
    keys = {_KEY: pl.when(known).then(hashed(parts)), _CHECK: hashed(parts, seed=1)}
    return rows.with_columns(**named).with_columns(**keys).drop(named)


def _in_range(number: int, count: int) -> pl.Expr:
    return pl.col(_KEY).hash() % count == number


def _held(rows: pl.LazyFrame, scratch: Scratch) -> tuple[pl.LazyFrame, int]:
    """The rows in their narrowest types, in memory if they fit; and how many ranges they need."""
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
    return pl.concat(batches, how="vertical_relaxed"), max(-(-total // RANGE_ROWS), 1)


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
    keys = rows[_KEY].to_numpy(writable=True)
    keys.sort()
    repeated = pl.Series(np.unique(keys[1:][keys[1:] == keys[:-1]]))
    del keys
    if repeated.is_empty():
        return rows.drop(_LATEST, strict=False), False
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
