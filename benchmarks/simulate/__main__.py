"""Print how often verdicts are wrong, as the tables of docs/reference/simulation.md.

python -m benchmarks.simulate [NAME...] [--effort X]
"""

import argparse
from functools import partial

from benchmarks.simulate import of_counts, of_recent_runs, of_rows
from benchmarks.simulate.worlds import Clusters

# How many runs are simulated, by their number of segments.
RUNS = {1: 5000, 20: 1000, 200: 300}
SLOW_RUNS = {1: 2000, 20: 300, 200: 60}  # with clusters
ROW_RUNS = {1: 2000, 20: 200, 200: 40}
RECENT, WEAK = "recent runs", "one weak segment"


def percents(rates):
    return " / ".join(f"{100 * rate:.1f}" for rate in rates)


def by_segments(rates, runs, effort):
    return [list(rates(segments, max(round(n * effort), 1))) for segments, n in runs.items()]


def print_limits(names, effort):
    print("| Table | Metric | `significant` fails | `proven` passes | Power |")
    print("| --- | --- | --- | --- | --- |")
    for name in names:
        if family := of_counts.FAMILIES.get(name):
            rates = partial(of_counts.rates, family)
            runs = SLOW_RUNS if family.world.clusters else RUNS
        else:
            rates, runs = partial(of_rows.rates, of_rows.TABLES[name]), ROW_RUNS
        for found in zip(*by_segments(rates, runs, effort), strict=True):
            metrics, *columns = zip(*found, strict=True)
            print(f"| {name} | `{metrics[0]}` | {' | '.join(map(percents, columns))} |", flush=True)


def print_recent(effort):
    print("\n| Healthy days | `significant` fails | Power |\n| --- | --- | --- |")
    for name, variation, window in of_recent_runs.CASES:
        found = by_segments(partial(of_recent_runs.rates, variation, window), RUNS, effort)
        print(f"| {name} | {' | '.join(map(percents, zip(*found, strict=True)))} |", flush=True)


def print_weak(effort):
    print("\n| The weak segment | Caught | Others fail: `significant` / `observed` |")
    print("| --- | --- | --- |")
    cases = {
        "280 rows at recall 0.55, among 200": (200, 280, 0.55, None),
        "120 clusters of 12 rows at recall 0.6, among 20 such": (20, 1440, 0.6, Clusters(0.33)),
    }
    for name, (segments, rows, recall, clusters) in cases.items():
        runs = max(round(400 * effort), 1)
        caught, *others = of_counts.one_weak_segment(segments, rows, recall, runs, clusters)
        print(f"| {name} | {percents([caught])} | {percents(others)} |", flush=True)


def main():
    limits = [*of_counts.FAMILIES, *of_rows.TABLES]
    every = [*limits, RECENT, WEAK]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="; ".join(every))
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of runs")
    options = parser.parse_args()
    if unknown := set(options.names) - set(every):
        parser.error(f"there is no simulation {', '.join(unknown)}")
    names = options.names or every
    print("Percent of runs, with 1 / 20 / 200 segments.\n")
    print_limits([name for name in names if name in limits], options.effort)
    if RECENT in names:
        print_recent(options.effort)
    if WEAK in names:
        print_weak(options.effort)


if __name__ == "__main__":
    main()
