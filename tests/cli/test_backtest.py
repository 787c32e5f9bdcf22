import json
from pathlib import Path

import pytest

import cmgate

GATE = """\
name: nightly
data: days.csv
columns: {label: label, prediction: prediction}
window: {column: day, last: 1d}
checks:
  - {metric: recall, by: country, min: 0.7}
  - {metric: precision, min: 0.5}
"""
SPAN = ("--from", "2027-01-02", "--to", "2027-01-06", "--every", "1d")
STATUSES = ["pass", "pass", "fail", "fail", "error"]  # the last day has no rows


@pytest.fixture(autouse=True)
def days(folder):
    rows = ["day,country,label,prediction"]
    for day in range(1, 5):
        for country, found in (("NO", 11 - day * 2 + (day < 3)), ("BR", 9)):
            outcomes = [(1, int(n < found)) for n in range(10)] + [(0, 0)] * 9 + [(0, 1)]
            rows += [f"2027-01-0{day},{country},{y},{p}" for y, p in outcomes]
    Path("days.csv").write_text("\n".join(rows) + "\n")
    Path("gate.yaml").write_text(GATE)


def test_it_shows_how_often_each_check_would_have_fired(run):
    done = run("backtest", "gate.yaml", *SPAN, "--out", "backtest.html")
    assert done.returncode == 0
    assert "recall by country: fired in 2 of 4 runs (50%)" in done.stdout
    assert "precision: fired in 0 of 4 runs" in done.stdout
    assert "country=NO: " in done.stdout
    assert done.stdout.endswith("would have failed in 2 of 5 runs, and 1 ended in an error\n")
    assert "fired in 2 of 4 runs" in Path("backtest.html").read_text()


def test_recorded_runs_make_the_same_history(run):
    printed = run("backtest", "gate.yaml", *SPAN, "--record", "runs", "--format", "json").stdout
    (gate,) = json.loads(printed)["gates"]
    assert [each["status"] for each in gate["runs"]] == STATUSES
    assert json.loads(run("history", "runs", "--format", "json").stdout)["gates"] == [gate]


@pytest.mark.parametrize(
    ("flags", "code"),
    [(SPAN[:2], 2), ([*SPAN, "--as-of", "2027-01-02"], 2), ([*SPAN, "--label", "absent"], 3)],
)
def test_a_backtest_that_cannot_run_is_an_error(run, flags, code):
    assert run("backtest", "gate.yaml", *flags, "--record", "runs").returncode == code
    assert not Path("runs").exists()


def test_in_python_it_is_a_sequence_of_results():
    runs = cmgate.backtest("gate.yaml", start="2027-01-02", end="2027-01-06")
    assert [result.status for result in runs] == STATUSES
    assert runs.fired == {"recall by country": 2, "precision": 0}
    assert not runs
    assert "failed in 2 of 5 runs" in repr(runs)
    runs.save("backtest.json")
    assert json.loads(Path("backtest.json").read_text()) == runs.to_dict()
