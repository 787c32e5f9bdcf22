"""Files whose names show that they repeat the rows of another."""

import re
from collections.abc import Iterable

from cmgate.errors import DataError
from cmgate.tables.formats import detect
from cmgate.tables.fragment import Origin, shown

# What editors, browsers and copying tools add to the end of an old or unfinished copy.
_LEFTOVER = r"~|\.(bak|backup|old|orig|te?mp|part|partial|crdownload|inprogress|_COPYING_)"
# What file managers, browsers and sync tools add to a name that is taken.
_COPY = r"(copy|kopie|kopi|copie|copia|cópia)"
_TAKEN = rf" ?\(\d+\)| - {_COPY}| {_COPY}( \d+)?| \([^()]*\b{_COPY}\b[^()]*\)|\.sync-conflict-.*"
_BY_HAND = r"[ _-](bak|backup|old|orig|copy)[ _-]?\d*"  # in a folder's name it may be a value
_FOLDER_MARKS = re.compile(rf"({_LEFTOVER}|{_TAKEN}){{1,3}}$", re.I)
_FILE_MARKS = re.compile(rf"^copy of |({_LEFTOVER}|{_TAKEN}|{_BY_HAND}){{1,3}}$", re.I)
_LEFTOVER_ENDING = re.compile(rf"({_LEFTOVER})$", re.I)
# As in `a.csv (1)`. Numbers after other endings than Parquet's may be those of rotated logs.
_AFTER_ENDING = re.compile(rf"({_LEFTOVER}|{_TAKEN}|{_BY_HAND}|(?<=\.parquet)\.\d+){{1,3}}$", re.I)
_CODEC = r"(\.(gz|gzip|zst|zstd|bz2|snappy|lz4))?"


def refuse_leftover(origin: Origin) -> None:
    """Raise DataError for a file such as `a.parquet.bak`."""
    name, marked = _LEFTOVER_ENDING.subn("", origin.name)
    if marked and detect.ending(name) in detect.TABLE_ENDINGS:
        raise DataError(
            f"{shown(origin)} is named like an old or unfinished copy, whose rows could count"
            " twice. Move it away, or rename it if it is part of the table."
        )


def refuse_copies(origins: Iterable[Origin]) -> None:
    """Raise DataError for `a.csv` or `a (1).parquet` beside `a.parquet`."""
    by_stem: dict[tuple[str, ...], Origin] = {}
    for origin in origins:
        twin = by_stem.setdefault(_stem(origin.name), origin)
        if twin.name != origin.name:
            raise _copy_of(twin, origin)
    for (*folders, stem), origin in by_stem.items():
        unmarked = [_FOLDER_MARKS.sub("", folder) for folder in folders]
        for original in ((*folders, _FILE_MARKS.sub("", stem)), (*unmarked, stem)):
            if by_stem.get(original, origin) is not origin:
                raise _copy_of(by_stem[original], origin)


def _stem(path: str) -> tuple[str, ...]:
    """The folders, and the file's name without its format and compression."""
    *folders, name = re.split(r"[/\\]", path)
    unmarked = _AFTER_ENDING.sub("", name)
    name = unmarked if detect.ending(unmarked) in detect.TABLE_ENDINGS else name
    ending = detect.ending(name)
    endings = _CODEC + (re.escape(ending) if ending in detect.TABLE_ENDINGS else "") + _CODEC
    return (*folders, re.sub(f"{endings}$", "", name, flags=re.I))


def _copy_of(original: Origin, copy: Origin) -> DataError:
    return DataError(
        f"{shown(copy)} is named like a copy of {shown(original)}, so their rows could count"
        " twice. Give only one of them, or move one away. If they hold different rows, rename one."
    )
