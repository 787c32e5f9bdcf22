"""What a gate says about how to read its tables."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from cmgate.expressions.names import folded
from cmgate.tables.partitions import PartitionFilter


@dataclass(frozen=True)
class ReadOptions:
    """Most of these are for text tables. The other formats describe themselves."""

    encoding: str | None = None  # of text that is neither UTF-8 nor marked
    header: tuple[str, ...] = ()  # the column names of text that has no header line
    tag_columns: tuple[str, ...] = ()  # where an empty cell means "no tags", not "missing"
    partitions: PartitionFilter | None = None  # which cloud partitions can hold the run's rows


def stored_names(wanted: Collection[str]) -> set[str]:
    """The columns, folded, that these names may stand for. `meta.region` may be in `meta`."""
    roots = (re.split(r"[.\[]", name)[0] or name for name in wanted)
    return {folded(name) for name in (*wanted, *roots)}
