"""What a command is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple

from cmgate.counting.engine import Progress
from cmgate.gate.load import Config


class Reference(NamedTuple):
    """Groups by these columns, and the one to hold the others against."""

    columns: list[str]
    values: list[Any] | None  # None for the highest group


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

    @property
    def references(self) -> list[Reference]:
        found = []
        for name, value in self.reference.items():
            crossed = [column.strip() for column in name.split(",")]
            if value is ...:
                found.append(Reference(crossed, None))
            elif len(crossed) == 1:
                found.append(Reference([name], [value]))
            else:
                values = value.split(",") if isinstance(value, str) else list(value)
                whole = len(values) != len(crossed)  # then the comma is part of one column's name
                found.append(Reference([name], [value]) if whole else Reference(crossed, values))
        return found

    @classmethod
    def of(cls, command: str, settings: Mapping[str, Any], **fields: Any) -> "Request":
        """With `engine`, `master` and `table` still among the settings."""
        rest = dict(settings)
        fields |= {key: rest.pop(key, None) for key in ("engine", "master", "table")}
        return cls(command, settings=rest, **fields)
