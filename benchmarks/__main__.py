"""Time whole processes side by side, and check that their answers agree.

python -m benchmarks [CASE...] [--rows N] [--repeats N] [--folder DIR] [--python PATH]
"""

import argparse
import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

import cmgate
from benchmarks.cases import GROUPS, Case, cases
from benchmarks.stopwatch import compile_cmgate, race
from benchmarks.tables import Tables


def own_command(job, gate, python=sys.executable):
    gate.write_text(json.dumps(job.gate()))
    arguments = [job.command, job.path if job.command == "discover" else gate]
    if job.command == "backtest":
        arguments += ["--from", job.times[0], "--to", job.times[-1], "--every", "1d"]
    return [python, "-m", "cmgate", *map(str, arguments)]


def peer_command(peer, job, scratch, *out, python=sys.executable):
    told = job.for_peer() | {"gate": str(scratch / "gate.yaml"), "python": python}
    return [sys.executable, "-m", "benchmarks.peers", peer, json.dumps(told), *map(str, out)]


def assert_same(result, job, theirs):
    """Hold cmgate's result against a peer's counts, or its metrics."""
    if "auc" in theirs:
        ours = result.segments.select(
            value=pl.col("values").list.first(), auc=result.metrics["roc_auc"]
        )
    elif "count" in theirs:
        if baseline := job.for_peer()["baseline"]:
            theirs = theirs.group_by(pl.exclude(baseline, "count")).agg(pl.col("count").sum())
        names = [
            name for name in theirs.columns if name not in (job.label, job.prediction, "count")
        ]
        label = pl.concat_str(
            [f"{n}=" + pl.col(n).cast(pl.String) for n in sorted(names)],
            separator=", ",
            ignore_nulls=True,
        )
        theirs = theirs.select(
            "count",
            label=label,
            actual=pl.col(job.label).cast(pl.String),
            predicted=pl.col(job.prediction).cast(pl.String),
        )
        labels = (
            result.segments["label"]
            .replace("overall", "")
            .str.split(", ")
            .list.sort()
            .list.join(", ")
        )
        ours = result.cells.with_columns(label=labels.gather(result.cells["id"]))
    else:
        ours = result.metrics.head(1)
    ours = ours.select(theirs.columns)
    assert_frame_equal(
        ours, theirs, check_row_order=False, check_dtypes=False, rel_tol=0, abs_tol=1e-9
    )


@dataclass(frozen=True)
class Timing:
    """The seconds and the peak MB of cmgate on one case, and of each rival."""

    case: Case
    own: tuple
    rivals: dict

    @property
    def speedup(self):
        """How many times as fast as the fastest peer."""
        return min(self.rivals[peer][0] for peer in self.case.peers) / self.own[0]

    def lines(self):
        seconds, peak = self.own
        for i, (name, (theirs, their_peak)) in enumerate(self.rivals.items()):
            own = "| | |" if i else f"{self.case.title} | {seconds:.2f} | {peak:,.0f} |"
            ratio = f"{seconds / theirs:.2f}x the time"
            if name in self.case.peers:
                ratio = f"{theirs / seconds:.2f}x as fast"
            yield f"| {own} {name} | {theirs:.2f} | {their_peak:,.0f} | {ratio} |"


def run(case, repeats, scratch, python=sys.executable):
    job = case.job
    if job.command == "check":
        result = cmgate.check(job.gate())  # it also brings the table into the page cache
        if job.path.is_dir() and not case.peers:
            alone = cmgate.check(case.beside.gate()).cells["count"]
            assert result.cells["count"].equals(alone * len(list(job.path.iterdir())))
        for peer in case.peers:
            subprocess.run(peer_command(peer, job, scratch, scratch / "answer"), check=True)
            assert_same(result, job, pl.read_parquet(scratch / "answer"))
    rivals = {peer: peer_command(peer, job, scratch, python=python) for peer in case.peers}
    if case.beside:
        rivals["cmgate, plain job"] = own_command(case.beside, scratch / "plain.yaml", python)
    own, *others = race(
        [own_command(job, scratch / "gate.yaml", python), *rivals.values()], repeats
    )
    return Timing(case, own, dict(zip(rivals, others, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="CASE",
        default=["standard", "small"],
        help=f"cases, or the groups {', '.join(GROUPS)} and all; by default standard and small",
    )
    parser.add_argument("--rows", type=int, default=100_000_000, help="of the large tables")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--folder", default=".benchmark-data", help="where the tables are kept")
    parser.add_argument(
        "--python", default=sys.executable, help="runs cmgate; best an install without dev tools"
    )
    options = parser.parse_args()
    compile_cmgate()
    known = cases(Tables(Path(options.folder).resolve()), options.rows)
    groups = GROUPS | {"all": list(known)}
    names = dict.fromkeys(name for given in options.names for name in groups.get(given, [given]))
    if unknown := names.keys() - known.keys():
        parser.error(f"no case {', '.join(unknown)}; there are {', '.join(known)}")
    print("| Job | Seconds | MB | Beside | Seconds | MB | cmgate |")
    print("| --- | --: | --: | --- | --: | --: | --- |")
    timings = {}
    for name in names:
        if name == "sliceline" and not importlib.util.find_spec(name):
            print("Left out: sliceline, which is not installed.", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            timings[name] = run(known[name](), options.repeats, Path(scratch), options.python)
        print(*timings[name].lines(), sep="\n", flush=True)
    if timings.keys() >= set(GROUPS["duckdb"]):
        speedups = {name: timings[name].speedup for name in GROUPS["duckdb"]}
        each = ", ".join(f"{name} {speedup:.2f}x" for name, speedup in speedups.items())
        mean = statistics.geometric_mean(speedups.values())
        print(f"\nBeside DuckDB's faster query: {each}. The geometric mean is {mean:.2f}x.")
    ((seconds, _),) = race([[options.python, "-m", "cmgate", "--help"]], options.repeats)
    print(f"\n`cmgate --help` takes {seconds:.2f} s.")


if __name__ == "__main__":
    main()
