"""The text of flags, turned into the values that the gate file would hold.

Each function takes everything given for one repeatable flag, and raises ValueError.
"""

import csv
import os
from collections.abc import Callable, Iterable, Sequence

import typer

from cmgate.errors import listing, quoted


def names(texts: Sequence[str]) -> list[str]:
    """`a,b` and repeats. A name that holds a comma goes in double quotes."""
    return [name for group in groups(texts) for name in group]


def groups(texts: Sequence[str]) -> list[list[str]]:
    return [_split(text) for text in texts]


def pairs(texts: Iterable[str]) -> dict[str, str]:
    """`NAME=VALUE`, cut at the first equals sign."""
    found: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise ValueError(f"{quoted(text)} needs a name, an equals sign and a value.")
        if found.setdefault(name, value) != value:
            raise ValueError(f"{quoted(name)} is given twice.")
    return found


def scores(texts: Sequence[str]) -> str | dict[str, str]:
    """One column or pattern, or `CLASS=COLUMN` for each class."""
    if any("=" in text for text in texts):
        return pairs(names(texts))
    if len(set(texts)) > 1:
        raise ValueError(f"give one column, not {listing(texts)}. Or write CLASS=COLUMN for each.")
    return texts[0]


def class_names(texts: Sequence[str]) -> str | list[str] | dict[str, str]:
    """A file, or `STORED=NAME` for each class, or the names of 0, 1, 2 and so on."""
    first = texts[0]
    if len(texts) == 1 and first and (os.path.isfile(first) or not {",", "="} & set(first)):
        return first
    return pairs(names(texts)) if "=" in first else names(texts)


def references(texts: Sequence[str]) -> dict[str, object]:
    """`race=White`. For `race` or `race,sex` alone the value is Ellipsis: the highest group."""
    named = pairs(text for text in texts if "=" in text)
    highest = [",".join(group) for group in groups([text for text in texts if "=" not in text])]
    if twice := named.keys() & highest:
        raise ValueError(f"{quoted(min(twice))} is given twice.")
    return {**named, **dict.fromkeys(highest, ...)}


def count(lowest: int, highest: int = 10**9) -> Callable[[str], int]:
    """The parser of a flag that takes one whole number."""

    def parse(text: str) -> int:
        if str(text).isdecimal() and lowest <= int(text) <= highest:
            return int(text)
        raise typer.BadParameter(
            f"{quoted(text)} is not a whole number from {lowest} to {highest:,}."
        )

    return parse


def conditions(texts: Sequence[str]) -> str:
    """All must hold. The line break ends any SQL comment."""
    return texts[0] if len(texts) == 1 else " AND ".join(f"({text}\n)" for text in texts)


def bins(texts: Sequence[str]) -> dict[str, str | list[float]]:
    """`age=25,45,65`, or a calendar unit as in `day=week`."""
    return {
        name: cut if cut.isalpha() else [_edge(edge) for edge in _split(cut)]
        for name, cut in pairs(texts).items()
    }


def _edge(text: str) -> float:
    try:
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        raise ValueError(f"{quoted(text)} is not a number. Write edges as 25,45,65.") from None


def _split(text: str) -> list[str]:
    try:
        parts = [part.strip() for part in next(csv.reader([text], skipinitialspace=True))]
    except csv.Error:
        raise ValueError(f"{quoted(text)} is not a list with commas between its items.") from None
    if not parts or not all(parts):
        raise ValueError(f"{quoted(text)} has an empty item.")
    return parts
