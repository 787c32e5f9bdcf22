"""The start of every command that reads data: its gate, its engine and its table."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import Any

from cmgate.counting.engine import Opener, Progress, Rows
from cmgate.counting.local_engine import open_local
from cmgate.dataset.predictions import open_source
from cmgate.dataset.source import Source
from cmgate.errors import ConfigError, quoted
from cmgate.expressions.times import parse_as_of
from cmgate.gate.load import Config, load_gate
from cmgate.spark import is_spark_frame, spark_opener
from cmgate.storage.redaction import redact


@dataclass(frozen=True, eq=False)
class Opened:
    source: Source
    opener: Opener  # for the gate's other tables
    inputs: list[str]  # as results name them


def open_run(
    config: Config | None,
    data: object,
    as_of: str | datetime | date | None,
    progress: Progress | None,
    settings: Mapping[str, Any],
    *,
    judging: bool = False,
    also_by: Sequence[str] = (),
) -> Opened:
    settings = dict(settings)
    engine, master, table = (settings.pop(name, None) for name in ("engine", "master", "table"))
    gate = load_gate(config, settings, judging=judging)
    if also_by:
        gate = gate.model_copy(update={"segments": [*gate.segments, *([name] for name in also_by)]})
    if data is None or (isinstance(data, list | tuple) and not data):
        data = gate.data
    elif table is not None:
        raise ConfigError("Give either the data or --table, not both.")
    opener: Callable[..., Rows] = partial(open_local, progress=progress)
    if _on_spark(engine, master, table, data):
        data, opener = spark_opener(data, master, table)
    opener = partial(opener, tags=gate.separator is not None)
    source = open_source(gate, data, parse_as_of(as_of), opener)
    paths = data if isinstance(data, list | tuple) else [data]
    inputs = [redact(os.fspath(path)) for path in paths if isinstance(path, str | os.PathLike)]
    return Opened(source, opener, inputs or [source.rows.name])


def _on_spark(engine: str | None, master: str | None, table: str | None, data: object) -> bool:
    given = {
        "--master": master is not None,
        "--table": table is not None,
        "A Spark frame": is_spark_frame(data),
    }
    needs_spark = [name for name, is_given in given.items() if is_given]
    if engine not in (None, "local", "spark"):
        raise ConfigError(f"There is no engine {quoted(engine)}. Choose local or spark.")
    if engine == "local" and needs_spark:
        raise ConfigError(f"{needs_spark[0]} needs the Spark engine. Leave out --engine local.")
    return engine == "spark" or bool(needs_spark)
