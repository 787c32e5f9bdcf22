"""Some of the files of one version of a lake table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cmgate.tables.formats.converted import ConvertedFragment
from cmgate.tables.formats.detect import Reader
from cmgate.tables.fragment import Origin, reading
from cmgate.tables.sizing import even_groups


@dataclass(frozen=True)
class LakeFile:
    """A data file that the table's log lists."""

    path: str
    rows: int  # including deleted ones; a guess where the log does not say
    entry: Any  # what else the format's scan needs to know


ScanFiles = Callable[[Sequence[LakeFile]], pl.LazyFrame]


class LakeFragment(ConvertedFragment):
    def __init__(
        self,
        origin: Origin,
        files: Sequence[LakeFile],
        scan_files: ScanFiles,
        reader: Reader,
        whole: pl.LazyFrame | None = None,
    ) -> None:
        """`whole` is a better query for all these files than `scan_files` would make."""
        frame = scan_files(files) if whole is None else whole
        super().__init__(origin, frame, wanted=reader.wanted)
        self.paths = [file.path for file in files]
        self._files, self._scan_files, self._reader = files, scan_files, reader
        self._verified: set[str] = set()

    def split(self, most_rows: int, fewest: int) -> Sequence["LakeFragment"]:
        """Each group's query names its files, so it reads this version wherever it runs."""
        groups = even_groups(self._files, [file.rows for file in self._files], most_rows, fewest)
        return [LakeFragment(self.origin, each, self._scan_files, self._reader) for each in groups]

    def verify(self, columns: Sequence[str]) -> None:
        if self.origin.remote or self._verified.issuperset(columns):
            return
        for path in self.paths:
            file = Origin(path, path)
            with reading(file, "Restore the file, or an earlier version of the table."):
                if path.endswith(".parquet"):
                    self._reader.open(file).verify(columns)
        self._verified.update(columns)
