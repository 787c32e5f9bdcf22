"""Time `cmgate.audit` on arrays beside scikit-learn's `classification_report`, in one process.

python -m benchmarks.arrays [--rows N] [--repeats N]
"""

import argparse
import statistics
import timeit

import numpy as np
from sklearn.metrics import classification_report

import cmgate


def cases(rows):
    """Synthetic labels, and predictions of which about nine in ten are right."""
    random = np.random.default_rng(0)
    for classes in (2, 10):
        truth = random.integers(0, classes, rows)
        guess = np.where(random.random(rows) < 0.9, truth, random.integers(0, classes, rows))
        names = np.array([f"class {number}" for number in range(classes)])
        yield f"{classes} classes, integers", truth, guess
        yield f"{classes} classes, NumPy text", names[truth], names[guess]
        yield f"{classes} classes, Python text", *(names.astype(object)[a] for a in (truth, guess))


def line(name, truth, guess, repeats):
    calls = [
        lambda: cmgate.audit(truth, guess).metrics["f1_macro"][0],
        lambda: classification_report(truth, guess, output_dict=True)["macro avg"]["f1-score"],
    ]
    assert abs(calls[0]() - calls[1]()) < 1e-9  # which also does the imports
    ours, theirs = (statistics.median(timeit.repeat(c, number=1, repeat=repeats)) for c in calls)
    return f"| {name} | {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f}x |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Arrays | cmgate.audit | classification_report | Ratio |\n| --- | --: | --: | --: |")
    for case in cases(options.rows):
        print(line(*case, options.repeats), flush=True)
