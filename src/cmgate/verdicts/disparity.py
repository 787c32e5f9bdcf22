"""Gaps and ratios between segments, of any metric."""

from collections.abc import Callable, Sequence

import polars as pl

from cmgate import intervals
from cmgate.errors import listing
from cmgate.intervals import Bound, Floats, Shares
from cmgate.measure.model import Measured
from cmgate.verdicts.entries import Entries, absent, beside, covered, estimated, matching, shares_of
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import naming, number

_value = pl.col("value")


def _ratio(limit: Limit, top: pl.Expr, bottom: pl.Expr) -> dict[str, pl.Expr]:
    """No errors on either side is parity. Otherwise 0/0 is the model's doing, and a breach."""
    both_zero = (top == 0) & (bottom == 0)
    if limit.wanted.metric.better == "lower":
        return {"value": pl.when(both_zero).then(1.0).otherwise(top / bottom)}
    reason = pl.lit(f"the ratio is undefined: {limit.wanted.key} is 0 on both sides")
    return {
        "value": pl.when(~both_zero).then(top / bottom),
        "silent": pl.col("silent").fill_null(pl.when(both_zero).then(reason)),
        "chance": pl.col("chance").fill_null(pl.when(both_zero).then(0.5 ** pl.col("support"))),
    }


def reference_entries(
    limit: Limit, measured: Measured, of: str | None, missing: Sequence[pl.DataFrame]
) -> Entries:
    """Each segment against the reference. A gap keeps its sign until it has been judged."""
    check, key = limit.check, limit.wanted.key
    segments = measured.segments.slicing(check.slicing)
    named = {column: check.reference_segment[column] for column in check.slicing}
    is_reference = matching(segments, check.slicing, {column: [v] for column, v in named.items()})
    reference = segments.filter(is_reference)
    if reference.is_empty():
        found = segments.select(**naming(check.slicing))["values"].list.join(", ")
        reason = f"no row is in the reference segment; the values found are {listing(found)}."
        return Entries.of([absent(reason, check.slicing, list(named.values()), of), *missing], None)
    others = covered(check, segments).filter(~is_reference)
    frame = beside(
        estimated(limit, measured, of, others), estimated(limit, measured, of, reference), ["class"]
    )
    theirs, where = pl.col("their_value"), reference.select(**naming(check.slicing))["label"].item()
    unusable = (
        pl.when(pl.col("their_id").is_null())
        .then(pl.lit("it lacks the class"))
        .otherwise("their_skip")
    )
    frame = frame.with_columns(
        skip=pl.col("skip").fill_null(f"the reference {where} is skipped: " + unusable),
        silent=pl.col("silent").fill_null(f"in the reference {where}, " + pl.col("their_silent")),
        chance=pl.min_horizontal("chance", "their_chance"),
        subject=f"the {limit.kind} of {key} ("
        + number(_value)
        + " against "
        + number(theirs)
        + f" in {where})",
    ).with_columns(
        **({"value": _value - theirs} if limit.kind == "gap" else _ratio(limit, _value, theirs))
    )
    shares = shares_of(limit, measured)
    combine = intervals.independent_difference if limit.kind == "gap" else intervals.ratio
    return Entries.of(
        [frame, *missing], shares and (lambda f: combine(shares(f, ""), shares(f, "their_")))
    )


def spread_entries(
    limit: Limit, measured: Measured, of: str | None, missing: Sequence[pl.DataFrame]
) -> tuple[Entries, pl.DataFrame]:
    """One entry for each class, between its highest and lowest segment; and those segments' own."""
    segments = covered(limit.check, measured.segments.slicing(limit.check.slicing))
    members = estimated(limit, measured, of, segments)
    usable = pl.col("skip").is_null()
    known = pl.when(usable).then(_value)
    quietest = pl.when(usable).then("chance").arg_min()
    frame = members.group_by("class", maintain_order=True).agg(
        high=known.max(),
        low=known.min(),
        high_at=pl.col("label").get(known.arg_max()),
        low_at=pl.col("label").get(known.len() - 1 - known.reverse().arg_min()),
        segments=usable.sum(),
        support=pl.col("support").filter(usable).sum(),
        rows=pl.col("rows").filter(usable).sum(),
        silent="in " + pl.col("label").get(quietest) + ", " + pl.col("silent").get(quietest),
        chance=(pl.col("chance").get(quietest) * usable.sum()).clip(0, 1),
    )
    high, low = pl.col("high"), pl.col("low")
    ends = [number(low) + " in " + pl.col("low_at"), number(high) + " in " + pl.col("high_at")]
    if "min_ratio" not in limit.stated:
        ends.reverse()
    value = {"value": high - low}
    if limit.kind == "ratio":
        value = _ratio(limit, *((low, high) if "min_ratio" in limit.stated else (high, low)))
    too_few = f"a {limit.kind} needs two segments that can be judged, but there are " + pl.col(
        "segments"
    ).cast(pl.String)
    frame = frame.with_columns(
        **value,
        **naming(()),
        subject=f"the {limit.kind} of {limit.wanted.key} (" + ends[0] + " against " + ends[1] + ")",
        **{
            "skip" if limit.check.per_class else "absent": pl.when(pl.col("segments") < 2).then(
                too_few
            )
        },
    ).drop("high", "low")
    shares = shares_of(limit, measured)
    judged = members.filter(usable & _value.is_not_null())
    return Entries.of([frame, *missing], shares and _spread_bound(limit, judged, shares)), members


def _spread_bound(
    limit: Limit, members: pl.DataFrame, shares_in: Callable[[pl.DataFrame, str], Shares]
) -> Callable[[pl.DataFrame], Bound]:
    shares = shares_in(members, "")
    most = members.select(pl.len().over("class").max()).item() or 1
    inverse = "min_ratio" in limit.stated

    def for_entries(entries: pl.DataFrame) -> Bound:
        def bound(alpha: float, upper: bool) -> Floats:
            # To show that the spread is wide, any pair may do, so all segments share the tail.
            widest = upper != inverse
            tail = alpha / 2 if widest else alpha / 2 / most
            top, bottom = shares.bound(tail, widest), shares.bound(tail, not widest)
            ends = (
                members.select("class", high=top, low=bottom)
                .group_by("class")
                .agg(pl.col("high").max(), pl.col("low").min())
            )
            high, low = pl.max_horizontal("high", "low"), pl.col("low")
            spread = high - low if limit.kind == "gap" else low / high if inverse else high / low
            aligned = entries.select("class").join(
                ends, on="class", how="left", nulls_equal=True, maintain_order="left"
            )
            return aligned.select(spread).to_series().to_numpy()

        return bound

    return for_entries
