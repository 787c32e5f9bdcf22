"""How often the intervals of score metrics miss the truth: `python -m benchmarks.score_intervals`.

Each segment of one synthetic table is an independent run, so one gate judges thousands of them.
The truth is the metric over all of the table's rows.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import polars as pl

import cmgate

METRICS = [
    *("roc_auc", "roc_auc_macro", "average_precision", "recall_at_precision@0.6"),
    *("recall_at_fpr@0.1", "precision_at_k", "recall_at_k", "log_loss", "brier", "ece"),
]


@dataclass(frozen=True)
class Setting:
    rows: int  # in each run
    share: float = 0.3  # of positives
    gap: float = 1.5  # between the classes' mean signals, in standard deviations
    worse: float = 0.0  # how much smaller the candidate's gap is than the baseline's
    clusters: int = 0  # in each run; their sizes are heavy-tailed
    weighted: bool = False


SETTINGS = [
    Setting(60),
    Setting(200, gap=3),
    Setting(400),
    Setting(400, worse=0.3),
    Setting(2000, share=0.02, worse=0.2),
    Setting(400, weighted=True, worse=0.3),
    Setting(400, clusters=15),
    Setting(1200, clusters=120, worse=0.3),
]


def table(setting, runs, seed=0):
    rng, rows = np.random.default_rng(seed), setting.rows * runs
    run, user = np.arange(rows) // setting.rows, np.arange(rows)
    if setting.clusters:
        user = run * setting.clusters + (rng.random(rows) ** 2.5 * setting.clusters).astype(int)
    label = rng.random(rows) < setting.share

    def noise():
        """Half of it is shared by a cluster's rows of one class."""
        return (rng.normal(size=rows) + rng.normal(size=2 * rows)[2 * user + label]) / np.sqrt(2)

    shared = noise()

    def calibrated(gap):
        signal = np.sqrt(0.8) * shared + np.sqrt(0.2) * noise() + gap * (label - 0.5)
        return 1 / (1 + np.exp(-gap * signal) * (1 - setting.share) / setting.share)

    columns = {"score": calibrated(setting.gap - setting.worse), "old": calibrated(setting.gap)}
    weight = rng.lognormal(size=rows)
    return pl.DataFrame({"label": label, "run": run, "user": user, "weight": weight} | columns)


def misses(setting, runs, metrics=METRICS):
    """By metric and "value" or "change": the shares of runs whose one-sided 95% bounds have the
    truth below them and above them."""
    frame, k = table(setting, runs), setting.rows // 5
    roles = {"label": "label", "score": "score"}
    roles |= {"cluster": "user"} if setting.clusters else {}
    roles |= {"weight": "weight"} if setting.weighted else {}
    limits = {"value": {"max": 1}, "change": {"max_regression": 1}}
    cases = [(metric, kind) for metric in metrics for kind in limits]

    def judged(size, **more):
        checks = [
            {"metric": metric, "min_support": 1, **limits[kind], **more}
            | ({"k": size} if metric.endswith("_at_k") else {})
            for metric, kind in cases
        ]
        gate = {"columns": roles, "baseline": {"score": "old"}, "checks": checks}
        return cmgate.check(gate, frame).checks

    truths, entries = judged(k * runs)["value"], judged(k, by="run", evidence="proven")
    found = {}
    for i, case in enumerate(cases):
        truth = 0.0 if case[0] == "ece" else truths[i]  # both models are calibrated
        own = entries.filter(check=i)
        found[case] = ((own["low"] > truth).mean(), (own["high"] < truth).mean())
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    for setting in SETTINGS:
        print(setting)
        for (metric, kind), (below, above) in misses(setting, runs).items():
            print(f"  {metric:24} {kind:7} {below:6.1%} {above:6.1%}", flush=True)


if __name__ == "__main__":
    main()
