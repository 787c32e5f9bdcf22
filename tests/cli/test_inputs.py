"""An output that is also an input is refused, and is not touched."""

import os
import shlex
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def files(folder):
    Path("data/day=1").mkdir(parents=True)
    Path("data/day=1/part.csv").write_text(Path("table.csv").read_text())
    Path("linked").mkdir()
    Path("linked/part.csv").symlink_to("../table.csv")
    Path("soft.csv").symlink_to("table.csv")
    os.link("table.csv", "hard.csv")
    Path("main.json").write_text('{"status": "pass"}')
    Path("rows.json").write_text('{"label": 1, "prediction": 1}')
    Path("versioned.json").write_text('{"schema_version": 2, "label": 1, "prediction": 1}')
    Path("gate.json").write_text('{"baseline": {"path": "main.json"}}')


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "audit table.csv --out ./data/../table.csv",
        "audit table.csv --out soft.csv",
        "audit soft.csv --out table.csv",
        "audit table.csv --out hard.csv",
        "audit linked --out table.csv",
        "audit data --out data/day=1/part.csv",
        "audit data --out data/new.csv",
        "audit 'data/**/*.csv' --out data/day=2/new.csv",
        "audit 'data/day=*' --out data/day=1/new.parquet",
        "audit '*.json' --out rows.json",
        "audit . --out rows.json",
        "audit . --out versioned.json",
        "audit table.csv --baseline main.json --out main.json",
        "audit table.csv --label-table data --out data/new.csv",
        "audit --config pass.yaml --out table.csv",
        "check pass.yaml --out table.csv",
        "check pass.yaml data --out table.csv",
        "check gate.json --out gate.json",
        "report main.json --out main.json",
    ],
)
def test_refused(run, line):
    before = contents()
    done = run(*shlex.split(line))
    assert done.returncode == 2
    assert "also an input" in done.stderr
    assert contents() == before


@pytest.mark.parametrize(
    ("gate", "output"),
    [
        ("data: [../data]\nunknown: 1", "data/new.csv"),
        ("label_table: {path: ../data}", "data/new.csv"),
        ("label_table: ../data\nchecks: []\nchecks: []", "data/new.csv"),
        ("baseline: {path: ../main.json}", "main.json"),
        ("basline:\n  path: ../main.json  # misspelt", "main.json"),
        ("checks: [\nbaseline: {path: '../main.json'}", "main.json"),
        ("checks: [\ndata: ../data", "data/day=1/part.csv"),
    ],
)
@pytest.mark.parametrize("typo", [[], ["--typo"]])
def test_an_invalid_gate_still_protects_its_inputs(run, gate, output, typo):
    Path("gates").mkdir()
    Path("gates/gate.yaml").write_text(gate)
    before = contents()
    assert run("check", "gates/gate.yaml", "--out", output, *typo).returncode == 2
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "audit --out table.csv",
        "report main.json --typo --out=main.json",
        "check gate.json --typo --out main.json",
    ],
)
def test_a_mistyped_command_costs_no_data(run, line):
    before = contents()
    assert run(*line.split()).returncode == 2
    assert contents() == before


def test_standard_input_is_an_input(cli):
    with open("table.csv") as table:
        assert cli("audit", "-", "--out", "table.csv", stdin=table).returncode == 2


@pytest.mark.parametrize(
    ("data", "output"),
    [
        ("data", "data/report.html"),
        ("data", "data/_reports/metrics.csv"),
        ("data", "data-report.csv"),
        ("data/*/*", "data/day=1/result.json"),
        ("tab*.csv", "tables/metrics.csv"),
    ],
)
def test_a_neighbour_of_the_data_is_written_and_never_read(run, data, output):
    first, second = (run("audit", data, "--out", output) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0)
    assert first.stdout.splitlines()[-1] == second.stdout.splitlines()[-1]
    assert Path(output).is_file()
