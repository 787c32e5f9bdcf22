"""What a gate says about how to read its tables."""

from dataclasses import dataclass

from cmgate.tables.partitions import PartitionFilter


@dataclass(frozen=True)
class ReadOptions:
    """Most of these are for text tables. The other formats describe themselves."""

    encoding: str | None = None  # of text that is neither UTF-8 nor marked
    header: tuple[str, ...] = ()  # the column names of text that has no header line
    tag_columns: tuple[str, ...] = ()  # where an empty cell means "no tags", not "missing"
    partitions: PartitionFilter | None = None  # which cloud partitions can hold the run's rows
