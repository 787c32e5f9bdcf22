"""A table that cmgate's own readers opened. Executors run its scans, so the same rules hold."""

import pickle
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl
from pyspark import cloudpickle
from pyspark.sql import DataFrame

from cmgate.counting.local_engine import LocalRows
from cmgate.errors import CmgateError
from cmgate.spark import wire
from cmgate.spark.executor_errors import ScanError
from cmgate.spark.session import Session, cores
from cmgate.spark.stream import Input, Stream
from cmgate.spark.tasks import Batches, opened, parcel, sent
from cmgate.tables.fragment import Origin, unreadable
from cmgate.tables.table import Part, Table

TASK_ROWS = 25_000_000  # about a second's work for one core


class ScanInput(Input):
    def __init__(self, session: Session, table: Table) -> None:
        self.name, self.files, self.schema = table.name, table.files, table.schema
        self._session, self._table, self._local = session, table, LocalRows(table)

    def size(self, columns: Sequence[str]) -> int | None:
        return self._local.size(columns)

    def peek(self, columns: Sequence[str], rows: int) -> pl.DataFrame:
        return self._local.peek(columns, rows)

    def glimpses(self, columns: Sequence[str]) -> list[pl.DataFrame]:
        return self._local.glimpses(columns)

    def confirm_unchanged(self) -> None:
        self._table.confirm_unchanged()

    def stream(self, columns: Sequence[str]) -> Stream:
        parts = self._table.parts(columns)
        self._table.verify(columns)
        schema = pl.Schema({name: self.schema[name] for name in columns})
        blame = partial(self._blame, columns)
        if not self._table.is_shared:
            return Stream(self._upload(parts, columns), _uploaded, schema, blame)
        session = self._session()
        shares = self._table.shares(columns, TASK_ROWS, cores(session))
        scans = [cloudpickle.dumps(share) for share in shares]  # type: ignore[no-untyped-call]
        numbers = session.range(len(scans), numPartitions=len(scans))
        return Stream(numbers, partial(_numbered, scans), schema, blame, len(scans))

    def _upload(self, parts: Sequence[Part], columns: Sequence[str]) -> DataFrame:
        """Rows that only the driver can read."""
        runs = (run for p in parts for run in p.frame.collect_batches(chunk_size=wire.BATCH_ROWS))
        try:
            parcels = [parcel(number, run) for number, run in enumerate(runs)]
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self._table.blame(columns, error) from None
        return sent(self._session(), parcels)

    def _blame(self, columns: Sequence[str], error: ScanError) -> CmgateError:
        self.confirm_unchanged()
        if "No such file" in str(error):
            fix = "Every executor must see it at the same path: use shared storage, or --table."
            return unreadable(Origin(self.name, ""), error, fix)
        return self._table.blame(columns, error)


def _numbered(scans: Sequence[bytes], batches: Batches) -> Iterator[Part]:
    return (pickle.loads(scans[i]) for batch in batches for i in batch["id"].to_pylist())


def _uploaded(batches: Batches) -> Iterator[Part]:
    return (Part(rows.lazy(), None) for _, rows in opened(batches))
