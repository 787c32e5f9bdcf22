"""The text of flags, turned into the values that the gate file would hold.

Each function takes everything given for one repeatable flag, and raises ValueError.
"""

import csv
from collections.abc import Iterable, Sequence

from cmgate.errors import quoted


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
    """One column, or `CLASS=COLUMN` for each class."""
    return texts[0] if len(texts) == 1 and "=" not in texts[0] else pairs(names(texts))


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
