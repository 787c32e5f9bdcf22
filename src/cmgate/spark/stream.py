"""Rows on their way through executors, and the tables that they come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl
from pyspark.sql import DataFrame

from cmgate.planning.plan import columns_of
from cmgate.spark.executor_errors import Blame, explaining
from cmgate.spark.tasks import Batches, run
from cmgate.spark.versions import collected
from cmgate.spark.wire import Wire
from cmgate.tables.table import Part

Read = Callable[[Batches], Iterator[Part]]
Step = Callable[[pl.LazyFrame], pl.LazyFrame]
_GLIMPSE_ROWS = 30_000


@dataclass(frozen=True, eq=False)
class Stream:
    """A Spark frame, and how an executor turns a task's batches of it into shares of the rows."""

    frame: DataFrame
    read: Read
    schema: pl.Schema
    blame: Blame
    tasks: int | None = None  # None where Spark decides

    def then(self, step: Step) -> "Stream":
        schema = step(pl.LazyFrame(schema=self.schema)).collect_schema()
        return replace(self, read=partial(_stepped, self.read, step), schema=schema)

    def exposed(self, prefix: str) -> tuple[DataFrame, Wire]:
        """The rows themselves as a Spark frame, for Spark to join or compare."""
        wire = Wire(self.schema, prefix)
        return run(self.frame, partial(_encoded, self.read, wire), wire.spark_schema), wire


def _stepped(read: Read, step: Step, batches: Batches) -> Iterator[Part]:
    return (Part(step(part.frame), None) for part in read(batches))


def _encoded(read: Read, wire: Wire, batches: Batches) -> Batches:
    return wire.encode(part.frame for part in read(batches))


class Input(ABC):
    """A table that Spark can stream. Its methods mean what those of `Rows` do."""

    name: str
    files: Sequence[str] = ()
    schema: pl.Schema

    @abstractmethod
    def stream(self, columns: Sequence[str]) -> Stream:
        """All rows, with just these columns, of which there is at least one."""

    def size(self, columns: Sequence[str]) -> int | None:
        return None

    def peek(self, columns: Sequence[str], rows: int) -> pl.DataFrame:
        """Right wherever a row of the stream's Spark frame is a row of the table."""
        stream = self.stream(columns)
        with explaining(self.name, stream.blame):
            first = collected(stream.frame.limit(rows))
        frames = [part.frame for part in stream.read(iter(first.to_batches()))]
        return pl.concat([pl.LazyFrame(schema=stream.schema), *frames]).collect()

    def glimpses(self, columns: Sequence[str]) -> list[pl.DataFrame]:
        return [self.peek(columns, _GLIMPSE_ROWS)]

    def confirm_unchanged(self) -> None:  # noqa: B027
        """Raise DataError if what is stored is not what it was when it was opened."""


class Transformed(Input):
    """The rows after a step that needs `reads`, and may add columns and drop or repeat rows."""

    def __init__(self, before: Input, step: Step, reads: Sequence[str]) -> None:
        self.name, self.files = before.name, before.files
        self._before, self._step, self._step_reads = before, step, reads
        read = pl.LazyFrame(schema={name: before.schema[name] for name in reads})
        self.schema = pl.Schema({**before.schema, **step(read).collect_schema()})

    def stream(self, columns: Sequence[str]) -> Stream:
        return self._before.stream(self._reads(columns)).then(partial(_after, self._step, columns))

    def size(self, columns: Sequence[str]) -> int | None:
        return self._before.size(self._reads(columns))

    def peek(self, columns: Sequence[str], rows: int) -> pl.DataFrame:
        stream = self.stream(columns)
        with explaining(self.name, stream.blame):
            frame, wire = stream.exposed("c")
            return wire.decode(collected(frame.limit(rows)))

    def glimpses(self, columns: Sequence[str]) -> list[pl.DataFrame]:
        runs = self._before.glimpses(self._reads(columns))
        return [_after(self._step, columns, run.lazy()).collect() for run in runs]

    def _reads(self, columns: Sequence[str]) -> list[str]:
        stored = (name for name in columns if name in self._before.schema)
        return list(dict.fromkeys([*stored, *self._step_reads]))


def filtered(whole: Input, condition: pl.Expr) -> Input:
    return Transformed(whole, partial(_kept, condition), columns_of([condition]))


def _kept(condition: pl.Expr, frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.filter(condition)


def _after(step: Step, columns: Sequence[str], frame: pl.LazyFrame) -> pl.LazyFrame:
    return step(frame).select(pl.selectors.by_name(columns))
