"""The files of an open table, as they were when it was opened."""

from collections.abc import Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from cmgate.errors import DataError
from cmgate.storage.location import Location
from cmgate.tables.fragment import Origin, reading, shown
from cmgate.tables.scratch import Scratch
from cmgate.tables.stores.store import REQUESTS, Store


class _FileVersion(NamedTuple):
    store: Store
    origin: Origin
    value: Hashable


class Snapshot:
    """A run scans a table several times, and all scans must see the same rows."""

    def __init__(self, scratch: Scratch | None = None) -> None:
        """The temporary files of `scratch` live as long as this object."""
        self.has_stream = False
        self.unread_files = 0  # in partitions that the run's filters rule out
        self._scratch = scratch
        self._paths: list[str] = []
        self._versions: list[_FileVersion] = []

    @property
    def files(self) -> list[str]:
        return sorted({Location(p).safe if "://" in p else p for p in self._paths})

    @property
    def is_shared(self) -> bool:
        """Whether all rows are scanned where they are kept, and none from a temporary copy."""
        copied = self.has_stream or (self._scratch is not None and self._scratch.is_used)
        return bool(self._paths) and not copied

    def add(self, store: Store, origin: Origin) -> None:
        """Call this before any of the file is read."""
        self._versions.append(_FileVersion(store, origin, store.version(origin.path)))
        self._paths.append(origin.path)

    def add_names(self, paths: Iterable[str]) -> None:
        """Files that need no watching: they are not read, or a lake table never rewrites them."""
        self._paths.extend(paths)

    def confirm_unchanged(self) -> None:
        """Raise DataError if a file has been written to, replaced or removed."""
        versions = list(self._versions)
        for version in versions:
            if not version.store.remote:
                _confirm(version)
        if remote := [version for version in versions if version.store.remote]:
            with ThreadPoolExecutor(REQUESTS) as pool:
                list(pool.map(_confirm, remote))


def _confirm(version: _FileVersion) -> None:
    store, origin, before = version
    with reading(origin):
        try:
            if store.version(origin.path) == before:
                return
        except FileNotFoundError:
            pass
    raise DataError(
        f"{shown(origin)} changed while cmgate read it, so the result could mix two versions."
        " Run again when the job that writes it has finished."
    )
