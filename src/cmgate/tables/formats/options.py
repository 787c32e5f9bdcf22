"""What a gate says about how to read its tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Settings for text tables. The other formats describe themselves."""

    encoding: str | None = None  # of text that is neither UTF-8 nor marked
    header: tuple[str, ...] = ()  # the column names of text that has no header line
    tag_columns: tuple[str, ...] = ()  # where an empty cell means "no tags", not "missing"
