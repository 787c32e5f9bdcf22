"""The margin of error of any metric, and of its change from a paired baseline.

A metric with `Evidence` is a share. A score metric brings its own `Moments`. For any other, the
jackknife finds them. Each margin has an item for each of the metric's estimates, called `entries`.
"""

from collections.abc import Callable
from dataclasses import replace
from math import inf, isfinite

import numpy as np
import polars as pl

from cmgate.metrics.counts import COST, Counts, Sums, moment
from cmgate.metrics.definition import Wanted, divide
from cmgate.metrics.evaluate import (
    ENTRY_KEYS,
    aligned,
    entry_values,
    expression,
    per_entry,
    with_parts,
)
from cmgate.metrics.intervals import jackknife, shifts
from cmgate.metrics.intervals.bounds import Floats, Margin, Moments, Moves, Shares, floats
from cmgate.metrics.intervals.methods import (
    CORRELATION,
    ENOUGH_FOR_ZERO,
    cells,
    missing_classes,
    with_context,
)
from cmgate.metrics.intervals.moves import MOVES, moves
from cmgate.metrics.score_entries import ScoreMetric
from cmgate.result.run_result import Task

_influence = pl.col("influence")
_MOST_BIAS = 0.25  # of one class's value, as a share of its range, times its rows
_CURVE = 4  # 2 for a lone unit, and as much again for how units bend it together
_LEAST_LEAP = 0.1  # of the full allowance, that is kept on a mean's better side
_DEFAULTS = {"variance": np.nan, "leap": 0.0, "skew": 0.0, "df": inf, "bias": 0.0}


def margin_of(
    counts: Counts, wanted: Wanted, task: Task, of: str | None, entries: pl.DataFrame
) -> Margin:
    """As if the rows were independent; but a score metric's own moments allow for clusters."""
    (value,) = floats(entries, "value")
    if has_moments(counts, wanted):
        return _of_scores(counts, wanted, of, value, wanted.metric.range)
    evidence = wanted.evidence(task)
    # The variance of CORRELATION only stands in for the true one, so it gives no design effect.
    if evidence and not (evidence is CORRELATION and counts.by_bucket):
        level, formula = expression(wanted)
        columns = {evidence.level or level: dict(evidence.columns(formula, wanted.argument))}
        return Shares.of(per_entry(with_context(counts), wanted, of, columns), evidence.link)
    return _general([counts], wanted, task, of, entries, value, _possible(counts, wanted))


def _possible(counts: Counts, wanted: Wanted) -> tuple[float, float]:
    """A cost is negative only if some cell's is."""
    if "costs" in wanted.metric.needs and not wanted.metric.uses and counts.matrix is not None:
        return (-inf if (counts.matrix[COST] < 0).any() else 0.0), inf
    return wanted.metric.range


def paired_margin_of(
    sides: tuple[Counts, Counts],
    wanted: Wanted,
    task: Task,
    of: str | None,
    entries: pl.DataFrame,
) -> Margin | None:
    """Of the candidate less the baseline; None if the counts do not tell how they go together."""
    candidate, baseline = sides
    lowest, highest = wanted.metric.range
    possible = (lowest - highest, highest - lowest)
    if (moved := moves(wanted, candidate, baseline, task, of)) is not None:
        change, variance, skew, rest, leap, grain, unseen = floats(aligned(entries, moved), *MOVES)
        return Moves(change, variance, skew, rest, leap, grain, unseen, possible)
    (before,) = floats(aligned(entries, entry_values(baseline, wanted, of)), "value")
    change = floats(entries, "value")[0] - before
    if wanted.metric.value is None:
        known = has_moments(candidate, wanted, change=True)
        return _of_scores(candidate, wanted, of, change, possible, change=True) if known else None
    if candidate.matrix is None and "to_tp" not in candidate.classes:
        return None
    return _general(list(sides), wanted, task, of, entries, change, possible)


def has_moments(counts: Counts, wanted: Wanted, change: bool = False) -> bool:
    frame = counts.classes if wanted.of_class else counts.totals
    return moment(wanted.key, "variance", change) in frame


def _of_scores(
    counts: Counts,
    wanted: Wanted,
    of: str | None,
    value: Floats,
    possible: tuple[float, float],
    change: bool = False,
) -> Moments:
    given = counts.classes if wanted.of_class else counts.totals
    columns = {
        name: pl.col(column)
        if (column := moment(wanted.key, name, change)) in given
        else pl.lit(usual)
        for name, usual in _DEFAULTS.items()
    }
    found = per_entry(counts, wanted, of, {"class" if wanted.of_class else "total": columns})
    variance, leap, skew, df, bias = floats(found, *_DEFAULTS)
    above = bias if change else 0.0
    fall, rise, metric = leap, leap, wanted.metric
    if isinstance(metric, ScoreMetric) and metric.is_mean and not change:
        if metric.better == "higher":
            rise = leap * np.clip((possible[1] - value) / metric.reach, _LEAST_LEAP, 1)
        else:
            fall = leap * np.clip((value - possible[0]) / metric.reach, _LEAST_LEAP, 1)
    return Moments(value, variance, fall, rise, possible, skew, np.fmax(df, 1), bias, above)


def _general(
    sides: list[Counts],
    wanted: Wanted,
    task: Task,
    of: str | None,
    entries: pl.DataFrame,
    value: Floats,
    possible: tuple[float, float],
) -> Moments:
    """The moments of a value, or with two sides of their difference."""
    if wanted.metric.value is None:
        unknown = value * np.nan
        return Moments(value, unknown, unknown, unknown, possible)
    whole = [with_context(side) for side in sides]
    sides = [jackknife.narrowed(side, wanted, of) for side in whole]
    units = jackknife.most_units(sides[0])
    found = pl.concat(
        _jackknifed([batch(side) for side in sides], wanted, of, units)
        for batch in jackknife.batches(sides[0], units)
    )
    moments = aligned(entries, found).fill_null(0.0)
    variance, curve, *both = floats(moments, "variance", "curve", "fall", "rise")
    leaps, paired = np.clip(both, 0, None), len(sides) == 2
    if paired:  # a row may be the worst for one model and the best for the other
        leaps[:] = leaps.sum(axis=0)
    elif possible[0] == -inf:  # of a formula, or of costs and gains, either side may be steep
        leaps[:] = leaps.max(axis=0)
    if wanted.metric.level == "across":
        # With constant labels and predictions, it takes two more rows to move kappa at all.
        one_row = sides[0].totals.select(share=divide(pl.col("step"), pl.col("total")))
        leaps = np.fmax(leaps, *floats(one_row, "share"))
    if task == "multilabel" and not wanted.of_class:
        together = pl.max_horizontal(shifts.tags_together(sides[0]).values())
        leaps *= sides[0].totals.select(together).to_series().to_numpy()
    spread, more = _from_scores(whole[0], wanted, of, change=paired)
    either, undefined = _doubts(whole[0], wanted)
    below, above = either + undefined * paired, either + undefined
    variance = (np.sqrt(variance) + spread) ** 2
    fall, rise = leaps + more
    # Where a formula curves, as a ratio does, its variance grows that much faster on that side.
    skew = variance * np.sign(curve) * (rise + _CURVE * np.abs(curve))
    return Moments(value, variance, fall, rise, possible, skew, below=below, above=above)


def _jackknifed(sides: list[Counts], wanted: Wanted, of: str | None, units: int) -> pl.DataFrame:
    """Each entry's `variance`, `fall` and `rise`; and a formula's second derivative, `curve`."""
    rows = [_independent_rows(side, sides[0], units) for side in sides]

    def influences(times: float) -> pl.DataFrame:
        each = zip(sides, rows, strict=True)
        return jackknife.net([jackknife.influences(s, wanted, of, r, times) for s, r in each])

    found = influences(jackknife.HALF).with_columns(curve=0.0)
    if wanted.metric.uses:
        upward = influences(-jackknife.HALF).rename({"influence": "upward"})
        found = found.join(upward, on=[*ENTRY_KEYS, "unit"], nulls_equal=True)
        found = found.with_columns(curve=(_influence - pl.col("upward")) / jackknife.HALF)
    squares = _influence**2
    spreads = found.group_by(ENTRY_KEYS).agg(
        variance=squares.sum(), curve=divide((pl.col("curve") * squares).sum(), squares.sum())
    )
    of_one = pl.concat(
        jackknife.influences(side, wanted, of, shifts.of_one_row(side, wanted), times=1)
        for side in sides
    )
    leaps = of_one.group_by(ENTRY_KEYS).agg(fall=-_influence.min(), rise=_influence.max())
    return leaps.join(spreads, on=ENTRY_KEYS, how="left", nulls_equal=True)


def _independent_rows(counts: Counts, candidate: Counts, units: int) -> Sums:
    if counts.matrix is None:
        return shifts.of_classes(candidate, units, as_baseline=counts is not candidate)
    return shifts.of_matrix(counts, candidate, units)


def _from_scores(
    counts: Counts, wanted: Wanted, of: str | None, change: bool
) -> tuple[Floats | float, Floats | float]:
    """The standard deviation and the leap that a formula has from its score metrics.

    How they go with the rest is not known, so they are taken to add up.
    """

    def effect(used: Wanted, name: str, size: Callable[[pl.Expr], pl.Expr]) -> Floats:
        level = "classes" if used.metric.level == "class" and used.average != "micro" else "totals"
        key = used.bare.key if level == "classes" else used.key
        frame, column = getattr(counts, level), moment(used.key, name, change)
        if column in frame:
            amount = pl.col(column)
        elif column in counts.totals:  # an average, which moves as far as all its classes do
            amount = pl.lit(counts.totals[column]).gather("id")
        else:  # the most that a share can have
            amount = divide(pl.lit(used.metric.range[1]), used.support.rows)
        moved = replace(counts, **{level: frame.with_columns(pl.col(key) - size(amount))})
        now, then = (floats(entry_values(side, wanted, of), "value")[0] for side in (counts, moved))
        return np.abs(now - then)

    scores = {used.key: used for used in wanted.ingredients if used.metric.value is None}.values()
    return (
        sum((effect(used, "variance", pl.Expr.sqrt) for used in scores), 0.0),
        sum((effect(used, "leap", pl.Expr.abs) for used in scores), 0.0),
    )


def _doubts(counts: Counts, wanted: Wanted) -> tuple[Floats | float, Floats | float]:
    """How far off an average over classes may be, either way; and how much too low besides.

    A ratio of few rows is biased, and a class may be missing by chance. A class at 0/0 counts as 0.
    """
    if wanted.average not in ("macro", "weighted"):
        return 0.0, 0.0
    present, value, seen = pl.col("present"), expression(wanted.bare)[1], ["tp", "fp", "fn"]
    lowest, highest = wanted.metric.range
    width = highest - lowest if isfinite(highest - lowest) else value.abs().max()
    weight, missing = cells(["tp", "fn"]), pl.lit(0.0)
    if wanted.average == "macro":
        weight, missing = present.cast(pl.Float64), missing_classes(present).cast(pl.Float64)
    bias = _MOST_BIAS * (weight * divide(cells(seen, "_sq"), cells(seen) ** 2)).sum()
    undefined = weight * (value.is_null() & (cells(seen, "_n") < ENOUGH_FOR_ZERO))
    found = (
        with_parts(counts, [wanted])
        .classes.group_by("id")
        .agg(
            either=width * divide(missing + bias, weight.sum() + missing),
            undefined=width * divide(undefined.sum(), weight.sum()),
        )
    )
    found = counts.totals.select("id").join(found, on="id", how="left", maintain_order="left")
    either, too_low = floats(found.fill_null(0.0), "either", "undefined")
    return either, too_low
