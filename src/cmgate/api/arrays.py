"""Arrays, lists and series as the columns of a table, matched by position."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from cmgate.errors import ConfigError, DataError, quoted
from cmgate.tables.formats.in_memory import open_frame


def is_frame(value: object) -> bool:
    return hasattr(type(value), "columns") or hasattr(type(value), "column_names")


def is_array(value: object) -> bool:
    """Whether this may hold a value for each row. A list of text may be names instead."""
    if isinstance(value, str | bytes | os.PathLike | Mapping) or is_frame(value):
        return False
    kinds = ("__array__", "toarray")  # the second is a sparse matrix's
    return isinstance(value, Sequence) or any(hasattr(value, kind) for kind in kinds)


def named_arrays(value: Any) -> dict[Any, Any]:
    """The items of a mapping, or the columns of a frame."""
    if isinstance(value, Mapping):
        return dict(value)
    names = value.column_names if hasattr(type(value), "column_names") else value.columns
    return {name: value[name] for name in names}


class ArrayColumns:
    """Collects arrays under their names, and checks that they describe the same rows."""

    def __init__(self) -> None:
        self.series: dict[str, pl.Series] = {}
        self._sizes: dict[str, int] = {}
        self._indexes: dict[str, Any] = {}

    def add(self, name: str, values: Any) -> None:
        self.series[name] = _series(name, values)
        self.align(quoted(name), values, len(self.series[name]))

    def align(self, name: str, values: Any, size: int) -> None:
        """Refuse `values` unless their rows are those of everything added before."""
        for other, other_size in self._sizes.items():
            if size != other_size:
                raise DataError(
                    f"The lengths differ: {other} has {other_size:,} values, and {name} has"
                    f" {size:,}. Each needs one value for each row."
                )
        self._sizes[name] = size
        index: Any = getattr(values, "index", None)
        if not hasattr(index, "equals"):  # only pandas has one
            return
        for other, theirs in self._indexes.items():
            if not index.equals(theirs) and index.isin(theirs).all() and theirs.isin(index).all():
                raise DataError(
                    f"{other} and {name} have the same pandas index in different orders, so it is"
                    " unclear which rows belong together. To match them by index, call"
                    " .sort_index() on both. To match them by position, call .to_numpy()."
                )
        self._indexes[name] = index


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if not (is_array(values) or is_frame(values)):
        raise ConfigError(
            f"{quoted(name)} is a {type(values).__name__}. Give an array, a list or a series."
        )
    if len(shape := getattr(values, "shape", ())) > 2:
        raise DataError(
            f"{quoted(name)} has the shape {tuple(shape)}. Give one value or one vector per row."
        )
    return open_frame({name: values}).scan([name]).frame.collect().to_series()
