"""Opening files, folders, URLs and frames as tables."""

import os
import re
from collections.abc import Collection, Sequence
from urllib.parse import unquote

from cmgate.errors import ConfigError
from cmgate.storage import bystanders
from cmgate.storage.redaction import redact
from cmgate.tables.formats.detect import Reader
from cmgate.tables.formats.in_memory import FRAME, open_frame
from cmgate.tables.fragment import Fragment
from cmgate.tables.local_files import STANDARD_INPUT, LocalFiles
from cmgate.tables.remote_files import RemoteFiles
from cmgate.tables.table import Table
from cmgate.tables.union import Union

__all__ = ["open_table", "redact"]

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.I)
_NAMES_SHOWN = 3


def open_table(
    data: object, wanted: Collection[str], encoding: str | None = None, tags: bool = False
) -> Table:
    """Open a frame, or one or more paths, globs, folders, URLs or `-`.

    With `tags`, a text table of two columns keeps rows of two empty cells: they say "no tags".

    `wanted` holds column names that the table may have: they tell a text table's header from its
    titles. Keep the table while its parts are in use, as it owns their temporary files.
    """
    given = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(given, Sequence) or isinstance(given, bytes):
        return Union(FRAME.name, [], [open_frame(data)])
    if not given or not all(isinstance(path, str | os.PathLike) and path for path in given):
        raise ConfigError("Give the data as a path, a list of paths or one data frame.")
    paths = [os.fsdecode(path) for path in given]
    paths = [path for path in paths if not bystanders.is_marker(os.path.basename(path))] or paths

    reader = Reader(wanted, encoding, tags)
    local, remote = LocalFiles(reader), RemoteFiles(reader)
    sources: list[Fragment] = []
    for path in paths:
        if path.startswith("file://"):
            sources += local.open(unquote(path.removeprefix("file://")))
        else:
            sources += remote.open(path) if _URL.match(path) else local.open(path)
    files = sorted(local.files | {redact(url) for url in remote.files})
    return Union(_name(paths), files, sources, keep=reader.scratch)


def _name(paths: list[str]) -> str:
    shown = ", ".join(STANDARD_INPUT if p == "-" else redact(p) for p in paths[:_NAMES_SHOWN])
    return f"{shown} and {len(paths) - _NAMES_SHOWN:,} more" if paths[_NAMES_SHOWN:] else shown
