"""Column names: when two spellings are one name, and how to refer to exactly one column."""

import unicodedata
from collections.abc import Iterable

import polars as pl

from cmgate.errors import DataError, listing, quoted


def folded(name: str) -> str:
    """A name without the differences that do not count: case, outer spaces, form of accents."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column of that name, or else the only one that is the same once folded."""
    names = list(dict.fromkeys(columns))
    if name in names:
        return name
    wanted = folded(name)
    matches = [found for found in names if folded(found) == wanted]
    if len(matches) > 1:
        raise DataError(
            f"The column name {quoted(name)} could mean any of {listing(matches)}. "
            "Spell it exactly as one of them."
        )
    return matches[0] if matches else None


def column(*path: str) -> pl.Expr:
    """A column, or a field within it, by exact name: `pl.col` takes `*` and `^a$` for patterns."""
    return pl.sql_expr(".".join('"' + name.replace('"', '""') + '"' for name in path))
