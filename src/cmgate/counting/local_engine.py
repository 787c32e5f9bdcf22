"""The engine for one machine: Polars streams through a table, part by part."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from cmgate.counting.engine import SCANNED, Job, Join, Progress, RepeatedIds, Repeats
from cmgate.counting.ranking import sweep_ranges
from cmgate.counting.repeats import find_repeats
from cmgate.counting.tally import Tallies, merge
from cmgate.errors import DataError
from cmgate.planning.plan import columns_of
from cmgate.planning.score_scans import Ranking
from cmgate.tables.open_table import open_table
from cmgate.tables.table import Part, Table

_GLIMPSES, _GLIMPSE_ROWS = 3, 10_000


@dataclass(frozen=True, eq=False)
class _Step:
    """A filter, a transformation or a join, applied to each part."""

    apply: Callable[[pl.LazyFrame, bool], pl.LazyFrame]  # the rows, and whether they are few
    reads: Sequence[str]
    adds: Mapping[str, pl.DataType] = field(default_factory=dict)
    is_join: bool = False  # which keeps each row once, and can be skipped if its columns are


@dataclass(frozen=True, eq=False)
class LocalRows:
    table: Table
    progress: Progress | None = None
    steps: tuple[_Step, ...] = ()

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def files(self) -> Sequence[str]:
        return self.table.files

    @property
    def delimited(self) -> bool:
        return self.table.delimited

    @property
    def parquet_files(self) -> int:
        return 0 if self.steps else self.table.parquet_files

    @property
    def schema(self) -> pl.Schema:
        added = {name: dtype for step in self.steps for name, dtype in step.adds.items()}
        return pl.Schema({**self.table.schema, **added})

    def size(self, columns: Sequence[str]) -> int | None:
        return _size(self._parts(columns))

    def peek(self, columns: Sequence[str], rows: int) -> pl.DataFrame:
        with self._blaming(columns):
            return self.frame(columns).head(rows).collect(engine="streaming")

    def glimpses(self, columns: Sequence[str]) -> list[pl.DataFrame]:
        parts = self._parts(columns)
        places = [(parts[0], 0)]
        if (size := _size(parts)) and size > _GLIMPSES * _GLIMPSE_ROWS and self.table.seekable:
            middle, last = parts[len(parts) // 2], parts[-1]
            places += [
                (middle, (middle.rows or 0) // 2),
                (last, max((last.rows or 0) - _GLIMPSE_ROWS, 0)),
            ]
        length = _GLIMPSES * _GLIMPSE_ROWS // len(places)
        with self._blaming(columns):
            runs = [part.frame.slice(start, length).collect() for part, start in places]
            return [self._stepped(run.lazy(), columns, few=True).collect() for run in runs]

    def where(self, condition: pl.Expr) -> Self:
        step = _Step(lambda frame, _: frame.filter(condition), columns_of([condition]))
        return replace(self, steps=(*self.steps, step))

    def transformed(
        self, step: Callable[[pl.LazyFrame], pl.LazyFrame], reads: Sequence[str]
    ) -> Self:
        before = {name: self.schema[name] for name in reads}
        after = step(pl.LazyFrame(schema=before)).collect_schema()
        adds = {name: dtype for name, dtype in after.items() if before.get(name) != dtype}
        return replace(self, steps=(*self.steps, _Step(lambda rows, _: step(rows), reads, adds)))

    def repeats(self, ids: Sequence[pl.Expr], filters: Sequence[pl.Expr] = ()) -> Repeats:
        reads = columns_of([*ids, *filters])
        with self._blaming(reads):
            rows = self.frame(reads)
            return find_repeats(rows.filter(filters) if filters else rows, ids)

    def join(self, other: Self, join: Join) -> Self:
        ids = [f"cmgate:id{i}" for i in range(len(join.left))]
        needed = columns_of([*join.right, *join.take.values(), join.latest])
        with other._blaming(needed):
            other.table.verify(other._stored(needed))
            right = _one_row_per_id(other.frame(needed), join, ids)

        def apply(frame: pl.LazyFrame, few: bool) -> pl.LazyFrame:
            """Polars hashes one side whole, which for a scan must be the one in memory."""
            keyed = frame.with_columns(**dict(zip(ids, join.left, strict=True)))
            return keyed.drop(join.take, strict=False).join(
                right.lazy(), on=ids, how="left", build_side="force_left" if few else "force_right"
            )

        step = _Step(apply, columns_of(join.left), right.drop(ids).schema, is_join=True)
        return replace(self, steps=(*self.steps, step))

    def fold(self, columns: Sequence[str], job: Job, filters: Sequence[pl.Expr] = ()) -> Tallies:
        parts = self._parts(columns)
        whole = all(step.is_join for step in self.steps)
        tallies: Tallies = {}
        done = 0
        with self._blaming(columns):
            joined = {name for step in self.steps for name in step.adds}
            own = [each for each in filters if joined.isdisjoint(columns_of([each]))]
            self.table.verify(self._stored(columns), own)
            for part in parts:
                if self.progress:
                    self.progress(done, _size(parts))
                counted = job(self._stepped(part.frame, columns))
                if whole and part.rows is not None and SCANNED in counted:
                    self._confirm(part.rows, counted[SCANNED].frame.item())
                tallies = merge(tallies, counted)
                done += part.rows or 0
        return tallies

    def rank(self, ranking: Ranking) -> Tallies:
        reads = ranking.reads
        frames = [ranking.rows(self._stepped(part.frame, reads)) for part in self._parts(reads)]
        with self._blaming(reads):
            return sweep_ranges(frames, ranking, self.size(reads))

    def frame(self, columns: Sequence[str]) -> pl.LazyFrame:
        """All rows as one lazy frame."""
        return pl.concat([self._stepped(part.frame, columns) for part in self._parts(columns)])

    def _route(self, columns: Sequence[str]) -> tuple[list[str], list[_Step]]:
        """The table's own columns that these are made from, and the steps that make them."""
        needed, steps = list(columns), []
        for step in reversed(self.steps):
            if not (step.is_join and step.adds.keys().isdisjoint(needed)):
                needed = [name for name in needed if name not in step.adds] + list(step.reads)
                steps.append(step)
        return list(dict.fromkeys(needed)) or self.table.schema.names()[:1], steps[::-1]

    def _stored(self, columns: Sequence[str]) -> list[str]:
        return self._route(columns)[0]

    def _parts(self, columns: Sequence[str]) -> list[Part]:
        return self.table.parts(self._stored(columns))

    def _stepped(
        self, frame: pl.LazyFrame, columns: Sequence[str], few: bool = False
    ) -> pl.LazyFrame:
        steps = self._route(columns)[1]
        for step in steps:
            frame = step.apply(frame, few)
        return frame.select(pl.selectors.by_name(columns)) if steps and columns else frame

    def _confirm(self, promised: int, scanned: int) -> None:
        if promised != scanned:
            raise DataError(
                f"{self.name} is damaged, or changed while it was read: its footers promise"
                f" {promised:,} rows, but the scan found {scanned:,}. Write it again."
            )

    @contextmanager
    def _blaming(self, columns: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self.table.blame(self._stored(columns), error) from error


def open_local(
    data: object,
    wanted: Collection[str],
    encoding: str | None,
    progress: Progress | None = None,
    tags: bool = False,
) -> LocalRows:
    return LocalRows(open_table(data, wanted, encoding, tags), progress)


def _size(parts: Sequence[Part]) -> int | None:
    sizes = [part.rows for part in parts if part.rows is not None]
    return sum(sizes) if len(sizes) == len(parts) else None


def _one_row_per_id(frame: pl.LazyFrame, join: Join, ids: Sequence[str]) -> pl.DataFrame:
    columns = dict(zip(ids, join.right, strict=True)) | dict(join.take)
    if join.latest is None:
        frame = frame.select(**columns).drop_nulls(ids)
    else:
        when = pl.col("cmgate:latest")
        frame = frame.select(join.latest.alias("cmgate:latest"), **columns).drop_nulls(ids)
        frame = frame.filter(when.eq_missing(when.max().over(ids))).drop("cmgate:latest").unique()
    right = frame.collect(engine="streaming")
    if right.select(ids).n_unique() < right.height:
        repeated = right.select(ids).filter(pl.struct(ids).is_duplicated()).unique().sort(ids)
        raise RepeatedIds(repeated.height, repeated.row(0))
    return right
