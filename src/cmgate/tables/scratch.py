"""Temporary copies of input that Polars cannot scan where it is."""

import os
import shutil
import stat
import sys
import tempfile
import weakref
from typing import IO


class Scratch:
    """A private folder, made on first use and removed with this object or at exit."""

    def __init__(self) -> None:
        self._folder: str | None = None

    def path(self) -> str:
        """The path of a new, empty file."""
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


def standard_input() -> str:
    """The path of a copy of standard input."""
    if sys.stdin not in _drained:
        _drained[sys.stdin] = _scratch.copy(sys.stdin.buffer)
    return _drained[sys.stdin]


def is_pipe(mode: int) -> bool:
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def pipe(path: str) -> str:
    """The path of a copy of what came through a pipe."""
    if _identity(path) not in _drained:
        with open(path, "rb") as stream:
            copy = _scratch.copy(stream)
        _drained[_identity(path)] = copy
    return _drained[_identity(path)]


def _identity(path: str) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino, status.st_mtime_ns
