"""Against 14 recent runs, where healthy days differ by more than sampling noise."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from benchmarks.simulate.of_counts import BINARY, Family, entries_by_run, failures, limit_at
from benchmarks.simulate.worlds import listed, long_tailed, measured
from cmgate.matrices.evaluation import Comparison, EarlierRun

EARLIER = 14
WEAK_ROWS, DROP = 3000, 0.9  # the segment that breaks: its rows a day, and its fall in log odds
# A name, the standard deviation of a day's recall in log odds, and the days in a window.
CASES = [
    ("days vary by 0.1", 0.1, 1),
    ("days vary by 0.2", 0.2, 1),
    ("days vary by 0.4", 0.4, 1),
    ("days vary by 0.2, windows of 7 days", 0.2, 7),
]


def _days(rng, sizes, variation, days, drop=0.0):
    """Rows by day, segment and cell: tn, fp, fn and tp."""
    rows = rng.poisson(sizes.ravel(), (days, sizes.size))
    positives = rng.binomial(rows, 0.3)
    odds = 0.85 / 0.15 * np.exp(rng.normal(0, variation, rows.shape) - drop)
    tp, fp = rng.binomial(positives, odds / (1 + odds)), rng.binomial(rows - positives, 0.1)
    return np.stack([rows - positives - fp, fp, positives - tp, tp], axis=-1)


def _evaluation(cells, sizes):
    return measured(BINARY, listed(cells, id=np.arange(sizes.size) + 1), sizes)[0]


def rates(variation, window, segments, runs, seed=0):
    """How often `significant` fails a healthy run, and how often it catches the broken segment."""
    rng = np.random.default_rng([seed, segments])
    sizes = 10 * long_tailed(rng, segments, runs)
    if segments > 1:
        sizes[:, 0] = WEAK_ROWS
    days = _days(rng, sizes, variation, EARLIER + window - 1)
    first = datetime(2026, 1, 1, tzinfo=UTC)
    windows = [days[day : day + window].sum(axis=0) for day in range(EARLIER)]
    earlier = [
        EarlierRun(
            _evaluation(cells, sizes), first + timedelta(day), first + timedelta(day + window)
        )
        for day, cells in enumerate(windows)
    ]
    pooled = _evaluation(sum(windows), sizes)
    family = Family(BINARY, (), "change")
    limit = limit_at(family, "recall", "max_regression", 0.0, "significant")
    # The new window shares no day with the earlier ones, which is the hardest case.
    for drop, among in ((0.0, True), (DROP, (pl.col("id") - 1) % segments == 0)):
        today = _evaluation(_days(rng, sizes, variation, window, drop).sum(axis=0), sizes)
        comparison = Comparison(today, pooled, earlier=earlier)
        yield failures(limit, entries_by_run(family, limit, comparison, segments), among).mean()
