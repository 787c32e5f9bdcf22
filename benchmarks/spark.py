"""The standard job on Spark, beside Spark SQL's GROUPING SETS: `python -m benchmarks.spark TABLE`.

TABLE is Parquet with `label`, `pred` and the standard segment columns. All run on one warm session.
"""

import argparse
import os
import pickle
import sys
import time
import warnings

import polars as pl
from polars.testing import assert_frame_equal

import cmgate
from benchmarks.cases import COLUMNS, Job
from benchmarks.peers import grouping_sets
from cmgate.spark import tasks

CELL = [*COLUMNS, "label", "pred"]


def start(master):
    import pyspark
    from pyspark.sql import SparkSession

    settings = {"spark.log.level": "ERROR", "spark.ui.showConsoleProgress": "false"}
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_HOME", os.path.dirname(pyspark.__file__))
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings |= {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    return SparkSession.builder.master(master).config(map=settings).getOrCreate()


def timed(run, repeats):
    """The least time of several runs after a first one, and the answer."""
    answer, seconds = run(), []
    for _ in range(repeats):
        started = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - started)
    return min(seconds), answer


def cells_of(result):
    """Every cell of every segment's matrix, laid out as GROUPING SETS gives them."""
    cells = [
        found["segment"] | {"label": c["actual"], "pred": c["predicted"], "count": c["count"]}
        for found in result.to_dict()["segments"]
        for c in found["matrix"]
    ]
    return pl.DataFrame(cells, schema=dict.fromkeys(CELL, pl.String) | {"count": pl.Int64})


def tally_sizes(run):
    """The cells and the bytes of each set of tallies that reaches the driver."""
    sizes, merge = [], tasks.merge

    def measuring(merged, arrived):
        sizes.append((sum(t.frame.height for t in arrived.values()), len(pickle.dumps(arrived))))
        return merge(merged, arrived)

    tasks.merge = measuring
    try:
        run()
    finally:
        tasks.merge = merge
    return sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--master", default="local-cluster[2,1,1024]")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    job = Job(os.path.abspath(options.table))
    gate = job.gate()
    with start(options.master) as spark:
        frame = spark.read.parquet(job.path)
        frame.createOrReplaceTempView("scored")
        query = grouping_sets(job.for_peer(), "scored", "count(*)")
        ways = {
            "cmgate, files handed to executors": lambda: cmgate.check(gate, engine="spark"),
            "cmgate, a Spark frame (mapInArrow)": lambda: cmgate.check(gate, frame),
        }
        rival, answer = timed(lambda: spark.sql(query).toArrow(), options.repeats)
        expected = pl.DataFrame(answer).cast(dict.fromkeys(CELL, pl.String))
        rows, cores = frame.count(), spark.sparkContext.defaultParallelism
        print(f"{rows:,} rows, {len(job.slicings) + 1} slicings, {cores} cores on {options.master}")
        print(f"{'':36}{'seconds':>8}{'speed-up':>10}{'rows/s/core':>14}")

        def show(name, seconds):
            print(f"{name:36}{seconds:8.2f}{rival / seconds:9.2f}x{rows / seconds / cores:14,.0f}")

        show("Spark SQL, GROUPING SETS", rival)
        for name, run in ways.items():
            seconds, result = timed(run, options.repeats)
            assert_frame_equal(cells_of(result), expected, check_row_order=False)
            show(name, seconds)
        print(f"All {expected.height:,} counts are equal.")
        sizes = tally_sizes(next(iter(ways.values())))
        cells, size = max(sizes)
        print(
            f"Tallies at the driver: {len(sizes)}, of at most {cells:,} cells and {size:,} bytes."
        )


if __name__ == "__main__":
    main()
