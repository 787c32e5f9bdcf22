"""Tables that are already in memory."""

from typing import Any

import polars as pl

from cmgate.errors import ConfigError
from cmgate.tables.fragment import FrameFragment, Location, reading

FRAME = Location("the data frame", "")


def open_frame(data: Any) -> FrameFragment:
    """A Polars frame, lazy or not, a pandas frame, or anything that streams Arrow."""
    names = None
    with reading(FRAME, "Check that the frame can be collected."):
        if any(kind.__module__.partition(".")[0] == "pandas" for kind in type(data).__mro__):
            data, names = _from_pandas(data)
        elif not isinstance(data, pl.DataFrame | pl.LazyFrame):
            data, names = _from_arrow(data)
        source = FrameFragment(FRAME, data.lazy(), names)
    if isinstance(data, pl.DataFrame):
        source.rows = data.height
    return source


def _from_arrow(data: Any) -> tuple[pl.DataFrame, list[str]]:
    import pyarrow

    if not hasattr(data, "__arrow_c_stream__"):
        raise _not_a_table(data)
    table = pyarrow.table(data)
    return _by_position(table.columns), table.column_names


def _from_pandas(data: Any) -> tuple[pl.DataFrame, list[str]]:
    import pyarrow

    if not hasattr(data, "columns"):
        raise _not_a_table(data)
    levels = [name for name in data.index.names if name is not None and name not in data.columns]
    columns = [*data.items(), *((name, data.index.get_level_values(name)) for name in levels)]
    arrays = []
    for _, values in columns:
        try:
            arrays.append(pl.Series(pyarrow.array(values, from_pandas=True)))
        except (pyarrow.ArrowException, pl.exceptions.PolarsError, OverflowError, TypeError):
            # Objects of mixed types, such as 1 and "1", name the same classes as text.
            arrays.append(pl.Series(pyarrow.array(values.astype("string"), from_pandas=True)))
    return _by_position(arrays), [str(name) for name, _ in columns]


def _by_position(arrays: list[Any]) -> pl.DataFrame:
    """A frame whose columns are named by number, as their own names may repeat."""
    return pl.DataFrame({str(at): array for at, array in enumerate(arrays)})


def _not_a_table(data: object) -> ConfigError:
    return ConfigError(
        f"The data is a {type(data).__name__}, which is not a table. "
        "Give a path, a list of paths, a Polars or pandas frame, or an Arrow table."
    )
