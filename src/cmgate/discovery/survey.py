"""A look at every column, to decide how it is searched. No finding comes from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cmgate.counting.count import count, tally_of
from cmgate.counting.tally import MAX, Tallies, Tally
from cmgate.discovery.target import Side
from cmgate.expressions.values import is_text, within_calendar
from cmgate.matrices.row_outcomes import ACTUAL, PREDICTED
from cmgate.matrices.single_label import SingleLabel
from cmgate.planning.plan import Plan, columns_of

_SAMPLE_ROWS = 20_000
_SAMPLE, _DISTINCT = ("sample", ()), ("distinct", ())
_OUTCOMES = {"actual": ACTUAL, "predicted": PREDICTED}


@dataclass(frozen=True, eq=False)
class Survey:
    sample: Mapping[str, pl.Series]  # of each column, from rows spread over the whole table
    outcomes: Sequence[pl.Series]  # the true and the predicted class of those rows; none for tags
    distinct: Mapping[str, int]  # about how many values each column has on all rows
    stored: int  # rows in the table, each of which may stand for many


def survey(side: Side, names: Sequence[str]) -> Survey:
    columns, rows, plan = side.source.columns, side.source.rows, side.plan
    values = {}
    for i, value in enumerate(map(columns.get, names)):
        values[f"c{i}"] = value.expr.cast(pl.String) if is_text(value.dtype) else value.expr
        if isinstance(value.dtype, pl.Date | pl.Datetime):
            values[f"c{i}"] = within_calendar(value.expr, value.dtype)
    more = {"stands for": plan.measures.get("count", pl.lit(1))}
    if isinstance(side.scan.outcomes, SingleLabel):
        more |= _OUTCOMES
    else:
        plan = replace(plan, derived={})
    stored = _stored(side)
    read = columns_of(
        [plan.where, plan.window, *plan.derived.values(), *values.values(), *more.values()]
    )
    found = rows.fold(
        [name for name in read if name not in plan.derived],
        # An odd stride does not fall in step with rows that alternate.
        _Look(plan, values, more, stride=stored // _SAMPLE_ROWS | 1),
    )
    sample, most = found[_SAMPLE].frame, found[_DISTINCT].frame
    distinct = [max(most[MAX + key].item() or 0, sample[key].n_unique()) for key in values]
    sample = _expanded(sample.sort("row"))
    return Survey(
        {name: sample[key] for name, key in zip(names, values, strict=True)},
        [sample[name] for name in _OUTCOMES if name in sample],
        dict(zip(names, distinct, strict=True)),
        stored,
    )


def _stored(side: Side) -> int:
    if "count" in side.plan.measures:
        tallies = count(side.source.rows, replace(side.plan, measures={}))
        return int(tally_of(tallies, ()).frame["count"].sum())
    overall = side.scan.measured[0].segments.frame.row(0, named=True)
    return int(overall["rows"] + overall["missing_label"])


def _expanded(sample: pl.DataFrame) -> pl.DataFrame:
    """Rows in proportion to how many each stands for."""
    ends = np.cumsum((sample["stands for"].cast(pl.Float64) * sample["count"]).to_numpy())
    size = int(min(ends[-1], max(_SAMPLE_ROWS, sample.height)))
    at = np.searchsorted(ends, (np.arange(size) + 0.5) * ends[-1] / max(size, 1))
    return sample[pl.Series(at)]


@dataclass(frozen=True)
class _Look:
    plan: Plan
    values: Mapping[str, pl.Expr]
    more: Mapping[str, pl.Expr]
    stride: int

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        kept = replace(self.plan, derived={}).kept(frame)
        thinned = kept.gather_every(self.stride).with_columns(**self.plan.derived)
        counting = {MAX + key: e.hash().approx_n_unique() for key, e in self.values.items()}
        # Two scans: in a shared one, rows pile up in memory for the slower branch.
        distinct = kept.select(**counting).collect(engine="streaming")
        chosen = thinned.with_columns(**self.values, **self.more).select(*self.values, *self.more)
        sample = chosen.collect(engine="streaming")
        sample = sample.with_row_index("row")
        return {
            _SAMPLE: Tally(tuple(sample.columns), sample.with_columns(count=pl.lit(1, pl.Int64))),
            _DISTINCT: Tally((), distinct),
        }
