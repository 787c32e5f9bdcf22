"""Tables that are already in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from cmgate.errors import ConfigError, counted, quoted
from cmgate.tables.formats.converted import ConvertedFragment
from cmgate.tables.fragment import Fragment, FrameFragment, Origin, reading
from cmgate.tables.table import Part

FRAME = Origin("the data frame", "")
_FIX = "Check that the frame can be collected."


class ArraysFragment(ConvertedFragment):
    """Arrow arrays. Each goes to Polars on first use, so an unused column costs nothing."""

    def __init__(self, table: Any) -> None:
        from cmgate.tables.formats.arrow_types import polars_types

        self._table = table
        self._series: dict[int, pl.Series] = {}
        dtypes = {str(at): dtype for at, dtype in enumerate(polars_types(table.schema))}
        super().__init__(FRAME, pl.LazyFrame(schema=dtypes), table.column_names, table.schema)
        self.rows = table.num_rows

    def scan(self, columns: Sequence[str]) -> Part:
        from cmgate.tables.formats.arrow_types import to_series

        table, wanted = self._table, set(columns)
        positions = [at for at, name in enumerate(self.names) if name in wanted] or [0]
        for at in set(positions) - self._series.keys():
            self._series[at] = to_series(table.column(at), table.schema.field(at))
        frame = pl.LazyFrame({str(at): self._series[at] for at in positions})
        names = [self.names[at] for at in positions]
        part = FrameFragment(FRAME, frame, names).scan(columns)
        return Part(self.schema.converted(part.frame, columns), self.rows)


def open_frame(data: Any) -> Fragment:
    """A Polars or pandas frame, a dict of columns, or anything that streams Arrow."""
    with reading(FRAME, _FIX):
        if not isinstance(data, pl.DataFrame | pl.LazyFrame):
            return ArraysFragment(_arrow_table(data))
        fragment = ConvertedFragment(FRAME, data.lazy())
    if isinstance(data, pl.DataFrame):
        fragment.rows = data.height
    return fragment


def _arrow_table(data: Any) -> Any:
    import pyarrow as pa

    from cmgate.tables.formats.metadata import range_index

    if isinstance(data, Mapping):
        return _table_of(list(data.items()))
    if _is_from(data, "pandas") and hasattr(data, "columns"):
        index = data.index
        levels = [name for name in index.names if name is not None and name not in data.columns]
        return _table_of([*data.items(), *((n, index.get_level_values(n)) for n in levels)])
    if _is_from(data, "numpy") and getattr(data, "dtype", None) is not None and data.dtype.names:
        return _table_of([(name, data[name]) for name in data.dtype.names])
    if _is_from(data, "pandas") or not hasattr(data, "__arrow_c_stream__"):
        raise ConfigError(
            f"The data is a {type(data).__name__}, which is not a table. Give a path, a list of "
            "paths, a Polars or pandas frame, an Arrow table, or a dict of arrays."
        )
    table = pa.table(data)
    index = range_index(table.schema.metadata, table.num_rows)
    if index and index.name not in table.column_names:
        return table.append_column(index.name, pa.array(index.values, pa.int64()))
    return table


def _table_of(columns: Sequence[tuple[object, Any]]) -> Any:
    """Columns are matched by position, whatever index a pandas series has."""
    import pyarrow as pa

    if not columns:
        raise ConfigError("The data has no columns. Give at least the labels and predictions.")
    names = [str(name) for name, _ in columns]
    arrays = [_array(name, values) for name, (_, values) in zip(names, columns, strict=True)]
    for name, array in zip(names, arrays, strict=True):
        if len(array) != len(arrays[0]):
            raise ConfigError(
                f"Column {quoted(name)} has {counted(len(array), 'value')}, but "
                f"{quoted(names[0])} has {len(arrays[0]):,}. Give one value for each row."
            )
    return pa.table(arrays, names=names)


def _array(name: str, values: Any) -> Any:
    import numpy as np
    import pyarrow as pa

    from cmgate.tables.formats.python_values import to_arrow

    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, pl.Series):
        if values.dtype in (pl.Object, pl.Int128, pl.UInt128):
            return to_arrow(values.to_list())
        return values.to_arrow(compat_level=pl.CompatLevel.newest())
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__iter__"):
        raise ConfigError(
            f"Column {quoted(name)} is a {type(values).__name__}, which is not one value for "
            "each row. Give an array, a list or a series."
        )
    if _is_from(values, "pandas") and values.ndim == 1:
        return to_arrow(values.to_numpy() if str(values.dtype).startswith("Sparse") else values)
    if _is_from(values, "scipy"):  # a sparse matrix
        values = values.toarray()
    elif _is_from(values, "torch"):
        values = values.detach().cpu().numpy()
    if not hasattr(values, "__array__"):
        return to_arrow(values if isinstance(values, list | tuple) else list(values))
    values = np.asarray(values) if isinstance(values, np.matrix) else np.asanyarray(values)
    if values.ndim < 2 or values.shape[1:] == (1,):
        return to_arrow(values.reshape(-1))
    width = int(np.prod(values.shape[1:]))
    items = to_arrow(values.reshape(-1))
    if isinstance(items, pa.ChunkedArray):
        items = items.combine_chunks()
    return pa.FixedSizeListArray.from_arrays(items, width)


def _is_from(data: object, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(data).__mro__)
