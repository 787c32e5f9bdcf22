"""Opening files and frames as tables."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from cmgate.data.sources.redaction import redact
from cmgate.data.table import Part, Table
from cmgate.errors import DataError

__all__ = ["open_table", "redact"]


@dataclass
class _Scan:
    name: str
    files: Sequence[str]
    frame: pl.LazyFrame

    @property
    def schema(self) -> pl.Schema:
        return self.frame.collect_schema()

    def parts(self, columns: Sequence[str]) -> list[Part]:
        return [Part(self.frame.select(columns), None)]

    def verify(self, columns: Sequence[str]) -> None:
        pass

    def blame(self, columns: Sequence[str], error: BaseException) -> DataError:
        return DataError(redact(f"Cannot read {self.name}: {error}"))


def open_table(data: object, wanted: Collection[str], encoding: str | None = None) -> Table:
    """Open paths or a frame."""
    if isinstance(data, str | os.PathLike):
        data = [data]
    if not isinstance(data, list | tuple):
        frame = data if isinstance(data, pl.LazyFrame) else pl.DataFrame(data).lazy()  # type: ignore[arg-type]
        return _Scan("the frame", [], frame)
    paths = [os.fspath(path) for path in data]
    csv = paths[0].endswith(".csv")
    frame = pl.scan_csv(paths, infer_schema=False) if csv else pl.scan_parquet(paths)
    return _Scan(", ".join(paths), sorted(map(os.path.realpath, paths)), frame)
