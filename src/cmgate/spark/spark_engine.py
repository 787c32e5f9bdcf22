"""`Rows` on Spark. Each share of them is counted by the local engine, on an executor."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import polars as pl

from cmgate.counting.engine import SCANNED, Job, Join, Repeats
from cmgate.counting.tally import Tallies
from cmgate.planning.score_scans import Ranking
from cmgate.spark import CatalogueTable, is_spark_frame, ranges
from cmgate.spark.executor_errors import ScanError, explaining
from cmgate.spark.frames import FrameInput
from cmgate.spark.join import Joined, find_repeats
from cmgate.spark.scans import ScanInput
from cmgate.spark.session import Session
from cmgate.spark.stream import Input, Read, Step, Stream, Transformed, filtered
from cmgate.spark.tasks import Batches, fetched, tallied
from cmgate.storage.redaction import redact
from cmgate.tables.formats.in_memory import FRAME
from cmgate.tables.formats.options import ReadOptions
from cmgate.tables.open_table import open_table
from cmgate.tables.table import Table

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class SparkRows:
    input: Input
    opened: tuple[Input, ...]  # the tables that the rows come from, before any step
    table: Table | None = None  # the first of them, if cmgate's own readers opened it
    parquet_files: int = 0

    @property
    def name(self) -> str:
        return self.input.name

    @property
    def files(self) -> Sequence[str]:
        return self.input.files

    @property
    def schema(self) -> pl.Schema:
        return self.input.schema

    @property
    def delimited(self) -> bool:
        return self.table is not None and self.table.delimited

    @property
    def unread_files(self) -> int:
        return self.table.unread_files if self.table else 0

    def class_names(self, column: str) -> tuple[str, ...]:
        return self.table.class_names(column) if self.table else ()

    def size(self, columns: Sequence[str]) -> int | None:
        return self.input.size(self._some(columns))

    def peek(self, columns: Sequence[str], rows: int) -> pl.DataFrame:
        return self.input.peek(self._some(columns), rows)

    def glimpses(self, columns: Sequence[str]) -> list[pl.DataFrame]:
        return self.input.glimpses(self._some(columns))

    def where(self, condition: pl.Expr) -> Self:
        return replace(self, input=filtered(self.input, condition))

    def transformed(self, step: Step, reads: Sequence[str]) -> Self:
        return replace(self, input=Transformed(self.input, step, reads))

    def join(self, other: Self, join: Join) -> Self:
        joined = Joined(self.input, other.input, join)
        return replace(self, input=joined, opened=(*self.opened, *other.opened))

    def repeats(self, ids: Sequence[pl.Expr], filters: Sequence[pl.Expr] = ()) -> Repeats:
        found = find_repeats(self.input, ids, filters)
        self._confirm_unchanged()
        return found

    def fold(self, columns: Sequence[str], job: Job, filters: Sequence[pl.Expr] = ()) -> Tallies:
        with self._scanning(columns) as stream:
            return _fold(stream, job)

    def gather(
        self, columns: Sequence[str], job: Callable[[pl.LazyFrame], Iterator[Item]]
    ) -> Iterator[Item]:
        with self._scanning(columns) as stream:
            yield from fetched(stream.frame, partial(_gathered, stream.read, job))

    def rank(self, ranking: Ranking) -> Tallies:
        with self._scanning(ranking.reads) as stream:
            return ranges.rank(stream, self.size(ranking.reads), ranking, _fold)

    @contextmanager
    def _scanning(self, columns: Sequence[str]) -> Iterator[Stream]:
        stream = self.input.stream(self._some(columns))
        with explaining(self.name, stream.blame):
            yield stream
        self._confirm_unchanged()

    def _confirm_unchanged(self) -> None:
        for each in self.opened:
            each.confirm_unchanged()

    def _some(self, columns: Sequence[str]) -> list[str]:
        """Rows without any column could not be counted."""
        return list(dict.fromkeys(columns)) or self.schema.names()[:1]


def open_spark(
    session: Session,
    data: Any,
    wanted: Collection[str],
    options: ReadOptions | None = None,
) -> SparkRows:
    if not (isinstance(data, CatalogueTable) or is_spark_frame(data)):
        table = open_table(data, wanted, options)
        scans = ScanInput(session, table)
        return SparkRows(scans, (scans,), table)
    in_catalogue = isinstance(data, CatalogueTable)
    name = redact(data.name) if in_catalogue else FRAME.name
    with explaining(name):
        frame = FrameInput(session().table(data.name) if in_catalogue else data, name, wanted)
    return SparkRows(frame, (frame,))


def _fold(stream: Stream, job: Job) -> Tallies:
    found = tallied(stream.frame, partial(_counted, stream.read, job), stream.tasks)
    # Spark runs no task on a table without rows.
    return found or job(pl.LazyFrame(schema=stream.schema))


def _counted(read: Read, job: Job, batches: Batches) -> Iterator[Tallies]:
    for part in read(batches):
        tallies = job(part.frame)
        scanned = tallies[SCANNED].frame.item() if SCANNED in tallies else part.rows
        if part.rows not in (None, scanned):
            raise ScanError(f"its footers promise {part.rows:,} rows, but a scan found {scanned:,}")
        yield tallies


def _gathered(
    read: Read, job: Callable[[pl.LazyFrame], Iterator[Item]], batches: Batches
) -> Iterator[Item]:
    return (item for part in read(batches) for item in job(part.frame))
