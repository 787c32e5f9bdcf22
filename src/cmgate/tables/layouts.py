"""How the files of a table hold its columns, and one type for each column."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import polars as pl

from cmgate.errors import DataError, counted, listing, private, quoted
from cmgate.expressions.names import column, folded
from cmgate.tables import drift
from cmgate.tables.fragment import Fragment, reading, shown
from cmgate.tables.partitions import is_plain, partition_types

_SAME_TYPE = "Write the column with one type in every file."
_FILES_AT_ONCE = 256  # that are searched for a value in one query


@dataclass(frozen=True)
class HeldColumn:
    """How a file holds one of the table's columns."""

    name: str
    dtype: pl.DataType
    in_path: bool  # it comes from a key=value folder


@dataclass(frozen=True, eq=False)
class FileLayout:
    """The columns, by the table's names, of files that are alike."""

    columns: Mapping[str, HeldColumn]
    fragments: list[Fragment]

    def stored(self, names: Sequence[str]) -> list[str]:
        """What the files call those of these columns that they store."""
        held = (self.columns[name] for name in names if name in self.columns)
        return [each.name for each in held if not each.in_path]


class UnitedColumns:
    """The columns of all files together. A conflict matters only once the column is used."""

    def __init__(self, fragments: Sequence[Fragment], wanted: Collection[str]) -> None:
        self.key_types = partition_types(fragment.origin.partition for fragment in fragments)
        self.layouts = _layouts(fragments, self.key_types)
        self._wanted = {folded(name) for name in wanted}
        self._holders: dict[str, list[FileLayout]] = {}
        for layout in self.layouts:
            for name in layout.columns:
                self._holders.setdefault(name, []).append(layout)
        self._conflicts: dict[str, str] = {}
        self._blank: set[tuple[str, pl.DataType]] = set()
        self._checked: set[str] = set()
        self.schema = pl.Schema({name: self._unite(name) for name in self._holders})

    def check(self, name: str) -> None:
        """Raise DataError unless every file has the column, and its values fit the one type."""
        if name in self._checked:
            return
        if name in self._conflicts:
            raise DataError(self._conflicts[name])
        if lacking := [f for lay in self.layouts if name not in lay.columns for f in lay.fragments]:
            others = f" and {counted(len(lacking) - 1, 'other file')}" if lacking[1:] else ""
            raise DataError(
                f"Column {quoted(name)} is missing from {shown(lacking[0].origin)}{others}. "
                f"Its columns are {listing(lacking[0].schema)}. "
                "Add the column, or name only the files that have it."
            )
        for dtype, layouts in self._by_type(name).items():
            self._refuse_rounding(name, dtype, layouts)
        self._checked.add(name)

    def value(self, layout: FileLayout, name: str) -> pl.Expr:
        """A column of these files in the table's type."""
        held, target = layout.columns[name], self.schema[name]
        if (name, held.dtype) in self._blank:
            return pl.repeat(None, pl.len(), dtype=target)
        return drift.widened(column(held.name), held.dtype, target)

    def class_names(self, name: str) -> tuple[str, ...]:
        """The names that the files' metadata gives to the column's numbered classes."""
        named: dict[tuple[str, ...], Fragment] = {}
        for layout in self._holders.get(name, ()):
            for fragment in layout.fragments:
                if names := fragment.class_names.get(layout.columns[name].name):
                    named.setdefault(names, fragment)
        if len(named) > 1:
            first, second, *_ = (shown(fragment.origin) for fragment in named.values())
            raise DataError(
                f"{first} and {second} give different names to the classes of {quoted(name)}."
                " Write both with the same list of classes."
            )
        return next(iter(named), ())

    def _by_type(self, name: str) -> dict[pl.DataType, list[FileLayout]]:
        found: dict[pl.DataType, list[FileLayout]] = {}
        for layout in self._holders[name]:
            found.setdefault(layout.columns[name].dtype, []).append(layout)
        return found

    def _unite(self, name: str) -> pl.DataType:
        types = self._by_type(name)
        if (dtype := drift.common_type(types)) is not None:
            return dtype
        if folded(name) not in self._wanted and _is_text_anyway(name, types):
            return pl.String()  # which spares a wide table a scan for each column
        self._blank.update((name, dtype) for dtype in types if _is_blank(name, types[dtype]))
        types = {dtype: each for dtype, each in types.items() if (name, dtype) not in self._blank}
        if (dtype := drift.common_type(types)) is not None:
            return dtype
        if _is_text_anyway(name, types):
            return pl.String()
        usual = max(types, key=lambda dtype: sum(len(lay.fragments) for lay in types[dtype]))
        odd = next((t for t in types if drift.common_type([usual, t]) is None), list(types)[-1])
        here, there = (shown(types[dtype][0].fragments[0].origin) for dtype in (odd, usual))
        self._conflicts[name] = (
            f"Column {quoted(name)} is {odd} in {here}, but {usual} in {there}. {_SAME_TYPE}"
        )
        return usual

    def _refuse_rounding(self, name: str, dtype: pl.DataType, layouts: list[FileLayout]) -> None:
        target = self.schema[name]
        if (rounded := drift.rounded(pl.first(), dtype, target)) is None:
            return
        if found := _first_value(name, layouts, rounded):
            fragment, value = found
            raise DataError(
                f"Column {quoted(name)} is {dtype} in {shown(fragment.origin)} and {target} in"
                " other files, which cannot hold its values exactly"
                f"{private(f', such as {value}')}. {_SAME_TYPE}"
            )


def polars_reads_keys(fragment: Fragment) -> bool:
    """Whether a scan can take the partition columns from the path by itself.

    Polars lets a folder's name override a column in the file, and here the file wins.
    """
    path, partition = fragment.origin.path, fragment.origin.partition
    stored = any(key in fragment.schema for key in partition)
    return fragment.reads_partitions and not stored and is_plain(path, partition)


def _layouts(fragments: Sequence[Fragment], keys: Mapping[str, pl.DataType]) -> list[FileLayout]:
    alike: dict[object, list[Fragment]] = {}
    for fragment in fragments:
        partition = fragment.origin.partition
        kind = id(fragment.schema), bool(partition) and polars_reads_keys(fragment), *partition
        alike.setdefault(kind, []).append(fragment)
    held = []
    for first, *_ in alike.values():
        own = [HeldColumn(name, dtype, False) for name, dtype in first.schema.items()]
        in_path = [key for key in first.origin.partition if key not in first.schema]
        held.append(own + [HeldColumn(key, keys[key], True) for key in in_path])
    names = drift.shared_names([each.name for each in columns] for columns in held)
    return [
        FileLayout({names[each.name]: each for each in columns}, files)
        for columns, files in zip(held, alike.values(), strict=True)
    ]


def _is_text_anyway(name: str, types: Mapping[pl.DataType, list[FileLayout]]) -> bool:
    """Whether some file, such as a CSV, has only text to give, and the others can follow."""
    layouts = (layout for each in types.values() for layout in each)
    text = any(lay.columns[name].in_path or not lay.fragments[0].typed for lay in layouts)
    return text and not any(dtype.is_nested() for dtype in types)


def _is_blank(name: str, layouts: Sequence[FileLayout]) -> bool:
    """Whether the column is null throughout these files, in which case its type means nothing."""
    if not any(layout.columns[name].in_path for layout in layouts):
        with suppress(DataError):  # the run may never use the column
            return _first_value(name, layouts, pl.first().is_not_null()) is None
    return False


def _first_value(
    name: str, layouts: Sequence[FileLayout], where: pl.Expr
) -> tuple[Fragment, object] | None:
    """The first stored value of a column for which `where` holds, and its file."""

    def search(batch: Sequence[Fragment], own: str) -> pl.DataFrame:
        first = batch[0]
        with reading(first.origin):
            part = first.scan_together(batch, [own]) if batch[1:] else first.scan([own])
            return part.frame.select(column(own)).filter(where).head(1).collect(engine="streaming")

    for own, batch in _batches(name, layouts):
        if search(batch, own).height:
            found = ((fragment, search([fragment], own)) for fragment in batch)
            return next((fragment, rows.item()) for fragment, rows in found if rows.height)
    return None


def _batches(name: str, layouts: Sequence[FileLayout]) -> Iterator[tuple[str, list[Fragment]]]:
    """The files that store a column, in groups for one scan each, with their name for it."""
    files = (
        (layout.columns[name].name, fragment)
        for layout in layouts
        if not layout.columns[name].in_path
        for fragment in layout.fragments
    )
    for (own, _), run in groupby(files, lambda each: (each[0], each[1].scan_key() or each[1])):
        fragments = [fragment for _, fragment in run]
        for start in range(0, len(fragments), _FILES_AT_ONCE):
            yield own, fragments[start : start + _FILES_AT_ONCE]
