"""The benchmarks still run, on tiny tables. Nothing here looks at a time."""

import subprocess
from dataclasses import replace

import polars as pl
import pytest

import cmgate
from benchmarks import scaling
from benchmarks.__main__ import assert_same, run
from benchmarks.cases import GROUPS, cases
from benchmarks.peers import duckdb_tuned
from benchmarks.tables import Tables


def test_the_standard_job_agrees_with_both_duckdb_queries(tmp_path):
    lines = run(cases(Tables(tmp_path), 250_000)["standard"](), 1, tmp_path).lines()
    assert [line.split("|")[4].strip() for line in lines] == ["duckdb_plain", "duckdb_tuned"]


@pytest.mark.parametrize("name", ["join-text", "paired-by-id"])
def test_joins_agree_with_duckdb(tmp_path, name):
    job = cases(Tables(tmp_path), 20_000)[name]().job
    duckdb_tuned(job.for_peer(), tmp_path / "answer")
    assert_same(cmgate.check(job.gate()), job, pl.read_parquet(tmp_path / "answer"))


@pytest.mark.parametrize("name", [name for name in GROUPS["features"] if name != "backtest"])
def test_each_feature_and_its_plain_job_pass(tmp_path, name):
    case = cases(Tables(tmp_path), 200_000)[name]()
    for job in (case.job, case.beside):
        assert cmgate.check(replace(job, slicings=[["device"]]).gate()).passed


def test_each_job_of_the_scaling_table_ends_as_it_should(tmp_path):
    size = scaling.Size(rows=20_000, segments=20, checks=4)
    for name, command in scaling.jobs(size, Tables(tmp_path / "tables"), tmp_path).items():
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        has_verdict = name.split()[0] in ("check", "report")
        assert (name, ended.returncode) == (name, int(has_verdict)), ended.stderr
