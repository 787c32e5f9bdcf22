"""The pieces that an outline is made of. Their text is raw: each format escapes it its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cmgate.errors import counted

MARKS = {"pass": "✓", "fail": "✗", "warn": "!", "inconclusive": "?", "waived": "~", "skipped": "-"}
# A history also has runs without a verdict.
MARKS |= {"error": "E", "unreadable": "U", "unknown": "?", "audit": "a", "discover": "d"}


class Span(NamedTuple):
    text: str
    tone: str = ""  # a check's status, "strong" or "quiet"
    shade: float | None = None  # a matrix cell's share of its actual class
    tones: Sequence[str | None] = ()  # in a strip of runs, one for each character


Cell = str | Span


@dataclass(frozen=True)
class Line:
    """A sentence or an item of a list, wrapped as needed."""

    parts: Sequence[Cell]
    depth: int = 0
    status: str | None = None  # shown as a mark before it


@dataclass(frozen=True)
class Code:
    """Lines to paste, never wrapped or cut. They are printable already."""

    lines: Sequence[str]
    language: str
    depth: int = 0


@dataclass(frozen=True)
class Link:
    label: str
    target: str  # an address, or any other text


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]  # an empty row is a gap
    text_columns: int = 1  # these come first and name the row; the rest hold numbers
    over: str = ""  # what the columns of numbers are, together
    statuses: dict[int, str] = field(default_factory=dict)  # row -> the mark before it
    spare: Sequence[str] = ()  # the last headings, if a narrow page can do without their columns


Block = Line | Code | Link | Grid


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    subtitle: str = ""
    detail: bool = False  # background, which a format may fold away


def span(cell: Cell) -> Span:
    return Span(cell) if isinstance(cell, str) else cell


def quiet(text: str) -> Span:
    return Span(text, "quiet")


def strong(text: str) -> Span:
    return Span(text, "strong")


def note(text: str, depth: int = 0) -> Line:
    return Line([quiet(text)], depth)


def more(left_out: int, noun: str, plural: str | None = None, depth: int = 0) -> list[Block]:
    """The line that says how much a list leaves out, if it does."""
    words = counted(left_out, f"more {noun}", plural and f"more {plural}")
    return [note(f"… and {words}", depth)] if left_out > 0 else []


def filled_table(
    header: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    text_columns: int = 1,
    statuses: dict[int, str] | None = None,
) -> Grid:
    """A table without the columns that are blank in every row."""
    used = [at for at in range(len(header)) if any(row and span(row[at]).text for row in rows)]
    return Grid(
        [header[at] for at in used],
        [[row[at] for at in used] if row else [] for row in rows],
        sum(at < text_columns for at in used),
        statuses=statuses or {},
    )
