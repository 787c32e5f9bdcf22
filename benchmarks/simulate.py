"""How often verdicts are wrong, on synthetic tables whose truth is exactly at the limit.

python -m benchmarks.simulate [FAMILY...] [--effort X] [--size ROWS]

Many runs are laid side by side as the segments of one table, and go through cmgate's own counts,
intervals and rulings together. Each run gets the error budget that it would have alone.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from cmgate.counting.tally import STEP
from cmgate.gate.model import Check
from cmgate.matrices.classes import Classes
from cmgate.matrices.evaluation import Measured, Measurement
from cmgate.matrices.segments import SegmentIndex
from cmgate.metrics.counts import from_matrix
from cmgate.result.frames import segment_columns
from cmgate.verdicts.decide import decide, tail_of
from cmgate.verdicts.disparity import against_reference, spread_entries
from cmgate.verdicts.entries import JUDGED
from cmgate.verdicts.judge import entries_of
from cmgate.verdicts.limits import Limit

CONFIDENCE = 0.95
RUNS = {1: 10_000, 20: 2_500, 200: 1_000}  # by the number of segments
SCORES = 12  # distinct scores


@dataclass(frozen=True)
class World:
    """A population of rows, and a model of it."""

    shares: tuple[float, ...]  # of each class among the labels
    recalls: tuple[float, ...]  # a miss is any other class, in proportion to its share
    class_weights: tuple[float, ...] = ()
    heavy_tail: bool = False  # weights of 1, 3, 9 ... 243, each a quarter as common as the last
    heavy_errors: float = 1.0  # how many times as often rows that weigh 27 or more are missed
    before: tuple[float, ...] = ()  # the baseline's recalls
    agreement: float | None = None  # of a paired baseline: how often it shares the candidate's luck

    def _predictions(self, recalls):
        """Chances by weight, label and prediction."""
        right = np.eye(len(self.shares))
        others = np.array(self.shares) * (1 - right)
        misses = (1 - np.array(recalls))[:, None] * np.where(
            self._levels() >= 27, self.heavy_errors, 1
        )[:, None, None]
        return right * (1 - misses) + misses * others / others.sum(axis=1, keepdims=True)

    def _levels(self):
        return 3.0 ** np.arange(6 if self.heavy_tail else 1)

    def cells(self):
        """The chance and the weight of a row, by weight, label, prediction and the baseline's."""
        joint = now = self._predictions(self.recalls)[..., None]
        if self.agreement is not None:
            then = self._predictions(self.before)[..., None, :]
            ends = np.minimum(now.cumsum(-2), then.cumsum(-1))
            starts = np.maximum(now.cumsum(-2) - now, then.cumsum(-1) - then)
            joint = self.agreement * (ends - starts).clip(0) + (1 - self.agreement) * now * then
        levels = self._levels()[:, None, None, None]
        chances = joint * np.array(self.shares)[:, None, None] / 4 ** np.emath.logn(3, levels)
        weights = levels * np.array(self.class_weights or 1.0).reshape(-1, 1, 1)
        return chances / chances.sum(), np.broadcast_to(weights, chances.shape)


def long_tailed(rng, segments, runs, size=None):
    """Rows by run and segment. A lone segment has 10 to 3,000; others a median of 100."""
    if size:
        return np.full((runs, segments), size)
    if segments == 1:
        return np.exp(rng.uniform(np.log(10), np.log(3000), (runs, 1))).astype(int)
    return np.ceil(rng.lognormal(np.log(100), 1.5, (runs, segments))).astype(int)


def draw(rng, world, sizes):
    """Rows by segment and cell."""
    chances, _ = world.cells()
    return rng.multinomial(sizes.ravel(), chances.ravel()).reshape(-1, *chances.shape)


def with_overall(drawn, segments):
    """The first run stands in for each run's whole table; a lone segment has only itself."""
    return np.concatenate([drawn[: segments if segments > 1 else 0].sum(0)[None], drawn])


def measured(world, drawn):
    """Rows by segment and cell, as cmgate holds them after a scan."""
    _, weights = world.cells()
    names = [str(i) for i in range(len(world.shares))]
    rows = drawn.sum(1)
    at = np.nonzero(rows)
    keys = dict(zip(("id", "actual", "predicted", "baseline"), np.uint32(at), strict=True))
    measures = {"count": rows[at]}
    if world.class_weights or world.heavy_tail:
        measures["weight"] = (drawn * weights).sum(1)[at]
        measures["weight_sq"] = (drawn * weights**2).sum(1)[at]
        measures[STEP] = ((drawn > 0) * weights).max(1)[at]
    matrix = pl.DataFrame(keys | measures).with_columns(invalid=False)
    counts = from_matrix(
        matrix.drop("baseline") if world.agreement is None else matrix, len(drawn), names
    )
    ids = counts.totals.select("id", "rows")
    index = pl.concat(
        [
            ids[:1].with_columns(**segment_columns([], [])),
            ids[1:].with_columns(**segment_columns(["s"], [pl.col("id").cast(pl.String)])),
        ]
    )
    classes = Classes(names, *(("1", "binary") if len(names) == 2 else (None, "multiclass")))
    return Measured(classes, SegmentIndex(index), counts, {"prediction", "score", "class scores"})


def with_scores(rng, world, drawn, found):
    """Add ROC AUC, from binomial scores; and top-1 accuracy, which is accuracy."""
    totals = found.counts.totals.select("id", (pl.col("right") / pl.col("total")).alias(TOP_1))
    _, weights = world.cells()
    mass = []
    for label, chance in enumerate((0.4, 0.6)):
        chances = np.polynomial.polynomial.polypow([1 - chance, chance], SCORES - 1)
        scores = rng.multinomial(drawn[:, :, label].sum((-1, -2)), chances)
        mass.append((scores * weights[:, label, 0, 0, None]).sum(1))
    wins = (mass[1] * (mass[0].cumsum(1) - mass[0] / 2)).sum(1)
    auc = pl.Series("roc_auc", wins) / pl.Series(mass[0].sum(1) * mass[1].sum(1))
    classes = totals.select("id", pl.lit("1").alias("class"), auc.fill_nan(None))
    return replace(found, counts=found.counts.with_scores(classes, totals))


def sample(rng, world, sizes):
    """Every run's table, and its baseline if the world has one."""
    drawn = with_overall(draw(rng, world, sizes), sizes.shape[1])
    candidate = with_scores(rng, world, drawn, measured(world, drawn))
    if not world.before:
        return Measurement(candidate)
    old = replace(world, recalls=world.before, before=(), agreement=None)
    if world.agreement is None:
        return Measurement(candidate, sample(rng, old, sizes).candidate)
    return Measurement(candidate, measured(old, drawn.sum(3)[..., None]), paired=True)


TOP_1 = "top_k_accuracy@1"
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
FAMILIES = {
    "binary": Family(BINARY, (*SHARES, *WHOLE, "roc_auc")),
    "rare positives": Family(RARE, ("precision", "f1", "f1_macro", *WHOLE, "roc_auc")),
    "5 uneven classes": Family(FIVE, (*MEANS, "f1_micro", "mcc", "kappa")),
    "12 even classes": Family(EVEN, MEANS[:3]),
    "heavy-tailed weights": Family(TAILED, ("recall", "f1", "f1_macro", "mcc", "roc_auc")),
    "heavy rows worse": Family(TAILED_WORSE, ("recall", "accuracy", "mcc", TOP_1)),
    "negatives weigh 30": Family(THINNED, ("recall", "precision", "f1", "f1_macro", "mcc")),
    "few heavy errors": Family(World((0.3, 0.7), (0.97, 0.8), (30, 1)), ("mcc", "kappa")),
    "positives weigh 19": Family(BALANCED, ("accuracy", "precision", "kappa", TOP_1)),
    "paired": Family(PAIRED, (*SHARES, *WHOLE), "change"),
    "paired, 5 classes": Family(PAIRED_FIVE, (*MEANS, "mcc"), "change"),
    "paired, weighted": Family(replace(PAIRED, heavy_tail=True), ("accuracy", "f1"), "change"),
    "unpaired": Family(UNPAIRED, ("recall", "accuracy", "f1", "mcc"), "change"),
    "gap": Family(BINARY, ("recall", "f1"), "gap", LOWER),
    "ratio": Family(BINARY, ("recall",), "ratio", LOWER),
    "gap to a reference": Family(LOWER, ("recall",), "gap", BINARY, reference=True),
    "ratio to a reference": Family(LOWER, ("recall",), "ratio", BINARY, reference=True),
}


@cache
def truth(world, metric):
    """The metric, or its change, in the population: a table of 10^15 rows."""
    found = sample(np.random.default_rng(0), world, np.full((1, 1), 10**15))
    wanted = Check(metric=metric).wanted
    sides = [side for side in (found.candidate, found.baseline) if side]
    now, *then = (side.estimates(wanted, "1")["value"][1] for side in sides)
    return now - sum(then)


def limit_at(family, metric, key, edge, evidence):
    check = Check(metric=metric, by=["s"], reference="1" if family.reference else None)
    return Limit(0, check, metric, check.wanted, family.kind, {key: edge}, evidence)


def limits_at_truth(family, metric):
    """Each way in which a limit can lie exactly at the truth."""
    value = truth(family.world, metric)
    if family.kind == "value":
        return {"min": value, "max": value}
    if family.kind == "change":
        return {"max_regression": -value, "max_change": abs(value)}
    other = truth(family.other, metric)
    if family.kind == "gap":
        return {"max_gap": abs(value - other)}
    return {"min_ratio": min(value, other) / max(value, other)}


def disparate(rng, family, sizes):
    """Tables with two kinds of segment: alternating, or a reference first and then the rest."""
    place = np.indices(sizes.shape)[1].ravel()
    other = (place == 0 if family.reference else place % 2 == 1).reshape(-1, 1, 1, 1, 1)
    drawn = np.where(other, draw(rng, family.other, sizes), draw(rng, family.world, sizes))
    return Measurement(measured(family.world, with_overall(drawn, sizes.shape[1])))


def entries_by_run(family, limit, measurement, segments):
    """The entries of all runs, with `run`. Runs take the place of classes to keep them apart."""
    run = (pl.col("id") - 1) // segments
    if family.other is None:
        entries, _ = entries_of(limit, measurement)
        return replace(entries, frame=entries.frame.with_columns(run=run).drop_nulls("run"))
    members = entries_of(replace(limit, kind="value"), measurement)[0].frame
    members = members.with_columns(run.cast(pl.String).alias("class")).drop("sides", "absent")
    if family.reference:
        first = (pl.col("id") - 1) % segments == 0
        found = members.filter(~first), members.filter(first)
        entries = against_reference(limit, measurement.candidate, *found)
    else:
        entries = spread_entries(limit, measurement.candidate, members)
    return replace(entries, frame=entries.frame.with_columns(run="class"))


def failures(limit, entries):
    """Whether each run that judged anything failed."""
    tests = entries.frame.filter(JUDGED).group_by("run").len()["len"].min()
    tail = tail_of(limit, entries, CONFIDENCE, tests * limit.sides)
    decided = decide(limit, entries, tail).filter(JUDGED).collect()
    return decided.group_by("run").agg((pl.col("status") == "fail").any())["status"]


def rates(family, segments, runs, size=None, seed=0):
    """For each metric: how often `significant` fails and `proven` passes at the limit, and how
    often `significant` fails where the limit is 0.1 stricter than the truth."""
    rng = np.random.default_rng([seed, segments])
    segments = max(segments, 2) if family.other else segments
    sizes = long_tailed(rng, segments, runs, size)
    found = disparate(rng, family, sizes) if family.other else sample(rng, family.world, sizes)
    for metric in family.metrics:
        edges = limits_at_truth(family, metric)
        (key, edge), *_ = edges.items()
        entries = entries_by_run(family, limit_at(family, metric, key, edge, ""), found, segments)

        def failing(key, edge, evidence, metric=metric, entries=entries):
            return failures(limit_at(family, metric, key, edge, evidence), entries).mean()

        stricter = edge + 0.1 if key.startswith("min") else edge - 0.1
        yield (
            metric,
            max(failing(*item, "significant") for item in edges.items()),
            max(1 - failing(*item, "proven") for item in edges.items()),
            failing(key, max(stricter, 0) if family.kind == "gap" else stricter, "significant"),
        )


def one_weak_segment(runs, seed=0):
    """With a floor of 0.8 on 200 segments at recall 0.85: how often one of 83 positives at 0.55
    is caught, and how often the rest fail under `significant` and under `observed`."""
    rng = np.random.default_rng(seed)
    world = World((0.7, 0.3), (0.9, 0.85))
    drawn = draw(rng, world, long_tailed(rng, 200, runs))
    hits = rng.binomial(83, 0.55, runs)
    drawn[::200, 0, 1, :, 0] = np.stack([83 - hits, hits], axis=1)
    found = Measurement(measured(world, with_overall(drawn, 200)))
    family, weak = Family(world, ()), (pl.col("id") - 1) % 200 == 0
    shares = []
    for evidence, among in (("significant", weak), ("significant", ~weak), ("observed", ~weak)):
        limit = limit_at(family, "recall", "min", 0.8, evidence)
        entries = entries_by_run(family, limit, found, 200)
        decided = decide(limit, entries, tail_of(limit, entries, CONFIDENCE, 200)).collect()
        shares.append(decided.filter(among, status="fail")["run"].n_unique() / runs)
    return shares


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of runs")
    parser.add_argument("--size", type=int, help="give every segment this many rows")
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"there is no family {', '.join(unknown)}")
    print("Percent of runs, with 1 / 20 / 200 segments.\n")
    print("| Table | Metric | `significant` fails | `proven` passes | Power |")
    print("| --- | --- | --- | --- | --- |")
    for name in options.families or FAMILIES:
        by_segments = [
            rates(FAMILIES[name], segments, round(runs * options.effort), options.size)
            for segments, runs in RUNS.items()
        ]
        for found in zip(*by_segments, strict=True):
            metrics, *columns = zip(*found, strict=True)
            cells = (" / ".join(f"{100 * rate:.1f}" for rate in column) for column in columns)
            print(f"| {name} | `{metrics[0]}` | {' | '.join(cells)} |", flush=True)
    caught, alarms, naive = one_weak_segment(round(1000 * options.effort))
    print(
        f"\nOne weak segment among 200 is caught in {caught:.1%} of runs. The healthy rest fail"
        f" {alarms:.1%} of runs under `significant`, and {naive:.1%} under `observed`."
    )


if __name__ == "__main__":
    main()
