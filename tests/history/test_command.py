import json
from dataclasses import replace

import pytest

from cmgate.history.recording import record
from cmgate.history.timeline import load
from cmgate.reports import View
from cmgate.reports.history import render_history
from tests.history.runs import record_days
from tests.history.runs import run as result_of
from tests.reports.samples import HOSTILE

GATE = "columns: {label: y, prediction: p}\nchecks:\n  - {metric: recall, min: 0.8}\n"


def test_recorded_runs_show_up_and_open_again(run, tmp_path):
    (tmp_path / "gate.yaml").write_text(GATE)
    tables = ["y,p\n1,1\n0,0\n0,1\n", "y,p\n1,1\n1,0\n0,0\n", "y,q\n1,1\n"]
    for day, table in enumerate(tables, 1):
        (tmp_path / "t.csv").write_text(table)
        run("check", "gate.yaml", "t.csv", "--record", "runs", "--as-of", f"2020-01-0{day}")

    shown = run("history", "runs", "--format", "json", "--out", "h.html", "--out", "h.json")
    document = json.loads(shown.stdout)
    (gate,) = document["gates"]
    assert (shown.returncode, document["status"]) == (0, "error")
    assert [past["status"] for past in gate["runs"]] == ["pass", "fail", "error"]
    assert [past["metrics"].get("recall") for past in gate["runs"]] == [1, 0.5, None]
    assert gate["checks"][0]["failing_since"] == "2020-01-02T00:00:00Z"
    assert (tmp_path / "h.json").read_text() == shown.stdout
    assert "failing since 2020-01-02" in (tmp_path / "h.html").read_text()
    assert run("report", f"runs/{gate['runs'][1]['file']}").returncode == 1


def test_text_shows_trends_and_ends_with_the_verdict(run, tmp_path):
    record_days(tmp_path / "runs", 10, 9, 7, None, 3)
    (tmp_path / "runs" / "notes.json").write_text("{}")
    text = run("history", "runs").stdout
    assert "recall: failing since 2027-01-03 (2 runs), at 0.300 against min 0.8" in text
    assert "✓✓✗E✗" in text
    assert "█▇▅ ▁" in text
    assert "Cannot use notes.json: it is not a cmgate result." in text
    assert text.splitlines()[-1].startswith("FAIL: the last run of nightly, as of 2027-01-05")
    assert "\x1b" not in text


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_names_stay_text_within_the_width(tmp_path, text):
    result = result_of(1, 5)
    summary = [check | {"name": text} for check in result.summary[:1]] + result.summary[1:]
    record(replace(result, name=text, summary=summary), tmp_path)
    lines = render_history("text", load(tmp_path), View()).split("\n")
    assert all(line.isprintable() and "##[" not in line for line in lines)
    assert not any(line.strip().startswith("::") for line in lines)
    assert max(map(len, lines[:-2])) <= 80


def test_a_broken_history_leaves_no_earlier_page(run, tmp_path):
    record_days(tmp_path / "runs", 9)
    assert run("history", "runs", "--out", "h.html").returncode == 0
    assert run("history", "absent", "--out", "h.html").returncode == 3
    assert not (tmp_path / "h.html").exists()


def test_a_report_never_replaces_a_run(run, tmp_path):
    (path,) = record_days(tmp_path / "runs", 9)
    before = path.read_bytes()
    assert run("history", "runs", "--out", path).returncode == 2
    assert path.read_bytes() == before
    assert run("history", "runs", "--out", "h.xml").returncode == 2
