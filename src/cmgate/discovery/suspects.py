"""The segments that are worse than the rest beyond noise, allowing for all that were tried."""

from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist

import numpy as np

from cmgate.discovery.cells import Cells, Integers
from cmgate.discovery.statistics import Design, Share, level, remainder, worse, worse_than_both
from cmgate.metrics.intervals.bounds import Floats
from cmgate.planning.plan import Slicing

ANY = -1  # the code of a column that a segment leaves free


@dataclass(frozen=True, eq=False)
class Suspects:
    """Strongest first."""

    codes: Integers  # a column for each axis
    sums: Floats
    z: Floats
    whole: Floats  # the sums of all rows
    tried: int
    threshold: float  # of z


@dataclass(frozen=True, eq=False)
class _Batch:
    """Segments of one slicing."""

    packed: Integers
    sums: Floats
    z: Floats

    def where(self, keep: np.ndarray) -> "_Batch":
        return _Batch(self.packed[keep], self.sums[keep], self.z[keep])


def find_suspects(cells: Cells, design: Design, confidence: float) -> Suspects:
    def threshold(tried: int) -> float:
        return -NormalDist().inv_cdf((1 - confidence) / 2 / max(tried, 1))  # Bonferroni, two-sided

    whole = cells.segments(())[1].sum(axis=0)
    batches: dict[Slicing, _Batch] = {}
    tried = 0
    for slicing in cells.slicings:
        packed, sums = cells.segments(slicing)
        tried += int(np.count_nonzero(np.isfinite(level(design, sums))))
        batch = _Batch(packed, sums, worse(design, sums, remainder(whole, sums)))
        batches[slicing] = batch.where(batch.z >= threshold(tried))  # it only rises
    least = threshold(tried)
    batches = {slicing: batch.where(batch.z >= least) for slicing, batch in batches.items()}

    keys, kept, codes = list(cells.axes), [], []
    for slicing, batch in batches.items():
        batch = batch.where(_beyond_parents(cells, batches, slicing, design, least, whole))
        own = np.full((len(batch.z), len(keys)), ANY)
        own[:, [keys.index(key) for key in slicing]] = np.transpose(
            np.unravel_index(batch.packed, cells.shape(slicing))
        )
        kept.append(batch)
        codes.append(own)
    z = np.concatenate([batch.z for batch in kept])
    sums = np.concatenate([batch.sums for batch in kept])
    order = np.argsort(-z.round(6), kind="stable")  # of equals, the one with fewer columns
    return Suspects(np.concatenate(codes)[order], sums[order], z[order], whole, tried, least)


def _beyond_parents(
    cells: Cells,
    batches: dict[Slicing, _Batch],
    slicing: Slicing,
    design: Design,
    least: float,
    whole: Floats,
) -> np.ndarray:
    """Which segments are explained by no weak segment that contains them, nor by two that cross."""
    batch = batches[slicing]
    keep = np.ones(len(batch.z), bool)
    codes = dict(zip(slicing, np.unravel_index(batch.packed, cells.shape(slicing)), strict=True))
    siblings = {}  # the remainder of a weak parent; nothing where it is not weak
    for wider in (by for size in range(1, len(slicing)) for by in combinations(slicing, size)):
        parents = batches[wider]
        if len(parents.z) and len(batch.z):
            packed = np.ravel_multi_index([codes[key] for key in wider], cells.shape(wider))
            at = np.searchsorted(parents.packed, packed).clip(max=len(parents.z) - 1)
            weak = parents.packed[at] == packed
            siblings[wider] = remainder(parents.sums[at], batch.sums) * weak[:, None, None]
            keep &= ~weak | (worse(design, batch.sums, siblings[wider]) >= least)
    for one, other in combinations(siblings, 2):
        if sorted(one + other) == sorted(slicing):
            first, second = siblings[one], siblings[other]
            neither = remainder(whole, batch.sums + first + second)
            apart = np.minimum(worse(design, first, neither), worse(design, second, neither))
            together = worse_than_both(design, batch.sums, first, second, neither)
            keep &= (apart < least) | (together >= least)
    return keep


def excess(design: Design, sums: Floats, whole: Floats) -> Floats:
    """The weight of bad rows beyond those expected at the rest's rate, or the rest's change."""
    return (level(design, sums) - level(design, remainder(whole, sums))) * Share.of(sums).total
