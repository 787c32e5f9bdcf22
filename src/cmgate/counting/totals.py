"""What a scan says of its rows as a whole."""

from datetime import UTC, datetime

import polars as pl

from cmgate.counting.count import KEPT, NEWEST, TRACES, UNTIMED
from cmgate.counting.engine import Rows
from cmgate.counting.tally import Tallies, Tally
from cmgate.expressions.rules import Rule
from cmgate.planning.plan import Plan


def traces(plan: Plan, tallies: Tallies) -> dict[Rule, pl.Series]:
    """One value for each rule: the extreme of a `BoundRule`, or else the number of suspect rows."""
    return dict(zip(plan.rules, tallies[TRACES].frame if plan.rules else (), strict=True))


def newest_times(plan: Plan, tallies: Tallies) -> dict[str, datetime | None]:
    """By column, the latest time before the window was applied."""
    if not plan.newest:
        return {}
    # With its zone, even UTC, Polars would need a database of zones to hand a time over.
    times = tallies[NEWEST].frame.select(pl.all().dt.replace_time_zone(None)).row(0)
    return {n: t and t.replace(tzinfo=UTC) for n, t in zip(plan.newest, times, strict=True)}


def untimed(tallies: Tallies) -> int:
    """How many rows the window dropped for having no time."""
    return int(tallies[UNTIMED].frame.item()) if UNTIMED in tallies else 0


def left_out(rows: Rows, plan: Plan, tallies: Tallies) -> int | None:
    """How many stored rows `where` and `window` left out; None if it would be costly to tell.

    Footers tell for free. Local text files have none, but their lines are quick to count.
    """
    if plan.where is None and plan.window is None:
        return 0
    if rows.unread_files:
        return None
    stored = rows.size(plan.reads)
    if stored is None and rows.files and not any("://" in file for file in rows.files):
        stored = row_count(rows)
    return None if stored is None else stored - int(tallies[KEPT].frame.item())


def row_count(rows: Rows) -> int:
    return int(rows.fold([], _count_rows)[KEPT].frame.item())


def _count_rows(frame: pl.LazyFrame) -> Tallies:
    return {KEPT: Tally((), frame.select(pl.len().cast(pl.Int64)).collect(engine="streaming"))}
