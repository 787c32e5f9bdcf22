"""Asking whether an input is there, and reading a saved result, on this machine or at a URL."""

from cmgate.storage.location import Location
from cmgate.storage.saved_results import is_result
from cmgate.tables import globs, scratch
from cmgate.tables.formats.detect import HEAD_BYTES, TABLE_ENDINGS, ending
from cmgate.tables.fragment import reading_input
from cmgate.tables.stores import store_of


def exists(location: Location) -> bool:
    """Whether anything is there. If that cannot be known, it is a DataError and never False."""
    if location.is_stream:
        return True
    with reading_input(location):
        store, path = store_of(location.path), location.path
        if not location.is_glob:
            return store.kind(path) is not None
        if globs.is_literal(store, path):
            return True
        return any(globs.matches(store, *globs.literal_start(store, path)))


def read_bytes(location: Location) -> bytes:
    """The content of one file or object."""
    with reading_input(location):
        path = _readable_path(location)
        return store_of(path).read(path)


def saved_result(location: Location) -> bytes | None:
    """The content, if it is a result that cmgate saved; None if it may be a table."""
    if ending(location.safe) in TABLE_ENDINGS - {".json"}:
        return None
    with reading_input(location):
        path = _readable_path(location)
        store = store_of(path)
        if (globs.is_literal(store, path) if location.is_glob else store.kind(path)) != "file":
            return None
        head = store.read(path, HEAD_BYTES)
        # A result has its version at the start, unless another tool has sorted its keys.
        if not is_result(head) and (ending(location.safe) != ".json" or b"{" not in head[:16]):
            return None
        content = store.read(path)
    return content if is_result(content) else None


def _readable_path(location: Location) -> str:
    return scratch.drained(location) if location.is_stream else location.path
