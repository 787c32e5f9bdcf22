"""`Rows` on Spark. Each share of them is counted by the local engine, on an executor."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import polars as pl

from cmgate.counting.engine import Job, Join
from cmgate.counting.local_engine import LocalRows
from cmgate.counting.tally import Tallies
from cmgate.planning.score_scans import Ranking
from cmgate.spark import is_spark_frame, ranges
from cmgate.spark.executor_errors import ScanError, explaining
from cmgate.spark.feeds import CatalogueTable, Frame, Scans
from cmgate.spark.join import Joined
from cmgate.spark.session import Session
from cmgate.spark.stream import Filtered, Input, Read, Stream
from cmgate.spark.tasks import Batches, tallied
from cmgate.storage.redaction import redact
from cmgate.tables.formats.in_memory import FRAME
from cmgate.tables.open_table import open_table
from cmgate.tables.table import Part


@dataclass(frozen=True, eq=False)
class SparkRows:
    input: Input
    delimited: bool = False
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

    def size(self, columns: Sequence[str]) -> int | None:
        return self.input.size(self._some(columns))

    def peek(self, columns: Sequence[str], rows: int) -> pl.DataFrame:
        return self.input.peek(self._some(columns), rows)

    def glimpses(self, columns: Sequence[str]) -> list[pl.DataFrame]:
        return self.input.glimpses(self._some(columns))

    def where(self, condition: pl.Expr) -> Self:
        return replace(self, input=Filtered(self.input, condition))

    def join(self, other: Self, join: Join) -> Self:
        return replace(self, input=Joined(self.input, other.input, join))

    def fold(self, columns: Sequence[str], job: Job, filters: Sequence[pl.Expr] = ()) -> Tallies:
        return self._fold(self.input.stream(self._some(columns)), job)

    def rank(self, ranking: Ranking) -> Tallies:
        stream = self.input.stream(ranking.reads)
        with explaining(self.name, stream.blame):
            return ranges.rank(stream, self.size(ranking.reads), ranking, self._fold)

    def _fold(self, stream: Stream, job: Job) -> Tallies:
        with explaining(self.name, stream.blame):
            work = partial(_counted, self.name, stream.read, job)
            found = tallied(stream.frame, work, stream.tasks)
        # Spark runs no task on a table without rows.
        return found or job(pl.LazyFrame(schema=stream.schema))

    def _some(self, columns: Sequence[str]) -> list[str]:
        """Rows without any column could not be counted."""
        return list(dict.fromkeys(columns)) or self.schema.names()[:1]


def open_spark(
    session: Session, data: Any, wanted: Collection[str], encoding: str | None, tags: bool = False
) -> SparkRows:
    if isinstance(data, CatalogueTable):
        name = redact(data.name)
        with explaining(name):
            return SparkRows(Frame(session().table(data.name), name))
    if is_spark_frame(data):
        with explaining(FRAME.name):
            return SparkRows(Frame(data, FRAME.name))
    table = open_table(data, wanted, encoding, tags)
    return SparkRows(Scans(session, table), table.delimited)


@dataclass(frozen=True, eq=False)
class _Share:
    """One part as a whole `Table`. The driver has verified its files, and knows their names."""

    name: str
    part: Part
    files: Sequence[str] = ()
    seekable: bool = False
    delimited: bool = False
    parquet_files: int = 0

    @property
    def schema(self) -> pl.Schema:
        return self.part.frame.collect_schema()

    def parts(self, columns: Sequence[str]) -> list[Part]:
        return [self.part]

    def verify(self, columns: Sequence[str], filters: Sequence[pl.Expr] = ()) -> None:
        pass

    def blame(self, columns: Sequence[str], error: BaseException) -> ScanError:
        return ScanError(redact(str(error)))


def _counted(name: str, read: Read, job: Job, batches: Batches) -> Iterator[Tallies]:
    for part in read(batches):
        share = _Share(name, part)
        yield LocalRows(share).fold(share.schema.names(), job)
