"""Scanning through PyArrow, for the files and columns that Polars cannot decode."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from cmgate.tables.formats.arrow_types import polars_types, to_series
from cmgate.tables.formats.converted import ConvertedFragment
from cmgate.tables.formats.metadata import RangeIndex
from cmgate.tables.fragment import Origin

# Given the positions of columns in rising order, record batches of just those.
ReadBatches = Callable[[Sequence[int]], Iterable[Any]]


def batch_fragment(
    origin: Origin,
    schema: Any,
    read: ReadBatches,
    rows: int,
    index: RangeIndex | None,
    wanted: Collection[str],
) -> ConvertedFragment:
    """A file with this Arrow schema. Each scan decodes only its own columns, a batch at a time."""
    names, dtypes = schema.names, polars_types(schema)
    if index and index.name not in names:
        names, dtypes = [*names, index.name], [*dtypes, pl.Int64()]
    source = _BatchSource(schema, read, index.values if index else range(0))
    frame = register_io_source(
        source, schema={str(at): dtype for at, dtype in enumerate(dtypes)}, is_pure=True
    )
    fragment = ConvertedFragment(origin, frame, names, schema, wanted)
    fragment.rows = rows
    return fragment


@dataclass(frozen=True)
class _BatchSource:
    """A source for Polars whose columns are named by position. One past the last is the index."""

    schema: Any
    read: ReadBatches
    index: range

    def __call__(
        self, columns: list[str] | None, keep: pl.Expr | None, most: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        width = len(self.schema)
        if columns is None:
            columns = [str(at) for at in range(width + bool(self.index))]
        stored = sorted(at for at in map(int, columns) if at < width) or [0]
        done = 0
        for batch in self.read(stored):
            if most is not None:
                batch = batch.slice(0, most - done)
            found = {
                str(at): to_series(values, self._field(at, values))
                for at, values in zip(stored, batch.columns, strict=True)
            }
            if str(width) in columns:
                share = self.index[done : done + batch.num_rows]
                found[str(width)] = pl.int_range(share.start, share.stop, share.step, eager=True)
            frame = pl.DataFrame(found).select(columns or pl.all())
            yield frame if keep is None else frame.filter(keep)
            done += batch.num_rows
            if done == most:
                return

    def _field(self, at: int, values: Any) -> Any:
        """Pandas registers its extension types on import, so a type may change during a run."""
        field = self.schema.field(at)
        return field if field.type == values.type else pa.field(field.name, values.type)
