"""A table's classes, and which of them is the positive one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from cmgate.errors import ConfigError, listing, quoted, suggestion
from cmgate.expressions.values import class_names, usual_pair
from cmgate.gate.model import Gate
from cmgate.result.run_result import Junk, Task


@dataclass(frozen=True, eq=False)
class Classes:
    names: list[str]  # in display order
    positive: str | None
    task: Task
    any_case: bool = False  # whether a stored value may differ from its class in letter case
    renames: Mapping[str, str] = field(default_factory=dict)  # a gate may use the old names too

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    @cached_property
    def _folded(self) -> dict[str, int]:
        """By lower-case name, where only one class has it."""
        folded: dict[str, int] = {}
        for name, i in self._exact.items():
            folded[name.lower()] = -1 if name.lower() in folded else i
        return {name: i for name, i in folded.items() if i >= 0}

    def position(self, name: pl.Expr) -> pl.Expr:
        """The position of a name's class; null if it has none."""

        def among(text: pl.Expr, known: Mapping[str, int]) -> pl.Expr:
            old = pl.Series(list(known), dtype=pl.String)
            new = pl.Series(list(known.values()), dtype=pl.UInt32)
            return text.replace_strict(old, new, default=None, return_dtype=pl.UInt32)

        exact = among(name, self._exact)
        return (
            exact.fill_null(among(name.str.to_lowercase(), self._folded))
            if self.any_case
            else exact
        )

    def positions(self, names: pl.Series) -> pl.Series:
        return names.to_frame().select(self.position(pl.first())).to_series()

    def find(self, typed: object) -> str | None:
        """The class that a value in the gate file means."""
        if typed in self._exact:
            return str(typed)
        name = class_names([typed])[0] or ""
        for spelling in (name, self.renames.get(name, name)):
            position = self._exact.get(spelling, self._folded.get(spelling.lower()))
            if position is not None:
                return self.names[position]
        return None

    def spellings(self, found: pl.DataFrame) -> list[str]:
        """The names among those found that mean a class."""
        return found["name"].filter(self.positions(found["name"]).is_not_null()).to_list()

    def junk(self, found: pl.DataFrame) -> list[Junk]:
        """The commonest names that mean no class."""
        junk = found.filter(self.positions(found["name"]).is_null())
        commonest = junk.sort("count", "name", descending=[True, False]).head(10)
        return [Junk(value=name, count=count) for name, count in commonest.iter_rows()]


def with_positive(classes: Classes, gate: Gate) -> Classes:
    """Settle the positive class, once the values are known to be valid."""
    if gate.positive is None:
        pair = usual_pair(classes.names) if len(classes.names) == 2 else None
        positive = pair[1] if pair else classes.find(classes.renames.get("1"))
    elif (positive := classes.find(gate.positive)) is None:
        raise ConfigError(
            f"{gate.locate('positive')}the positive class {quoted(gate.positive)} is not among the"
            f" classes found: {listing(classes.names)}.{suggestion(gate.positive, classes.names)}"
        )
    return replace(classes, positive=positive if classes.task == "binary" else None)


def need_positive(classes: Classes, what: str) -> str:
    """The positive class, for something that cannot do without it."""
    if classes.positive is not None:
        return classes.positive
    found = f"The classes are {listing(classes.names)}."
    if classes.task == "binary":
        raise ConfigError(
            f"{what} needs to know the positive class. {found} Set `positive` (--positive)."
        )
    raise ConfigError(
        f"{what} is of one class in a binary table, but this one is {classes.task}. {found}"
        " Say which to judge: `class: ...`, `per_class: true` or a suffix such as _macro;"
        " for scores, give one for each class."
    )
