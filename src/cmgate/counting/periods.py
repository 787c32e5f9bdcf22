"""One scan for many windows: tallies by period, which add up to those of any set of periods."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from cmgate.counting.count import count
from cmgate.counting.engine import Rows
from cmgate.counting.tally import Tallies, Tally, roll_up
from cmgate.planning.plan import Key, Plan

_PERIOD = "period"


@dataclass(frozen=True, eq=False)
class PeriodTallies:
    _tallies: Tallies

    def among(self, periods: Collection[int]) -> Tallies:
        """What `count` gives on the rows of these periods, which may be none."""
        wanted = pl.col(_PERIOD).is_in(pl.Series(list(periods), dtype=pl.Int32).implode())
        keys, queries = {}, []
        for name, tally in self._tallies.items():
            if _PERIOD in tally.keys:
                keys[name] = tuple(key for key in tally.keys if key != _PERIOD)
                rows = tally.frame.lazy().filter(wanted)
                queries.append(roll_up(rows, keys[name], tally.measures))
        frames = pl.collect_all(queries)
        return {name: Tally(keys[name], frame) for name, frame in zip(keys, frames, strict=True)}


def count_by(rows: Rows, plan: Plan, period: pl.Expr) -> PeriodTallies:
    """`period` gives each row a small integer. The plan has no `newest` and no `untimed`."""
    by_period = replace(
        plan,
        outcomes={**plan.outcomes, _PERIOD: Key(_PERIOD, period.cast(pl.Int32), pl.Int32())},
        tallies={name: (*outcomes, _PERIOD) for name, outcomes in plan.tallies.items()},
        totals_by=(_PERIOD,),
    )
    return PeriodTallies(count(rows, by_period))
