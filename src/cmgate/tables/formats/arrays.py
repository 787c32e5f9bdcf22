"""Columns in memory that are not Polars': pandas, NumPy, Arrow and plain lists."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from cmgate.errors import ConfigError, counted, quoted
from cmgate.tables.formats.arrow_types import polars_types, to_series
from cmgate.tables.formats.converted import ConvertedFragment
from cmgate.tables.formats.metadata import range_index
from cmgate.tables.formats.python_values import first_objects, to_arrow
from cmgate.tables.fragment import Fragment, FrameFragment, Origin, reading
from cmgate.tables.table import Part


@dataclass(frozen=True)
class _Vectors:
    """A NumPy array in each cell. Such a column is large and seldom used, as embeddings are."""

    cells: Any
    type: Any

    def __len__(self) -> int:
        return len(self.cells)


class ArraysFragment(ConvertedFragment):
    """Arrow arrays. Each goes to Polars on first use, so an unused column is not copied."""

    def __init__(
        self, origin: Origin, schema: Any, arrays: Sequence[Any], wanted: Collection[str] | None
    ) -> None:
        dtypes = {str(at): dtype for at, dtype in enumerate(polars_types(schema))}
        super().__init__(origin, pl.LazyFrame(schema=dtypes), schema.names, schema, wanted)
        self.rows = len(arrays[0]) if arrays else 0
        self._fields, self._arrays = schema, arrays
        self._converted: dict[int, pl.Series] = {}

    def scan(self, columns: Sequence[str]) -> Part:
        wanted = set(columns)
        positions = [at for at, name in enumerate(self.names) if name in wanted] or [0]
        frame = pl.LazyFrame({str(at): self._series(at) for at in positions})
        names = [self.names[at] for at in positions]
        part = FrameFragment(self.origin, frame, names).scan(columns)
        return Part(self.schema.converted(part.frame, columns), self.rows)

    def _series(self, at: int) -> pl.Series:
        if at not in self._converted:
            values = self._arrays[at]
            with reading(self.origin, f"Give column {quoted(self.names[at])} one type."):
                if isinstance(values, _Vectors):
                    values = to_arrow(values.cells).cast(values.type)
                self._converted[at] = to_series(values, self._fields.field(at))
        return self._converted[at]


def open_arrays(origin: Origin, data: Any, wanted: Collection[str] | None) -> Fragment:
    if (columns := _named_columns(data)) is not None:
        return ArraysFragment(origin, *_as_arrow(columns), wanted)
    if _is_from(data, "pandas") or not hasattr(data, "__arrow_c_stream__"):
        raise ConfigError(
            f"The data is a {type(data).__name__}, which is not a table. Give a path, a list of "
            "paths, a Polars or pandas frame, an Arrow table, or a dict of arrays."
        )
    table = pa.table(data)
    index = range_index(table.schema.metadata, table.num_rows)
    if index and index.name not in table.column_names:
        rule = index.values
        table = table.append_column(index.name, pa.arange(rule.start, rule.stop, rule.step))
    return ArraysFragment(origin, table.schema, table.columns, wanted)


def _named_columns(data: Any) -> list[tuple[object, Any]] | None:
    if isinstance(data, Mapping):
        return list(data.items())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, data[name]) for name in data.dtype.names]
    if _is_from(data, "pandas") and data.ndim == 2:
        index = data.index
        levels = [name for name in index.names if name is not None and name not in data.columns]
        return [*data.items(), *((name, index.get_level_values(name)) for name in levels)]
    return None


def _as_arrow(columns: Sequence[tuple[object, Any]]) -> tuple[Any, list[Any]]:
    """A schema and its arrays. Columns are matched by position, whatever their index."""
    if not columns:
        raise ConfigError("The data has no columns. Give at least the labels and predictions.")
    names = [str(name) for name, _ in columns]
    arrays = [_array(str(name), values) for name, values in columns]
    for name, array in zip(names, arrays, strict=True):
        if len(array) != len(arrays[0]):
            raise ConfigError(
                f"Column {quoted(name)} has {counted(len(array), 'value')}, but "
                f"{quoted(names[0])} has {len(arrays[0]):,}. Give one value for each row."
            )
    schema = pa.schema(zip(names, (array.type for array in arrays), strict=True))
    return schema, arrays


def _array(name: str, values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, pl.Series):
        if values.dtype in (pl.Object, pl.Int128, pl.UInt128):
            return to_arrow(values.to_list())
        return values.to_arrow(compat_level=pl.CompatLevel.newest())
    if _is_from(values, "pandas") and values.ndim == 1:
        return _cells(values.to_numpy() if str(values.dtype).startswith("Sparse") else values)
    if _is_from(values, "scipy"):  # a sparse matrix
        return _from_numpy(values.toarray())
    if _is_from(values, "torch"):
        return _from_numpy(values.detach().cpu().numpy())
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__iter__"):
        raise ConfigError(
            f"Column {quoted(name)} is a {type(values).__name__}, which is not one value for "
            "each row. Give an array, a list or a series."
        )
    if hasattr(values, "__array__"):
        return _from_numpy(values if np.ma.isMaskedArray(values) else np.asarray(values))
    return _cells(values if isinstance(values, list | tuple) else list(values))


def _from_numpy(values: Any) -> Any:
    """A matrix gives each row a vector, unless it has a single column."""
    width = int(np.prod(values.shape[1:]))
    if width == 1:
        return _cells(values.reshape(-1))
    items = to_arrow(values.reshape(-1))
    whole = items.combine_chunks() if isinstance(items, pa.ChunkedArray) else items
    return pa.FixedSizeListArray.from_arrays(whole, width)


def _cells(values: Any) -> Any:
    kinds = {
        (cell.dtype.name, cell.ndim) if isinstance(cell, np.ndarray) else None
        for cell in first_objects(values)
    }
    for precision in ("float32", "float64"):
        if kinds == {(precision, 1)}:
            return _Vectors(values, pa.large_list(pa.type_for_alias(precision)))
    return to_arrow(values)


def _is_from(data: object, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(data).__mro__)
