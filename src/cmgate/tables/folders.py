"""Which files in a folder, or matched by a glob, are the table."""

import re
from collections.abc import Callable, Container, Sequence

from cmgate.errors import DataError
from cmgate.storage import bystanders
from cmgate.storage.saved_results import is_result
from cmgate.tables.formats import detect
from cmgate.tables.fragment import Origin, shown

_PART = re.compile(r"part[-_.]?\d|\d{5}")
# What editors, browsers and copying tools add to the name of an old or unfinished copy.
_LEFTOVER = re.compile(
    r"(~|\.(bak|backup|old|orig|te?mp|part|partial|crdownload|inprogress|_COPYING_))$", re.I
)


def tables_among(
    found: Sequence[Origin], head_of: Callable[[Origin], bytes], is_table: Callable[[bytes], bool]
) -> list[Origin]:
    """Leave out notes and reports, and keep anything that may be rows, damaged or not.

    A file whose ending promises nothing is kept if it, or another with that ending, looks like the
    table: a damaged file no longer does, but its neighbours give it away.
    """
    files, endings = [], set()
    names = {origin.name for origin in found}
    for origin in found:
        name = origin.name.replace("\\", "/").rpartition("/")[2]
        if bystanders.is_marker(name) or bystanders.is_note(name):
            continue
        if _is_copy(origin.name, names):
            raise DataError(
                f"{shown(origin)} is named like an old or unfinished copy, whose rows could count"
                " twice. Move it away, or rename it if it is part of the table."
            )
        ending = detect.ending(name)
        # These endings promise a table. Such a file is read or refused, never skipped.
        promised = ending in detect.TABLE_ENDINGS
        head = b"" if promised else head_of(origin)
        if is_result(head):
            continue
        files.append((origin, ending))
        if promised or _PART.match(name) or is_table(head):
            endings.add(ending)
    return [origin for origin, ending in files if ending in endings or not endings]


def _is_copy(name: str, neighbours: Container[str]) -> bool:
    """Whether it is a table's file with a leftover's ending, or a neighbour compressed."""
    if _LEFTOVER.search(name):
        return detect.ending(_LEFTOVER.sub("", name)) in detect.TABLE_ENDINGS
    shorter = name.rpartition(".")[0]
    ending = detect.ending(name)
    return shorter in neighbours and ending == detect.ending(shorter) in detect.TABLE_ENDINGS
