"""Which files in a folder, or matched by a glob, are the table."""

import re
from collections.abc import Callable, Sequence

from cmgate.storage import bystanders
from cmgate.storage.saved_results import is_result
from cmgate.tables.copies import refuse_leftover
from cmgate.tables.formats import detect
from cmgate.tables.fragment import Origin

_PART = re.compile(r"part[-_.]?\d|\d{5}")


def tables_among(
    found: Sequence[Origin], head_of: Callable[[Origin], bytes], is_table: Callable[[bytes], bool]
) -> list[Origin]:
    """Leave out notes and reports, and keep anything that may be rows, damaged or not.

    A file whose ending promises nothing is kept if it, or another with that ending, looks like the
    table: a damaged file no longer does, but its neighbours give it away.
    """
    files, endings = [], set()
    for origin in found:
        name = origin.name.replace("\\", "/").rpartition("/")[2]
        if bystanders.is_marker(name) or bystanders.is_note(name):
            continue
        refuse_leftover(origin)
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
