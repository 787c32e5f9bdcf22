"""Testing suspects again where rows come in clusters, which the first test takes as independent."""

from dataclasses import replace

import numpy as np
import polars as pl

from cmgate.counting.count import count, tally_of
from cmgate.discovery.cells import Cells, Integers, Weights
from cmgate.discovery.echoes import WORD, members
from cmgate.discovery.statistics import STATES, Design, worse_across_clusters
from cmgate.discovery.suspects import ANY, Suspects
from cmgate.discovery.target import STATE, Side
from cmgate.metrics.counts import BUCKET, BUCKETS
from cmgate.metrics.intervals.bounds import Floats
from cmgate.planning.plan import Key

MOST_TESTED = 1024


def across_clusters(
    sides: list[Side], cells: Cells, suspects: Suspects, design: Design
) -> Suspects:
    """Those of the strongest suspects that are still worse when clusters are the units."""
    codes = suspects.codes[:MOST_TESTED]
    if not len(codes):
        return suspects
    sums = sum(_by_bucket(side, at, cells, codes) for at, side in enumerate(sides))
    assert isinstance(sums, np.ndarray)
    z = np.minimum(suspects.z[: len(codes)], worse_across_clusters(design, sums[:-1], sums[-1]))
    kept = np.flatnonzero(z >= suspects.threshold)
    kept = kept[np.argsort(-z[kept].round(6), kind="stable")]
    return replace(suspects, codes=codes[kept], sums=suspects.sums[kept], z=z[kept])


def _by_bucket(side: Side, position: int, cells: Cells, codes: Integers) -> Floats:
    """The sums in each bucket, of each suspect and last of all rows."""
    # Segments of one slicing share no row, so a word of their bits takes few values.
    slicing = np.unique(codes == ANY, axis=0, return_inverse=True)[1].ravel()
    words = {
        f"suspects {own} {start}": alike[start : start + WORD]
        for own in np.unique(slicing)
        for alike in [np.flatnonzero(slicing == own)]
        for start in range(0, len(alike), WORD)
    }
    keys = {
        name: Key("segments", members(cells, position, codes[held]), pl.UInt64())
        for name, held in words.items()
    }
    keys[BUCKET] = side.scan.plan.outcomes[BUCKET]
    tallies = count(side.source.rows, side.keyed(keys, [(name, BUCKET) for name in words]))

    sums = np.zeros((len(codes) + 1, BUCKETS, 2, STATES))
    for name, held in words.items():
        tally = tally_of(tallies, (name, BUCKET)).frame.drop_nulls(STATE)
        weights, bucket = Weights.of(tally), tally[BUCKET].cast(pl.Int64).fill_null(0).to_numpy()
        sums[-1] = weights.sums(bucket, BUCKETS)
        for bit, suspect in enumerate(held):
            at = np.flatnonzero(tally[name].to_numpy() & np.uint64(1 << bit))
            sums[suspect] = weights.take(at).sums(bucket[at], BUCKETS)
    return sums
