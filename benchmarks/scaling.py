"""Time every command, format and the Python API at a usual size, and at ten times each dimension.

python -m benchmarks.scaling [JOB...] [--repeats N] [--folder DIR]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, fields, replace
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.stopwatch import compile_cmgate, race
from benchmarks.tables import Tables, skewed, text
from cmgate.reports import ENDINGS

CMGATE = [sys.executable, "-m", "cmgate"]
RECORDED_RUNS = 30
# In a process of its own, which imports and loads the table before the clock starts.
IN_PYTHON = """
import sys, time, polars, cmgate
frame = polars.read_parquet(sys.argv[2])
cmgate.check(sys.argv[1], frame.head(1000))
start = time.perf_counter()
cmgate.check(sys.argv[1], frame)
print(time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Size:
    rows: int = 1_000_000
    segments: int = 1_000
    classes: int = 10
    checks: int = 20


def table_of(size, tables):
    """A model that is right on 85% of the rows, and on 50% in one shop."""

    def shops(rng, rows, start):
        actual, shop = skewed(rng, size.classes, rows), skewed(rng, size.segments, rows)
        right = rng.random(rows) < np.where(shop == 7, 0.5, 0.85)
        other = (actual + rng.integers(1, 10, rows)) % size.classes
        return pl.DataFrame(
            {
                "label": text("class", size.classes, actual),
                "pred": text("class", size.classes, np.where(right, actual, other)),
                "shop": text("shop", size.segments, shop),
                "country": text("country", 20, skewed(rng, 20, rows)),
                "device": text("device", 4, rng.integers(0, 4, rows)),
            }
        )

    shops.__name__ += f"{size.segments}x{size.classes}"
    return tables.parquet(shops, size.rows)


def gate_of(size, table):
    """A quarter of the checks are by shop, and the first of those fails."""
    metrics = ["accuracy", "f1_micro", "balanced_accuracy", "f1_macro", "mcc"]
    kinds = islice(cycle(product(metrics, ["shop", None, "country", "device"])), size.checks)
    checks = [
        {"name": f"check {i}", "metric": metric, "by": by, "min": 0.1 if i else 0.7}
        for i, (metric, by) in enumerate(kinds)
    ]
    roles = {"label": "label", "prediction": "pred"}
    return {"data": str(table), "columns": roles, "evidence": "significant", "checks": checks}


def jobs(size, tables, scratch):
    """The command line of each job, by name."""
    table, gate = table_of(size, tables), scratch / "gate.yaml"
    gate.write_text(json.dumps(gate_of(size, table)))
    check, saved, runs = ["check", gate], scratch / "saved.json", scratch / "runs"
    subprocess.run([*CMGATE, *check, "--out", saved], stdout=subprocess.DEVNULL, check=False)
    runs.mkdir()
    for day in range(RECORDED_RUNS):
        (runs / f"{day}.json").hardlink_to(saved)
    by = ["--by", "shop", "--by", "country", "--by", "device"]
    commands = {
        "check": check,
        **{f"check --out {end}": [*check, "--out", scratch / f"out{end}"] for end in ENDINGS},
        "audit": ["audit", table, *by],
        "discover": ["discover", table],
        "init": ["init", table, *by],
        "rows": ["rows", "--config", gate, "--check", "check 0"],
        "report": ["report", saved],
        "history": ["history", runs],
    }
    api = {"api": [sys.executable, "-c", IN_PYTHON, gate, table]}
    return {name: [*CMGATE, *arguments] for name, arguments in commands.items()} | api


def seconds(name, command, repeats):
    if name == "api":
        return np.median([float(subprocess.check_output(command)) for _ in range(repeats)])
    ((median, _),) = race([command], repeats, int(name.split()[0] in ("check", "report")))
    return median


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="JOB", help="commands, or `api`; by default all"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", default=".benchmark-data", help="where the tables are kept")
    options = parser.parse_args()
    compile_cmgate()
    tables, usual = Tables(Path(options.folder).resolve()), Size()
    sizes = {"Usual": usual} | {
        f"10x {each.name}": replace(usual, **{each.name: 10 * each.default})
        for each in fields(Size)
    }
    lines = {}
    for size in sizes.values():
        with tempfile.TemporaryDirectory() as scratch:
            for name, command in jobs(size, tables, Path(scratch)).items():
                if not options.names or name.split()[0] in options.names:
                    lines.setdefault(name, []).append(seconds(name, command, options.repeats))
    print(f"| Job | {' | '.join(sizes)} |\n| --- |{' --: |' * len(sizes)}")
    for name, times in lines.items():
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in times)} |")


if __name__ == "__main__":
    main()
