"""Several sources, or one, as a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby

import polars as pl

from cmgate.errors import DataError, counted, listing, quoted
from cmgate.expressions.names import column
from cmgate.tables import drift, sizing
from cmgate.tables.formats.parquet import ParquetFragment, scan_together
from cmgate.tables.fragment import Fragment, Origin, reading, shown, unreadable
from cmgate.tables.partitions import is_plain, parsed, partition_types
from cmgate.tables.table import Part

_SAME_TYPE = "Write the column with one type in every file."


@dataclass(frozen=True)
class _Held:
    """How a source holds one of the table's columns."""

    name: str
    dtype: pl.DataType
    in_path: bool


@dataclass(frozen=True, eq=False)
class _Layout:
    """The columns, by the table's names, of sources that are alike."""

    columns: Mapping[str, _Held]
    sources: list[Fragment]


class Union:
    """The rows of its sources, one after another, under one schema."""

    def __init__(
        self, name: str, files: Sequence[str], sources: Sequence[Fragment], keep: object = None
    ) -> None:
        """`keep` lives as long as the table: it owns the temporary files."""
        self.name = name
        self.files = files
        self._keep = keep
        # Writers give a Parquet file without rows any schema at all.
        self._sources = [s for s in sources if s.rows != 0 or not s.typed] or sources[:1]
        self.seekable = all(source.typed for source in self._sources)
        self.delimited = all(source.delimited for source in self._sources)
        local = all(isinstance(s, ParquetFragment) and not s.location.remote for s in self._sources)
        self.parquet_files = len(self._sources) if local else 0
        self._keys = partition_types(source.location.partition for source in self._sources)
        self._layouts = self._find_layouts()
        self._layout_of = {s: layout for layout in self._layouts for s in layout.sources}
        self._conflicts: dict[str, str] = {}
        self._blank: set[tuple[_Layout, str]] = set()
        names = dict.fromkeys(name for layout in self._layouts for name in layout.columns)
        self.schema = pl.Schema({name: self._unite(name) for name in names})
        self._checked: set[str] = set()

    def parts(self, columns: Sequence[str]) -> list[Part]:
        for name in columns:
            self._check(name)
        parts = []
        most = sizing.part_rows(self._sources)
        for batch in self._batches(columns, most):
            with reading(batch[0].location):
                parts += sizing.sliced(self._scan(batch, columns), batch, most)
        return list(sizing.joined(parts, most))

    def verify(self, columns: Sequence[str], filters: Sequence[pl.Expr] = ()) -> None:
        def verify(source: Fragment) -> None:
            with reading(source.location):
                source.verify(_own_names(self._layout_of[source], columns))

        sources = (
            s for lay in self._layouts for s in self._unpruned(lay, filters) if s.checksummed
        )
        with ThreadPoolExecutor(min(pl.thread_pool_size(), 8)) as pool:
            list(pool.map(verify, sources))

    def blame(self, columns: Sequence[str], error: BaseException) -> DataError:
        for source in self._sources:
            present = [name for name in columns if name in self._layout_of[source].columns]
            try:
                with reading(source.location):
                    source.verify(_own_names(self._layout_of[source], present))
                    _read_through(self._scan([source], present), source)
            except DataError as found:
                return found
        fix = "Check that it did not change during the run."
        return unreadable(Origin(self.name, ""), error, fix)

    def _unpruned(self, layout: _Layout, filters: Sequence[pl.Expr]) -> Iterable[Fragment]:
        keys = {name: held for name, held in layout.columns.items() if held.in_path}
        usable = [each for each in filters if keys.keys() >= set(each.meta.root_names())]
        if not keys or not usable:
            return layout.sources
        values = {
            name: pl.Series(
                [s.location.partition[held.name] for s in layout.sources], dtype=pl.String
            )
            for name, held in keys.items()
        }
        typed = {name: parsed(column(name), self.schema[name]) for name in keys}
        partitions = pl.DataFrame(values).select(**typed).with_row_index("=")  # no key has an =
        return [layout.sources[at] for at in partitions.filter(usable)["="]]

    def _find_layouts(self) -> list[_Layout]:
        alike: dict[object, list[Fragment]] = {}
        for source in self._sources:
            kind = id(source.schema), _polars_reads_keys(source), *source.location.partition
            alike.setdefault(kind, []).append(source)
        held = []
        for first, *_ in alike.values():
            own = [_Held(name, dtype, False) for name, dtype in first.schema.items()]
            keys = [key for key in first.location.partition if key not in first.schema]
            held.append(own + [_Held(key, self._keys[key], True) for key in keys])
        names = drift.shared_names([each.name for each in columns] for columns in held)
        return [
            _Layout({names[each.name]: each for each in columns}, sources)
            for columns, sources in zip(held, alike.values(), strict=True)
        ]

    def _unite(self, name: str) -> pl.DataType:
        """The column's type. A conflict is only noted, as it matters only if the column is used."""
        types = {lay: lay.columns[name].dtype for lay in self._layouts if name in lay.columns}
        if (dtype := drift.common_type(types.values())) is not None:
            return dtype
        self._blank.update((layout, name) for layout in types if _is_blank(layout, name))
        filled = {lay: dtype for lay, dtype in types.items() if (lay, name) not in self._blank}
        if (dtype := drift.common_type(filled.values())) is not None:
            return dtype
        text = any(lay.columns[name].in_path or not lay.sources[0].typed for lay in filled)
        if text and not any(dtype.is_nested() for dtype in filled.values()):
            return pl.String()
        usual = max(filled, key=lambda layout: len(layout.sources))
        odd = next(lay for lay in filled if drift.common_type([types[usual], types[lay]]) is None)
        self._conflicts[name] = (
            f"Column {quoted(name)} is {types[odd]} in {shown(odd.sources[0].location)}, but "
            f"{types[usual]} in {shown(usual.sources[0].location)}. {_SAME_TYPE}"
        )
        return types[usual]

    def _check(self, name: str) -> None:
        if name in self._checked:
            return
        if name in self._conflicts:
            raise DataError(self._conflicts[name])
        if lacking := [s for lay in self._layouts if name not in lay.columns for s in lay.sources]:
            others = f" and {counted(len(lacking) - 1, 'other file')}" if lacking[1:] else ""
            raise DataError(
                f"Column {quoted(name)} is missing from {shown(lacking[0].location)}{others}. "
                f"Its columns are {listing(lacking[0].schema)}. "
                "Add the column, or name only the files that have it."
            )
        for layout in self._layouts:
            _refuse_rounding(layout, name, self.schema[name])
        self._checked.add(name)

    def _batches(self, columns: Sequence[str], most: int) -> Iterator[Sequence[Fragment]]:
        """Runs of sources for one scan each: Parquet files that agree, in even shares."""
        kinds: dict[object, int] = {}
        kind_of = {}
        for layout in self._layouts:
            first = layout.sources[0]
            held = tuple((layout.columns[n], (layout, n) in self._blank) for n in columns)
            if isinstance(first, ParquetFragment) and (
                not any(each.in_path for each, _ in held) or _polars_reads_keys(first)
            ):
                kind = held, tuple(first.location.partition)
                kind_of[layout] = kinds.setdefault(kind, len(kinds))
        for _, run in groupby(self._sources, lambda s: kind_of.get(self._layout_of[s], s)):
            yield from sizing.shares(list(run), most)

    def _scan(self, batch: Sequence[Fragment], columns: Sequence[str]) -> Part:
        first = batch[0]
        layout, partition = self._layout_of[first], first.location.partition
        own = _own_names(layout, columns)
        keys = {key: self._keys[key] for key in partition} if len(own) < len(columns) else {}
        if isinstance(first, ParquetFragment) and (not keys or _polars_reads_keys(first)):
            rows = sum(source.rows or 0 for source in batch)
            part = Part(scan_together(batch, own, keys or None), rows)
        else:
            part = first.scan(own)
            values = {
                key: parsed(pl.lit(partition[key], pl.String), dtype)
                for key, dtype in keys.items()
                if key not in first.schema
            }
            part = Part(part.frame.with_columns(**values), part.rows)
        picked = [self._typed(layout, name).alias(name) for name in columns]
        return Part(part.frame.select(picked) if picked else part.frame, part.rows)

    def _typed(self, layout: _Layout, name: str) -> pl.Expr:
        held, target = layout.columns[name], self.schema[name]
        if (layout, name) in self._blank:
            return pl.repeat(None, pl.len(), dtype=target)
        return drift.widened(column(held.name), held.dtype, target)


def _own_names(layout: _Layout, columns: Sequence[str]) -> list[str]:
    held = (layout.columns[name] for name in columns if name in layout.columns)
    return [each.name for each in held if not each.in_path]


def _polars_reads_keys(source: Fragment) -> bool:
    """Polars lets a folder's name override a column in the file, and here the file wins."""
    path, partition = source.location.path, source.location.partition
    return is_plain(path, partition) and not any(key in source.schema for key in partition)


def _first_value(layout: _Layout, name: str, where: pl.Expr) -> tuple[Fragment, object] | None:
    own = layout.columns[name].name
    for source in layout.sources:
        with reading(source.location):
            rows = source.scan([own]).frame.select(column(own)).filter(where).head(1)
            found = rows.collect(engine="streaming")
        if found.height:
            return source, found.item()
    return None


def _is_blank(layout: _Layout, name: str) -> bool:
    """Whether the column is null throughout, in which case its type means nothing."""
    held = layout.columns[name]
    return not held.in_path and not _first_value(layout, name, column(held.name).is_not_null())


def _refuse_rounding(layout: _Layout, name: str, target: pl.DataType) -> None:
    held = layout.columns[name]
    rounded = None if held.in_path else drift.rounded(column(held.name), held.dtype, target)
    if rounded is not None and (found := _first_value(layout, name, rounded)):
        raise DataError(
            f"Column {quoted(name)} is {held.dtype} in {shown(found[0].location)} and {target} in "
            f"other files, which cannot hold {found[1]} exactly. {_SAME_TYPE}"
        )


def _read_through(part: Part, source: Fragment) -> None:
    """Decode every value and keep none, so that damage shows."""
    digest = pl.struct(pl.all()).hash().max().alias("digest")
    rows = part.frame.select(pl.len(), digest).collect(engine="streaming").item(0, 0)
    if part.rows not in (None, rows):
        raise unreadable(source.location, f"it should have {part.rows:,} rows, but has {rows:,}")
