"""Read the little that a history needs from one saved result, however large the result is."""

import json
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError, field_validator

Saved = Path | bytes  # a result's file, or its JSON
Text = mmap.mmap | bytes
SavedStatus = Literal["pass", "fail", "warn", "inconclusive", "skipped", "waived"]

# The layout that `Result.to_json` writes: the small keys, then a segment a line, overall first.
_SEGMENTS = re.compile(rb'\n *"segments": ?\[\r?\n *(?=\{"segment": ?\{\})')
_LONG_LISTS = re.compile(rb'^"(?:classes|curves)": \[.*\],$', re.MULTILINE)
_METRICS = re.compile(rb'"metrics": ?(\{[^{}]*\})')
_END = re.compile(rb"\]\r?\n\}\s*\Z")


class SavedPart(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class SavedWindow(SavedPart):
    start: AwareDatetime
    end: AwareDatetime


class SavedRun(SavedPart):
    command: str = "check"
    estimated: bool = False
    as_of: datetime | None = None
    window: SavedWindow | None = None
    config: str | None = None
    config_path: str | None = None
    config_hash: str | None = None
    runbook: str | None = None
    focus: list[str] = []

    @field_validator("as_of")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        return time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


class SavedCheck(SavedPart):
    """One kind of limit of a check. A check with `min` and `max_gap` has two, under one name."""

    name: str
    metric: str = ""
    kind: str = "value"
    status: SavedStatus
    severity: str = "error"
    limit: dict[str, float] = {}
    allowed: tuple[float | None, float | None] = (None, None)
    worst: float | None = None
    entries: dict[str, int] = {}  # status -> how many entries have it

    @property
    def firing_status(self) -> str:
        """What a breach gets. Any other warning is for want of a baseline, or the like."""
        return "warn" if self.severity == "warn" else "fail"


class SavedError(SavedPart):
    code: int = 4
    message: str
    shareable: str | None = None


class SavedRows(SavedPart):
    evaluated: int


class SavedSegment(SavedPart):
    metrics: dict[str, float | None] = {}


class SavedHead(SavedPart):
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

    def __init__(self, reason: str, remains: SavedHead | None = None) -> None:
        super().__init__(reason)
        self.remains = remains


@contextmanager
def opened(saved: Saved) -> Iterator[Text]:
    """The JSON. A file is mapped into memory, so only the parts that are looked at are read."""
    if isinstance(saved, bytes):
        yield saved
        return
    with saved.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        yield text


def read_head(saved: Saved) -> SavedHead:
    """The head of the result, or `Unusable`."""
    try:
        if isinstance(saved, Path) and not (saved.is_file() and saved.stat().st_size):
            raise Unusable("it is empty")
        with opened(saved) as text:
            return _head(text)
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


def _head(text: Text) -> SavedHead:
    start = _SEGMENTS.search(text)
    metrics = start and _METRICS.match(text, text.find(b'"metrics":', start.end()))
    if not start or not metrics:
        return SavedHead.model_validate(json.loads(text[:]))
    small = json.loads(_LONG_LISTS.sub(b"", text[: start.start()]).rstrip(b", \r\n") + b"}")
    head = SavedHead.model_validate(small | {"segments": [{"metrics": json.loads(metrics[1])}]})
    if not _END.search(text[-64:]):
        raise Unusable("it is cut short", head)
    return head
