"""One file or frame of a table, whatever its format."""

import os
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

import polars as pl

from cmgate.errors import DataError, quoted
from cmgate.storage.location import Location
from cmgate.storage.redaction import redact
from cmgate.tables.scratch import temporary_folder
from cmgate.tables.table import Part

# What libraries raise on bad bytes. PyArrow's errors derive from these built-in ones.
READ_ERRORS = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    OSError,
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    MemoryError,
    RuntimeError,
)
REWRITE = "Write the file again, or leave it out."
_CHECK_OBJECT = "Check the address, the credentials, and that the object is whole."
_NO_ROOM = re.compile(
    r"No space left on device|quota exceeded \(os|Disk quota exceeded|File too large"
    r"|not enough space on the disk|No usable temporary directory"
)


class NoRoom(DataError):
    """A table cannot be read for lack of temporary space, which is no fault of the table."""

    exit_code = 4


@dataclass(frozen=True)
class Origin:
    """Where a file's bytes are, and what messages call it."""

    name: str
    path: str  # absolute, or a URL
    partition: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def remote(self) -> bool:
        return "://" in self.path


class Fragment:
    """Rows with one schema. Formats override what they do differently."""

    checksummed = True  # false where it is known that `verify` has nothing to do
    class_names: Mapping[str, tuple[str, ...]] = {}  # by column, where the file's metadata has them
    delimited = False
    largest_group = 0  # of rows that are decoded together
    reads_partitions = False  # whether `scan_together` can take columns from folders' names
    sliceable = True  # false where a slice costs as much as all the rows
    typed = True  # false where the types are a reading of text, and text would do as well

    def __init__(self, origin: Origin, schema: Mapping[str, pl.DataType]) -> None:
        self.origin = origin
        self.schema = schema
        self.rows: int | None = None

    def scan(self, columns: Sequence[str]) -> Part:
        """Every row, with at least these of its own columns."""
        raise NotImplementedError

    def scan_key(self) -> Hashable | None:
        """A value that is equal for files that one scan can read; None if this one reads alone."""
        return None

    def scan_together(
        self,
        batch: Sequence["Fragment"],
        columns: Sequence[str],
        partition_keys: Mapping[str, pl.DataType] | None = None,
    ) -> Part:
        """One scan of files that have this one's `scan_key`, and agree on these columns."""
        raise NotImplementedError

    def split(self, most_rows: int, fewest: int) -> Sequence["Fragment"]:
        """The same rows in groups of whole files, if it has several, for a cluster's tasks."""
        return [self]

    def cuts(self) -> Sequence[int] | None:
        """The rows at which it is cheap to start reading; None if any will do."""
        return None

    def verify(self, columns: Sequence[str]) -> None:
        """Raise DataError if checksums show damage."""


class FrameFragment(Fragment):
    """A fragment that is one Polars query, whose columns may repeat a name."""

    def __init__(
        self, origin: Origin, frame: pl.LazyFrame, names: Sequence[str] | None = None
    ) -> None:
        """`names` go with the frame's columns by position, in place of their own."""
        own = frame.collect_schema()
        self.frame = frame
        self.names = own.names() if names is None else names
        self._agreed: set[str] = set()
        self._positions: dict[str, list[int]] = {}
        schema: dict[str, pl.DataType] = {}
        for at, (name, dtype) in enumerate(zip(self.names, own.dtypes(), strict=True)):
            self._positions.setdefault(name, []).append(at)
            schema.setdefault(name, dtype)
        super().__init__(origin, schema)

    def scan(self, columns: Sequence[str]) -> Part:
        picked = [self._only_copy(name).alias(name) for name in columns]
        return Part(self.frame.select(picked) if picked else self.frame, self.rows)

    def _only_copy(self, name: str) -> pl.Expr:
        first, *copies = (pl.nth(at) for at in self._positions[name])
        if copies and name not in self._agreed:
            differ = pl.any_horizontal(first.ne_missing(copy) for copy in copies)
            if self.frame.select(differ.any()).collect(engine="streaming").item():
                raise DataError(
                    f"{shown(self.origin)} has {len(copies) + 1} columns named {quoted(name)}, "
                    "and their values differ. Rename or remove all but one."
                )
            self._agreed.add(name)
        return first


def shown(origin: Origin) -> str:
    """A file's name for a message: whole, and safe for a terminal."""
    return origin.name if origin.name.isprintable() else repr(origin.name)


def unreadable(origin: Origin, cause: BaseException | str, fix: str = REWRITE) -> DataError:
    """The error for a file that cannot be read, with the gist of a library's complaint."""
    if isinstance(cause, BaseException):
        text = redact(getattr(cause, "strerror", None) or str(cause)).strip()
        if _NO_ROOM.search(text):  # reading writes nothing but temporary copies
            return NoRoom(
                f"There is no room for a temporary copy of {shown(origin)} in {temporary_folder()}."
                " Free some space, or set TMPDIR to a folder that has more."
            )
        gist = text.partition("\n")[0].partition(": <?xml")[0][:400] or type(cause).__name__
        cause = gist if gist.isprintable() else repr(gist)
    return DataError(f"Cannot read {shown(origin)}: {cause.rstrip('.')}. {fix}")


@contextmanager
def reading(origin: Origin, fix: str | None = None) -> Iterator[None]:
    """Turn a library's failure into a DataError that names the file."""
    try:
        yield
    except PermissionError as error:
        denied = Origin(os.fsdecode(error.filename), "") if error.filename else origin
        raise unreadable(denied, error, "Check who may read it.") from None
    except READ_ERRORS as error:
        # No chaining: the library's own text may hold credentials.
        raise unreadable(
            origin, error, fix or (_CHECK_OBJECT if origin.remote else REWRITE)
        ) from None


def reading_input(location: Location) -> AbstractContextManager[None]:
    """As `reading`, while it is not yet known which files an input stands for."""
    fix = "Check the address and the credentials." if location.is_url else "Check the path."
    return reading(Origin(location.name, location.path), fix)
