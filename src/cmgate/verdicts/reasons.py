"""The sentence of each decided entry: what was measured, against what, on how many rows."""

import polars as pl

from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import number, number_beside, quantity

_value, _low, _high = pl.col("value"), pl.col("low"), pl.col("high")
_INTERVAL = " (interval " + number(_low) + " to " + number(_high) + ")"
_BREACHES = {
    "min": "below",
    "min_ratio": "below",
    "min_improvement": "short of",
    "max_regression": "more than",
    "max_change": "more than",
}


def reason(limit: Limit) -> pl.Expr:
    outside, silent = limit.outside(_value, _value), pl.col("silent")
    stated = {key: f"{key} {value:.10g}" for key, value in limit.stated.items()}
    limits = " and ".join(stated.values())
    breached = (
        pl.when(part.outside(_value, _value)).then(
            pl.lit(f", {_BREACHES.get(key, 'above')} {stated[key]}")
        )
        for key, part in limit.parts().items()
    )
    rows = pl.when(pl.col("rows") > 0).then(
        ", on " + quantity(pl.col("support"), limit.wanted.support.noun)
    )
    measured = [
        _measured(limit),
        pl.coalesce(*breached, pl.lit(f", which meets {limits}")),
        rows,
        _INTERVAL,
    ]
    text = (
        pl.when(silent.is_not_null() & ~outside)
        .then(pl.concat_str(silent, rows, pl.lit(f" ({limits})"), ignore_nulls=True))
        .otherwise(pl.concat_str(measured, ignore_nulls=True))
    )
    afterwords = [
        pl.when(pl.col("noise") & ((pl.col("rows") > 0) | (limit.evidence == "significant"))).then(
            pl.lit("; this is within sampling noise")
        )
    ]
    if limit.evidence == "proven":
        unproven = (pl.col("status") == "fail") & ~outside & silent.is_null()
        afterwords.append(pl.when(unproven).then("; not proven" + _to_settle(limit)))
    return pl.coalesce("absent", "skip", pl.concat_str(text, *afterwords, ignore_nulls=True))


def _measured(limit: Limit) -> pl.Expr:
    key, limits = limit.wanted.key, list(limit.stated.values())
    if limit.kind == "value":
        return f"{key} is " + number_beside(_value, limits)
    if limit.kind != "change":
        size = number_beside(_value, limits)
        return f"the {key} {limit.kind} is " + size + " (" + pl.col("sides") + ")"
    direction = pl.when(_value > 0).then(pl.lit("rose")).otherwise(pl.lit("fell"))
    moved = direction + " by " + number_beside(_value.abs(), limits)
    unchanged = _value.abs() <= limit.rounding
    verb = pl.when(unchanged).then(pl.lit("is unchanged")).otherwise(moved)
    return f"{key} " + verb + " (" + pl.col("sides") + ")"


def _to_settle(limit: Limit) -> pl.Expr:
    """An interval narrows with the square root of the rows."""
    margin = -limit.past(_value, _value)
    reach = margin + limit.past(_low, _high)
    rows = (pl.col("rows") * (reach / margin) ** 2 + 1).ceil()
    rounded = pl.max_horizontal(rows.round_sig_figs(2), pl.col("rows") + 1).clip(upper_bound=1e15)
    return (
        pl.when(margin <= limit.rounding)
        .then(pl.lit(", and no number of rows proves a value right at the limit"))
        .when(reach.is_finite())
        .then(", which would take about " + quantity(rounded.fill_nan(0), "row"))
        .otherwise(pl.lit(""))
    )
