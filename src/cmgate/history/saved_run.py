"""Read the little that a history needs from one saved result, however large the result is."""

import json
import mmap
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

# The layout that `Result.to_json` writes: the small keys, then a segment a line, overall first.
_SEGMENTS = re.compile(rb'\n *"segments": ?\[\r?\n *(?=\{"segment": ?\{\})')
_LONG_LISTS = re.compile(rb'^"(?:classes|curves)": \[.*\],$', re.MULTILINE)
_METRICS = re.compile(rb'"metrics": ?(\{[^{}]*\})')
_END = re.compile(rb"\]\r?\n\}\s*\Z")


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class SavedRun(_Part):
    command: str = "check"
    as_of: datetime | None = None
    config: str | None = None
    config_hash: str | None = None
    runbook: str | None = None
    focus: list[str] = []

    @field_validator("as_of")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        return time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


class SavedCheck(_Part):
    name: str
    status: Literal["pass", "fail", "warn", "inconclusive", "skipped", "waived"]
    limit: dict[str, float] = {}
    allowed: tuple[float | None, float | None] = (None, None)
    worst: float | None = None


class SavedError(_Part):
    message: str


class SavedRows(_Part):
    evaluated: int


class SavedSegment(_Part):
    metrics: dict[str, float | None] = {}


class Saved(_Part):
    """A result without its bulk. `segments` holds the overall segment at most."""

    schema_version: Literal[1]
    status: Literal["pass", "warn", "fail", "error"]
    name: str | None = None
    error: SavedError | None = None
    run: SavedRun
    rows: SavedRows | None = None
    summary: list[SavedCheck] = []
    segments: list[SavedSegment] = []

    @field_validator("segments", mode="before")
    @classmethod
    def _overall_only(cls, segments: object) -> object:
        return segments[:1] if isinstance(segments, list) else segments


class Unusable(Exception):
    """Why a file holds no usable result, and what is left of one, if anything."""

    def __init__(self, reason: str, remains: Saved | None = None) -> None:
        super().__init__(reason)
        self.remains = remains


def read_saved(path: Path) -> Saved:
    """The result in `path`, or `Unusable`."""
    try:
        if not path.is_file() or not path.stat().st_size:
            raise Unusable("it is empty")
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return _read(text)
    except OSError as error:
        raise Unusable(f"it cannot be opened ({error.strerror})") from error
    except ValidationError as error:
        first = error.errors()[0]
        if len(first["loc"]) <= 1 and first["type"] in ("missing", "model_type"):
            raise Unusable("it is not a cmgate result") from error
        place = ".".join(map(str, first["loc"]))
        raise Unusable(f"its {place} is not one that this version of cmgate writes") from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise Unusable("it is not complete, valid JSON") from error


def _read(text: mmap.mmap) -> Saved:
    start = _SEGMENTS.search(text)
    metrics = start and _METRICS.match(text, text.find(b'"metrics":', start.end()))
    if not start or not metrics:
        return Saved.model_validate(json.loads(text[:]))
    head = json.loads(_LONG_LISTS.sub(b"", text[: start.start()]).rstrip(b", \r\n") + b"}")
    saved = Saved.model_validate(head | {"segments": [{"metrics": json.loads(metrics[1])}]})
    if not _END.search(text[-64:]):
        raise Unusable("it is cut short", saved)
    return saved
