"""Synthetic tables with weak segments where a test wants them."""

import numpy as np
import polars as pl

from cmgate import discover

WEAK = {"country": "NO", "device": "tv"}
IN_WEAK = (pl.col("country") == "NO") & (pl.col("device") == "tv")


def features(rows=12_000, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "country": rng.choice(["US", "NO", "DE", "BR", "IN"], rows),
            "device": rng.choice(["phone", "tv", "tablet", "desktop"], rows),
            "plan": rng.choice(["free", "pro", "team"], rows),
            "age": rng.integers(18, 90, rows),
            "label": rng.integers(0, 2, rows),
        }
    )


def chance(frame, *weak, usual=0.1, seed=1):
    """True on a share of the rows: `usual`, or the rate of the first (condition, rate) to hold."""
    rate = pl.coalesce(*(pl.when(holds).then(rate) for holds, rate in weak), usual)
    drawn = np.random.default_rng(seed).random(frame.height)
    return frame.with_columns(rate=rate)["rate"] > pl.Series(drawn)


def predicted(frame, *weak, name="prediction", **more):
    wrong = chance(frame, *weak, **more)
    return frame.with_columns((pl.col("label") ^ wrong.cast(pl.Int64)).alias(name))


def planted():
    return predicted(features(), (IN_WEAK, 0.4))


def found(data, **settings):
    return [finding["segment"] for finding in discover(data, **settings).findings]
