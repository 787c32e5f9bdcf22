"""One Pandera schema for a table, judged on witnesses: the few values that stand for a column.

A column keeps `isin` if its distinct values do, and `ge` if its lowest value does. The scan gathers
such values, so Pandera's verdict on them is its verdict on all rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandera.polars as pa
import polars as pl
from pandera.errors import SchemaError

from cmgate.validation.pandera_config import schema_errors

Demanded = pa.Check | Literal["not_nullable", "field_uniqueness"]  # as Pandera's errors name them


@dataclass(frozen=True, eq=False)
class Constraint:
    """One thing that the schema demands of a column."""

    column: str
    check: Demanded
    witnesses: pl.Series
    wording: Callable[[pl.Series], str]  # of its failure, given which witnesses fail


def failures(constraints: Sequence[Constraint]) -> list[str]:
    """The wording of each constraint that Pandera finds broken, in their order."""
    columns = _by_column(constraints)
    if not columns:
        return []
    schema = pa.DataFrameSchema({name: _column(own) for name, own in columns.items()})
    failed: dict[Constraint, pl.Series] = {}
    for error in schema_errors(schema, _side_by_side(columns)):
        broken = _broken_by(error, columns[error.schema.name])
        failed[broken] = _failing(error, len(broken.witnesses))
    return [each.wording(failed[each]) for each in constraints if each in failed]


def column_check(holds: Callable[[pl.Series], bool], name: str) -> pa.Check:
    """A check of a column as a whole."""

    def check(data: pa.PolarsData) -> bool:
        if not holds(data.lazyframe.select(data.key).collect().to_series()):
            # Pandera cannot list a plain False in one report with failures of other kinds.
            raise ValueError(name)
        return True

    return pa.Check(check, name=name)


def literal_name(name: str) -> str:
    """A column's name for Pandera, which takes `*` and `^a$` for patterns."""
    return f"'{name}'" if name == "*" or name.startswith("^") else name


def _by_column(constraints: Sequence[Constraint]) -> dict[str, list[Constraint]]:
    """A column with a second set of witnesses, say as text and as numbers, is listed again."""
    columns: dict[str, list[Constraint]] = {}
    for each in constraints:
        name, again = literal_name(each.column), 1
        while name in columns and not _fits(each, columns[name]):
            again += 1
            name = f"{literal_name(each.column)} ({again})"
        columns.setdefault(name, []).append(each)
    return columns


def _fits(new: Constraint, others: Sequence[Constraint]) -> bool:
    again = isinstance(new.check, str) and new.check in [str(other.check) for other in others]
    return not again and new.witnesses.equals(others[0].witnesses, check_dtypes=True)


def _column(constraints: Sequence[Constraint]) -> pa.Column:
    built_in = {each.check for each in constraints if isinstance(each.check, str)}
    return pa.Column(
        checks=[each.check for each in constraints if not isinstance(each.check, str)],
        nullable="not_nullable" not in built_in,
        unique="field_uniqueness" in built_in,
        required=False,  # a column with no witness has nothing against it
    )


def _side_by_side(columns: dict[str, list[Constraint]]) -> pl.DataFrame:
    """The witnesses as one frame. Short columns repeat their last value."""
    witnesses = {name: own[0].witnesses for name, own in columns.items() if len(own[0].witnesses)}
    places = pl.int_range(max(map(len, witnesses.values()), default=0), eager=True)
    return pl.DataFrame(
        {name: values.gather(places.clip(0, len(values) - 1)) for name, values in witnesses.items()}
    )


def _broken_by(error: SchemaError, constraints: Sequence[Constraint]) -> Constraint:
    if error.check_index is None:
        return next(c for c in constraints if isinstance(c.check, str) and c.check == error.check)
    checks = [each for each in constraints if not isinstance(each.check, str)]
    return checks[int(error.check_index)]


def _failing(error: SchemaError, witnesses: int) -> pl.Series:
    """A check of the column as a whole fails all its witnesses."""
    if isinstance(error.failure_cases, pl.DataFrame):
        passed: pl.Series = error.check_output.to_series()
        return ~passed.head(witnesses)
    return pl.repeat(True, witnesses, eager=True)
