"""Gaps and ratios between segments, of any metric."""

from collections.abc import Callable

import numpy as np
import polars as pl

from cmgate.errors import listing, suggestion
from cmgate.matrices.evaluation import Evaluation
from cmgate.metrics.intervals import bounds
from cmgate.metrics.intervals.bounds import Bound, Compare, Shares
from cmgate.verdicts.entries import Entries, absent, beside, covered, estimated, matching, shares_of
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import naming, number

_value, _support = pl.col("value"), pl.col("support")
_COMPARE: dict[str, Compare] = {"gap": np.subtract, "ratio": np.divide}


def _ratio(limit: Limit, top: pl.Expr, bottom: pl.Expr) -> dict[str, pl.Expr]:
    """No errors on either side is parity. Otherwise 0/0 is the model's doing, and a breach."""
    both_zero, key = (top == 0) & (bottom == 0), limit.wanted.key
    negative = pl.when(pl.col("skip").is_null() & (pl.min_horizontal(top, bottom) < 0)).then(
        pl.lit(f"{key} is negative here, so its ratio means nothing; use max_gap")
    )
    if limit.wanted.metric.better == "lower":
        return {"value": pl.when(both_zero).then(1.0).otherwise(top / bottom), "absent": negative}
    reason = pl.lit(f"the ratio is undefined: {key} is 0 on both sides")
    overall = pl.col("overall")
    miss_rate = pl.max_horizontal(pl.when(overall > 0).then(1 - overall), 0.5)
    return {
        "value": pl.when(~both_zero).then(top / bottom),
        "silent": pl.col("silent").fill_null(pl.when(both_zero).then(reason)),
        "chance": pl.col("chance").fill_null(pl.when(both_zero).then(miss_rate**_support)),
    }


def reference_entries(limit: Limit, measured: Evaluation, of: str | None) -> Entries:
    """Each segment against the reference."""
    check = limit.check
    segments = measured.segments.slicing(check.slicing)
    named = {column: check.reference_segment[column] for column in check.slicing}
    is_reference = matching(segments, check.slicing, {column: [v] for column, v in named.items()})
    reference = segments.filter(is_reference)
    if reference.is_empty():
        found = segments.select(**naming(check.slicing))["values"].list.join(", ")
        hint = suggestion(", ".join(map(str, named.values())), found.head(1000))
        reason = f"no row is in the reference; the values found are {listing(found)}.{hint}"
        return Entries.of([absent(reason, check.slicing, list(named.values()), of)], None)
    others = covered(check, segments).filter(~is_reference)
    sides = (estimated(limit, measured, of, side) for side in (others, reference))
    return against_reference(limit, measured, *sides)


def against_reference(
    limit: Limit, measured: Evaluation, others: pl.DataFrame, reference: pl.DataFrame
) -> Entries:
    """A gap keeps its sign until it has been judged."""
    frame = beside(others, reference, ["class"])
    theirs, where = pl.col("their_value"), str(reference["label"].first() or "segment")
    unusable = (
        pl.when(pl.col("their_id").is_null())
        .then(pl.lit("no row has this class"))
        .otherwise("their_skip")
    )
    frame = frame.with_columns(
        skip=pl.col("skip").fill_null(f"in the reference {where}, " + unusable),
        silent=pl.col("silent").fill_null(f"in the reference {where}, " + pl.col("their_silent")),
        chance=pl.min_horizontal("chance", "their_chance"),
        sides=number(_value) + " against " + number(theirs) + f" in {where}",
    ).with_columns(
        **({"value": _value - theirs} if limit.kind == "gap" else _ratio(limit, _value, theirs))
    )
    shares = shares_of(limit, measured)
    if shares is None:
        return Entries.of([frame], None)
    compare = _COMPARE[limit.kind]
    return Entries.of(
        [frame], lambda f: bounds.independent(shares(f, ""), shares(f, "their_"), compare)
    )


def spread_entries(limit: Limit, measured: Evaluation, members: pl.DataFrame) -> Entries:
    """One entry for each class, between the highest and the lowest of these segments' entries."""
    usable = pl.col("skip").is_null()
    known = pl.when(usable).then(_value)
    quietest = pl.when(usable).then("chance").arg_min()
    frame = members.group_by("class", maintain_order=True).agg(
        high=known.max(),
        low=known.min(),
        high_at=pl.col("label").get(known.arg_max()),
        low_at=pl.col("label").get(known.len() - 1 - known.reverse().arg_min()),
        segments=usable.sum(),
        overall=pl.col("overall").first(),
        support=_support.get(quietest).fill_null(_support.filter(usable).sum()),
        rows=pl.col("rows").filter(usable).sum(),
        silent="in " + pl.col("label").get(quietest) + ", " + pl.col("silent").get(quietest),
        chance=(pl.col("chance").get(quietest) * usable.sum()).clip(0, 1),
    )
    top, bottom = ("low", "high") if "min_ratio" in limit.stated else ("high", "low")
    ends = [number(pl.col(end)) + " in " + pl.col(f"{end}_at") for end in (top, bottom)]
    value = {"value": pl.col(top) - pl.col(bottom)}
    if limit.kind == "ratio":
        value = _ratio(limit, pl.col(top), pl.col(bottom))
    segments = pl.col("segments")
    too_few = pl.when(segments < 2).then(
        f"a {limit.kind} needs two segments, but only "
        + segments.cast(pl.String)
        + " can be judged"
    )
    frame = frame.with_columns(skip=too_few, absent=pl.lit(None, pl.String)).with_columns(
        **value, **naming(()), sides=ends[0] + " against " + ends[1]
    )
    if not limit.check.per_class:
        frame = frame.with_columns(absent=pl.coalesce("skip", "absent"), skip=None)
    shares = shares_of(limit, measured)
    judged = members.filter(usable & _value.is_not_null())
    return Entries.of([frame.drop("high", "low")], shares and _spread_bound(limit, judged, shares))


def _spread_bound(
    limit: Limit, members: pl.DataFrame, shares: Callable[[pl.DataFrame, str], Shares]
) -> Callable[[pl.DataFrame], Bound]:
    def for_entries(entries: pl.DataFrame) -> Bound:
        wanted = entries.select("class").with_row_index("entry")
        rows = wanted.join(members, on="class", nulls_equal=True, maintain_order="left")
        sizes = np.bincount(rows["entry"].to_numpy())
        bound = bounds.spread(shares(rows, ""), sizes, _COMPARE[limit.kind])
        if "min_ratio" in limit.stated:
            return lambda alpha, upper: 1 / bound(alpha, not upper)
        return bound

    return for_entries
