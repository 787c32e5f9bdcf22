"""Choosing the engine, and opening the predictions with it."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from cmgate.counting.engine import Opener, Rows
from cmgate.counting.local_engine import open_local
from cmgate.dataset.predictions import open_source
from cmgate.dataset.source import Source
from cmgate.errors import ConfigError, DataError, quoted
from cmgate.expressions.times import parse_as_of
from cmgate.gate.model import Gate
from cmgate.pipeline.request import Request
from cmgate.spark import is_spark_frame, spark_opener
from cmgate.storage.location import Location


@dataclass(frozen=True, eq=False)
class Opened:
    source: Source
    opener: Opener  # for the gate's other tables
    inputs: list[str]  # as results name them
    data: object  # as `opener` takes it


def open_predictions(gate: Gate, request: Request, one_time: bool = True) -> Opened:
    """A table opened for one time may leave out partitions that its window does not reach."""
    slicings = [*(each.columns for each in request.references), *([n] for n in request.also_by)]
    gate = gate.model_copy(update={"segments": [*gate.segments, *slicings]})
    data = _data(gate, request)
    opener: Callable[..., Rows] = partial(open_local, progress=request.progress)
    if _on_spark(request, data):
        data, opener = spark_opener(data, request.master, request.table)
    opener = _once(opener)
    source = open_source(gate, data, parse_as_of(request.as_of), opener, prune=one_time)
    paths = data if isinstance(data, list | tuple) else [data]
    inputs = [Location(path).safe for path in paths if isinstance(path, str | os.PathLike)]
    return Opened(source, opener, inputs or [source.rows.name], data)


def _once(opener: Opener) -> Opener:
    """A table that is asked for again is the same version of it, and may be standard input."""
    opened: dict[object, Rows] = {}

    def open_once(data: object, wanted: Collection[str], options: Any) -> Rows:
        key = id(data), tuple(wanted)
        if key not in opened:
            opened[key] = opener(data, wanted, options)
        return opened[key]

    return open_once


def _data(gate: Gate, request: Request) -> object:
    if request.data is None:
        return gate.data
    if request.table is not None:
        raise ConfigError("Give either the data or --table, not both.")
    if isinstance(request.data, list | tuple) and not request.data:
        raise DataError(
            "The list of tables is empty. Did a glob match nothing? To read the gate's own `data`,"
            " give None."
        )
    return request.data


def _on_spark(request: Request, data: object) -> bool:
    given = {
        "--master": request.master is not None,
        "--table": request.table is not None,
        "A Spark frame": is_spark_frame(data),
    }
    needs_spark = [name for name, is_given in given.items() if is_given]
    if request.engine not in (None, "local", "spark"):
        raise ConfigError(f"There is no engine {quoted(request.engine)}. Choose local or spark.")
    if request.engine == "local" and needs_spark:
        raise ConfigError(f"{needs_spark[0]} needs the Spark engine. Leave out --engine local.")
    return request.engine == "spark" or bool(needs_spark)
