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
    rows: int
    counted: bool  # whether `rows` is exact, and neither a guess nor before deletes
    entry: Any  # what the format's scan needs to know of it


ScanFiles = Callable[[Sequence[LakeFile]], pl.LazyFrame]


class LakeFragment(ConvertedFragment):
    sliceable = False

    def __init__(
        self, origin: Origin, files: Sequence[LakeFile], scan_files: ScanFiles, reader: Reader
    ) -> None:
        super().__init__(origin, scan_files(files), wanted=reader.wanted)
        if all(file.counted for file in files):
            self.rows = sum(file.rows for file in files)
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


def holds_times(dtype: object) -> bool:
    """Whether a column of this type may be stored as INT96, which libraries misread after 2262."""
    if isinstance(dtype, pl.Struct):
        return any(holds_times(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.Map):
        return holds_times(dtype.key) or holds_times(dtype.value)
    return holds_times(dtype.inner) if isinstance(dtype, pl.List) else dtype == pl.Datetime
