"""Several files, or one, as a table."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import polars as pl

from cmgate.errors import CmgateError, DataError
from cmgate.tables import sizing
from cmgate.tables.fragment import Fragment, Origin, reading, unreadable
from cmgate.tables.layouts import FileLayout, UnitedColumns, polars_reads_keys
from cmgate.tables.partitions import parsed, partition_frame
from cmgate.tables.snapshot import Snapshot
from cmgate.tables.table import Part

_MOST_RUNS = 64  # of neighbouring files that are alike, before the files are regrouped
_CHECKSUM_THREADS = 8


class FragmentUnion:
    """The rows of its fragments, one after another, under one schema. It is a `Table`."""

    def __init__(
        self,
        name: str,
        fragments: Sequence[Fragment],
        snapshot: Snapshot,
        wanted: Collection[str] = (),
    ) -> None:
        self.name = name
        self.files = snapshot.files
        self.unread_files = snapshot.unread_files
        self._snapshot = snapshot
        # Writers give a Parquet file without rows any schema at all.
        fragments = [f for f in fragments if f.rows != 0 or not f.typed] or fragments[:1]
        self.seekable = all(fragment.typed and fragment.sliceable for fragment in fragments)
        self.delimited = any(fragment.delimited for fragment in fragments)
        local = all(f.reads_partitions and not f.origin.remote for f in fragments)
        self.parquet_files = len(fragments) if local else 0
        self._columns = UnitedColumns(fragments, wanted)
        self.schema = self._columns.schema
        self._layout_of = {f: layout for layout in self._columns.layouts for f in layout.fragments}
        self._fragments = _in_scan_order(fragments, self._layout_of)

    @property
    def is_shared(self) -> bool:
        return self._snapshot.is_shared

    def parts(self, columns: Sequence[str]) -> list[Part]:
        most = sizing.part_rows(self._fragments)
        parts = []
        for run in self._runs(columns):
            for batch in sizing.even_groups(run, [f.rows or 0 for f in run], most):
                part = self._scan(self._layout_of[run[0]], batch, columns)
                parts += sizing.sliced(part, batch, most)
        return list(sizing.joined(parts, most))

    def shares(self, columns: Sequence[str], most_rows: int, fewest: int) -> list[Part]:
        runs = list(self._runs(columns))
        each = -(-fewest // len(runs))
        parts = [
            share
            for run in runs
            for batch in _task_batches(run, most_rows, each)
            for share in sizing.sliced(
                self._scan(self._layout_of[run[0]], batch, columns), batch, most_rows
            )
        ]
        # Small files that cannot share a scan still share a task, which is costly to start.
        rows = sum(part.rows or 0 for part in parts)
        return list(sizing.joined(parts, min(most_rows, max(rows // fewest, 1))))

    def class_names(self, column: str) -> tuple[str, ...]:
        return self._columns.class_names(column)

    def verify(self, columns: Sequence[str], filters: Sequence[pl.Expr] = ()) -> None:
        def verify(fragment: Fragment) -> None:
            with reading(fragment.origin):
                fragment.verify(self._layout_of[fragment].stored(columns))

        kept = (f for layout in self._columns.layouts for f in self._unpruned(layout, filters))
        with ThreadPoolExecutor(min(pl.thread_pool_size(), _CHECKSUM_THREADS)) as pool:
            try:
                list(pool.map(verify, (fragment for fragment in kept if fragment.checksummed)))
            except DataError:
                self.confirm_unchanged()  # a file in mid-write looks damaged
                raise

    def confirm_unchanged(self) -> None:
        self._snapshot.confirm_unchanged()

    def blame(self, columns: Sequence[str], error: BaseException) -> CmgateError:
        try:
            self.confirm_unchanged()
            for fragment in self._fragments:
                layout = self._layout_of[fragment]
                present = [name for name in columns if name in layout.columns]
                with reading(fragment.origin):
                    fragment.verify(layout.stored(present))
                    _read_through(self._scan(layout, [fragment], present), fragment)
        except CmgateError as found:
            return found
        return unreadable(
            Origin(self.name, ""), error, "Check that it did not change during the run."
        )

    def _unpruned(self, layout: FileLayout, filters: Sequence[pl.Expr]) -> Iterable[Fragment]:
        """The files whose partitions the filters do not rule out."""
        keys = {held.name: name for name, held in layout.columns.items() if held.in_path}
        usable = [each for each in filters if set(each.meta.root_names()) <= set(keys.values())]
        if not keys or not usable:
            return layout.fragments
        types = {key: self.schema[name] for key, name in keys.items()}
        partitions = partition_frame([f.origin.partition for f in layout.fragments], types)
        kept = partitions.rename(keys).with_row_index("=").filter(usable)  # no key has an =
        return [layout.fragments[at] for at in kept["="]]

    def _runs(self, columns: Sequence[str]) -> Iterator[list[Fragment]]:
        """Neighbouring files that one scan can read, as they agree on these columns."""
        for name in columns:
            self._columns.check(name)
        numbers: dict[Hashable, int] = {}
        kinds: dict[FileLayout, tuple[int, bool]] = {}
        for layout in self._columns.layouts:
            first = layout.fragments[0]
            held = tuple(layout.columns[name] for name in columns)
            number = numbers.setdefault((held, tuple(first.origin.partition)), len(numbers))
            kinds[layout] = number, any(c.in_path for c in held) and not polars_reads_keys(first)

        def kind(fragment: Fragment) -> Hashable:
            if (key := fragment.scan_key()) is None:
                return fragment
            number, by_partition = kinds[self._layout_of[fragment]]
            return number, key, by_partition and tuple(fragment.origin.partition.values())

        return (list(run) for _, run in groupby(self._fragments, kind))

    def _scan(self, layout: FileLayout, batch: Sequence[Fragment], columns: Sequence[str]) -> Part:
        first, stored = batch[0], layout.stored(columns)
        partition = first.origin.partition if len(stored) < len(columns) else {}
        keys = {key: self._columns.key_types[key] for key in partition}
        with reading(first.origin):
            if keys and polars_reads_keys(first):
                part = first.scan_together(batch, stored, keys)
            else:
                part = first.scan_together(batch, stored) if batch[1:] else first.scan(stored)
                constants = [
                    parsed(pl.lit(partition[key], pl.String), dtype).alias(key)
                    for key, dtype in keys.items()
                    if key not in first.schema
                ]
                part = Part(
                    part.frame.with_columns(constants) if constants else part.frame, part.rows
                )
        picked = [self._columns.value(layout, name).alias(name) for name in columns]
        return Part(part.frame.select(picked) if picked else part.frame, part.rows)


def _task_batches(run: list[Fragment], most_rows: int, fewest: int) -> Iterable[Sequence[Fragment]]:
    """Files in groups, or the groups of files that one lake table falls into."""
    if len(run) > 1:
        return sizing.even_groups(run, [fragment.rows or 0 for fragment in run], most_rows, fewest)
    with reading(run[0].origin):
        return [[piece] for piece in run[0].split(most_rows, fewest)]


def _in_scan_order(
    fragments: Sequence[Fragment], layout_of: Mapping[Fragment, FileLayout]
) -> Sequence[Fragment]:
    """As they were named, unless kinds of files alternate so often that scans would be tiny."""
    layouts = dict.fromkeys(layout_of.values())
    if len(layouts) == 1 or len(fragments) <= _MOST_RUNS:
        return fragments
    everywhere = sorted(set.intersection(*(set(layout.columns) for layout in layouts)))
    numbers: dict[Hashable, int] = {}
    kinds = {
        layout: numbers.setdefault(
            (type(layout.fragments[0]), *(layout.columns[name] for name in everywhere)),
            len(numbers),
        )
        for layout in layouts
    }
    runs = sum(1 for _ in groupby(kinds[layout_of[fragment]] for fragment in fragments))
    return fragments if runs <= _MOST_RUNS else sorted(fragments, key=lambda f: kinds[layout_of[f]])


def _read_through(part: Part, fragment: Fragment) -> None:
    """Decode every value and keep none, so that damage shows."""
    digest = pl.struct(pl.all()).hash().max().alias("digest")
    rows = part.frame.select(pl.len(), digest).collect(engine="streaming").item(0, 0)
    if part.rows not in (None, rows):
        raise unreadable(fragment.origin, f"it should have {part.rows:,} rows, but has {rows:,}")
