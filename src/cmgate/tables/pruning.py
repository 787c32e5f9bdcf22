"""Leaving unopened the cloud files of partitions that a run's filters rule out."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress

import polars as pl

from cmgate.expressions.names import column, find_column
from cmgate.tables.fragment import Fragment, reading
from cmgate.tables.lakes.lake_fragment import LakeFile
from cmgate.tables.partitions import PartitionFilter, partition_frame
from cmgate.tables.search import Found


class Pruning:
    """On a disk nothing is left out: a footer costs little there, and says how many rows it has."""

    def __init__(self, keeps: PartitionFilter | None) -> None:
        self.unread: list[str] = []  # the paths of the files that were left out
        self._keeps = keeps

    def kept(self, files: Sequence[LakeFile], partitions: pl.DataFrame) -> list[LakeFile]:
        """The files of a lake table that are to be read. Each has a row of partition values."""
        kept = self._mask(partitions)
        self.unread += [file.path for file, keep in zip(files, kept, strict=True) if not keep]
        return list(compress(files, kept))

    def open_kept(
        self, found: Sequence[Found], open_each: Callable[[Sequence[Found]], Iterable[Fragment]]
    ) -> list[Fragment]:
        """Open the files that can hold rows of the run."""
        keys = {tuple(each.origin.partition) for each in found}
        plain_remote = all(each.store.remote and each.lake is None for each in found)
        if self._keeps is None or not plain_remote or len(keys) > 1 or not any(keys):
            return list(open_each(found))
        partitions = partition_frame([each.origin.partition for each in found])
        kept = self._mask(partitions)
        fragments = list(open_each(list(compress(found, kept))))
        others = [each for each, keep in zip(found, kept, strict=True) if not keep]
        if others and not _folders_are_right(fragments, partitions.filter(kept)):
            return [*fragments, *open_each(others)]
        self.unread += [each.origin.path for each in others]
        return fragments

    def _mask(self, partitions: pl.DataFrame) -> list[bool]:
        if self._keeps is None or partitions.is_empty():
            return [True] * partitions.height
        kept: list[bool] = self._keeps(partitions).to_list()
        kept[-1] = kept[-1] or not any(kept)  # the table needs one file for its columns
        return kept


def _folders_are_right(fragments: Sequence[Fragment], partitions: pl.DataFrame) -> bool:
    """Whether columns that are also stored in the files agree with the folders' names.

    The stored column wins, so only then do the names tell where a row is. One file of each
    partition is checked.
    """
    first_files = dict(zip(partitions.iter_rows(), fragments, strict=True))
    for values, fragment in first_files.items():
        for key, value in zip(partitions.columns, values, strict=True):
            if (stored := find_column(key, fragment.schema)) is None:
                continue
            as_text = column(stored).cast(pl.String)
            differs = as_text.ne_missing(pl.lit(None if value is None else str(value), pl.String))
            with reading(fragment.origin):
                if fragment.scan([stored]).frame.select(differs.any()).collect().item():
                    return False
    return True
