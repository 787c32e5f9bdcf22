"""What users stored with the first release still opens, whole."""

import json
import shutil
from pathlib import Path

import pytest

import cmgate

RELEASED = Path(__file__).parent / "release_0_1"
RESULTS = ["report.json", "audit.json", "multiclass.json", "multilabel.json"]
RESULTS += [f"runs/{path.name}" for path in sorted(RELEASED.glob("runs/*.json"))]
REPORTS = [path.name for path in sorted(RELEASED.glob("report.*"))]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assert_holds(now, then, path="result"):
    """Everything in `then` is in `now`, which may have more keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{path}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), path
        for at, value in enumerate(then):
            assert_holds(now[at], value, f"{path}[{at}]")
    else:
        assert now == (pytest.approx(then, abs=1e-12) if isinstance(then, float) else then), path


@pytest.mark.parametrize("name", RESULTS)
@pytest.mark.parametrize("layout", ["as written", "sorted by jq", "with CRLF"])
def test_a_result_opens_whole(name, layout):
    text = (RELEASED / name).read_text("utf-8")
    then = json.loads(text)
    if layout == "sorted by jq":
        text = json.dumps(dict(sorted(then.items())), indent=2)
    elif layout == "with CRLF":
        text = text.replace("\n", "\r\n")
    assert_holds(cmgate.Result.from_json(text).to_dict(), then)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_renders_in_every_format(name, folder, cli):
    outs = [word for report in REPORTS for word in ("--out", f"new/{report}")]
    done = cli("report", name, *outs)
    assert done.returncode == cmgate.Result.from_json((folder / name).read_bytes()).exit_code
    assert sorted(path.name for path in (folder / "new").iterdir()) == REPORTS


def test_the_gate_gives_the_same_values(folder):
    then = json.loads((folder / "report.json").read_text("utf-8"))
    now = cmgate.check("gate.yaml", as_of="2027-01-03").to_dict()
    assert (now["status"], now["run"]["config_hash"]) == ("fail", then["run"]["config_hash"])
    keys = ("name", "segment", "value", "status")
    assert_holds(now["checks"], [{key: entry[key] for key in keys} for entry in then["checks"]])
    assert_holds(now["segments"], [{"matrix": each["matrix"]} for each in then["segments"]])


def test_its_reports_can_be_replaced(folder, cli):
    outs = [word for report in REPORTS for word in ("--out", report)]
    assert (
        cli("check", "gate.yaml", "--as-of", "2027-01-02", "--record", "runs", *outs).returncode
        == 1
    )
    assert cli("history", "runs", "--out", "history.html", "--out", "history.json").returncode == 0
    for name in [*REPORTS, "history.html", "history.json"]:
        assert (folder / name).read_bytes() != (RELEASED / name).read_bytes(), name


def test_its_history_goes_on(folder, cli):
    cli("check", "gate.yaml", "--as-of", "2027-01-02", "--record", "runs")
    [gate] = json.loads(cli("history", "runs", "--format", "json").stdout)["gates"]
    assert [run["status"] for run in gate["runs"]] == ["fail", "fail", "fail", "error"]


@pytest.mark.parametrize(
    ("change", "setting"),
    [({}, None), ({"weight": "w"}, "weight"), ({"bins": {"age": [25, 50]}}, "bins")],
)
def test_a_result_is_compared_on_what_it_holds(folder, change, setting):
    gate = {
        "columns": {"label": "y", "prediction": "old"},
        "bins": {"age": [30, 50]},
        "baseline": "audit.json",
        "checks": [{"metric": "recall", "by": "age", "max_regression": 0.01}],
    }
    if setting is None:
        assert cmgate.check(gate, "rows.csv").status == "fail"
    else:
        with pytest.raises(cmgate.ConfigError, match=rf"differs: \[{setting}\]"):
            cmgate.check(gate, "rows.csv", **change)
