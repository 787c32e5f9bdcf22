"""Gaps and ratios between segments, of any metric."""

from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from cmgate.errors import listing, suggestion
from cmgate.matrices.evaluation import Evaluation
from cmgate.metrics.intervals import differences
from cmgate.metrics.intervals.bounds import Bound, Floats, Margin, floats
from cmgate.metrics.intervals.clusters import covariances
from cmgate.verdicts.entries import Entries, absent, beside, bounded, estimated, their
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import naming, number
from cmgate.verdicts.selection import covered, lacks_a_value, matching

_value, _support = pl.col("value"), pl.col("support")
_USABLE = pl.col("skip").is_null()
_ENDS: tuple[Literal["first"], Literal["last"]] = ("first", "last")
_COMPARE: dict[str, differences.Compare] = {"gap": np.subtract, "ratio": differences.ratio}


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
    miss_rate = pl.max_horizontal(pl.when(overall.is_between(0, 1, "right")).then(1 - overall), 0.5)
    independent = _support / pl.col("cluster_size")
    return {
        "value": pl.when(~both_zero).then(top / bottom),
        "absent": negative,
        "silent": pl.col("silent").fill_null(pl.when(both_zero).then(reason)),
        "chance": pl.col("chance").fill_null(pl.when(both_zero).then(miss_rate**independent)),
    }


def reference_entries(limit: Limit, measured: Evaluation, of: str | None) -> Entries:
    """Each segment against the reference."""
    check = limit.check
    segments = measured.segments.slicing(check.slicing)
    named = {column: check.reference_segment[column] for column in check.slicing}
    is_reference = matching(segments, check.slicing, {column: [v] for column, v in named.items()})
    reference = segments.filter(is_reference)
    if reference.is_empty():
        found = segments["values"].list.join(", ")
        hint = suggestion(", ".join(map(str, named.values())), found.head(1000))
        reason = f"no row is in the reference; the values found are {listing(found)}.{hint}"
        return Entries(absent(reason, check.slicing, list(named.values()), of))
    if reference.select(lacks_a_value(check)).item():
        reason = (
            "the rows that lack a value are no group to compare with. Name another `reference`."
        )
        return Entries(absent(reason, check.slicing, list(named.values()), of))
    others = covered(check, segments).filter(~is_reference)
    sides = (estimated(limit, measured, of, side) for side in (others, reference))
    return against_reference(limit, measured, of, *sides)


def against_reference(
    limit: Limit,
    measured: Evaluation,
    of: str | None,
    others: pl.DataFrame,
    reference: pl.DataFrame,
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
        own_value=_value,
        sides=number(_value) + " against " + number(theirs) + f" in {where}",
    ).with_columns(
        **({"value": _value - theirs} if limit.kind == "gap" else _ratio(limit, _value, theirs))
    )

    def bound(own: Margin, rows: pl.DataFrame) -> Bound:
        other = measured.margin(limit.wanted, of, their(rows))
        found = differences.independent(own, other, _COMPARE[limit.kind])
        if not measured.counts.by_bucket:
            return found
        factor = _dependence(limit, measured, of, rows.with_columns(value="own_value"))
        return differences.rescaled(found, floats(rows, "value")[0], factor)

    return bounded(frame, limit, partial(measured.margin, limit.wanted, of), bound)


def spread_entries(
    limit: Limit, measured: Evaluation, of: str | None, members: pl.DataFrame
) -> Entries:
    """One entry for each class, between the highest and the lowest of these segments' entries."""
    members, usable = _without_missing_at_best(limit, members), _USABLE
    known = pl.when(usable).then(_value)
    quietest = pl.when(usable).then("chance").arg_min()
    frame = members.group_by("class", maintain_order=True).agg(
        high=known.max(),
        low=known.min(),
        high_at=pl.col("label").get(known.arg_max()),
        low_at=pl.col("label").get(known.len() - 1 - known.reverse().arg_min()),
        segments=usable.sum(),
        overall=pl.col("overall").first(),
        cluster_size=pl.col("cluster_size").max(),
        left_out=pl.col("left_out").drop_nulls().first(),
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
        **value,
        **naming(()),
        sides=ends[0] + " against " + ends[1] + ("; " + pl.col("left_out")).fill_null(""),
        ends=pl.when(_USABLE & pl.col("high_at").is_not_null()).then(
            pl.concat_list("high_at", "low_at")
        ),
    )
    if not limit.check.per_class:
        frame = frame.with_columns(absent=pl.coalesce("skip", "absent"), skip=None)
    judged = members.filter(usable & _value.is_not_null())
    bound = partial(_spread_bound, limit, measured, of, judged)
    return Entries(frame.drop("high", "low"), bound if limit.wanted.has_interval else None)


def _without_missing_at_best(limit: Limit, members: pl.DataFrame) -> pl.DataFrame:
    """The rows that lack a value may be the worst segment, but no group is held against them."""
    merit = pl.when(_USABLE).then(-_value if limit.wanted.metric.better == "lower" else _value)
    missing = lacks_a_value(limit.check)
    above_all = missing & (merit > merit.filter(~missing).max().over("class"))
    left_out = (
        pl.col("label") + " has " + number(_value) + ", but missing values never count as best"
    )
    return members.with_columns(
        left_out=pl.when(above_all).then(left_out),
        skip=pl.when(above_all).then(left_out).otherwise("skip"),
    )


def _spread_bound(
    limit: Limit, measured: Evaluation, of: str | None, members: pl.DataFrame, entries: pl.DataFrame
) -> Bound:
    wanted = entries.select("class").with_row_index("spread")
    rows = wanted.join(members, on="class", nulls_equal=True, maintain_order="left")
    sizes = np.bincount(rows["spread"].to_numpy())
    bound = differences.spread(measured.margin(limit.wanted, of, rows), sizes, _COMPARE[limit.kind])
    if measured.counts.by_bucket:
        ordered = rows.sort("spread", "value")
        low, high = (ordered.unique("spread", keep=end, maintain_order=True) for end in _ENDS)
        pairs = beside(high, low, ["spread", "class"])
        factor = _dependence(limit, measured, of, pairs)
        # Among more segments, the pair that decides the bound may be another.
        factor = np.where(sizes == 2, factor, np.maximum(factor, 1))
        value = _COMPARE[limit.kind](*floats(pairs, "value", "their_value"))
        bound = differences.rescaled(bound, value, factor)
    if "min_ratio" in limit.stated:
        return lambda alpha, upper: differences.ratio(np.ones(1), bound(alpha, not upper))
    return bound


@np.errstate(divide="ignore", invalid="ignore")
def _dependence(limit: Limit, measured: Evaluation, of: str | None, pairs: pl.DataFrame) -> Floats:
    """How many times as noisy each comparison is because clusters span its two segments."""
    clusters = measured.clustering(limit.wanted, of)
    if clusters is None or limit.wanted.metric.value is None:
        return np.ones(pairs.height)
    ours, theirs = pairs["entry"].to_numpy(), pairs["their_entry"].to_numpy()
    first, second = np.sqrt(clusters.variance[ours]), np.sqrt(clusters.variance[theirs])
    estimates = measured.estimates(limit.wanted, of)
    places = estimates[ours].select("id", "class", their_id=estimates["id"].gather(theirs))
    correlation = covariances(measured.counts, limit.wanted, of, places) / (first * second)
    # Only as much of a positive correlation counts as is beyond its own noise.
    noise = 2 / np.sqrt(np.minimum(clusters.df[ours], clusters.df[theirs]))
    correlation = np.minimum(correlation, np.maximum(correlation - noise, 0)).clip(-1, 1)
    if limit.kind == "ratio":
        value, their_value = floats(pairs, "value", "their_value")
        first, second = first / value, second / their_value
    factor: Floats = np.sqrt(1 - 2 * correlation * first * second / (first**2 + second**2))
    return np.nan_to_num(factor, nan=1.0)
