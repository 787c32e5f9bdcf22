"""Parquet files: PyArrow reads the footers, and Polars the rows wherever it reads them right."""

import threading
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow as pa

from cmgate.expressions.names import column
from cmgate.tables import stores
from cmgate.tables.formats.arrow_types import is_importable, polars_types
from cmgate.tables.formats.batches import batch_fragment
from cmgate.tables.formats.checksums import has_checksum, verify_checksums
from cmgate.tables.formats.converted import ConvertedFragment, StoredColumns
from cmgate.tables.formats.parquet_footer import Footer, read_batches, read_footer
from cmgate.tables.formats.plain_types import plain_type
from cmgate.tables.formats.registry import PARQUET
from cmgate.tables.fragment import Fragment, Origin
from cmgate.tables.partitions import parsed
from cmgate.tables.table import Part

if TYPE_CHECKING:
    from cmgate.tables.formats.detect import Reader

(MAGIC,) = PARQUET.magic
_NEW_SCHEMA = threading.Lock()  # remote files are opened by many threads
_POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class ParquetColumns(StoredColumns):
    """The columns of files that are alike, and which of them Polars can read."""

    def __init__(self, footer: Footer, path: str, wanted: Collection[str]) -> None:
        """Polars is trusted with a column only if it finds the type that PyArrow finds."""
        stored: dict[str, pl.DataType] = {}
        dtypes = polars_types(footer.marked_schema())
        for name, dtype in zip(footer.schema.names, dtypes, strict=True):
            stored.setdefault(name, dtype)
        if footer.index:
            stored[footer.index.name] = pl.Int64()
        found = _polars_schema(footer, path)
        # Polars reads INT96 in nanoseconds, which end in 2262, unless it is given another unit.
        self.int96 = {n for n in footer.columns_with("INT96") if not stored[n].is_nested()}
        found |= {n: pl.Datetime("us", _zone(found[n])) for n in self.int96 if n in found}
        agreed = {n: t for n, t in found.items() if plain_type(t) == plain_type(stored[n])}
        super().__init__(stored | agreed, footer.schema, wanted)
        self.wanted = wanted
        self._by_polars = set(agreed)
        self._untried = footer.columns_with("FIXED_LEN_BYTE_ARRAY") & self._by_polars

    def polars_reads(self, columns: Sequence[str], path: str) -> bool:
        """Polars lacks some encodings of fixed-length values, so those are tried first."""
        for name in self._untried.intersection(columns):
            try:
                _scan([path]).select(column(name)).head(1).collect()
            except _POLARS_FAILURES:
                self._by_polars.discard(name)
            self._untried.discard(name)
        return bool(self._by_polars) and self._by_polars.issuperset(columns)


class ParquetFragment(Fragment):
    """One Parquet file. Of its footer, which can be large, only what every scan needs is kept."""

    reads_partitions = True
    rows: int
    schema: ParquetColumns

    def __init__(
        self,
        origin: Origin,
        schema: ParquetColumns,
        group_rows: Sequence[int],
        checksummed: bool = False,
    ) -> None:
        super().__init__(origin, schema)
        self.rows = sum(group_rows)
        # Of a remote file, each slice of a row group would download all of it.
        self.largest_group = 0 if origin.remote else max(group_rows, default=0)
        self.checksummed = checksummed
        self.class_names = schema.class_names
        self._group_rows = group_rows
        self._verified: set[str] = set()

    def scan(self, columns: Sequence[str]) -> Part:
        return Part(_scan_files([self], columns), self.rows)

    def scan_key(self) -> Hashable:
        return ParquetFragment, self.origin.remote and self.origin.path.split("/")[2]

    def scan_together(
        self,
        batch: Sequence[Fragment],
        columns: Sequence[str],
        partition_keys: Mapping[str, pl.DataType] | None = None,
    ) -> Part:
        rows = sum(file.rows or 0 for file in batch)
        return Part(_scan_files(batch, columns, partition_keys), rows)

    def cuts(self) -> Sequence[int] | None:
        return list(accumulate(self._group_rows)) if len(self._group_rows) > 1 else None

    def verify(self, columns: Sequence[str]) -> None:
        due = set(columns) - self._verified
        if self.checksummed and due:
            verify_checksums(self.origin, due)
            self._verified |= due

    @cached_property
    def through_pyarrow(self) -> Fragment:
        footer = read_footer(self.origin)
        read = partial(read_batches, self.origin.path)
        return batch_fragment(
            self.origin, footer.marked_schema(), read, self.rows, footer.index, self.schema.wanted
        )


def open_file(origin: Origin, head: bytes, reader: "Reader") -> Fragment:
    """Read a file's footer. Without its `head`, as for a remote file, checksums go unnoticed."""
    try:
        footer = read_footer(origin)
    except pa.ArrowNotImplementedError:
        # Polars writes 128-bit integers, which only Polars reads.
        return ConvertedFragment(origin, _scan([origin.path]), wanted=reader.wanted)
    key, schemas = footer.key, reader.schemas
    with _NEW_SCHEMA:
        if key not in schemas:
            schemas[key] = ParquetColumns(footer, origin.path, reader.wanted)
    checksummed = has_checksum(head[len(MAGIC) :])
    return ParquetFragment(origin, schemas[key], footer.group_rows, checksummed)


def _scan_files(
    sources: Sequence[Fragment],
    columns: Sequence[str],
    partition: Mapping[str, pl.DataType] | None = None,
) -> pl.LazyFrame:
    """Files that agree on these columns, with the partition keys in their paths."""
    files = [source for source in sources if isinstance(source, ParquetFragment)]
    ways: dict[int, object] = {}

    def way(file: ParquetFragment) -> object:
        """Equal for files that Polars can read in one scan; None if it cannot read the file."""
        own = file.schema
        if id(own) not in ways:
            recipes = [(own.recipe(name), name in own.int96) for name in columns]
            ways[id(own)] = recipes if own.polars_reads(columns, file.origin.path) else None
        return ways[id(own)]

    frames: list[pl.LazyFrame] = []
    for recipes, run in groupby(files, way):
        scans = _by_pyarrow if recipes is None else _by_polars
        frames += scans(list(run), columns, partition or {})
    if len(frames) == 1:
        return frames[0]
    kept = [column(name) for name in [*columns, *(partition or ())]]
    return pl.concat([frame.select(kept) for frame in frames])


def _by_polars(
    files: Sequence[ParquetFragment], columns: Sequence[str], partition: Mapping[str, pl.DataType]
) -> Iterator[pl.LazyFrame]:
    first = files[0].schema
    whole = first.int96.isdisjoint(columns) and all(file.schema is first for file in files)
    frame = _scan(
        [file.origin.path for file in files],
        partition or None,
        schema=None if whole else {name: first.stored[name] for name in columns},
        extra_columns="raise" if whole else "ignore",
    )
    yield first.converted(frame, columns)


def _by_pyarrow(
    files: Sequence[ParquetFragment], columns: Sequence[str], partition: Mapping[str, pl.DataType]
) -> Iterator[pl.LazyFrame]:
    for file in files:
        texts = file.origin.partition
        keys = (parsed(pl.lit(texts[key], pl.String), t).alias(key) for key, t in partition.items())
        yield file.through_pyarrow.scan(columns).frame.with_columns(keys)


def _polars_schema(footer: Footer, path: str) -> dict[str, pl.DataType]:
    """The columns as Polars finds them; none if it would fail, panic or find other columns."""
    names = footer.schema.names
    panics = footer.columns_with("INTERVAL") or not all(map(_opens, footer.schema.types))
    if panics or not footer.states_rows or len(set(names)) < len(names):
        return {}
    try:
        found = _scan([path]).collect_schema()
    except _POLARS_FAILURES:
        return {}
    return dict(found) if found.names() == names else {}


def _opens(kind: Any) -> bool:
    """Polars opens a file with decimals of any size, though it cannot read the large ones."""
    return bool(pa.types.is_decimal(kind)) or is_importable(kind)


def _zone(dtype: pl.DataType) -> str | None:
    return dtype.time_zone if isinstance(dtype, pl.Datetime) else None


def _scan(
    paths: list[str], partition: Mapping[str, pl.DataType] | None = None, **options: Any
) -> pl.LazyFrame:
    options |= stores.polars_options(paths[0])
    return pl.scan_parquet(
        paths, glob=False, hive_partitioning=bool(partition), hive_schema=partition, **options
    )
