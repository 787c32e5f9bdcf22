"""Settling the classes, and which is positive, from the values that a scan found."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from cmgate.counting.cardinality import too_many_classes
from cmgate.errors import ConfigError, listing, quoted, suggestion
from cmgate.expressions.values import class_names, natural_order, usual_pair
from cmgate.gate.model import Gate
from cmgate.matrices.segments import differing_in_case
from cmgate.planning.plan import MAX_CLASSES
from cmgate.result.run_result import Junk, Task
from cmgate.validation.schema import Validation

_FRACTION = r"^-?\d*[.,]\d+([eE][-+]?\d+)?$|^-?\d[eE]-\d+$"


@dataclass(frozen=True, eq=False)
class Classes:
    names: list[str]  # in display order
    positive: str | None
    task: Task

    @cached_property
    def _positions(self) -> dict[str, int]:
        """By name, and by lower-case name where only one class has it."""
        exact = {name: i for i, name in enumerate(self.names)}
        folded: dict[str, int] = {}
        for name, i in exact.items():
            folded[name.lower()] = -1 if name.lower() in folded else i
        return {name: i for name, i in folded.items() if i >= 0} | exact

    def positions(self, names: pl.Series) -> pl.Series:
        """The position of each name's class; null if it has none."""
        old, new = list(self._positions), pl.Series(self._positions.values(), dtype=pl.UInt32)
        exact, folded = (
            n.replace_strict(old, new, default=None) for n in (names, names.str.to_lowercase())
        )
        return exact.fill_null(folded).cast(pl.UInt32)

    def find(self, typed: object) -> str | None:
        """The class that a value in the gate file means."""
        name = class_names([typed])[0] or ""
        position = self._positions.get(name, self._positions.get(name.lower()))
        return None if position is None else self.names[position]

    def spellings(self, found: pl.DataFrame) -> list[str]:
        """The names among those found that mean a class."""
        return found["name"].filter(self.positions(found["name"]).is_not_null()).to_list()

    def junk(self, found: pl.DataFrame) -> list[Junk]:
        """The commonest names that mean no class."""
        junk = found.filter(self.positions(found["name"]).is_null())
        commonest = junk.sort("count", "name", descending=[True, False]).head(10)
        return [Junk(value=name, count=count) for name, count in commonest.iter_rows()]


def _in_order(names: Iterable[pl.Series]) -> list[str]:
    distinct = pl.concat([pl.Series([], dtype=pl.String), *names]).drop_nulls().unique()
    return distinct.to_frame("n").sort(natural_order(pl.col("n")), nulls_last=True)["n"].to_list()


def settle_classes(
    gate: Gate,
    labels: pl.DataFrame,
    predictions: Mapping[str, pl.DataFrame],
    validation: Validation,
    scored: Sequence[str] = (),
    multilabel: bool = False,
) -> Classes:
    """Each frame holds the `name` and `count` of a column's values. `predictions` is by column.

    `scored` are the classes that have a score column. What is wrong goes to `validation`.
    """
    label, lenient = str(gate.columns.label), gate.invalid_predictions == "wrong"
    for column, found in {label: labels, **predictions}.items():
        if found["name"].count() > MAX_CLASSES and not (lenient and column != label):
            raise too_many_classes(validation.rows.name, column)
    scores = [
        c
        for c, found in predictions.items()
        if _holds_scores(c, found, labels, lenient, validation)
    ]
    predictions = {column: found for column, found in predictions.items() if column not in scores}
    if gate.classes or scored:
        names = [str(name) for name in class_names(gate.classes or scored)]
    else:
        names = _in_order(
            [labels["name"], *(p["name"] for p in predictions.values() if not lenient)]
        )
        if alike := differing_in_case(pl.Series(names, dtype=pl.String)):
            validation.problems.append(
                f"the classes {listing(alike)} in {listing([label, *predictions])} differ only in"
                " letter case. Say in `classes` (--classes) whether they are one class or several."
            )
        if not multilabel:
            names = _completed(names, gate)
    task: Task = "multilabel" if multilabel else "binary" if len(names) <= 2 else "multiclass"
    classes = Classes(names, None, task)
    outside = f"outside the classes {listing(names)}"
    fix = "Fix the labels, or add the class to `classes`" + (" and `score`." if scored else ".")
    validation.allow(label, labels, [None, *classes.spellings(labels)], outside, fix)
    for column, found in predictions.items():
        valid = classes.spellings(found)
        if not lenient:
            fix = (
                "To count them as errors, set `invalid_predictions: wrong` (--invalid-predictions"
                " wrong)."
            )
            validation.allow(column, found, [None, *valid], outside, fix)
            validation.require(column, found, "with no prediction", fix)
        shared = set(classes.positions(found["name"])) & set(classes.positions(labels["name"]))
        if (
            not multilabel
            and not shared - {None}
            and labels["name"].count()
            and (lenient or found["name"].count())
        ):
            validation.problems.append(
                f"the labels in {quoted(label)} ({listing(labels['name'].drop_nulls(), 5)}) and the"
                f" predictions in {quoted(column)} ({listing(found['name'], 5)}) share no class."
                " Check the columns, or map one to the other with `derive`."
            )
    return classes


def _holds_scores(
    column: str, found: pl.DataFrame, labels: pl.DataFrame, lenient: bool, validation: Validation
) -> bool:
    fractions = found.filter(pl.col("name").str.contains(_FRACTION))
    # Where junk is expected, an odd fraction is junk too.
    if fractions["count"].sum() <= lenient * 0.05 * int(found["count"].sum()):
        return False
    if labels["name"].str.contains(_FRACTION).any():
        return False
    validation.problems.append(
        f"column {quoted(column)} holds scores, such as {listing(fractions['name'].head(3))}, not"
        " predicted classes. Give it as `score` with a `cutoff` (--score, --cutoff)."
    )
    return True


def _completed(names: list[str], gate: Gate) -> list[str]:
    """A binary table in which one class happens not to occur is still binary."""
    positive = class_names([gate.positive])[0]
    if len(names) != 1:
        return names
    if pair := usual_pair(filter(None, [*names, positive])):
        return list(pair)
    if positive is None:
        return names
    return (
        [f"not {names[0]}", names[0]]
        if positive.lower() == names[0].lower()
        else [*names, positive]
    )


def with_positive(classes: Classes, gate: Gate) -> Classes:
    """Settle the positive class, once the values are known to be valid."""
    if gate.positive is None:
        pair = usual_pair(classes.names) if len(classes.names) == 2 else None
        positive = pair[1] if pair else None
    elif (positive := classes.find(gate.positive)) is None:
        raise ConfigError(
            f"{gate.locate('positive')}the positive class {quoted(gate.positive)} is not among the"
            f" classes found: {listing(classes.names)}.{suggestion(gate.positive, classes.names)}"
        )
    return Classes(classes.names, positive if classes.task == "binary" else None, classes.task)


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
        " for scores, give a column for each class."
    )
