"""Arrow IPC files and streams. PyArrow checks their bytes first, as Polars trusts them."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow as pa

from cmgate.tables.formats.arrow_types import is_importable
from cmgate.tables.formats.batches import batch_fragment
from cmgate.tables.formats.converted import ConvertedFragment
from cmgate.tables.formats.metadata import range_index
from cmgate.tables.fragment import Fragment, Origin, unreadable

if TYPE_CHECKING:
    from cmgate.tables.formats.detect import Reader

_STREAM_START = b"\xff\xff\xff\xff"
_STREAM_END = _STREAM_START + bytes(4)


class ArrowFragment(ConvertedFragment):
    """An IPC file that Polars scans in place."""

    def __init__(self, origin: Origin, schema: Any, rows: int, wanted: Collection[str]) -> None:
        super().__init__(origin, _scan(origin.path), arrow_schema=schema, wanted=wanted)
        self.rows = rows
        self._unchecked = set(self.names)

    def verify(self, columns: Sequence[str]) -> None:
        due = self._unchecked.intersection(columns)
        if due:
            positions = [at for at, name in enumerate(self.names) if name in due]
            for _ in _file_batches(self.origin.path, positions):
                pass
            self._unchecked -= due


def open_file(origin: Origin, head: bytes, reader: "Reader") -> Fragment:
    is_stream = head.startswith(_STREAM_START)
    try:
        schema, rows = _stream_contents(origin) if is_stream else _file_contents(origin)
    except pa.ArrowNotImplementedError:
        # Polars writes 128-bit integers, which only Polars reads.
        frame = pl.read_ipc_stream(origin.path).lazy() if is_stream else _scan(origin.path)
        return ConvertedFragment(origin, frame, wanted=reader.wanted)
    index = range_index(schema.metadata, rows)
    distinct = len(set(schema.names)) == len(schema)
    if not is_stream and not index and distinct and all(map(is_importable, schema.types)):
        return ArrowFragment(origin, schema, rows, reader.wanted)
    read = partial(_stream_batches if is_stream else _file_batches, origin.path)
    return batch_fragment(origin, schema, read, rows, index, reader.wanted)


def _scan(path: str) -> pl.LazyFrame:
    return pl.scan_ipc(path, glob=False, hive_partitioning=False)


def _file_contents(origin: Origin) -> tuple[Any, int]:
    with pa.memory_map(origin.path) as file:
        batches = pa.ipc.open_file(file)
        return batches.schema, batches.count_rows()


def _stream_contents(origin: Origin) -> tuple[Any, int]:
    with pa.OSFile(origin.path) as file:
        file.seek(-len(_STREAM_END), os.SEEK_END)
        if file.read() != _STREAM_END:
            raise unreadable(origin, "the Arrow stream is cut short")
        file.seek(0)
        schema = pa.ipc.open_stream(file).schema
    return schema, sum(batch.num_rows for batch in _stream_batches(origin.path, [0]))


def _file_batches(path: str, columns: Sequence[int]) -> Iterator[Any]:
    with pa.OSFile(path) as file:
        batches = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(included_fields=columns))
        for number in range(batches.num_record_batches):
            yield _validated(batches.get_batch(number))


def _stream_batches(path: str, columns: Sequence[int]) -> Iterator[Any]:
    with pa.OSFile(path) as file:
        options = pa.ipc.IpcReadOptions(included_fields=columns)
        yield from map(_validated, pa.ipc.open_stream(file, options=options))


def _validated(batch: Any) -> Any:
    batch.validate(full=True)
    return batch
