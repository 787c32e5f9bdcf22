"""How often `discover` finds a planted segment, and how often it finds one in noise.

    python -m benchmarks.discover_simulation [--trials N] [SCENARIO...]

Every trial draws a synthetic table from its own seed and runs the product on it.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np
import polars as pl

from cmgate import discover

# Of the eight text columns. Two more hold numbers. The planted segment is one cell of 10 x 20.
VALUES = {"a": 10, "b": 20, "c": 2, "d": 4, "e": 5, "f": 6, "g": 12, "skewed": 50}
HEALTHY, WEAK = 0.1, 0.3


@dataclass(frozen=True)
class Scenario:
    planted: bool = False
    rows: int = 200_000
    depth: int = 2
    error_rate: float = HEALTHY
    weighted: bool = False
    baseline: str | None = None  # "paired" or "independent"
    baseline_error_rate: float = HEALTHY
    metric: str | None = None


SCENARIOS = {
    "planted": Scenario(planted=True),
    "planted-depth-3": Scenario(planted=True, depth=3),
    "planted-weighted": Scenario(planted=True, weighted=True),
    "planted-paired": Scenario(planted=True, baseline="paired"),
    "planted-independent": Scenario(planted=True, baseline="independent"),
    "noise": Scenario(),
    "noise-small": Scenario(rows=2_000),
    "noise-rare-errors": Scenario(rows=20_000, error_rate=0.005),
    "noise-depth-3": Scenario(rows=20_000, depth=3),
    "noise-weighted": Scenario(rows=20_000, weighted=True),
    "noise-f1": Scenario(rows=20_000, metric="f1"),
    "noise-paired": Scenario(rows=20_000, baseline="paired"),
    # The candidate is worse, but equally so everywhere: no segment stands out.
    "noise-paired-all-worse": Scenario(rows=20_000, baseline="paired", error_rate=0.3),
    "noise-independent-all-worse": Scenario(rows=20_000, baseline="independent", error_rate=0.3),
}


def table(rng, rows, error_rate, weak=None):
    """Ten columns that tell nothing of the errors, except in the `weak` segment."""
    shares = 1 / np.arange(1, VALUES["skewed"] + 1)
    codes = {
        name: rng.choice(size, rows, p=shares / shares.sum() if name == "skewed" else None)
        for name, size in VALUES.items()
    }
    chance = np.full(rows, error_rate)
    if weak:
        chance[np.all([codes[name] == int(v[1:]) for name, v in weak.items()], axis=0)] = WEAK
    label = rng.integers(0, 2, rows)
    text = {
        name: pl.Series([f"v{i}" for i in range(VALUES[name])]).gather(drawn)
        for name, drawn in codes.items()
    }
    return pl.DataFrame(
        {
            **text,
            "age": rng.integers(18, 90, rows),
            "amount": rng.lognormal(3, 1, rows),
            "label": label,
            "prediction": label ^ (rng.random(rows) < chance),
        }
    )


def trial(scenario, seed):
    """The segments found, best first, and the one planted."""
    rng = np.random.default_rng(seed)
    weak = {name: f"v{rng.integers(VALUES[name])}" for name in "ab"} if scenario.planted else None
    frame, settings = table(rng, scenario.rows, scenario.error_rate, weak), {}
    if scenario.weighted:
        # Long-tailed, and five times heavier on negatives, as after downsampling them.
        weights = rng.lognormal(0, 0.75, frame.height) * (5 - 4 * frame["label"].to_numpy())
        frame, settings = frame.with_columns(w=weights), {"weight": "w"}
    if scenario.baseline == "paired":
        wrong = rng.random(frame.height) < scenario.baseline_error_rate
        frame = frame.with_columns(old=frame["label"].to_numpy() ^ wrong)
        settings |= {"baseline_prediction": "old"}
    elif scenario.baseline:
        before = table(rng, scenario.rows, scenario.baseline_error_rate)
        frame = pl.concat([frame.with_columns(version=2), before.with_columns(version=1)])
        settings |= {"config": {"where": "version = 2", "baseline": {"where": "version = 1"}}}
    result = discover(frame, depth=scenario.depth, metric=scenario.metric, **settings)
    return [finding["segment"] for finding in result.findings], weak


def simulate(scenario, trials):
    """The trials in which the planted segment came first, and those with any other finding."""
    outcomes = [trial(scenario, seed) for seed in range(trials)]
    first = sum(found[:1] == [weak] for found, weak in outcomes)
    return first, sum(any(segment != weak for segment in found) for found, weak in outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--trials", type=int, default=100)
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - SCENARIOS.keys():
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    trials, missed = arguments.trials, False
    print("| Scenario | Rows | Trials | Planted segment first | Any other finding |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name in arguments.scenarios or SCENARIOS:
        scenario = SCENARIOS[name]
        first, other = simulate(scenario, trials)
        found = f"{first / trials:.0%}" if scenario.planted else ""
        print(
            f"| {name} | {scenario.rows:,} | {trials} | {found} | {other / trials:.0%} |",
            flush=True,
        )
        missed |= first < 0.95 * trials if scenario.planted else other > 0.05 * trials
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
