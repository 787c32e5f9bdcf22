"""Finding repeated ids on one machine: an external sort of their hashes, then an exact check."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmgate.counting.engine import Repeats
from cmgate.counting.ids import hashed

Hashes = NDArray[np.uint64]
Repeated = tuple[Hashes, NDArray[np.int64]]  # hashes, and how often each occurs

_EXAMPLES = 3
_RUN = 32_000_000  # hashes sorted in memory at a time, at 8 bytes each
_BATCH = 1_000_000
_RANGES = 1024  # of the hash, by which the runs on disk are read back
_CONFIRMED = 100_000  # equal hashes whose ids one scan compares


def find_repeats(rows: pl.LazyFrame, ids: Sequence[pl.Expr]) -> Repeats:
    """Ids are compared wherever their hashes are equal, so a collision is never a repeat.

    Past `_CONFIRMED` equal hashes, the verdict is exact and the totals are those of the hashes.
    """
    parts = {f"part {i}": part for i, part in enumerate(ids)}
    every = rows.select(**parts)
    known = every.drop_nulls()
    hash_ = hashed([pl.col(name) for name in parts])
    without_id = 0

    def known_hashes() -> Iterator[Hashes]:
        nonlocal without_id
        own = every.select(pl.when(pl.all_horizontal(pl.all().is_not_null())).then(hash_))
        for batch in own.collect_batches(maintain_order=False, engine="streaming"):
            without_id += batch.to_series().null_count()
            yield batch.to_series().drop_nulls().to_numpy()

    confirmed = pl.DataFrame(schema={**known.collect_schema(), "len": pl.Int64})
    more_ids = more_rows = 0
    for hashes, times in _in_lots(_equal_hashes(known_hashes())):
        if confirmed.is_empty():
            counts = known.filter(hash_.is_in(pl.Series(hashes).implode())).group_by(*parts).len()
            confirmed = counts.filter(pl.col("len") > 1).collect(engine="streaming")
        else:
            more_ids += len(hashes)
            more_rows += int(times.sum())
    return Repeats(
        confirmed.height + more_ids,
        int(confirmed["len"].cast(pl.Int64).sum()) + more_rows,
        confirmed.drop("len").sort(*parts).head(_EXAMPLES),
        without_id,
    )


def are_distinct(keys: pl.Series) -> bool:
    """True is sure; False may come from a collision. Nulls do not count."""
    batches = (keys.slice(start, _BATCH).drop_nulls() for start in range(0, len(keys), _BATCH))
    equal = _equal_hashes(batch.hash().to_numpy() for batch in batches)
    return not any(len(hashes) for hashes, _ in equal)


def _in_lots(found: Iterable[Repeated]) -> Iterator[Repeated]:
    """As many hashes as one scan confirms."""
    hashes, times = np.empty(0, np.uint64), np.empty(0, np.int64)
    for more, more_times in found:
        hashes, times = np.append(hashes, more), np.append(times, more_times)
        while len(hashes) >= _CONFIRMED:
            yield hashes[:_CONFIRMED], times[:_CONFIRMED]
            hashes, times = hashes[_CONFIRMED:], times[_CONFIRMED:]
    if len(hashes):
        yield hashes, times


def _equal_hashes(batches: Iterable[Hashes]) -> Iterator[Repeated]:
    """The hashes that occur more than once, and how often; a range of them at a time."""
    runs = _sorted_runs(batches)
    first = next(runs)
    if len(first) < _RUN:
        yield _repeated(first, first[:0], np.empty(0, np.int64))
        return
    with tempfile.TemporaryFile(prefix="cmgate-") as file:
        spilled = [_SpilledRun(file, first)]
        spilled += (_SpilledRun(file, run) for run in runs)
        del first
        width = max(_RANGES // (2 * len(spilled)), 1)
        for start in range(0, _RANGES, width):
            pieces = [run.read(start, min(start + width, _RANGES)) for run in spilled]
            hashes, common, surplus = map(np.concatenate, zip(*pieces, strict=True))
            del pieces
            hashes.sort()
            yield _repeated(hashes, common, surplus)


def _sorted_runs(batches: Iterable[Hashes]) -> Iterator[Hashes]:
    """Full runs, then one that is not. Each takes the place of the one before."""
    run, filled = np.empty(_RUN, np.uint64), 0
    for batch in batches:
        while len(batch):
            taken, batch = batch[: _RUN - filled], batch[_RUN - filled :]
            run[filled : filled + len(taken)] = taken
            filled += len(taken)
            if filled == _RUN:
                run.sort()
                yield run
                filled = 0
    run[:filled].sort()
    yield run[:filled]


def _repeated(hashes: Hashes, common: Hashes, surplus: NDArray[np.int64]) -> Repeated:
    """`hashes` are sorted. Each of `common` occurs `surplus` more times than it does there."""
    repeated, again = np.unique(hashes[1:][hashes[1:] == hashes[:-1]], return_counts=True)
    np.add.at(again, np.searchsorted(repeated, common), surplus)
    return repeated, again + 1


class _SpilledRun:
    """A sorted run on disk. It keeps two copies of a hash at most, so no range outgrows memory."""

    def __init__(self, file: IO[bytes], run: Hashes) -> None:
        third = np.zeros(len(run), bool)
        third[2:] = run[2:] == run[:-2]
        common, surplus = np.unique(run[third], return_counts=True)
        self._file = file
        self._hashes = self._write(run[~third] if len(common) else run)
        self._common = self._write(common)
        self._surplus = self._common - self._common[0] + file.tell()
        file.write(surplus.astype(np.int64).data)

    def read(self, start: int, end: int) -> tuple[Hashes, Hashes, NDArray[np.int64]]:
        """In these ranges: its hashes, those that it had more than twice, and how much more."""

        def piece(places: NDArray[np.int64]) -> bytes:
            self._file.seek(places[start])
            return self._file.read(places[end] - places[start])

        return (
            np.frombuffer(piece(self._hashes), np.uint64),
            np.frombuffer(piece(self._common), np.uint64),
            np.frombuffer(piece(self._surplus), np.int64),
        )

    def _write(self, hashes: Hashes) -> NDArray[np.int64]:
        """Where each range starts in the file, and where the last one ends."""
        edges = np.arange(_RANGES, dtype=np.uint64) * np.uint64(2**64 // _RANGES)
        starts = np.append(np.searchsorted(hashes, edges), len(hashes))
        places: NDArray[np.int64] = starts * hashes.itemsize + self._file.tell()
        self._file.write(hashes.data)
        return places
