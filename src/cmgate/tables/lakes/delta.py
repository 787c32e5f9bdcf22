"""Delta tables: deltalake reads the log, and Polars the files."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from urllib.parse import unquote

import deltalake
import polars as pl

from cmgate.errors import DataError
from cmgate.expressions.names import column
from cmgate.tables.formats.converted import ConvertedFragment
from cmgate.tables.formats.detect import Reader
from cmgate.tables.fragment import READ_ERRORS, Origin, shown, unreadable
from cmgate.tables.lakes.lake_fragment import LakeFile, LakeFragment, holds_times
from cmgate.tables.lakes.recognise import DELTA, USE_SPARK
from cmgate.tables.pruning import Pruning
from cmgate.tables.stores.store import Store
from cmgate.tables.table import Part

_UNSUPPORTED = re.compile(r"unsupported|not (yet )?support|unknown.*feature", re.I)
_BYTES_A_ROW = 10  # a guess, for a file whose rows the log does not count
_POSITION, _PATH = "=position", "=path"  # without column mapping, no column's name has an =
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
        version = _DeltaVersion(store, origin)
        files = version.files
        if store.remote and version.keys and files:
            files = pruning.kept(files, version.partitions)
        if store.remote or version.deleted:
            return [LakeFragment(origin, files, version.scan, reader)]
        return [_LocalDelta(origin, version, reader)]
    except (deltalake.exceptions.DeltaError, *READ_ERRORS) as error:
        if _UNSUPPORTED.search(str(error)):
            raise unreadable(origin, error, USE_SPARK) from None
        raise unreadable(origin, error, f"Check the table's {DELTA.log} folder.") from None


class _DeltaVersion:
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
        """The entry of each is its row in the log's list of files."""
        if self._added.is_empty():
            return []
        files = []
        listed = self._added.select("path", "num_records", "size_bytes").rows()
        for at, (uri, rows, size) in enumerate(listed):
            path = self._path(uri)
            counted = rows is not None and path not in self.deleted
            files.append(
                LakeFile(path, size // _BYTES_A_ROW if rows is None else rows, counted, at)
            )
        return files

    def scan(self, files: Sequence[LakeFile]) -> pl.LazyFrame:
        """One scan of the files that have deleted rows, and one of the others."""
        frames = []
        if intact := [file for file in files if file.path not in self.deleted]:
            frames.append(self._scan(intact))
        if thinned := [file for file in files if file.path in self.deleted]:
            starts = accumulate((file.rows for file in thinned[:-1]), initial=0)
            gone = pl.concat(
                self.deleted[file.path].cast(pl.Int64) + start
                for file, start in zip(thinned, starts, strict=True)
            )
            numbered = self._scan(thinned).with_row_index(_POSITION)
            frames.append(numbered.filter(~pl.col(_POSITION).cast(pl.Int64).is_in(gone.implode())))
        wanted = [column(name) for name in self._schema]
        frames = [frame.select(wanted) for frame in frames]
        return pl.concat(frames) if frames else pl.LazyFrame(schema=self._schema)

    def _scan(self, files: Sequence[LakeFile]) -> pl.LazyFrame:
        """The log gives the partition values, as folders need not be named after them."""
        paths = [file.path for file in files]
        frame = pl.scan_parquet(
            paths,
            glob=False,
            hive_partitioning=False,
            schema={name: dtype for name, dtype in self._schema.items() if name not in self.keys},
            missing_columns="insert",
            extra_columns="ignore",
            cast_options=_OLDER_TYPES,
            include_file_paths=_PATH if self.keys else None,
            **self._store.polars_options(),
        )
        if not self.keys:
            return frame
        place = pl.col(_PATH).replace_strict(paths, range(len(paths)), return_dtype=pl.UInt32)
        values = self.partitions[[file.entry for file in files]]
        return frame.with_columns(pl.lit(each).gather(place).alias(each.name) for each in values)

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
        counted = self._added.drop_nulls("num_records")["path"] if deleted else ()
        if unknown := deleted.keys() - set(map(self._path, counted)):
            raise DataError(f"Cannot match the deletion vector of {min(unknown)}. {USE_SPARK}")
        return deleted

    def _path(self, uri: str) -> str:
        """The log names a file by a URI, which is relative unless the table is a shallow clone."""
        if re.match(r"\w+:/", uri):
            return unquote(re.sub(r"^file:(//)?", "", uri))
        return self._store.join(self._root, unquote(uri))


class _LocalDelta(LakeFragment):
    """Uses Polars' own scan where that is right, as it skips files by the log's statistics.

    That scan finds its own credentials, ignores deletion vectors if the table's path has a space,
    and ends the INT96 times that Spark writes in the year 2262.
    """

    def __init__(self, origin: Origin, version: _DeltaVersion, reader: Reader) -> None:
        super().__init__(origin, version.files, version.scan, reader)
        self._whole = ConvertedFragment(origin, version.whole, wanted=reader.wanted)
        self._whole.rows = self.rows

    def scan(self, columns: Sequence[str]) -> Part:
        has_times = any(holds_times(self.schema[name]) for name in columns)
        return super().scan(columns) if has_times else self._whole.scan(columns)


def _refuse_features(table: deltalake.DeltaTable, origin: Origin) -> None:
    """Polars would call column mapping "reader version 2"."""
    protocol = table.protocol()
    if protocol.min_reader_version == 2 or "columnMapping" in (protocol.reader_features or ()):
        raise DataError(
            f"{shown(origin)} uses the Delta feature columnMapping (column mapping), which cmgate"
            f" cannot read by itself. {USE_SPARK}"
        )
