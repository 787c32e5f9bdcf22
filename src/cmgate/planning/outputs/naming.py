"""From a stored label or prediction to its class: `class_names`, `missing_values` and `abstain`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from cmgate.errors import ConfigError, listing
from cmgate.expressions.values import (
    MISSING_TEXT,
    class_names,
    class_spelling,
    is_missing_word,
    is_text,
)
from cmgate.gate.model import Gate

# What R, pandas, spreadsheets and databases write for a missing value. Each could also be a class.
DOUBTFUL = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "\\N")


def _typed(values: Iterable[object] | None) -> tuple[str, ...]:
    return tuple(filter(None, class_names(values))) if values else ()


@dataclass(frozen=True)
class Naming:
    """A value's spelling is its text before renaming; its name is its class."""

    renames: Mapping[str, str]
    listed: tuple[str, ...]  # the gate's `classes`
    missing: frozenset[str]  # spellings
    abstain: frozenset[str]  # names
    explained: frozenset[str]  # every value that the gate mentions
    padding: frozenset[str] = frozenset()  # in a sequence, the spellings in `missing_values`

    @classmethod
    def of(cls, gate: Gate) -> "Naming":
        given = dict(zip(_typed(gate.class_names), _typed(gate.class_names.values()), strict=False))
        # Hugging Face pipelines call class 0 LABEL_0 when the model has no names for them.
        renames = {f"LABEL_{old}": new for old, new in given.items() if old.isdecimal()} | given
        new_names = set(given.values())
        listed, abstain = (
            tuple(name if name in new_names else renames.get(name, name) for name in _typed(typed))
            for typed in (gate.classes, gate.abstain)
        )
        missing = frozenset(_typed(gate.missing_values))
        if both := missing & {*listed, *abstain}:
            raise ConfigError(
                f"{gate.locate('missing_values')}{listing(sorted(both))} is also in `classes` or"
                " `abstain`. Keep it in one list."
            )
        explained = missing.union(listed, abstain, given, new_names)
        padding = missing if gate.lists == "sequence" else frozenset()
        missing |= set(MISSING_TEXT) - explained
        return cls(renames, listed, missing, frozenset(abstain), explained, padding)

    def name(self, value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        """The value's class; null if it is missing."""
        changes: dict[str, str | None] = {**self.renames, **dict.fromkeys(self.missing)}
        return class_spelling(value, dtype).replace(changes)

    def names(self, stored: pl.Series) -> pl.Series:
        return stored.to_frame("name").select(self.name(pl.first(), stored.dtype)).to_series()

    def is_padding(self, value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        return class_spelling(value, dtype).is_in(list(self.padding)).fill_null(False)

    def having_seen(self, *columns: pl.Series) -> "Naming":
        """`NA` and the like are missing too, if the other values are numbers or booleans.

        Each column is given as its distinct values. The first is that of the labels.
        """
        words: list[set[str]] = []
        numbered: list[bool | None] = []  # None for a column of nothing but such words
        for stored in columns:
            spellings = _spellings(stored)
            is_word = spellings.to_frame().select(is_missing_word(pl.first())).to_series()
            others = spellings.filter(~is_word & ~spellings.is_in(list(self.abstain)))
            words.append(set(spellings.filter(is_word)) - self.explained)
            numbers = others.cast(pl.Float64, strict=False)
            numbered.append(not numbers.has_nulls() if others.len() else None)
        # The labels speak for every column, as predictions may hold junk.
        leading = next((known for known in numbered if known is not None), True)
        found = set().union(*(own for own, n in zip(words, numbered, strict=True) if leading or n))
        return replace(self, missing=self.missing | found, explained=self.explained | found)

    def doubtful(self, stored: pl.Series) -> list[str]:
        """The spellings that may be a class or a missing value, as the gate does not list them."""
        spellings = _spellings(stored)
        return sorted(set(spellings.filter(spellings.is_in(DOUBTFUL))) - self.explained)

    def is_given(self, value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        """Whether a row has a value. It is cheap, as it knows only the usual spellings."""
        given = value.is_not_null()
        spellings = pl.Series(sorted(self.missing), dtype=pl.String)
        if is_text(dtype):
            return given & ~value.cast(pl.String).is_in(spellings.implode())
        numbers = spellings.cast(pl.Float64, strict=False).drop_nulls()
        if dtype.is_float() or (dtype.is_integer() and numbers.is_not_nan().any()):
            return given & ~value.cast(pl.Float64).is_in(numbers.implode())
        return given

    def positions(self, width: int) -> tuple[str, ...] | None:
        """The spelling of the class at each position; None if `classes` has another width."""
        numbers = tuple(map(str, range(width)))
        if not self.listed:
            return numbers
        if len(self.listed) != width:
            return None
        if not all(number in self.renames for number in numbers):
            return self.listed
        if self.renamed(numbers) != self.listed:
            raise ConfigError(
                f"`classes` names the positions of a vector {listing(self.listed)}, but"
                f" `class_names` names them {listing(self.renamed(numbers))}. Put both in the"
                " model's order."
            )
        return numbers

    def renamed(self, spellings: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.renames.get(spelling, spelling) for spelling in spellings)


def _spellings(stored: pl.Series) -> pl.Series:
    spelt = stored.to_frame("name").select(class_spelling(pl.first(), stored.dtype))
    return spelt.to_series().drop_nulls().unique()
