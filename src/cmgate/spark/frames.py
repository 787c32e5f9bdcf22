"""A Spark frame as a table. Spark reads it, and passes just the columns in use as Arrow batches."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import StructField, StructType, UserDefinedType

from cmgate.errors import DataError
from cmgate.spark import wire
from cmgate.spark.executor_errors import SPARK_ERRORS, explaining
from cmgate.spark.stream import Input, Stream
from cmgate.spark.tasks import Batches
from cmgate.spark.versions import arrow_schema
from cmgate.tables.formats.converted import ConvertedFragment
from cmgate.tables.fragment import READ_ERRORS, Fragment, Origin, unreadable
from cmgate.tables.table import Part


class FrameInput(Input):
    def __init__(self, frame: DataFrame, name: str, wanted: Collection[str]) -> None:
        self.name, self._names = name, frame.columns
        # Spark reads dots and backticks in a name as syntax, ignores its case and lets it repeat.
        self._frame = frame.toDF(*(f"c{at}" for at in range(len(self._names))))
        self._fields = list(self._frame.schema)
        self._types = [_polars_type(field) for field in self._fields]
        types = {f.name: t or pl.String() for f, t in zip(self._fields, self._types, strict=True)}
        self._origin = Origin(name, "")
        self._fragment = partial(ConvertedFragment, self._origin, wanted=wanted)
        self.schema = pl.Schema(self._fragment(pl.LazyFrame(schema=types), self._names).schema)
        self._read_files = self._input_files()

    def stream(self, columns: Sequence[str]) -> Stream:
        used = [at for at, name in enumerate(self._names) if name in columns]
        with explaining(self.name):
            frame = self._frame.select(*map(self._column, used))
            arrow = arrow_schema(frame.schema)
        fragment = partial(self._fragment, names=[self._names[at] for at in used])
        read = partial(_converted, fragment, arrow, columns)
        schema = pl.Schema({name: self.schema[name] for name in columns})
        return Stream(
            frame, read, schema, partial(unreadable, self._origin, fix="Check its values.")
        )

    def confirm_unchanged(self) -> None:
        """Each job on a frame of a Delta table reads the version that is then the newest."""
        if self._input_files() != self._read_files:
            raise DataError(
                f"The files of {self.name} changed while cmgate read it, so the result could mix"
                " two versions. Run again, or pass a frame of one version (versionAsOf)."
            )

    def _column(self, at: int) -> Column:
        field = self._fields[at]
        value = self._frame[field.name]
        if self._types[at] is None:
            return value.cast("string").alias(field.name)
        if isinstance(field.dataType, UserDefinedType):  # such as a vector of Spark ML
            return functions.unwrap_udt(value).alias(field.name)
        return value

    def _input_files(self) -> frozenset[str]:
        try:
            return frozenset(self._frame.inputFiles())
        except SPARK_ERRORS:  # a shared cluster may forbid the question
            return frozenset()


def _polars_type(field: StructField) -> pl.DataType | None:
    """None for a type that is to be read as text. That of a variant is JSON."""
    if field.dataType.typeName() == "variant":
        return None
    try:
        return pl.DataFrame(arrow_schema(StructType([field])).empty_table()).dtypes[0]
    except (*READ_ERRORS, *SPARK_ERRORS):
        return None


def _converted(
    fragment: Callable[[pl.LazyFrame], Fragment],
    arrow: pa.Schema,
    columns: Sequence[str],
    batches: Batches,
) -> Iterator[Part]:
    for table in wire.gathered(batches):
        rows = pl.DataFrame(pl.from_arrow(table.cast(arrow), rechunk=False))
        yield fragment(rows.lazy()).scan(columns)
