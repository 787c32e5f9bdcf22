import pytest

import cmgate
from cmgate.reports import github
from cmgate.result.run_result import RunResult
from tests.reports.samples import table


@pytest.fixture
def gate_that_extends(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    (tmp_path / "team").mkdir()
    (tmp_path / "team/gate.yaml").write_text("extends: ../defaults.yaml\n")

    def run(check):
        columns = "columns: {label: label, prediction: prediction}"
        (tmp_path / "defaults.yaml").write_text(f"{columns}\nchecks:\n  - {check}\n")
        return cmgate.check("team/gate.yaml", table())

    return run


def test_a_breach_points_at_the_file_that_holds_its_check(gate_that_extends):
    result = gate_that_extends("{metric: recall, min: 0.99}")
    assert github.annotations(result).startswith("::error file=defaults.yaml,line=3,")


def test_an_error_points_there_too(gate_that_extends):
    with pytest.raises(cmgate.ConfigError) as caught:
        gate_that_extends("{metric: recal, min: 0.99}")
    result = RunResult.from_error(caught.value)
    result.run["config"] = "team/gate.yaml"
    assert github.annotations(result).startswith("::error file=defaults.yaml,line=3,")
