"""Reading Parquet with PyArrow: every footer, and the columns that Polars cannot decode."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cmgate.tables import stores
from cmgate.tables.formats.metadata import RangeIndex, range_index
from cmgate.tables.formats.plain_types import PARQUET_INTERVAL
from cmgate.tables.fragment import Origin, unreadable

_BATCH_ROWS = 1 << 16
_BUFFER_BYTES = 1 << 20


@dataclass(frozen=True)
class Footer:
    """What PyArrow makes of a file's footer."""

    schema: Any  # in Arrow's types
    leaves: Any  # in Parquet's
    leaf_paths: Sequence[Sequence[str]]
    group_rows: list[int]
    states_rows: bool  # some writers leave the total at 0
    index: RangeIndex | None

    @property
    def key(self) -> object:
        """Equal for files whose columns are read alike."""
        return (
            str(self.leaves).partition("\n")[2],  # the first line is the object's address
            self.schema.remove_metadata().serialize().to_pybytes(),
            (self.schema.metadata or {}).get(b"huggingface"),
            self.index and self.index.name,
            self.states_rows,
        )

    def marked_schema(self) -> Any:
        """The schema, with each INTERVAL column as an extension type."""
        mark = {"ARROW:extension:name": PARQUET_INTERVAL}
        marked = self.columns_with("INTERVAL")
        if not marked:
            return self.schema
        fields = (
            field.with_metadata(mark)
            if field.name in marked and not field.type.num_fields
            else field
            for field in self.schema
        )
        return pa.schema(fields, self.schema.metadata)

    def columns_with(self, *kinds: str) -> set[str]:
        """The columns that hold any of these physical or logical types, at any depth."""
        leaves = (self.leaves.column(at) for at in range(len(self.leaves)))
        return {
            path[0]
            for path, leaf in zip(self.leaf_paths, leaves, strict=True)
            if leaf.physical_type in kinds or leaf.converted_type in kinds
        }


def read_footer(origin: Origin) -> Footer:
    with _reader(origin.path) as reader:
        footer, schema, paths = reader.metadata, reader.schema_arrow, reader.column_paths
    group_rows = [footer.row_group(number).num_rows for number in range(footer.num_row_groups)]
    rows = sum(group_rows)
    if footer.num_rows not in (0, rows) or min(group_rows, default=0) < 0:
        raise unreadable(origin, "its footer is damaged, as the row counts there disagree")
    index = range_index(schema.metadata, rows)
    if index and index.name in schema.names:
        index = None
    return Footer(schema, footer.schema, paths, group_rows, footer.num_rows == rows, index)


def read_batches(path: str, columns: Sequence[int]) -> Iterator[Any]:
    """Record batches of the columns at these positions."""
    with _reader(path) as reader:
        names = reader.schema_arrow.names
        wanted = {names[at] for at in columns}
        leaves = [at for at, leaf in enumerate(reader.column_paths) if leaf[0] in wanted]
        # Leaves are found by name, so they bring along any column that repeats one.
        read = [at for at, name in enumerate(names) if name in wanted]
        asked = set(columns)
        kept = [place for place, at in enumerate(read) if at in asked]
        for group in range(reader.num_row_groups):
            for batch in reader.iter_batches(_BATCH_ROWS, [group], leaves):
                batch.validate(full=True)
                yield batch.select(kept)


@contextmanager
def _reader(path: str) -> Iterator[Any]:
    reader = pq.ParquetReader()  # ParquetFile would loop over the columns in Python
    with stores.open_file(path) as file:
        reader.open(
            file,
            pre_buffer=not isinstance(file, pa.OSFile),
            buffer_size=_BUFFER_BYTES,
            coerce_int96_timestamp_unit="us",  # nanoseconds end in 2262
            arrow_extensions_enabled=True,
        )
        yield reader
