"""The start of every command that reads data: its gate, its engine and its table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import Any

from cmgate.config.load import Config, load_gate
from cmgate.data.sources import redact
from cmgate.data.times import parse_as_of
from cmgate.engines.local import open_local
from cmgate.engines.rows import Opener, Progress
from cmgate.measure.tables import Source, open_source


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
    opener: Opener = partial(open_local, progress=progress)
    source = open_source(gate, data, parse_as_of(as_of), opener)
    paths = data if isinstance(data, list | tuple) else [data]
    inputs = [redact(os.fspath(path)) for path in paths if isinstance(path, str | os.PathLike)]
    return Opened(source, opener, inputs or [source.rows.name])
