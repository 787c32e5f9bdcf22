"""A stable sort of any number of rows in bounded memory: sorted runs on disk, then a merge."""

import os
from collections.abc import Sequence

import polars as pl

from cmgate.tables.scratch import Scratch

RUN_BYTES = 64 << 20
_RUNS_AT_ONCE = 8
_BATCH_ROWS = 8192  # a merge holds a few batches of each run


class Sorter:
    """Takes batches, and gives the first `limit` of their rows in rising order of `keys`."""

    def __init__(self, keys: Sequence[str], limit: int | None) -> None:
        self._keys, self._limit = list(keys), limit
        self._held: list[pl.DataFrame] = []
        self._bytes = 0.0
        self._runs: list[str] = []
        self._scratch = Scratch()

    def add(self, batch: pl.DataFrame) -> None:
        self._held.append(batch)
        self._bytes += batch.estimated_size()
        if self._bytes > RUN_BYTES:
            run = self._sorted()
            self._held, self._bytes = [run], run.estimated_size()
            if self._bytes > RUN_BYTES / 2:
                self._runs.append(self._saved(run.lazy()))
                self._held, self._bytes = [run.clear()], 0

    def finish(self) -> pl.LazyFrame:
        """The rows, without the keys. At least one batch, perhaps empty, must have been added."""
        if not self._runs:
            return self._sorted().drop(self._keys).lazy()
        runs = [*self._runs, self._saved(self._sorted().lazy())]
        while len(runs) > _RUNS_AT_ONCE:
            groups = [runs[at : at + _RUNS_AT_ONCE] for at in range(0, len(runs), _RUNS_AT_ONCE)]
            runs = [self._merged_on_disk(group) for group in groups]
        # The function holds the temporary files for as long as the frame lives.
        scratch = self._scratch
        return (
            self._merged(runs)
            .drop(self._keys)
            .map_batches(
                lambda batch: (batch, scratch)[0],
                predicate_pushdown=True,
                projection_pushdown=True,
                slice_pushdown=True,
                streamable=True,
            )
        )

    def _sorted(self) -> pl.DataFrame:
        return pl.concat(self._held).sort(self._keys, maintain_order=True).slice(0, self._limit)

    def _merged(self, runs: Sequence[str]) -> pl.LazyFrame:
        scans = [pl.scan_parquet(run, glob=False) for run in runs]
        merged = pl.merge_sorted(scans, self._keys, maintain_order=True)
        return merged if self._limit is None else merged.head(self._limit)

    def _merged_on_disk(self, runs: Sequence[str]) -> str:
        merged = self._saved(self._merged(runs))
        for run in runs:
            os.unlink(run)
        return merged

    def _saved(self, rows: pl.LazyFrame) -> str:
        path = self._scratch.path()
        rows.sink_parquet(path, compression="lz4", statistics=False, row_group_size=_BATCH_ROWS)
        return path
