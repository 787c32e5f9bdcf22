"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cmgate.errors import CmgateError


@contextmanager
def staged(path: str | Path) -> Iterator[Path]:
    """A temporary file that becomes `path` if the block ends well. Missing folders are created."""
    # A link is followed: replacing the link itself would leave old content at its target.
    target = Path(os.path.realpath(path))
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            yield Path(path)  # a device or a pipe must never be replaced
            return
        with suppress(FileExistsError):  # a file in a folder's place is named by the next step
            target.parent.mkdir(parents=True, exist_ok=True)
        # Hidden, and with an ending that no collector of reports picks up.
        temporary = target.with_name(f".cmgate-{os.urandom(8).hex()}.tmp")
        temporary.touch(exist_ok=False)
        try:
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise CmgateError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Write a file, text as UTF-8. A failure is a CmgateError and leaves `path` as it was."""
    with staged(path) as temporary:
        temporary.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )
