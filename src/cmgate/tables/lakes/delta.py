"""Delta tables: deltalake reads the log, and Polars the files."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from urllib.parse import unquote

import deltalake
import polars as pl

from cmgate.errors import DataError
from cmgate.expressions.names import column
from cmgate.tables.formats.detect import Reader
from cmgate.tables.fragment import READ_ERRORS, Origin, shown, unreadable
from cmgate.tables.lakes.lake_fragment import LakeFile, LakeFragment
from cmgate.tables.lakes.recognise import DELTA, USE_SPARK
from cmgate.tables.pruning import Pruning
from cmgate.tables.stores.store import Store

_UNSUPPORTED = re.compile(r"unsupported|not (yet )?support|unknown.*feature", re.I)
_BYTES_A_ROW = 10  # a guess, for a file whose rows the log does not count
_POSITION = "=position"  # no column of a Delta table without column mapping has an =
# A file keeps the types and fields that the table had when it was written.
_OLDER_TYPES = pl.ScanCastOptions(
    integer_cast="upcast",
    float_cast="upcast",
    datetime_cast=["nanosecond-downcast", "millisecond-upcast", "convert-timezone"],
    missing_struct_fields="insert",
    extra_struct_fields="ignore",
    categorical_to_string="allow",
)


def open_delta(
    store: Store, origin: Origin, reader: Reader, pruning: Pruning
) -> Sequence[LakeFragment]:
    try:
        version = _Version(store, origin)
        files = version.files
        if store.remote and version.keys and files:
            files = pruning.kept(files, version.partitions)
        # Polars' own scan skips files by the log's statistics. But it finds its own credentials,
        # and ignores deletion vectors if the table's path has a space in it.
        whole = None if store.remote or version.deleted else version.whole
        return [LakeFragment(origin, files, version.scan, reader, whole)]
    except (deltalake.exceptions.DeltaError, *READ_ERRORS) as error:
        if _UNSUPPORTED.search(str(error)):
            raise unreadable(origin, error, USE_SPARK) from None
        raise unreadable(origin, error, f"Check the table's {DELTA.log} folder.") from None


class _Version:
    """The table as it was when this object was made."""

    def __init__(self, store: Store, origin: Origin) -> None:
        self._store, self._root = store, origin.path
        self._table = deltalake.DeltaTable(origin.path, storage_options=store.delta_options())
        _refuse_features(self._table, origin)
        self.whole = pl.scan_delta(self._table)
        self._schema = self.whole.collect_schema()
        self.keys: list[str] = self._table.metadata().partition_columns
        self._added = pl.DataFrame(self._table.get_add_actions())

    @cached_property
    def partitions(self) -> pl.DataFrame:
        """Each file's partition values."""
        keys = (pl.col("partition").struct[key].cast(self._schema[key]) for key in self.keys)
        return self._added.select(keys)

    @cached_property
    def files(self) -> list[LakeFile]:
        if self._added.is_empty():
            return []
        rows = pl.col("num_records").fill_null(pl.col("size_bytes") // _BYTES_A_ROW)
        values = self.partitions.rows() if self.keys else [()] * self._added.height
        return [
            LakeFile(self._path(path), size, partition)
            for (path, size), partition in zip(
                self._added.select("path", rows).rows(), values, strict=True
            )
        ]

    def scan(self, files: Sequence[LakeFile]) -> pl.LazyFrame:
        """One scan for each partition, and one for each file that has deleted rows."""
        together: dict[tuple[object, str | None], list[LakeFile]] = {}
        for file in files:
            alone = file.path if file.path in self.deleted else None
            together.setdefault((file.entry, alone), []).append(file)
        frames = [self._scan_partition(group) for group in together.values()]
        return pl.concat(frames) if frames else pl.LazyFrame(schema=self._schema)

    def _scan_partition(self, files: Sequence[LakeFile]) -> pl.LazyFrame:
        deleted = self.deleted.get(files[0].path)
        frame = pl.scan_parquet(
            [file.path for file in files],
            glob=False,
            hive_partitioning=False,
            schema={name: dtype for name, dtype in self._schema.items() if name not in self.keys},
            missing_columns="insert",
            extra_columns="ignore",
            cast_options=_OLDER_TYPES,
            row_index_name=None if deleted is None else _POSITION,
            **self._store.polars_options(),
        )
        if deleted is not None:
            frame = frame.filter(~pl.col(_POSITION).is_in(deleted.implode()))
        values = zip(self.keys, files[0].entry, strict=True)
        keys = (pl.lit(value, self._schema[key]).alias(key) for key, value in values)
        return frame.with_columns(keys).select(column(name) for name in self._schema)

    @cached_property
    def deleted(self) -> Mapping[str, pl.Series]:
        """The positions of the deleted rows, in each file that has a deletion vector."""
        if "deletionVectors" not in (self._table.protocol().reader_features or ()):
            return {}
        vectors = pl.DataFrame(self._table.deletion_vectors())
        root = self._table.table_uri.rstrip("/") + "/"
        deleted = {
            self._path(uri.removeprefix(root)): (~kept).arg_true()
            for uri, kept in zip(vectors["filepath"], vectors["selection_vector"], strict=True)
        }
        if unknown := deleted.keys() - {file.path for file in self.files}:
            raise DataError(f"Cannot match the deletion vector of {min(unknown)}. {USE_SPARK}")
        return deleted

    def _path(self, uri: str) -> str:
        """The log names a file by a URI, which is relative unless the table is a shallow clone."""
        if re.match(r"\w+:/", uri):
            return unquote(re.sub(r"^file:(//)?", "", uri))
        return self._store.join(self._root, unquote(uri))


def _refuse_features(table: deltalake.DeltaTable, origin: Origin) -> None:
    """Polars would call column mapping "reader version 2"."""
    protocol = table.protocol()
    if protocol.min_reader_version == 2 or "columnMapping" in (protocol.reader_features or ()):
        raise DataError(
            f"{shown(origin)} uses the Delta feature columnMapping (column mapping), which cmgate"
            f" cannot read by itself. {USE_SPARK}"
        )
