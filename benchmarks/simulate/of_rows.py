"""Metrics of scores and of tags, which need rows: whole tables go through `cmgate.check`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import polars as pl

import cmgate

ALPHA = 0.05
TAGS = np.array([0.5, 0.3, 0.2, 0.1])  # how often each is among a row's labels


def scored(rng, rows, worse=0.0, together=1):
    """Two models' probabilities, from signals that mostly agree. The candidate may be `worse`.

    Each `together` rows in turn are one cluster, and share their label and half of their noise.
    """

    def shared(draw):
        return np.repeat(draw(size=rows // together + 1), together)[:rows]

    label = shared(rng.random) < 0.3
    noise = (shared(rng.normal) + rng.normal(size=rows)) / np.sqrt(2)
    signals = {
        name: gap * label + 0.95 * noise + 0.3 * rng.normal(size=rows)
        for name, gap in (("new", 1.5 - worse), ("old", 1.5))
    }
    scores = {name: 1 / (1 + np.exp(2 - 1.5 * signal)) for name, signal in signals.items()}
    return pl.DataFrame({"label": label, **scores, "user": np.arange(rows) // together})


def tagged(rng, rows, worse=0.0):
    """Two models' tags. On a hard row, both are likely to get several wrong."""
    label = rng.random((rows, len(TAGS))) < TAGS
    chance = np.where(rng.random((rows, 1)) < 0.2, 0.5, 0.04)
    luck = rng.random(label.shape)
    own = np.where(rng.random((rows, 1)) < 0.7, luck, rng.random(label.shape))
    sides = {
        "label": label,
        "new": label ^ (own < chance * (1 + worse)),
        "old": label ^ (luck < chance),
    }
    names = pl.Series([[f"t{i}" for i in range(len(TAGS)) if n >> i & 1] for n in range(16)])
    return pl.DataFrame({k: names.gather(tags @ 2 ** np.arange(4)) for k, tags in sides.items()})


@dataclass(frozen=True, eq=False)
class Table:
    draw: Callable
    metrics: tuple[str, ...]
    paired: bool = False
    settings: dict = field(default_factory=dict)

    def entries(self, frame, confidence, **check):
        """Each metric's value, or its change, with a two-sided interval."""
        role = "score" if self.draw is scored else "prediction"
        cluster = {"cluster": "user"} if "together" in self.settings else {}
        limit = {"max_change": 1} if self.paired else {"max": 1}
        gate = {
            "columns": {"label": "label", role: "new", **cluster},
            "confidence": confidence,
            "checks": [{"metric": metric, **limit, **check} for metric in self.metrics],
            **({"baseline": {role: "old"}} if self.paired else {}),
        }
        return cmgate.check(gate, frame).checks


SCORES = ("roc_auc", "average_precision", "log_loss", "brier")
OF_TAGS = ("f1_micro", "f1_macro", "hamming_loss")
TABLES = {
    "scores": Table(scored, SCORES),
    "scores in clusters of 6": Table(scored, SCORES, settings={"together": 6}),
    "paired scores, margin 0": Table(scored, SCORES, paired=True),
    "paired scores, AUC lower by 0.025": Table(scored, SCORES, True, {"worse": 0.15}),
    "paired scores in clusters of 6": Table(scored, SCORES, True, {"worse": 0.15, "together": 6}),
    "tags": Table(tagged, OF_TAGS),
    "paired tags": Table(tagged, OF_TAGS, True, {"worse": 0.2}),
}


@cache
def truths(table, rows):
    if table.paired and not table.settings:
        return [0.0] * len(table.metrics)
    frame = table.draw(np.random.default_rng(1), rows, **table.settings)
    return table.entries(frame, 0.95)["value"].to_list()


def rates(table, segments, runs, seed=0, population=4_000_000):
    """As `of_counts.rates`, from the intervals that those verdicts would use.

    Segments have 30 to 1,000 rows. Power is for a limit that is 0.05 stricter than the truth.
    """
    rng = np.random.default_rng([seed, segments])
    sizes = 6 * np.exp(rng.uniform(np.log(5), np.log(167), runs * segments)).astype(int)
    place = np.repeat(np.arange(len(sizes)), sizes)
    frame = table.draw(rng, len(place), **table.settings).with_columns(segment=place)
    shared = table.entries(frame, 1 - 2 * ALPHA / segments, by="segment")
    alone = shared if segments == 1 else table.entries(frame, 1 - 2 * ALPHA, by="segment")
    run = pl.col("values").list.first().cast(pl.Int64) // segments
    low, high = pl.col("low"), pl.col("high")

    def share(entries, check, *verdicts):
        judged = entries.filter(pl.col("check") == check, pl.col("value").is_not_null())
        return max(judged.group_by(run).agg(v.alias("v"))["v"].mean() for v in verdicts)

    for i, (metric, truth) in enumerate(zip(table.metrics, truths(table, population), strict=True)):
        higher = metric not in ("log_loss", "brier", "hamming_loss")
        yield (
            metric,
            share(shared, i, (high < truth).any(), (low > truth).any()),
            share(alone, i, (high < truth).all(), (low > truth).all()),
            share(shared, i, (high < truth + 0.05 if higher else low > truth - 0.05).any()),
        )
