"""What a command is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from cmgate.counting.engine import Progress
from cmgate.gate.load import Config


@dataclass(frozen=True)
class Request:
    command: str  # check, audit, discover, rows or init
    config: Config | None = None
    data: object = None  # None for the gate's own
    settings: Mapping[str, Any] = field(default_factory=dict)  # those of `gate.load.SETTINGS`
    as_of: str | datetime | date | None = None
    progress: Progress | None = None
    # Where to count
    engine: str | None = None
    master: str | None = None
    table: str | None = None
    # What to show
    curves: bool = False  # rank the scores even where no check needs it
    metrics: Sequence[str] = ()  # to put in focus
    min_support: int = 0
    # Columns, each with the segment to hold the others against: a value, or `...` for the highest.
    # A key such as "race,sex" crosses its columns, and takes `...` or a value for each.
    reference: Mapping[str, Any] = field(default_factory=dict)
    also_by: Sequence[str] = ()  # further columns to slice by

    @classmethod
    def of(cls, command: str, settings: Mapping[str, Any], **fields: Any) -> "Request":
        """With `engine`, `master` and `table` still among the settings."""
        rest = dict(settings)
        fields |= {key: rest.pop(key, None) for key in ("engine", "master", "table")}
        return cls(command, settings=rest, **fields)
