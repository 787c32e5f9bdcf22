"""Find single entries in the `checks` list of a saved result, without parsing the rest.

cmgate writes one entry on each line. A line starts with its check, segment and class, so that
start is the entry's key: it is the same in every run of the gate.
"""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from itertools import islice
from typing import NamedTuple

import polars as pl
from pydantic import Field, ValidationError

from cmgate.history.runs import PastRun
from cmgate.history.saved_run import SavedCheck, SavedPart, SavedStatus, Text, opened

_OPENING = b'\n"checks": ['
_KEY_FIELDS = ("name", "metric", "segment", "class")
_KEY = r'^(\{"name":.*?\},"class":(?:null|"(?:[^"\\]|\\.)*"),)'
_KEY_OF_LINE = re.compile(_KEY.encode())
_FIRST_LINE = re.compile(rb'\r?\n\{"name":"')
_SLACK_BYTES = 4096  # how far before its place in the last run a search starts

ENTRY_VALUES = pl.Schema(
    {
        "start": pl.String(),  # with `kind`, an `EntryKey`
        "name": pl.String(),
        "kind": pl.String(),
        "value": pl.Float64(),
        "interval": pl.List(pl.Float64),
        "status": pl.String(),
        "shortfall": pl.Float64(),
    }
)


class EntryKey(NamedTuple):
    start: str  # of its line
    kind: str


class SavedEntry(SavedPart):
    """What one check found for one segment and class, in one run."""

    name: str
    check: int  # its position in the run's checks
    segment: dict[str, str | None]
    of_class: str | None = Field(alias="class")
    value: float | None
    interval: tuple[float | None, float | None] | None
    status: SavedStatus
    reason: str | None


class EntryLines:
    def __init__(self, text: Text, checks: list[SavedCheck]) -> None:
        start = text.rfind(_OPENING) + len(_OPENING)
        if not _FIRST_LINE.match(text, start):  # another tool has reformatted it
            text, start = _as_written(json.loads(text[:])["checks"]), 0
        self._text, self._start, self._checks = text, start, checks

    def find(self, key: EntryKey, places: dict[EntryKey, float]) -> SavedEntry | None:
        """`places` remembers how far down the list each key was last found, to look there first."""
        size = len(self._text) - self._start
        near = self._start + max(int(places.get(key, 0) * size) - _SLACK_BYTES, 0)
        needle = b"\n" + key.start.encode()
        for start, end in ((near, len(self._text)), (self._start, near + len(needle))):
            for at in self._matches(needle, start, end):
                entry = self._parsed(self._line_around(at + 1))
                if entry and self._checks[entry.check].kind == key.kind:
                    places[key] = (at - self._start) / size
                    return entry
        return None

    def keys_with(self, status: str, position: int) -> Iterator[EntryKey]:
        """Those of the check at this position that have this status."""
        check = self._checks[position]
        first = self._text.find(f'\n{{"name":{json.dumps(check.name)},'.encode(), self._start)
        needle = f',"status":"{status}","reason":'.encode()
        lines = map(
            self._line_around, self._matches(needle, max(first, self._start), len(self._text))
        )
        own = (line for line in lines if (entry := self._parsed(line)) and entry.check == position)
        # Their number is known, which saves a search of the lines after the last one.
        for line in islice(own, check.entries.get(status, 0)):
            if key := _KEY_OF_LINE.match(line):
                yield EntryKey(key[1].decode(), check.kind)

    def values(self) -> pl.DataFrame:
        """Every entry, as `ENTRY_VALUES`."""
        listed = self._text[self._start : self._text.find(b"\n]", self._start)]
        lines = listed.replace(b"\r", b"").replace(b",\n", b"\n").strip()
        stored = {name: ENTRY_VALUES[name] for name in ENTRY_VALUES if name not in EntryKey._fields}
        frame = pl.read_ndjson(BytesIO(lines), schema=stored | {"check": pl.UInt32()})
        return frame.with_columns(
            start=pl.Series(lines.decode().split("\n")).str.extract(_KEY),
            kind=pl.Series([check.kind for check in self._checks]).gather(frame["check"]),
        ).select(ENTRY_VALUES.names())

    def _matches(self, needle: bytes, start: int, end: int) -> Iterator[int]:
        while (at := self._text.find(needle, start, end)) >= 0:
            yield at
            start = at + 1

    def _line_around(self, at: int) -> bytes:
        line = self._text[self._text.rfind(b"\n", 0, at) + 1 : self._text.find(b"\n", at)]
        return line.rstrip(b",\r")

    def _parsed(self, line: bytes) -> SavedEntry | None:
        try:
            entry = SavedEntry.model_validate_json(line)
        except ValidationError:
            return None
        return entry if 0 <= entry.check < len(self._checks) else None


@contextmanager
def entry_lines(run: PastRun) -> Iterator[EntryLines | None]:
    """None for a run that judged nothing, or whose entries are damaged."""
    with ExitStack() as stack:
        lines = None
        try:
            if run.checks:
                lines = EntryLines(stack.enter_context(opened(run.saved)), run.checks)
        except (OSError, ValueError, LookupError, TypeError):
            pass  # its verdict is still known from its head
        yield lines


def _as_written(entries: list[dict[str, object]]) -> bytes:
    def line(entry: dict[str, object]) -> str:
        ordered = {key: entry[key] for key in (*_KEY_FIELDS, "value", "status", "reason")} | entry
        return json.dumps(ordered, separators=(",", ":"), ensure_ascii=False)

    return ("\n" + ",\n".join(map(line, entries)) + "\n]").encode()
