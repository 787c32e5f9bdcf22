"""Iceberg tables. PyIceberg plans the scan, and applies deletes and changes of schema."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow.parquet as pq
from polars.io.plugins import register_io_source
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import NestedField

from cmgate.errors import CmgateError, DataError, quoted
from cmgate.expressions.names import column
from cmgate.tables import table
from cmgate.tables.formats.detect import Reader
from cmgate.tables.fragment import Origin, shown, unreadable
from cmgate.tables.lakes.iceberg_files import TableFiles, current_metadata
from cmgate.tables.lakes.lake_fragment import LakeFile, LakeFragment, holds_times
from cmgate.tables.lakes.recognise import USE_SPARK, iceberg_root
from cmgate.tables.pruning import Pruning
from cmgate.tables.sizing import even_groups
from cmgate.tables.stores import open_file
from cmgate.tables.stores.store import Store

_ROWS_AT_ONCE = 2_000_000  # PyIceberg reads all the files that it is given, whole and at once
_UNSUPPORTED = re.compile(r"unsupported|not (yet )?support", re.I)


def open_iceberg(
    store: Store, origin: Origin, reader: Reader, pruning: Pruning
) -> Sequence[LakeFragment]:
    """`origin` is the table's folder, or the metadata file of one version."""
    try:
        path, metadata = current_metadata(store, origin)
        io = TableFiles(metadata.location, iceberg_root(store, origin.path))
        static = StaticTable(("cmgate",), metadata, path, io, NoopCatalog("cmgate"))
        tasks = list(static.scan().plan_files())
        _refuse_formats(tasks, origin)
        files = [_lake_file(task, io) for task in tasks]
        if store.remote and (partitions := _partitions(metadata, tasks)).width:
            files = pruning.kept(files, partitions)
        whole = LakeFragment(origin, files, _Scanner(metadata, io).scan, reader)
        return whole.split(table.PART_ROWS, 1)
    except CmgateError:
        raise
    except Exception as error:  # PyIceberg's errors have no common base
        if "equality deletes" in str(error):
            raise unreadable(
                origin, "it has equality deletes, which PyIceberg cannot apply", USE_SPARK
            ) from None
        unsupported = isinstance(error, NotImplementedError) or _UNSUPPORTED.search(str(error))
        fix = USE_SPARK if unsupported else "Check the Iceberg table's metadata folder."
        raise unreadable(origin, error, fix) from None


def _lake_file(task: FileScanTask, io: TableFiles) -> LakeFile:
    rows = task.file.record_count  # some writers give -1
    return LakeFile(
        io.path(task.file.file_path), max(rows, 1), rows > 0 and not task.delete_files, task
    )


def _refuse_formats(tasks: Sequence[FileScanTask], origin: Origin) -> None:
    if any(task.file.file_format.name == "AVRO" for task in tasks):
        raise DataError(
            f"{shown(origin)} keeps rows in Avro files, which PyIceberg cannot read. {USE_SPARK}"
        )


def _partitions(metadata: TableMetadata, tasks: Sequence[FileScanTask]) -> pl.DataFrame:
    """Each file's value of the columns that all files are partitioned by, as they are."""
    specs = {task.file.spec_id for task in tasks}
    if len(specs) != 1:
        return pl.DataFrame()
    types = _polars_schema(metadata)
    values = {}
    for at, field in enumerate(metadata.specs()[specs.pop()].fields):
        name = metadata.schema().find_column_name(field.source_id) or ""
        if isinstance(field.transform, IdentityTransform) and name in types:
            stored = pl.Series([task.file.partition[at] for task in tasks])
            if stored.dtype in (pl.Int64, pl.String) and types[name] != pl.Time:
                values[name] = stored.cast(types[name])
    return pl.DataFrame(values)


def _polars_schema(metadata: TableMetadata) -> pl.Schema:
    arrow = schema_to_pyarrow(metadata.schema(), include_field_ids=False)
    return pl.DataFrame(arrow.empty_table()).schema


@dataclass(frozen=True)
class _Scanner:
    """Reads files of one snapshot. It can be sent to a cluster's executors."""

    metadata: TableMetadata
    io: TableFiles

    def scan(self, files: Sequence[LakeFile]) -> pl.LazyFrame:
        return register_io_source(_Source(self, files), schema=_polars_schema(self.metadata))

    def read(self, files: Sequence[LakeFile], columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        schema = self.metadata.schema()
        fields = [field for field in schema.fields if field.name in columns]
        scan = ArrowScan(self.metadata, self.io, type(schema)(*fields), AlwaysTrue())
        types = _polars_schema(self.metadata)
        for group in even_groups(files, [file.rows for file in files], _ROWS_AT_ONCE):
            if timed := [field for field in fields if holds_times(types[field.name])]:
                for file in group:
                    self._refuse_far_times(file, timed)
            for batch in scan.to_record_batches([file.entry for file in group]):
                yield pl.DataFrame(batch).select(column(n).cast(types[n]) for n in columns)

    def _refuse_far_times(self, file: LakeFile, fields: Sequence[NestedField]) -> None:
        """Files that came from Hive hold INT96 times, which PyIceberg wraps around after 2262."""
        if file.entry.file.file_format.name != "PARQUET":
            return
        ids = {str(field.field_id).encode() for field in fields}
        mapped = (
            each
            for each in self.metadata.name_mapping() or ()
            if str(each.field_id).encode() in ids
        )
        names = {name for each in mapped for name in each.names}
        with open_file(file.path) as content:
            parquet = pq.ParquetFile(content, coerce_int96_timestamp_unit="us")
            for own in parquet.schema_arrow:
                if (own.metadata or {}).get(b"PARQUET:field_id") in ids:
                    names.add(own.name)
            leaves = (parquet.schema.column(at) for at in range(len(parquet.schema)))
            old = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
            for path in (path for path in old if path.partition(".")[0] in names):
                if any(map(_is_far, parquet.iter_batches(columns=[path]))):
                    raise DataError(
                        f"Column {quoted(path)} of {file.path} holds INT96 times outside the years"
                        f" 1678 to 2261, which PyIceberg misreads. {USE_SPARK}"
                    )


def _is_far(batch: Any) -> bool:
    times = pl.Series(batch.column(0))
    while isinstance(times.dtype, pl.List | pl.Struct):
        times = times.explode() if times.dtype == pl.List else times.struct[0]
    return times.dtype == pl.Datetime and not times.dt.year().is_between(1678, 2261).all()


@dataclass(frozen=True)
class _Source:
    """What Polars calls for the rows of some files."""

    scanner: _Scanner
    files: Sequence[LakeFile]

    def __call__(
        self, columns: list[str] | None, condition: pl.Expr | None, limit: int | None, _: Any
    ) -> Iterator[pl.DataFrame]:
        names = [field.name for field in self.scanner.metadata.schema().fields]
        wanted = names if columns is None else columns or names[:1]
        for rows in self.scanner.read(self.files, wanted):
            if limit is not None:
                rows = rows.head(limit)
                limit -= rows.height
            yield rows if condition is None else rows.filter(condition)
            if limit == 0:
                return
