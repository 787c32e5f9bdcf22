"""Column names: when two spellings are one name, and how to refer to exactly one column."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Set
from functools import cached_property

import polars as pl

from cmgate.errors import DataError, listing, quoted


def folded(name: str) -> str:
    """A name without the differences that do not count: case, outer spaces, form of accents."""
    return unicodedata.normalize("NFC", name.strip().casefold())


class NameIndex:
    """Finds names among many, each in constant time."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names if isinstance(names, Mapping | Set) else dict.fromkeys(names)

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self._names:
            found.setdefault(folded(name), []).append(name)
        return found

    def find(self, name: str) -> str | None:
        """That very name, or else the only one that is the same once folded."""
        if name in self._names:
            return name
        matches = self._by_folded.get(folded(name), [])
        if len(matches) > 1:
            raise DataError(
                f"The column name {quoted(name)} could mean any of {listing(matches)}. "
                "Spell it exactly as one of them."
            )
        return matches[0] if matches else None


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """`NameIndex.find`, for a single name."""
    return NameIndex(columns if isinstance(columns, Collection) else list(columns)).find(name)


def is_pattern(name: str) -> bool:
    """Whether Polars takes the name for a pattern of names."""
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def column(*path: str) -> pl.Expr:
    """A column, or a field within it, by exact name: `pl.col` takes `*` and `^a$` for patterns."""
    if len(path) == 1 and not is_pattern(path[0]):
        return pl.col(path[0])
    return pl.sql_expr(".".join('"' + name.replace('"', '""') + '"' for name in path))
