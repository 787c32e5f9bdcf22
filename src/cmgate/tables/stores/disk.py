"""Files on this machine."""

import os
import stat
from collections.abc import Hashable, Sequence
from typing import IO, Any

from cmgate.tables.stores.store import Kind, Listing, Store


class Disk(Store):
    remote = False

    def __init__(self) -> None:
        self._listings: dict[str, Listing] = {}
        self._real_folders: dict[str, str] = {}

    def kind(self, path: str) -> Kind | None:
        try:
            return "folder" if stat.S_ISDIR(os.stat(path or os.curdir).st_mode) else "file"
        except (FileNotFoundError, NotADirectoryError):
            return None

    def listing(self, folder: str) -> Listing:
        real = self._real_folder(folder)
        if real not in self._listings:
            if self.kind(folder) != "folder":
                return {}
            with os.scandir(folder or os.curdir) as found:
                entries = sorted(found, key=lambda entry: entry.name)
            self._listings[real] = {e.name: "folder" if e.is_dir() else "file" for e in entries}
        return self._listings[real]

    def glance(self, folders: Sequence[str]) -> list[Listing | None]:
        return [self._glance(folder) for folder in folders]

    def _glance(self, folder: str) -> Listing | None:
        try:
            return self.listing(folder) if os.path.isdir(folder) else None
        except PermissionError:
            return {}

    def open(self, path: str) -> Any:
        import pyarrow

        return pyarrow.OSFile(os.fsencode(path))

    def stream(self, path: str) -> IO[bytes]:
        _regular(path)
        return open(path, "rb")

    def version(self, path: str) -> Hashable:
        # Unlike the time of modification, that of change cannot be set back.
        status = _regular(path)
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def real(self, path: str) -> str:
        folder, name = os.path.split(path)
        if name in ("", os.curdir, os.pardir) or os.path.islink(path):
            real = os.path.realpath(path)
            # The link of an open descriptor still works when its file has been deleted.
            return real if os.path.exists(real) else os.path.abspath(path)
        return os.path.join(self._real_folder(folder), name)

    def _real_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return self._real_folders[folder]

    def join(self, folder: str, *names: str) -> str:
        return os.path.join(folder, *names)

    def split(self, path: str) -> tuple[str, str]:
        return os.path.split(path.rstrip(os.sep) or path)


def _regular(path: str) -> os.stat_result:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):  # a pipe in a folder would never answer
        raise OSError("it is not a file")
    return status
