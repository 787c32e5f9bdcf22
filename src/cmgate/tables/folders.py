"""Which files in a folder, or matched by a glob, are the table."""

import re
from collections.abc import Callable, Sequence, Set

from cmgate.errors import DataError
from cmgate.expressions.names import folded
from cmgate.storage import bystanders
from cmgate.tables.formats import detect
from cmgate.tables.formats.header import find_header
from cmgate.tables.fragment import Origin, shown

# Endings that promise a table. Such a file is read or refused, never skipped.
_TABLES = {
    *detect.PARQUET_ENDINGS,
    *detect.ARROW_ENDINGS,
    *detect.JSON_LINES_ENDINGS,
    *detect.DELIMITED_ENDINGS,
    *(".xlsx", ".xls", ".orc", ".avro"),
}
_PART = re.compile(r"part[-_.]?\d|\d{5}")


def base_name(location: Origin) -> str:
    return location.name.replace("\\", "/").rpartition("/")[2]


def tables_among(
    found: Sequence[Origin], wanted: Set[str], head_of: Callable[[Origin], bytes]
) -> list[Origin]:
    """Leave out notes and reports, and keep anything that may be rows, damaged or not.

    A file whose ending promises nothing is kept if it, or another with that ending, looks like the
    table: a damaged file no longer does, but its neighbours give it away.
    """
    named = [(location, base_name(location)) for location in found]
    for location, name in named:
        if name.endswith(".metadata.json"):
            raise DataError(
                f"{shown(location)} belongs to an Iceberg table, whose files include deleted rows. "
                "Export the table to Parquet, or pass a frame from `polars.scan_iceberg`."
            )
    files, endings = [], set()
    for location, name in named:
        if bystanders.is_marker(name) or bystanders.is_note(name):
            continue
        ending = detect.ending(name)
        head = b"" if ending in _TABLES else head_of(location)
        if bystanders.is_result(head):
            continue
        files.append((location, ending))
        if ending in _TABLES or _PART.match(name) or _looks_like_table(head, wanted):
            endings.add(ending)
    return [location for location, ending in files if ending in endings or not endings]


def _looks_like_table(head: bytes, wanted: Set[str]) -> bool:
    if head.startswith(detect.MAGIC_NUMBERS):
        return True
    top = folded(head.replace(b"\0", b"").decode(errors="ignore").lstrip("\ufeff \r\n"))
    if top.startswith(("{", "[")):
        rows = top if top.startswith("[") else top.partition("\n")[0]
        return any(f'"{name.partition(".")[0]}"' in rows for name in wanted)
    header = find_header(top, wanted)
    return header is not None and header.matches(wanted) > 0
