"""Where each key of a gate was written."""

from collections.abc import Mapping
from typing import NamedTuple

KeyPath = tuple[str | int, ...]  # such as ("checks", 0, "min")


class Place(NamedTuple):
    file: str
    line: int


Places = Mapping[KeyPath, Place]


def place_of(places: Places, key: KeyPath) -> Place | None:
    """The place of a key, or else of the nearest key around it."""
    while key and key not in places:
        key = key[:-1]
    return places.get(key)


def locating(file: str | None, places: Places, key: KeyPath) -> str:
    """The start of a message about a key: `gate.yaml, line 7: `, or else its path."""
    if place := place_of(places, key):
        return f"{place.file}, line {place.line}: "
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
    return f"{path.lstrip('.') or file or 'The gate'}: "


def outside(places: Places, key: KeyPath) -> dict[KeyPath, Place]:
    """The places of all but this key and those within it."""
    return {at: place for at, place in places.items() if at[: len(key)] != key}
