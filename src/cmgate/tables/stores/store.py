"""What finding and reading a table's files asks of the place that keeps them."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import IO, Any, Literal

Kind = Literal["file", "folder"]
Listing = Mapping[str, Kind]  # by name, in order of name

REQUESTS = 16  # in flight at one time


class Store(ABC):
    """Every method raises OSError if it cannot find out. None takes a failure for absence."""

    remote = True

    @abstractmethod
    def kind(self, path: str) -> Kind | None:
        """What is at this path, if anything."""

    @abstractmethod
    def listing(self, folder: str) -> Listing:
        """What is in a folder whose files are to be read; nothing if there is no such folder."""

    @abstractmethod
    def glance(self, folders: Sequence[str]) -> list[Listing | None]:
        """What is in each of some folders such as a table's log; None where there is none.

        It is no failure if this user may not look, as access often ends at the data.
        """

    @abstractmethod
    def open(self, path: str) -> Any:
        """A seekable PyArrow file."""

    @abstractmethod
    def stream(self, path: str) -> IO[bytes]:
        """A file to read from its start."""

    @abstractmethod
    def version(self, path: str) -> Hashable:
        """A value that changes whenever the file does."""

    def read(self, path: str, size: int | None = None) -> bytes:
        """A file's content, or its first `size` bytes."""
        with self.stream(path) as file:
            return file.read() if size is None else file.read(size)

    def reads_in_place(self, path: str) -> bool:
        """Whether to fetch parts of this Parquet file as they are needed, and not all of it."""
        return True

    def real(self, path: str) -> str:
        """The one name of a file or folder that has several."""
        return path

    def join(self, folder: str, *names: str) -> str:
        return posixpath.join(folder, *names)

    def split(self, path: str) -> tuple[str, str]:
        """The folder and the name. The top folder is its own parent, and has no name."""
        folder, _, name = path.rpartition("/")
        return (path, "") if folder.endswith(":/") else (folder, name)

    def above(self, path: str) -> Iterator[str]:
        """The folders that hold this path, nearest first."""
        folder, name = self.split(path)
        while name:
            yield folder
            folder, name = self.split(folder)

    def polars_options(self) -> dict[str, Any]:
        """Keyword arguments for Polars' scans."""
        return {}

    def delta_options(self) -> dict[str, str]:
        """Storage options for deltalake."""
        return {}
