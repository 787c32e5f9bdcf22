"""What an engine does for the rest of the program. It knows no metric, rule or verdict."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

import polars as pl

from cmgate.counting.tally import Tallies
from cmgate.planning.score_scans import Ranking
from cmgate.tables.formats.options import ReadOptions

Item = TypeVar("Item")
Job = Callable[[pl.LazyFrame], Tallies]  # picklable; it is given a share of the rows at a time
Progress = Callable[[int, int | None], None]  # rows done, and rows in all if that is known

# A job that sees every row may say how many there were, in the measure `rows` of this tally. The
# engine then holds that against what the footers promised.
SCANNED = ("scanned", ())


@dataclass(frozen=True, eq=False)
class Join:
    """A left join that keeps each row once. Ids that are null match nothing."""

    left: Sequence[pl.Expr]  # the id on each side, of the same types
    right: Sequence[pl.Expr]
    take: Mapping[str, pl.Expr]  # new columns, from the right; they replace any of the same name
    latest: pl.Expr | None = None  # of right rows with one id, only those where this is highest


@dataclass(frozen=True, eq=False)
class Repeats:
    """The ids that are on more than one row. An id with a null in it is no id."""

    ids: int  # how many such ids there are
    rows: int  # how many rows they are on
    examples: pl.DataFrame  # a few of them, sorted, with a column for each part of the id
    without_id: int = 0  # how many rows could not be compared


class RepeatedIds(Exception):
    """The right side of a join holds an id twice. Rows tied on `latest` may, if they agree."""

    def __init__(self, ids: int, example: Sequence[object]) -> None:
        super().__init__(ids, example)
        self.ids, self.example = ids, example


class Rows(Protocol):
    """A table in an engine's hands. `columns` always names just the columns to read."""

    @property
    def name(self) -> str: ...

    @property
    def files(self) -> Sequence[str]: ...

    @property
    def schema(self) -> pl.Schema: ...

    @property
    def delimited(self) -> bool:
        """As of a `Table`; joins do not change it."""

    @property
    def parquet_files(self) -> int:
        """As of a `Table`, if rows come straight from it; else 0."""

    @property
    def unread_files(self) -> int:
        """As of a `Table`."""

    def class_names(self, column: str) -> tuple[str, ...]:
        """As of the `Table` that the column comes from."""

    def size(self, columns: Sequence[str]) -> int | None:
        """How many rows there are at most, if that is known without a scan."""

    def peek(self, columns: Sequence[str], rows: int) -> pl.DataFrame:
        """The first rows."""

    def glimpses(self, columns: Sequence[str]) -> list[pl.DataFrame]:
        """A few runs of rows from across the table. They steer how to count, never a result."""

    def where(self, condition: pl.Expr) -> Self: ...

    def transformed(
        self, step: Callable[[pl.LazyFrame], pl.LazyFrame], reads: Sequence[str]
    ) -> Self:
        """The rows after a picklable step, which may add or replace columns and repeat rows."""

    def join(self, other: Self, join: Join) -> Self:
        """Raises RepeatedIds."""

    def repeats(self, ids: Sequence[pl.Expr], filters: Sequence[pl.Expr] = ()) -> Repeats:
        """Among the rows that meet the filters. Exact, in bounded memory."""

    def fold(self, columns: Sequence[str], job: Job, filters: Sequence[pl.Expr] = ()) -> Tallies:
        """Run the job on all rows, a share at a time, and merge its tallies.

        `filters` are conditions that the job applies; partitions that they rule out need no check.
        """

    def gather(
        self, columns: Sequence[str], job: Callable[[pl.LazyFrame], Iterator[Item]]
    ) -> Iterator[Item]:
        """All that a picklable job yields for each share of the rows, in the table's order."""

    def rank(self, ranking: Ranking) -> Tallies:
        """Merge `counting.ranking.sweep` over ranges of the score."""


# (data, the column names hoped for, how to read text) -> its rows
Opener = Callable[[object, Collection[str], ReadOptions], Rows]
