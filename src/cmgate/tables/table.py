"""What every source of rows looks like once it is open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from cmgate.errors import CmgateError

# Rows counted in one query. It keeps Polars' 32-bit counts from wrapping, paces the progress bar,
# and bounds both the work that is repeated when a narrow key overflows and the rows with rare keys,
# which Polars holds until a query ends.
PART_ROWS = 50_000_000


@dataclass(frozen=True)
class Part:
    """A share of a table's rows."""

    frame: pl.LazyFrame
    rows: int | None  # what footers or the frame's height promise; None if unknown before a scan


class Table(Protocol):
    """A table that can be scanned any number of times."""

    @property
    def name(self) -> str:
        """The table in messages: the path or paths as the user gave them, without credentials."""

    @property
    def files(self) -> Sequence[str]:
        """Every file behind it, resolved and sorted; empty for a frame or standard input."""

    @property
    def schema(self) -> pl.Schema:
        """The columns of all its files together. Those of a CSV are all text."""

    @property
    def seekable(self) -> bool:
        """Whether a slice can be read without the rows before it."""

    @property
    def delimited(self) -> bool:
        """Whether any of its files is CSV or the like, whose cells have no types."""

    @property
    def parquet_files(self) -> int:
        """How many files it has, if all are local Parquet, whose columns are read apart; else 0."""

    @property
    def unread_files(self) -> int:
        """How many cloud files were left unopened, as the run's filters rule out their partitions.

        Their rows are in no part, and nobody has counted them.
        """

    @property
    def is_shared(self) -> bool:
        """Whether another machine with the same storage can run the parts made so far."""

    def class_names(self, column: str) -> tuple[str, ...]:
        """The names that the files' metadata gives to the classes 0, 1, 2... of a column."""

    def parts(self, columns: Sequence[str]) -> list[Part]:
        """All rows, in order, with just these columns, typed as in `schema`.

        Raises DataError if files lack one of them or conflict on it.
        """

    def shares(self, columns: Sequence[str], most_rows: int, fewest: int) -> list[Part]:
        """As `parts`, in tasks for a cluster: `fewest` or more, if there are that many files."""

    def confirm_unchanged(self) -> None:
        """Raise DataError if a file is not what it was when it was opened. Call it after a scan."""

    def verify(self, columns: Sequence[str], filters: Sequence[pl.Expr] = ()) -> None:
        """Raise DataError if checksums show damage, outside partitions that a filter rules out."""

    def blame(self, columns: Sequence[str], error: BaseException) -> CmgateError:
        """Turn the error of a failed scan into a message that names the file and the fix."""
