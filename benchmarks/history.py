"""Time `cmgate history` beside a program that parses every recorded result whole.

python -m benchmarks.history [--runs N] [--segments N] [--repeats N]

At the default size the runs take about 2 GB in the temporary folder.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import cmgate
from benchmarks.stopwatch import compile_cmgate, race
from cmgate.errors import iso_time
from cmgate.history.recording import record

STAGES = 20  # distinct results, each recorded for many days
GATE = {
    "name": "nightly",
    "columns": {"label": "label", "prediction": "prediction", "count": "rows"},
    "checks": [{"metric": "recall", "by": "store", "min": 0.8}, {"metric": "f1", "min": 0.8}],
}
READ_WHOLE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir():
    json.loads(path.read_bytes())
"""


def stage(number, segments):
    """A synthetic run. One store in a hundred slides from a recall of 0.92 to 0.72."""
    store = np.arange(segments)
    recall = 0.92 - (store % 100 == 7) * 0.2 * number / STAGES
    found = np.random.default_rng(number).binomial(500, recall)
    cells = [(1, 1, found), (1, 0, 500 - found), (0, 0, 1900), (0, 1, 20)]
    frames = (
        pl.DataFrame({"store": store, "label": label, "prediction": prediction, "rows": rows})
        for label, prediction, rows in cells
    )
    return cmgate.check(GATE, pl.concat(frames, how="vertical_relaxed"))


def record_runs(folder, runs, segments):
    stages = [stage(number, segments) for number in range(min(STAGES, runs))]
    for day in range(runs):
        result = stages[day * len(stages) // runs]
        as_of = iso_time(datetime(2024, 1, 1, tzinfo=UTC) + timedelta(day))
        record(replace(result, run=result.run | {"as_of": as_of}), folder)


def lines(folder, repeats):
    history = [sys.executable, "-m", "cmgate", "history", folder / "runs"]
    jobs = {
        "parse every result": [sys.executable, "-c", READ_WHOLE, folder / "runs"],
        "history": history,
        "history --format json": [*history, "--format", "json"],
        "history --out x.html": [*history, "--out", folder / "history.html"],
    }
    timings = race(list(jobs.values()), repeats)
    for name, (seconds, peak) in zip(jobs, timings, strict=True):
        yield f"| {name} | {seconds:.2f} s | {peak:.0f} MB | {timings[0][0] / seconds:.1f}x |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--segments", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    compile_cmgate()
    with tempfile.TemporaryDirectory() as temporary:
        record_runs(Path(temporary, "runs"), options.runs, options.segments)
        print("| Job | Time | Peak memory | Ratio |\n| --- | --: | --: | --: |")
        print("\n".join(lines(Path(temporary), options.repeats)))
