"""The sentence of each decided entry: what was measured, against what, on how many rows."""

from math import inf

import polars as pl

from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import number, number_beside, quantity

_value, _low, _high = pl.col("value"), pl.col("low"), pl.col("high")
_ENDS = number(_low) + " to " + number(_high) + ")"
_BREACHES = {
    "min": "below",
    "min_ratio": "below",
    "min_improvement": "short of",
    "max_regression": "more than",
    "max_change": "more than",
}


def reason(limit: Limit, against_recent_runs: bool) -> pl.Expr:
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
        f"{_subject(limit)} " + _measured(limit),
        pl.coalesce(*breached, pl.lit(f", which meets {limits}")),
        rows,
        (" (interval of the change " if limit.kind == "change" else " (interval ") + _ENDS,
    ]
    text = (
        pl.when(silent.is_not_null() & ~outside)
        .then(pl.concat_str(silent, rows, pl.lit(f" ({limits})"), ignore_nulls=True))
        .otherwise(pl.concat_str(measured, ignore_nulls=True))
    )
    if limit.evidence == "proven":
        unproven = (pl.col("status") == "fail") & ~outside & silent.is_null()
        text = pl.when(unproven).then(_not_proven(limit, rows)).otherwise(text)
    noise = "; this is within sampling noise"
    if against_recent_runs and limit.kind == "change":
        noise += " or the variation among recent runs"
    is_noise = pl.col("noise") & ((pl.col("rows") > 0) | (limit.evidence == "significant"))
    afterword = pl.when(is_noise).then(pl.lit(noise))
    return pl.coalesce("absent", "skip", pl.concat_str(text, afterword, ignore_nulls=True))


def _subject(limit: Limit) -> str:
    key = limit.wanted.key
    return f"the {key} {limit.kind}" if limit.kind in ("gap", "ratio") else key


def _measured(limit: Limit) -> pl.Expr:
    """`is 0.85`, or `fell by 0.02 (0.83 against 0.85 in the baseline)`."""
    limits, sides = list(limit.stated.values()), " (" + pl.col("sides") + ")"
    if limit.kind != "change":
        return "is " + number_beside(_value, limits) + ("" if limit.kind == "value" else sides)
    direction = pl.when(_value > 0).then(pl.lit("rose")).otherwise(pl.lit("fell"))
    moved = direction + " by " + number_beside(_value.abs(), limits)
    unchanged = _value.abs() <= limit.rounding
    return pl.when(unchanged).then(pl.lit("is unchanged")).otherwise(moved) + sides


def _not_proven(limit: Limit, rows: pl.Expr) -> pl.Expr:
    """For a value that meets the limit, while an end of its interval does not."""
    too_low = (_low < limit.low).fill_null(limit.low > -inf)
    claim, doubt = (
        pl.when(too_low).then(words(limit, False)).otherwise(words(limit, True))
        for words in (_claim, _doubt)
    )
    parts = [
        f"not proven: too few rows to show that {_subject(limit)} " + claim,
        ". It " + _measured(limit),
        rows,
        ", but " + doubt,
        _to_settle(limit),
    ]
    return pl.concat_str(parts, ignore_nulls=True)


def _claim(limit: Limit, upper: bool) -> pl.Expr:
    """One side of the limit in words: `is at least 0.8`, `fell by at most 0.005`."""
    edge = limit.high if upper else limit.low
    if limit.kind != "change":
        return pl.lit(f"is at {'most' if upper else 'least'} {edge:.10g}")
    if edge == 0:
        return pl.lit("did not rise" if upper else "did not fall")
    bounded = "most" if upper == (edge > 0) else "least"
    return pl.lit(f"{'rose' if edge > 0 else 'fell'} by at {bounded} {abs(edge):.10g}")


def _doubt(limit: Limit, upper: bool) -> pl.Expr:
    """One end of the interval in words."""
    end = _high if upper else _low
    if limit.kind != "change":
        return f"could be as {'high' if upper else 'low'} as " + number(end)
    moved = pl.when(end > 0).then(pl.lit("risen")).otherwise(pl.lit("fallen"))
    size = pl.when((end > 0) == upper).then(pl.lit("much")).otherwise(pl.lit("little"))
    return "could have " + moved + " by as " + size + " as " + number(end.abs())


def _to_settle(limit: Limit) -> pl.Expr:
    """An interval narrows with the square root of the rows."""
    margin = -limit.past(_value, _value)
    reach = margin + limit.past(_low, _high)
    rows = (pl.col("rows") * (reach / margin) ** 2 + 1).ceil()
    rounded = pl.max_horizontal(rows.round_sig_figs(2), pl.col("rows") + 1).clip(upper_bound=1e15)
    return (
        pl.when(margin <= limit.rounding)
        .then(pl.lit(". It is right at the limit, which no number of rows can prove"))
        .when(reach.is_finite())
        .then(". A proof would take about " + quantity(rounded.fill_nan(0), "row"))
        .otherwise(pl.lit(""))
    )
