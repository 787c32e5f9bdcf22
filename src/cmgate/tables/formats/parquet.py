"""Parquet files: PyArrow reads the footers, and Polars the rows."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import polars as pl

from cmgate.errors import DataError, quoted
from cmgate.tables.formats import checksums
from cmgate.tables.fragment import Fragment, Location, shown, unreadable
from cmgate.tables.table import Part

MAGIC = b"PAR1"
Schemas = dict[bytes, Mapping[str, pl.DataType]]


class ParquetFragment(Fragment):
    """One Parquet file. Of its footer, which can be large, only what every scan needs is kept."""

    rows: int

    def __init__(
        self,
        location: Location,
        schema: Mapping[str, pl.DataType],
        group_rows: Sequence[int],
        checksummed: bool = False,
    ) -> None:
        super().__init__(location, schema)
        self.rows = sum(group_rows)
        self.largest_group = max(group_rows, default=0)
        self._group_rows = group_rows
        self.checksummed = checksummed
        self._verified: set[str] = set()

    def scan(self, columns: Sequence[str]) -> Part:
        return Part(scan_together([self], columns), self.rows)

    def cuts(self) -> Sequence[int] | None:
        return list(accumulate(self._group_rows)) if len(self._group_rows) > 1 else None

    def verify(self, columns: Sequence[str]) -> None:
        if not self.checksummed or self._verified.issuperset(columns):
            return
        fields = tuple(f"{name}." for name in columns if name not in self._verified)
        with open(self.location.path, "rb") as file:
            for group, chunk in _chunks(self.location.path, fields):
                file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
                if not checksums.is_intact(
                    file.read(chunk.total_compressed_size), chunk.num_values
                ):
                    raise DataError(
                        f"{shown(self.location)} is damaged: column {quoted(chunk.path_in_schema)} "
                        f"does not match its checksum in row group {group + 1}. "
                        "Copy or write the file again."
                    )
        self._verified.update(columns)


def open_parquet(location: Location, head: bytes, schemas: Schemas) -> ParquetFragment:
    """Read a local file's footer. Files with the same columns share one entry of `schemas`."""
    with _reader(location.path) as reader:
        footer = reader.metadata
    group_rows = [footer.row_group(number).num_rows for number in range(footer.num_row_groups)]
    if sum(group_rows) != footer.num_rows or min(group_rows, default=0) < 0:
        raise unreadable(location, "its footer is damaged, as the row counts there disagree")
    key = footer.schema.to_arrow_schema().remove_metadata().serialize().to_pybytes()
    if key not in schemas:
        schemas[key] = dict(_scan([location.path]).collect_schema())
    checksummed = checksums.has_checksum(head[len(MAGIC) :])
    return ParquetFragment(location, schemas[key], group_rows, checksummed)


def open_remote_parquet(location: Location) -> ParquetFragment:
    """Read a footer through Polars, so that one set of credentials serves for everything."""
    frame = _scan([location.path])
    schema = dict(frame.collect_schema())
    source = ParquetFragment(location, schema, [frame.select(pl.len()).collect().item()])
    source.largest_group = 0  # unknown, and each slice of a row group would download all of it
    return source


def scan_together(
    sources: Sequence[Fragment],
    columns: Sequence[str],
    partition: Mapping[str, pl.DataType] | None = None,
) -> pl.LazyFrame:
    """One scan of files that agree on these columns, with the partition keys in their paths."""
    first = sources[0].schema
    alike = all(source.schema is first for source in sources)
    return _scan(
        [source.location.path for source in sources],
        partition,
        schema=None if alike else {name: first[name] for name in columns},
        extra_columns="raise" if alike else "ignore",
    )


def _scan(
    paths: list[str], partition: Mapping[str, pl.DataType] | None = None, **options: Any
) -> pl.LazyFrame:
    return pl.scan_parquet(
        paths, glob=False, hive_partitioning=bool(partition), hive_schema=partition, **options
    )


@contextmanager
def _reader(path: str) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    reader = pyarrow.parquet.ParquetReader()  # ParquetFile would loop over the columns in Python
    with pyarrow.OSFile(os.fsencode(path)) as file:
        reader.open(file, pre_buffer=True)
        yield reader


def _chunks(path: str, fields: tuple[str, ...]) -> Iterator[tuple[int, Any]]:
    """The footer's entry for each chunk of these columns, with the number of its row group."""
    with _reader(path) as reader:
        footer = reader.metadata
        names = (footer.schema.column(leaf).path for leaf in range(footer.num_columns))
        leaves = [leaf for leaf, name in enumerate(names) if f"{name}.".startswith(fields)]
        groups = range(footer.num_row_groups)
        # Asked for a damaged entry, PyArrow aborts the process. Asked for one row, it first looks
        # at every entry, and raises.
        next(reader.iter_batches(1, groups, leaves, use_threads=False), None)
    for group in groups:
        for leaf in leaves:
            yield group, footer.row_group(group).column(leaf)
