"""The calls that differ between PySpark 3.5, the oldest that is supported, and later versions."""

import inspect
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

# Before they took this argument, all versions used UTC.
_IN_UTC: dict[str, Any] = (
    {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_schema).parameters else {}
)


def arrow_schema(schema: StructType) -> pa.Schema:
    """With instants in UTC, whatever the session's time zone."""
    return to_arrow_schema(schema, **_IN_UTC)


def collected(frame: DataFrame) -> pa.Table:
    """All rows, on the driver."""
    if hasattr(type(frame), "toArrow"):
        return frame.toArrow()
    old: Any = frame
    if hasattr(type(frame), "_to_table"):  # Spark Connect 3.5
        return old._to_table()[0]
    batches = old._collect_as_arrow()
    return pa.Table.from_batches(batches) if batches else arrow_schema(frame.schema).empty_table()
