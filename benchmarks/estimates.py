"""How well `estimate_from` tracks accuracy on synthetic tables: `python -m benchmarks.estimates`.

Each run calibrates on a new labelled table, and estimates a new batch. The model's scores are
overconfident, so they need the calibration.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import softmax

import cmgate

ROWS = 5000
# The spread of the log odds, which is lower for harder rows; and how much of them stays true.
CHANGES = {"Nothing": (2.0, 1.0), "Harder rows": (0.8, 1.0), "What a score means": (2.0, 0.3)}


def batch(
    generator: np.random.Generator, classes: int, spread: float = 2.0, meaning: float = 1.0
) -> pl.DataFrame:
    odds = generator.normal(0, spread, (ROWS, classes))
    label = (meaning * odds + generator.gumbel(size=odds.shape)).argmax(axis=1)
    return pl.DataFrame({"label": label, "score": softmax(1.5 * odds, axis=1)})


def accuracy(rows: pl.DataFrame) -> float:
    return float(rows.select((pl.col("score").arr.arg_max() == pl.col("label")).mean()).item())


def one_run(seed: int, classes: int, change: str, labelled: Path) -> tuple[float, ...]:
    """The accuracy before, the true and the estimated one now, and whether the interval holds."""
    generator = np.random.default_rng(seed)
    before, now = batch(generator, classes), batch(generator, classes, *CHANGES[change])
    before.write_parquet(labelled)
    config = {
        "columns": {"label": "label", "score": "score"},
        "estimate_from": str(labelled),
        "checks": [{"metric": "accuracy", "min": 0}],
    }
    overall = cmgate.check(config, now).to_dict()["segments"][0]
    low, high = overall["intervals"]["accuracy"]
    truth = accuracy(now)
    return accuracy(before), truth, overall["metrics"]["accuracy"], low <= truth <= high


def main(runs: int = 20) -> None:
    print("| Classes | What changes | Before | Now | Estimated | Interval holds |")
    print("| --: | --- | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        labelled = Path(folder) / "labelled.parquet"
        for classes in (2, 3):
            for change in CHANGES:
                found = [one_run(seed, classes, change, labelled) for seed in range(runs)]
                *means, held = np.mean(found, axis=0)
                figures = " | ".join(f"{mean:.3f}" for mean in means)
                print(f"| {classes} | {change} | {figures} | {held * runs:.0f} of {runs} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
