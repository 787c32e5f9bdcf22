"""Waivers: breaches that a gate tolerates until a date."""

from datetime import date

import polars as pl

from cmgate.gate.model import Waiver
from cmgate.result.run_result import WaiverUse
from cmgate.verdicts.entries import JUDGED
from cmgate.verdicts.selection import matching


def waive(frame: pl.DataFrame, waiver: Waiver, today: date) -> tuple[pl.DataFrame, int]:
    """The entries with the waiver applied, and how many it covered."""
    covers = pl.col("status").is_in(["fail", "inconclusive"])
    if waiver.segment:
        # An entry for an absent segment may name only some of the check's columns.
        columns = list(waiver.segment)
        places = [
            pl.col("by").list.eval(pl.element().index_of(column)).list.first() for column in columns
        ]
        named = [pl.col("values").list.get(at) for at in places]
        values = frame.select(values=pl.concat_list(named))
        selected = values.select(matching(values, columns, waiver.segment)).to_series()
        covers &= pl.all_horizontal(at.is_not_null() for at in places) & selected
    else:
        # A waiver excuses a known breach. It cannot excuse a check that has gone blind.
        covers &= JUDGED.any() & pl.col("blind").is_null()
    reason = pl.col("reason")
    if today > waiver.until:
        return frame.with_columns(
            reason=pl.when(covers)
            .then(reason + f"; its waiver expired on {waiver.until}")
            .otherwise(reason)
        ), 0
    waived = frame.with_columns(
        status=pl.when(covers).then(pl.lit("waived")).otherwise("status"),
        reason=pl.when(covers)
        .then(reason + f"; waived until {waiver.until}: {waiver.reason}")
        .otherwise(reason),
    )
    return waived, frame.select(covers.sum()).item()


def use_of(waiver: Waiver, today: date, waived: int) -> WaiverUse:
    named = waiver.segment or {}
    segment = {column: v[0] if len(v) == 1 else v for column, v in named.items()}
    return WaiverUse(
        check=waiver.check,
        segment=segment or None,
        until=waiver.until.isoformat(),
        reason=waiver.reason,
        expired=today > waiver.until,
        waived=waived,
    )
