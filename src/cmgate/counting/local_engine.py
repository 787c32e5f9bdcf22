"""The engine for one machine: Polars streams through a table, part by part."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import accumulate, pairwise
from typing import Self

import polars as pl

from cmgate.counting.engine import SCANNED, Item, Job, Join, Progress, Repeats
from cmgate.counting.lookup import Lookup
from cmgate.counting.ranking import sweep_ranges
from cmgate.counting.repeats import find_repeats
from cmgate.counting.tally import Tallies, merge
from cmgate.errors import DataError
from cmgate.planning.added_columns import added_column
from cmgate.planning.plan import columns_of
from cmgate.planning.score_scans import Ranking
from cmgate.tables.formats.options import ReadOptions
from cmgate.tables.open_table import open_table
from cmgate.tables.table import Part, Table

_GLIMPSES, _GLIMPSE_ROWS = 3, 10_000
_PLACE = added_column("place")


@dataclass(frozen=True, eq=False)
class _Step:
    """A filter, a transformation or a join, applied to each part."""

    # From the rows, and whether they are few. A large join gives its rows in several frames.
    apply: Callable[[pl.LazyFrame, bool], Iterable[pl.LazyFrame]]
    reads: Sequence[str]
    adds: Mapping[str, pl.DataType] = field(default_factory=dict)
    is_join: bool = False  # which keeps each row once, and can be skipped if its columns are


@dataclass(frozen=True, eq=False)
class _Aligned:
    """The columns that joins added, in memory and in the order of the table's rows."""

    columns: pl.DataFrame = field(default_factory=pl.DataFrame)  # in narrow types
    schema: Mapping[str, pl.DataType] = field(default_factory=dict)
    unique_id: Sequence[pl.Expr] = ()  # the id of the join, if it was seen not to repeat

    def beside(self, parts: Sequence[Part], wanted: Sequence[str]) -> list[Part]:
        names = [name for name in wanted if name in self.schema]
        columns = self.columns[names]
        widened, start = [], 0
        for part in parts:
            assert part.rows is not None
            own = part.frame.drop(pl.selectors.by_name(names, require_all=False))
            added = columns.slice(start, part.rows).lazy()
            both = pl.concat([own, added], how="horizontal").select(pl.selectors.by_name(wanted))
            widened.append(Part(both.cast({n: self.schema[n] for n in names}), part.rows))
            start += part.rows
        return widened


@dataclass(frozen=True, eq=False)
class LocalRows:
    table: Table
    progress: Progress | None = None
    steps: tuple[_Step, ...] = ()
    aligned: _Aligned = field(default_factory=_Aligned)  # before any step
    joined_class_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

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
        return 0 if self.steps or self.aligned.schema else self.table.parquet_files

    @property
    def schema(self) -> pl.Schema:
        added = {name: dtype for step in self.steps for name, dtype in step.adds.items()}
        return pl.Schema({**self.table.schema, **self.aligned.schema, **added})

    @property
    def unread_files(self) -> int:
        return self.table.unread_files

    def class_names(self, column: str) -> tuple[str, ...]:
        is_own = column not in self.aligned.schema and all(column not in s.adds for s in self.steps)
        return self.table.class_names(column) if is_own else self.joined_class_names.get(column, ())

    def size(self, columns: Sequence[str]) -> int | None:
        return _size(self._parts(columns))

    def peek(self, columns: Sequence[str], rows: int) -> pl.DataFrame:
        with self._blaming(columns):
            steps = self._route(columns)[1]
            if not steps or not all(step.is_join for step in steps):
                return self.frame(columns).head(rows).collect(engine="streaming")
            first = pl.concat(part.frame for part in self._parts(columns)).head(rows)
            return self._few([first.collect(engine="streaming")], columns)[0]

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
            return self._few(runs, columns)

    def where(self, condition: pl.Expr) -> Self:
        step = _Step(lambda frame, _: [frame.filter(condition)], columns_of([condition]))
        return replace(self, steps=(*self.steps, step))

    def transformed(
        self, step: Callable[[pl.LazyFrame], pl.LazyFrame], reads: Sequence[str]
    ) -> Self:
        before = {name: self.schema[name] for name in reads}
        after = step(pl.LazyFrame(schema=before)).collect_schema()
        adds = {name: dtype for name, dtype in after.items() if before.get(name) != dtype}
        steps = (*self.steps, _Step(lambda frame, _: [step(frame)], reads, adds))
        return replace(self, steps=steps, aligned=replace(self.aligned, unique_id=()))

    def repeats(self, ids: Sequence[pl.Expr], filters: Sequence[pl.Expr] = ()) -> Repeats:
        reads = columns_of([*ids, *filters])
        known = self.aligned.unique_id
        if len(known) == len(ids) and all(a.meta.eq(b) for a, b in zip(known, ids, strict=True)):
            return Repeats(0, 0, pl.DataFrame({"id": []}))
        with self._scanning(reads):
            rows = self.frame(reads)
            return find_repeats(rows.filter(filters) if filters else rows, ids)

    def join(self, other: Self, join: Join) -> Self:
        needed = columns_of([*join.right, *join.take.values(), join.latest])
        with other._scanning(needed):
            other.table.verify(other._stored(needed))
            lookup = Lookup.of(other.frame(needed), join)
        copied = {name: columns_of([e]) for name, e in join.take.items() if e.meta.is_column()}
        names = {name: other.class_names(roots[0]) for name, roots in copied.items()}
        names = {**self.joined_class_names, **names}
        return replace(self._joined(lookup), joined_class_names=names)

    def _joined(self, lookup: Lookup) -> Self:
        reads = columns_of(lookup.join.left)
        # Only files are sure to give their rows in the same order to every scan.
        in_order = self.table.parquet_files and not self.steps
        if not (in_order and lookup.suits_aligning(self.size(reads) or 0)):
            step = _Step(lookup.joined, reads, lookup.adds, is_join=True)
            return replace(self, steps=(*self.steps, step))
        with self._scanning(reads):
            self.table.verify(self._stored(reads))
            columns, is_unique = lookup.aligned(self.frame(reads))
        self._confirm(self.size(reads) or 0, columns.height)
        earlier = [each for each in self.aligned.columns if each.name not in lookup.adds]
        schema = {**self.aligned.schema, **lookup.adds}
        unique_id = lookup.join.left if is_unique and lookup.adds.keys().isdisjoint(reads) else ()
        return replace(self, aligned=_Aligned(columns.with_columns(earlier), schema, unique_id))

    def fold(self, columns: Sequence[str], job: Job, filters: Sequence[pl.Expr] = ()) -> Tallies:
        parts = self._parts(columns)
        whole = all(step.is_join for step in self.steps)
        tallies: Tallies = {}
        done = 0
        with self._scanning(columns):
            joined = {*self.aligned.schema, *(name for step in self.steps for name in step.adds)}
            own = [each for each in filters if joined.isdisjoint(columns_of([each]))]
            self.table.verify(self._stored(columns), own)
            for part in parts:
                if self.progress:
                    self.progress(done, _size(parts))
                counted: Tallies = reduce(merge, map(job, self._stepped(part.frame, columns)))
                if whole and part.rows is not None and SCANNED in counted:
                    self._confirm(part.rows, counted[SCANNED].frame.item())
                tallies = merge(tallies, counted)
                done += part.rows or 0
        return tallies

    def gather(
        self, columns: Sequence[str], job: Callable[[pl.LazyFrame], Iterator[Item]]
    ) -> Iterator[Item]:
        with self._scanning(columns):
            self.table.verify(self._stored(columns))
            for frame in self._frames(columns):
                yield from job(frame)

    def rank(self, ranking: Ranking) -> Tallies:
        reads = ranking.reads
        frames = [ranking.rows(frame) for frame in self._frames(reads)]
        with self._scanning(reads):
            return sweep_ranges(frames, ranking, self.size(reads))

    def frame(self, columns: Sequence[str]) -> pl.LazyFrame:
        """All rows as one lazy frame."""
        return pl.concat(self._frames(columns))

    def _frames(self, columns: Sequence[str]) -> list[pl.LazyFrame]:
        parts = self._parts(columns)
        return [frame for part in parts for frame in self._stepped(part.frame, columns)]

    def _few(self, runs: Sequence[pl.DataFrame], columns: Sequence[str]) -> list[pl.DataFrame]:
        """Short runs of stored rows after the steps, which they take together."""
        if not self._route(columns)[1]:
            return list(runs)
        starts = [0, *accumulate(run.height for run in runs)]
        frames = [pl.concat(runs).with_row_index(_PLACE).lazy()]
        for step in self._route(columns)[1]:
            frames = [after for frame in frames for after in step.apply(frame, True)]
        rows = pl.concat(frame.collect() for frame in frames).sort(_PLACE, maintain_order=True)
        return [
            rows.filter(pl.col(_PLACE).is_between(start, end, closed="left"))[list(columns)]
            for start, end in pairwise(starts)
        ]

    def _route(self, columns: Sequence[str]) -> tuple[list[str], list[_Step]]:
        """The table's own columns that these are made from, and the steps that make them."""
        needed, steps = list(columns), []
        for step in reversed(self.steps):
            if not (step.is_join and step.adds.keys().isdisjoint(needed)):
                needed = [name for name in needed if name not in step.adds] + list(step.reads)
                steps.append(step)
        return list(dict.fromkeys(needed)) or self.table.schema.names()[:1], steps[::-1]

    def _stored(self, columns: Sequence[str]) -> list[str]:
        own = [name for name in self._route(columns)[0] if name not in self.aligned.schema]
        return own or self.table.schema.names()[:1]

    def _parts(self, columns: Sequence[str]) -> list[Part]:
        parts, wanted = self.table.parts(self._stored(columns)), self._route(columns)[0]
        is_own = self.aligned.schema.keys().isdisjoint(wanted)
        return parts if is_own else self.aligned.beside(parts, wanted)

    def _stepped(self, frame: pl.LazyFrame, columns: Sequence[str]) -> list[pl.LazyFrame]:
        frames, steps = [frame], self._route(columns)[1]
        for step in steps:
            frames = [after for each in frames for after in step.apply(each, False)]
        wanted = pl.selectors.by_name(columns)
        return [each.select(wanted) for each in frames] if steps and columns else frames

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
            # Polars' own text may hold a signed address.
            raise self.table.blame(self._stored(columns), error) from None

    @contextmanager
    def _scanning(self, columns: Sequence[str]) -> Iterator[None]:
        """For reads whose rows count: all must come from one version of the files."""
        with self._blaming(columns):
            yield
        self.table.confirm_unchanged()


def open_local(
    data: object,
    wanted: Collection[str],
    options: ReadOptions | None,
    progress: Progress | None = None,
) -> LocalRows:
    return LocalRows(open_table(data, wanted, options), progress)


def _size(parts: Sequence[Part]) -> int | None:
    sizes = [part.rows for part in parts if part.rows is not None]
    return sum(sizes) if len(sizes) == len(parts) else None
