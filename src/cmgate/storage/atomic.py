"""Files that appear whole or not at all."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cmgate.errors import CmgateError

Content = str | bytes | Iterable[str | bytes]  # whole, or piece by piece


@contextmanager
def staged(path: str | Path, like: os.stat_result | None = None) -> Iterator[Path]:
    """A temporary file that becomes `path` if the block ends well. Missing folders are created.

    It gets the mode and owner of the file that it replaces, or of `like` if that file is gone.
    """
    # A link is followed: replacing the link itself would leave old content at its target.
    target = Path(os.path.realpath(path))
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            yield Path(path)  # a device or a pipe must never be replaced
            return
        with suppress(FileExistsError):  # a file in a folder's place is named by the next step
            target.parent.mkdir(parents=True, exist_ok=True)
        earlier = target.stat() if target.exists() else like
        # Hidden, and with an ending that no collector of reports picks up.
        temporary = target.with_name(f".cmgate-{os.urandom(8).hex()}.tmp")
        temporary.touch(0o600 if earlier else 0o666, exist_ok=False)
        try:
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            if earlier:
                _copy_access(earlier, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise CmgateError(f"Cannot write {path}: {error.strerror or error}.") from error


def _copy_access(earlier: os.stat_result, path: Path) -> None:
    """As far as this user, and this file system, allow."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(path, -1, earlier.st_gid)
            os.chown(path, earlier.st_uid, -1)
    with suppress(OSError):
        path.chmod(stat.S_IMODE(earlier.st_mode))


def fill(path: Path, content: Content) -> None:
    """Write bytes as they are, and text as UTF-8."""
    with path.open("wb") as file:
        for piece in [content] if isinstance(content, str | bytes) else content:
            file.write(piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece)


def write_atomically(path: str | Path, content: Content) -> None:
    """Write a file. A failure is a CmgateError and leaves `path` as it was."""
    with staged(path) as temporary:
        fill(temporary, content)
