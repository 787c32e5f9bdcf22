"""The benchmarks still run, on tiny tables. Nothing here looks at a time."""

import subprocess

from benchmarks import scaling
from benchmarks.__main__ import run
from benchmarks.cases import cases
from benchmarks.tables import Tables


def test_the_standard_job_agrees_with_both_duckdb_queries(tmp_path):
    lines = list(run(cases(Tables(tmp_path), 250_000)["standard"](), 1, tmp_path))
    assert [line.split("|")[4].strip() for line in lines] == ["duckdb_plain", "duckdb_tuned"]


def test_each_job_of_the_scaling_table_ends_as_it_should(tmp_path):
    size = scaling.Size(rows=20_000, segments=20, checks=4)
    for name, command in scaling.jobs(size, Tables(tmp_path / "tables"), tmp_path).items():
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        has_verdict = name.split()[0] in ("check", "report")
        assert (name, ended.returncode) == (name, int(has_verdict)), ended.stderr
