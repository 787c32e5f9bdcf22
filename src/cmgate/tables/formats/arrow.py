"""Arrow IPC files and streams. PyArrow checks their bytes first, as Polars trusts them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from cmgate.tables.fragment import FrameFragment, Location, unreadable

FILE_MAGIC, STREAM_MAGIC = b"ARROW1", b"\xff\xff\xff\xff"
_STREAM_END = STREAM_MAGIC + bytes(4)


class ArrowFragment(FrameFragment):
    """The rows of the IPC file at `path`, which may be a copy of those at `location`."""

    def __init__(self, location: Location, path: str) -> None:
        super().__init__(location, pl.scan_ipc(path, glob=False, hive_partitioning=False))
        if path != location.path or location.remote:
            self._unchecked: set[str] = set()
            self.rows = self.frame.select(pl.len()).collect().item()
            return
        import pyarrow

        self._unchecked = set(self.names)
        with pyarrow.memory_map(path) as file:
            self.rows = pyarrow.ipc.open_file(file).count_rows()

    def verify(self, columns: Sequence[str]) -> None:
        if self._unchecked.isdisjoint(columns):
            return
        import pyarrow

        fields = [at for at, name in enumerate(self.names) if name in columns]
        options = pyarrow.ipc.IpcReadOptions(included_fields=fields)
        with pyarrow.OSFile(self.location.path) as file:
            reader = pyarrow.ipc.open_file(file, options=options)
            for number in range(reader.num_record_batches):
                reader.get_batch(number).validate(full=True)
        self._unchecked.difference_update(columns)


def open_stream(location: Location, copy: str) -> ArrowFragment:
    """A stream has no index, so it is copied to a file that has one."""
    import pyarrow

    with pyarrow.OSFile(location.path) as file:
        file.seek(-len(_STREAM_END), os.SEEK_END)
        if file.read() != _STREAM_END:
            raise unreadable(location, "the Arrow stream is cut short")
        file.seek(0)
        stream = pyarrow.ipc.open_stream(file)
        batches = pyarrow.RecordBatchReader.from_batches(stream.schema, _validated(stream))
        pl.scan_arrow_c_stream(batches).sink_ipc(copy, compression="lz4")
    return ArrowFragment(location, copy)


def _validated(batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        batch.validate(full=True)
        yield batch
