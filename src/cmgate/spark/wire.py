"""Polars columns in Spark's hands, and back without loss."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import ArrayType, DataType, StructField, StructType

from cmgate.spark.tasks import Batches
from cmgate.spark.versions import arrow_schema

BATCH_ROWS = 500_000  # that an executor hands to Spark at a time
GATHERED_BYTES = 128 << 20  # of Spark's small batches, counted in one query

_STAND_INS: dict[type[pl.DataType], pl.DataType] = {
    **dict.fromkeys((pl.Categorical, pl.Enum, pl.Int128, pl.UInt128), pl.String()),
    **dict.fromkeys((pl.UInt8, pl.UInt16, pl.UInt32), pl.Int64()),
    **dict.fromkeys((pl.Date, pl.Datetime, pl.Duration, pl.Time), pl.Int64()),
    pl.UInt64: pl.Decimal(20, 0),
    pl.Float16: pl.Float32(),
    pl.Null: pl.Boolean(),
}


@dataclass(frozen=True, eq=False)
class Wire:
    """Columns under plain names, in types that Spark neither lacks, rounds nor shifts by zone."""

    schema: Mapping[str, pl.DataType]
    prefix: str

    @property
    def names(self) -> list[str]:
        return [f"{self.prefix}{i}" for i in range(len(self.schema))]

    @property
    def spark_schema(self) -> StructType:
        empty = self._disguised(pl.DataFrame(schema=self.schema))
        return StructType([StructField(f.name, _spark_type(f.type)) for f in empty.schema])

    def encode(self, frames: Iterator[pl.LazyFrame]) -> Batches:
        """Frames of just these columns, in this order."""
        arrow = arrow_schema(self.spark_schema)
        for frame in frames:
            for rows in frame.collect_batches(chunk_size=BATCH_ROWS):
                yield from self._disguised(rows).cast(arrow).to_batches()

    def decode(self, table: pa.Table) -> pl.DataFrame:
        columns = zip(pl.DataFrame(table.select(self.names)), self.schema.items(), strict=True)
        return pl.DataFrame(series.cast(dtype).alias(name) for series, (name, dtype) in columns)

    def _disguised(self, rows: pl.DataFrame) -> pa.Table:
        columns = zip(rows, self.names, self.schema.values(), strict=True)
        plain = pl.DataFrame(s.cast(_stand_in(dtype)).alias(name) for s, name, dtype in columns)
        return plain.to_arrow(compat_level=pl.CompatLevel.oldest())


def gathered(batches: Batches) -> Iterator[pa.Table]:
    """Spark's batches in tables that are large enough to be worth a query, and no larger."""
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if size >= GATHERED_BYTES:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _spark_type(arrow: pa.DataType) -> DataType:
    """PySpark 3.5 does not know the large lists that Polars exports."""
    if pa.types.is_large_list(arrow):
        return ArrayType(_spark_type(arrow.value_type))
    if pa.types.is_struct(arrow):
        return StructType([StructField(field.name, _spark_type(field.type)) for field in arrow])
    return from_arrow_type(arrow)


def _stand_in(dtype: Any) -> Any:
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_stand_in(dtype.inner))
    if isinstance(dtype, pl.Map):
        return pl.List(_stand_in(pl.Struct({"key": dtype.key, "value": dtype.value})))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _stand_in(field.dtype) for field in dtype.fields})
    return _STAND_INS.get(dtype.base_type(), dtype)
