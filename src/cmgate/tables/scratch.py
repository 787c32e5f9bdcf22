"""Temporary copies of input that Polars cannot scan where it is."""

import os
import shutil
import sys
import tempfile
import threading
import weakref
from typing import IO

from cmgate.errors import DataError
from cmgate.storage.location import Location


class Scratch:
    """A private folder, made on first use and removed with this object or at exit."""

    def __init__(self) -> None:
        self._folder: str | None = None
        self._lock = threading.Lock()  # downloads run side by side

    @property
    def is_used(self) -> bool:
        return self._folder is not None

    def path(self) -> str:
        """The path of a new, empty file."""
        with self._lock:
            if self._folder is None:
                self._folder = tempfile.mkdtemp(prefix="cmgate-")
                weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        descriptor, path = tempfile.mkstemp(dir=self._folder)
        os.close(descriptor)
        return path

    def copy(self, stream: IO[bytes]) -> str:
        path = self.path()
        with open(path, "wb") as copy:
            shutil.copyfileobj(stream, copy, 1 << 20)
        return path


# A pipe can be read only once, so its copy serves every table that the process opens on it.
_scratch = Scratch()
_drained: dict[object, str] = {}


def drained(stream: Location) -> str:
    """The path of a copy of what came through standard input or a pipe."""
    if stream.is_stdin:
        if sys.stdin is None or sys.stdin.isatty():
            raise DataError("No table came on standard input. Pipe one in, or give a path.")
        if sys.stdin not in _drained:
            _drained[sys.stdin] = _scratch.copy(sys.stdin.buffer)
        return _drained[sys.stdin]
    if _identity(stream.path) not in _drained:
        with open(stream.path, "rb") as pipe:
            copy = _scratch.copy(pipe)
        _drained[_identity(stream.path)] = copy
    return _drained[_identity(stream.path)]


def temporary_folder() -> str:
    """Where copies go, for a message. Asking `tempfile` can fail when the disk is full."""
    return tempfile.tempdir or os.environ.get("TMPDIR") or "the temporary folder"


def _identity(path: str) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino, status.st_mtime_ns
