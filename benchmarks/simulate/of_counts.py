"""Metrics of the matrix, through cmgate's own counts, intervals and rulings.

Each run gets the error budget that it would have alone.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from benchmarks.simulate.worlds import Clusters, World, long_tailed, sample, sample_of_two
from cmgate.gate.model import Check
from cmgate.metrics.formulas import own_metrics
from cmgate.metrics.registry import find
from cmgate.verdicts.decide import decide, tail_of
from cmgate.verdicts.disparity import against_reference, spread_entries
from cmgate.verdicts.entries import JUDGED, class_of
from cmgate.verdicts.judge import entries_of
from cmgate.verdicts.limits import Limit

CONFIDENCE = 0.95
OWN = own_metrics(
    {
        "net_benefit": ("(tp - 0.25 * fp) / rows", "higher"),
        "lift": ("precision / prevalence", "higher"),
    }
)

BINARY = World((0.7, 0.3), (0.9, 0.8))
RARE = World((0.95, 0.05), (0.97, 0.6))
FIVE = World((0.6, 0.25, 0.1, 0.04, 0.01), (0.95, 0.85, 0.7, 0.6, 0.4))
EVEN = World((1 / 12,) * 12, (0.7,) * 12)
TAILED = replace(BINARY, heavy_tail=True)
TAILED_WORSE = replace(TAILED, heavy_errors=2)
THINNED = replace(BINARY, class_weights=(30, 1))
BALANCED = replace(RARE, class_weights=(1, 19))
PAIRED = replace(BINARY, before=(0.91, 0.83), agreement=0.8)
PAIRED_FIVE = replace(FIVE, before=(0.95, 0.87, 0.72, 0.65, 0.5), agreement=0.8)
UNPAIRED = replace(PAIRED, agreement=None)


@dataclass(frozen=True)
class Family:
    world: World
    metrics: tuple[str, ...]
    kind: str = "value"
    # For gaps and ratios, every other segment is of this world.
    other: World | None = None
    reference: bool = False


LOWER = replace(BINARY, recalls=(0.9, 0.7))
SHARES = ("recall", "precision", "accuracy", "f1", "f_beta@2")
WHOLE = ("balanced_accuracy", "mcc", "kappa")
MEANS = ("f1_macro", "precision_macro", "recall_macro", "balanced_accuracy")
GENERAL = ("cost", "net_benefit")  # these and the other averages have no method of their own


def clustered(world, correlation, **more):
    return replace(world, clusters=Clusters(correlation, **more))


FAMILIES = {
    "binary": Family(BINARY, (*SHARES, *WHOLE, *GENERAL, "lift")),
    "rare positives": Family(
        RARE, ("precision", "f1", "f1_macro", *WHOLE, "kappa_linear", *GENERAL)
    ),
    "5 uneven classes": Family(
        FIVE,
        (*MEANS, "f1_micro", "mcc", "kappa", "kappa_quadratic", "f1_weighted", "jaccard_macro"),
    ),
    "12 even classes": Family(
        EVEN, (*MEANS[:3], "precision_weighted", "jaccard_macro", "kappa_linear")
    ),
    "heavy-tailed weights": Family(TAILED, ("recall", "f1", "f1_macro", "mcc", "cost")),
    "heavy rows worse": Family(TAILED_WORSE, ("recall", "accuracy", "mcc", "f1_weighted")),
    "negatives weigh 30": Family(THINNED, ("recall", "precision", "f1", "f1_macro", "mcc")),
    "few heavy errors": Family(World((0.3, 0.7), (0.97, 0.8), (30, 1)), ("mcc", "kappa")),
    "positives weigh 19": Family(BALANCED, ("accuracy", "precision", "kappa")),
    "paired": Family(PAIRED, (*SHARES, *WHOLE, *GENERAL), "change"),
    "paired, 5 classes": Family(PAIRED_FIVE, (*MEANS, "mcc", "kappa", "f1_weighted"), "change"),
    "paired, heavy-tailed weights": Family(
        replace(PAIRED, heavy_tail=True), ("accuracy", "f1"), "change"
    ),
    "paired, heavy rows worse": Family(
        replace(PAIRED, heavy_tail=True, heavy_errors=3), ("accuracy", "f1"), "change"
    ),
    "paired, negatives weigh 30": Family(replace(PAIRED, class_weights=(30, 1)), ("f1",), "change"),
    "unpaired": Family(UNPAIRED, ("recall", "accuracy", "f1", "mcc", "cost"), "change"),
    "gap": Family(BINARY, ("recall", "f1"), "gap", LOWER),
    "ratio": Family(BINARY, ("recall",), "ratio", LOWER),
    "gap to a reference": Family(LOWER, ("recall",), "gap", BINARY, reference=True),
    "ratio to a reference": Family(LOWER, ("recall",), "ratio", BINARY, reference=True),
    **{
        f"{sizes} clusters, correlation {correlation}": Family(
            clustered(BINARY, correlation, heavy_tail=sizes != "equal"),
            ("recall", "accuracy", "f1", "mcc", "kappa", "cost"),
        )
        for sizes in ("equal", "heavy-tailed")
        for correlation in (0, 0.33, 1)
    },
    "clusters, 5 classes": Family(clustered(FIVE, 0.33), ("f1_macro", "f1_weighted", "kappa")),
    "clusters, weights": Family(clustered(TAILED, 0.33), ("recall", "accuracy")),
    "clusters, paired": Family(clustered(PAIRED, 0.33), ("recall", "f1", "cost"), "change"),
    "heavy-tailed clusters, paired": Family(
        clustered(PAIRED, 1, heavy_tail=True), ("accuracy", "f1"), "change"
    ),
    "clusters, unpaired": Family(clustered(UNPAIRED, 0.33), ("recall",), "change"),
    **{
        f"clusters that span segments, {luck} luck, {kind}": Family(
            clustered(LOWER, 1, shared=sign),
            ("recall",),
            kind,
            clustered(BINARY, 1, shared=sign),
            reference,
        )
        for luck, sign in (("same", 1), ("opposite", -1))
        for kind, reference in (("gap", False), ("ratio", True))
    },
}


@cache
def truth(world, metric):
    """The metric, or its change, in the population: a table of 10^15 rows."""
    found = sample(np.random.default_rng(0), replace(world, clusters=None), np.full((1, 1), 10**15))
    sides = [side for side in (found.candidate, found.baseline) if side]
    now, *then = (side.estimates(find(metric, OWN), "1")["value"][1] for side in sides)
    return now - sum(then)


def limit_at(family, metric, key, edge, evidence):
    wanted = find(metric, OWN)
    check = Check.model_construct(
        metric=metric, by=["s"], reference="1" if family.reference else None
    )
    return Limit(0, check, metric, wanted, family.kind, {key: edge}, evidence)


def limits_at_truth(family, metric):
    """Each way in which a limit can lie exactly at the truth."""
    value, higher = truth(family.world, metric), find(metric, OWN).metric.better == "higher"
    if family.kind == "value":
        return {"min": value, "max": value} if higher else {"max": value, "min": value}
    if family.kind == "change":
        return {"max_regression": -value if higher else value, "max_change": abs(value)}
    other = truth(family.other, metric)
    if family.kind == "gap":
        return {"max_gap": abs(value - other)}
    return {"min_ratio": min(value, other) / max(value, other)}


def entries_by_run(family, limit, comparison, segments):
    """The entries of all runs, with `run`. Runs take the place of classes to keep them apart."""
    run = (pl.col("id") - 1) // segments
    if family.other is None:
        entries, _ = entries_of(limit, comparison)
        return replace(entries, frame=entries.frame.with_columns(run=run).drop_nulls("run"))
    members = entries_of(replace(limit, kind="value"), comparison)[0].frame
    members = members.with_columns(run.cast(pl.String).alias("class")).drop("sides", "absent")
    measured = comparison.candidate
    if family.reference:
        first = (pl.col("id") - 1) % segments == 0
        sides = members.filter(~first), members.filter(first)
        entries = against_reference(limit, measured, class_of(limit, measured), *sides)
    else:
        entries = spread_entries(limit, measured, class_of(limit, measured), members)
    return replace(entries, frame=entries.frame.with_columns(run="class"))


def remembering(entries):
    """The limits differ, but the same rows are always bounded, and at only a few tails."""
    bound = cache(entries.bound(entries.frame.filter(JUDGED, pl.col("value").is_not_null())))
    return replace(entries, bound=lambda _: bound)


def failures(limit, entries, among=True):
    """Whether each run that judged anything failed, in these of its entries."""
    tests = entries.frame.filter(JUDGED).group_by("run").len()["len"].min()
    tail = tail_of(limit, entries, CONFIDENCE, tests * limit.sides)
    decided = decide(limit, entries, tail).filter(JUDGED, among).collect()
    return decided.group_by("run").agg((pl.col("status") == "fail").any())["status"]


def rates(family, segments, runs, size=None, seed=0):
    """For each metric: how often `significant` fails and `proven` passes at the limit, and how
    often `significant` fails where the limit is 0.1 stricter than the truth."""
    rng = np.random.default_rng([seed, segments])
    segments = max(segments, 2) if family.other else segments
    sizes = long_tailed(rng, segments, runs, size)
    if family.world.clusters and not size:
        sizes = 3 * sizes  # as many clusters as a quarter of the rows that it would have had
    if family.world.clusters and family.world.clusters.shared:
        sizes = np.repeat(sizes[:, :1].clip(max=3000), segments, axis=1)
    if family.other:
        is_other = (lambda at: at == 0) if family.reference else (lambda at: at % 2 == 1)
        found = sample_of_two(rng, family.world, family.other, sizes, is_other)
    else:
        found = sample(rng, family.world, sizes)
    for metric in family.metrics:
        edges = limits_at_truth(family, metric)
        (key, edge), *_ = edges.items()
        entries = entries_by_run(family, limit_at(family, metric, key, edge, ""), found, segments)
        entries = remembering(entries)

        def failing(key, edge, evidence, metric=metric, entries=entries):
            return failures(limit_at(family, metric, key, edge, evidence), entries).mean()

        stricter = edge + 0.1 if key.startswith("min") else edge - 0.1
        yield (
            metric,
            max(failing(*item, "significant") for item in edges.items()),
            max(1 - failing(*item, "proven") for item in edges.items()),
            failing(key, max(stricter, 0) if family.kind == "gap" else stricter, "significant"),
        )


def one_weak_segment(segments, rows, recall, runs, clusters=None, seed=0):
    """With a floor of 0.8 on segments at recall 0.85: how often one at a lower recall is caught,
    and how often the rest fail under `significant` and under `observed`.

    It has this many rows; so have the others if rows come in clusters.
    """
    rng = np.random.default_rng(seed)
    world = World((0.7, 0.3), (0.9, 0.85), clusters=clusters)
    sizes = long_tailed(rng, segments, runs, clusters and rows)
    sizes[:, 0] = rows
    weak_world = replace(world, recalls=(0.9, recall))
    found = sample_of_two(rng, world, weak_world, sizes, lambda at: at == 0)
    family, weak = Family(world, ()), (pl.col("id") - 1) % segments == 0
    shares = []
    for evidence, among in (("significant", weak), ("significant", ~weak), ("observed", ~weak)):
        limit = limit_at(family, "recall", "min", 0.8, evidence)
        shares.append(failures(limit, entries_by_run(family, limit, found, segments), among).mean())
    return shares
