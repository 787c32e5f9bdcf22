"""Columns as they are stored, and fragments that give them in plain types."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from cmgate.expressions.names import column, folded
from cmgate.tables.formats.metadata import class_labels
from cmgate.tables.formats.options import stored_names
from cmgate.tables.formats.plain_types import plain, plain_type, uuid_text
from cmgate.tables.fragment import FrameFragment, Origin
from cmgate.tables.table import Part

_UNLABELLED = -1  # in a ClassLabel column of Hugging Face


class StoredColumns(dict[str, pl.DataType]):
    """The plain type of each column, and the way to it from the stored type."""

    def __init__(
        self, stored: Mapping[str, pl.DataType], arrow_schema: Any, wanted: Collection[str] | None
    ) -> None:
        """An Arrow schema, if any, tells what Polars' types do not: UUIDs, and classes' names.

        Bytes become text in the `wanted` columns, or in all if that is None. Others, such as
        images, stay as they are for an export.
        """
        self.stored = stored
        self.uuids: Collection[str] = ()
        self.class_names: dict[str, tuple[str, ...]] = {}
        if arrow_schema is not None:
            self.uuids = {f.name for f in arrow_schema if _extension_name(f) == "arrow.uuid"}
            self.class_names = class_labels(arrow_schema.metadata)
        named = None if wanted is None else stored_names(wanted)
        self._decoded = {
            n for n in stored if named is None or folded(n) in named or n in self.uuids
        }
        super().__init__((n, plain_type(dtype, n in self._decoded)) for n, dtype in stored.items())

    def converted(self, frame: pl.LazyFrame, columns: Sequence[str]) -> pl.LazyFrame:
        """The frame with these columns in their plain types."""
        changed = [name for name in columns if self.recipe(name) != (self[name], False, False)]
        values = [self._value(name).alias(name) for name in changed]
        return frame.with_columns(values) if values else frame

    def recipe(self, name: str) -> tuple[pl.DataType, bool, bool]:
        """All that decides how a column is converted."""
        return self.stored[name], name in self.uuids, name in self.class_names

    def _value(self, name: str) -> pl.Expr:
        value, dtype = column(name), self.stored[name]
        if name in self.uuids and dtype == pl.Binary:
            return uuid_text(value)
        if name in self.class_names and dtype.is_signed_integer():
            return pl.when(value != _UNLABELLED).then(value)
        return plain(value, dtype, name in self._decoded)


class ConvertedFragment(FrameFragment):
    """A Polars query whose columns may be of any type."""

    schema: StoredColumns

    def __init__(
        self,
        origin: Origin,
        frame: pl.LazyFrame,
        names: Sequence[str] | None = None,
        arrow_schema: Any = None,
        wanted: Collection[str] | None = None,
    ) -> None:
        super().__init__(origin, frame, names)
        self.schema = StoredColumns(self.schema, arrow_schema, wanted)
        self.class_names = self.schema.class_names

    def scan(self, columns: Sequence[str]) -> Part:
        part = super().scan(columns)
        return Part(self.schema.converted(part.frame, columns), part.rows)


def _extension_name(field: Any) -> str:
    return str(getattr(field.type, "extension_name", ""))
