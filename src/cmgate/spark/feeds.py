"""The two ways in which rows reach executors: Polars reads them there, or Spark hands them over."""

import os
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from cmgate.counting.local_engine import LocalRows
from cmgate.errors import DataError
from cmgate.spark import wire
from cmgate.spark.executor_errors import ScanError
from cmgate.spark.session import Session
from cmgate.spark.stream import Input, Stream
from cmgate.spark.tasks import Batches, opened, parcel, sent
from cmgate.tables.fragment import FrameFragment, Origin, unreadable
from cmgate.tables.table import Part, Table

TASK_ROWS = 25_000_000  # about a second's work for one core


@dataclass(frozen=True)
class CatalogueTable:
    name: str


class Scans(Input):
    """A table that cmgate's own readers opened. Executors run its scans, so the same rules hold."""

    def __init__(self, session: Session, table: Table) -> None:
        self.name, self.files, self.schema = table.name, table.files, table.schema
        self._session, self._table, self._local = session, table, LocalRows(table)

    def size(self, columns: Sequence[str]) -> int | None:
        return self._local.size(columns)

    def peek(self, columns: Sequence[str], rows: int) -> pl.DataFrame:
        return self._local.peek(columns, rows)

    def glimpses(self, columns: Sequence[str]) -> list[pl.DataFrame]:
        return self._local.glimpses(columns)

    def stream(self, columns: Sequence[str]) -> Stream:
        parts = self._table.parts(columns)
        self._table.verify(columns)
        schema = pl.Schema({name: self.schema[name] for name in columns})
        blame = partial(self._blame, columns)
        if self.files:
            scans = [pickle.dumps(share) for part in parts for share in _shares(part)]
            if not any(map(_reads_a_copy, scans)):
                numbers = self._session().range(len(scans), numPartitions=len(scans))
                return Stream(numbers, partial(_numbered, scans), schema, blame, len(scans))
        return Stream(self._upload(parts, columns), _uploaded, schema, blame)

    def _upload(self, parts: Sequence[Part], columns: Sequence[str]) -> DataFrame:
        """Rows that only the driver can read."""
        runs = (run for p in parts for run in p.frame.collect_batches(chunk_size=wire.BATCH_ROWS))
        try:
            parcels = [parcel(number, run) for number, run in enumerate(runs)]
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self._table.blame(columns, error) from error
        return sent(self._session(), parcels).repartition(max(len(parcels), 1), "number")

    def _blame(self, columns: Sequence[str], error: ScanError) -> DataError:
        if "No such file" in str(error):
            fix = "Every executor must see it at the same path: use shared storage, or --table."
            return unreadable(Origin(self.name, ""), error, fix)
        return self._table.blame(columns, error)


def _shares(part: Part) -> list[Part]:
    if part.rows is None or part.rows <= TASK_ROWS:
        return [part]
    shares = -(-part.rows // TASK_ROWS)
    ends = [part.rows * i // shares for i in range(shares + 1)]
    # The last has no end, so that rows beyond those promised are noticed.
    return [
        Part(part.frame.slice(a, b - a if b < part.rows else None), b - a)
        for a, b in pairwise(ends)
    ]


def _reads_a_copy(scan: bytes) -> bool:
    """Compressed or untidy text is scanned from the driver's own temporary folder."""
    return os.fsencode(os.path.join(tempfile.gettempdir(), "cmgate-")) in scan


def _numbered(scans: Sequence[bytes], batches: Batches) -> Iterator[Part]:
    return (pickle.loads(scans[i]) for batch in batches for i in batch["id"].to_pylist())


def _uploaded(batches: Batches) -> Iterator[Part]:
    return (Part(rows.lazy(), None) for _, rows in opened(batches))


class Frame(Input):
    """A Spark frame. Spark reads it, and passes just the columns in use as Arrow batches."""

    def __init__(self, frame: DataFrame, name: str) -> None:
        self.name, self._names = name, frame.columns
        # Spark reads dots and backticks in a name as syntax, ignores its case and lets it repeat.
        plain = frame.toDF(*(f"c{at}" for at in range(len(self._names))))
        self._frame = plain.select(
            *(
                plain[f.name] if _has_arrow_type(StructType([f])) else plain[f.name].cast("string")
                for f in plain.schema
            )
        )
        empty = pl.LazyFrame(_in_arrow(self._frame.schema).empty_table())
        self.schema = pl.Schema(FrameFragment(Origin(name, ""), empty, self._names).schema)

    def stream(self, columns: Sequence[str]) -> Stream:
        used = {f"c{at}": name for at, name in enumerate(self._names) if name in columns}
        frame, location = self._frame.select(*used), Origin(self.name, "")
        read = partial(_converted, location, _in_arrow(frame.schema), [*used.values()], columns)
        schema = pl.Schema({name: self.schema[name] for name in columns})
        return Stream(frame, read, schema, partial(unreadable, location, fix="Check its values."))


def _in_arrow(schema: StructType) -> pa.Schema:
    """With instants in UTC, whatever the session's time zone."""
    return to_arrow_schema(schema, timezone="UTC")


def _has_arrow_type(schema: StructType) -> bool:
    try:
        pl.DataFrame(_in_arrow(schema).empty_table())
    except (TypeError, pl.exceptions.PolarsError):
        return False
    return True


def _converted(
    location: Origin,
    arrow: pa.Schema,
    names: Sequence[str],
    columns: Sequence[str],
    batches: Batches,
) -> Iterator[Part]:
    for table in wire.gathered(batches):
        rows = pl.DataFrame(pl.from_arrow(table.cast(arrow), rechunk=False))
        yield FrameFragment(location, rows.lazy(), names).scan(columns)
