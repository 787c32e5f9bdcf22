"""Hive partitions: folders named key=value, which give every row below them a column."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from urllib.parse import unquote

import polars as pl

from cmgate.expressions.names import column

# Given a row of partition values for each file: whether the file can hold rows that a run keeps.
PartitionFilter = Callable[[pl.DataFrame], pl.Series]

_NULL = "__HIVE_DEFAULT_PARTITION__"
_PAIR = re.compile(r"(?<=[/\\])([^/\\=]+)=([^/\\]*)(?=[/\\])")


def partition_of(path: str) -> dict[str, str | None]:
    """The keys and values in the names of a file's folders."""
    pairs = _PAIR.findall(path)
    return {key: None if value in ("", _NULL) else unquote(value) for key, value in pairs}


def is_plain(path: str, partition: Mapping[str, str | None]) -> bool:
    """Whether each key comes once and has a value, so that any reader finds the same ones."""
    once = path.count("=") == len(partition) and "=/" not in path
    return once and partition_of(path) == partition  # a link may lead to other folders


def partition_types(partitions: Iterable[Mapping[str, str | None]]) -> dict[str, pl.DataType]:
    """Each key's type: integers or dates where that changes no spelling, and otherwise text."""
    values: dict[str, set[str | None]] = {}
    for partition in partitions:
        for key, value in partition.items():
            values.setdefault(key, set()).add(value)
    return {key: _type_of(pl.Series(list(found), dtype=pl.String)) for key, found in values.items()}


def _type_of(text: pl.Series) -> pl.DataType:
    for typed in (text.cast(pl.Int64, strict=False), text.str.to_date("%F", strict=False)):
        if typed.count() and typed.cast(pl.String).equals(text):
            return typed.dtype
    return pl.String()


def parsed(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """A key's values in its type."""
    return text.str.to_date("%F") if dtype == pl.Date else text.cast(dtype)


def partition_frame(
    partitions: Sequence[Mapping[str, str | None]], types: Mapping[str, pl.DataType] | None = None
) -> pl.DataFrame:
    """A row of typed values for each of these partitions, which all have the keys of `types`."""
    types = types or partition_types(partitions)
    text = {key: pl.Series([each[key] for each in partitions], dtype=pl.String) for key in types}
    return pl.DataFrame(text).select(parsed(column(key), dtype) for key, dtype in types.items())
