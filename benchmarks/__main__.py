"""Time whole processes side by side, and check that their answers agree.

python -m benchmarks [CASE...] [--rows N] [--repeats N] [--folder DIR]
"""

import argparse
import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

import cmgate
from benchmarks.cases import cases
from benchmarks.stopwatch import compile_cmgate, race
from benchmarks.tables import Tables


def own_command(job, gate):
    gate.write_text(json.dumps(job.gate()))
    arguments = ["check", gate] if job.command == "check" else [job.command, job.path]
    return [sys.executable, "-m", "cmgate", *map(str, arguments)]


def peer_command(peer, job, *out):
    return [
        sys.executable,
        "-m",
        "benchmarks.peers",
        peer,
        json.dumps(job.for_peer()),
        *map(str, out),
    ]


def assert_same(result, job, theirs):
    """Hold cmgate's result against a peer's counts, or its metrics."""
    if "auc" in theirs:
        ours = result.segments.select(
            value=pl.col("values").list.first(), auc=result.metrics["roc_auc"]
        )
    elif "count" in theirs:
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


def run(case, repeats, scratch):
    """The lines of the table for one case."""
    job = case.job
    if job.command == "check":
        result = cmgate.check(job.gate())  # it also brings the table into the page cache
        if job.path.is_dir() and not case.peers:
            alone = cmgate.check(case.beside.gate()).cells["count"]
            assert result.cells["count"].equals(alone * len(list(job.path.iterdir())))
        for peer in case.peers:
            subprocess.run(peer_command(peer, job, scratch / "answer"), check=True)
            assert_same(result, job, pl.read_parquet(scratch / "answer"))
    rivals = {peer: peer_command(peer, job) for peer in case.peers}
    if case.beside:
        rivals["cmgate, plain job"] = own_command(case.beside, scratch / "plain.yaml")
    (seconds, peak), *others = race(
        [own_command(job, scratch / "gate.yaml"), *rivals.values()], repeats
    )
    for i, (name, (theirs, _)) in enumerate(zip(rivals, others, strict=True)):
        own = "| | |" if i else f"{case.title} | {seconds:.2f} | {peak:,.0f} |"
        ratio = (
            f"{seconds / theirs:.2f}x the time"
            if name not in case.peers
            else f"{theirs / seconds:.2f}x as fast"
        )
        yield f"| {own} {name} | {theirs:.2f} | {ratio} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="CASE",
        help="`all`, or some of them; by default standard and small",
    )
    parser.add_argument("--rows", type=int, default=100_000_000, help="of the large tables")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--folder", default=".benchmark-data", help="where the tables are kept")
    options = parser.parse_args()
    compile_cmgate()
    known = cases(Tables(Path(options.folder).resolve()), options.rows)
    names = list(known) if options.names == ["all"] else options.names or ["standard", "small"]
    if unknown := set(names) - set(known):
        parser.error(f"no case {', '.join(unknown)}; there are {', '.join(known)}")
    print(
        "| Job | Seconds | MB | Beside | Seconds | cmgate |\n| --- | --: | --: | --- | --: | --- |"
    )
    for name in names:
        if name == "sliceline" and not importlib.util.find_spec(name):
            print("Left out: sliceline, which is not installed.", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            for line in run(known[name](), options.repeats, Path(scratch)):
                print(line, flush=True)
    ((seconds, _),) = race([[sys.executable, "-m", "cmgate", "--help"]], options.repeats)
    print(f"\n`cmgate --help` takes {seconds:.2f} s.")


if __name__ == "__main__":
    main()
