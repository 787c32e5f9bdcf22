"""Counting what a table's lists are like, to tell what kind they are."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import polars as pl

from cmgate.counting.tally import MAX, Tallies, Tally, merging
from cmgate.dataset.source import Source
from cmgate.planning.outputs.cells import FIRST_ROWS, OutputColumn
from cmgate.planning.outputs.lists import ListSurvey
from cmgate.planning.plan import columns_of

_SURVEY = ("lists", ())


@dataclass(frozen=True, eq=False)
class _Survey:
    """The job that counts the fields of a `ListSurvey`."""

    lists: Sequence[OutputColumn]
    conditions: Sequence[pl.Expr]

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        lengths = [column.expr.list.len().cast(pl.Int64) for column in self.lists]
        measures = {name: e.cast(pl.Int64) for name, e in ListSurvey.counts(self.lists).items()}
        measures[f"{MAX}longest"] = pl.max_horizontal(lengths)
        measures[f"{MAX}shortest"] = -pl.min_horizontal(lengths)
        rows = frame.filter(pl.lit(True), *self.conditions).select(**measures)
        return {_SURVEY: Tally((), rows.select(merging(measures)).collect(engine="streaming"))}


def survey_lists(
    source: Source, lists: Sequence[OutputColumn], first_rows: bool = False
) -> ListSurvey:
    """Of all evaluated rows, in a scan of its own; or of the first ones."""
    conditions = source.filters
    reads = columns_of([*conditions, *(column.expr for column in lists)])
    job = _Survey(lists, conditions)
    if first_rows:
        return _surveyed(job(source.rows.peek(reads, FIRST_ROWS).lazy()))
    return _surveyed(source.rows.fold(reads, job, conditions))


def survey_first_rows(lists: OutputColumn) -> ListSurvey:
    return _surveyed(_Survey([lists], [])(lists.first.lazy()))


def _surveyed(tallies: Tallies) -> ListSurvey:
    found = tallies[_SURVEY].frame.rename(lambda name: name.removeprefix(MAX))
    found = found.with_columns(-pl.col("shortest"))
    return ListSurvey(*found.select(field.name for field in fields(ListSurvey)).row(0))
