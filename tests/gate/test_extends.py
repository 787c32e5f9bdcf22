"""Gates that share defaults."""

import polars as pl
import pytest

import cmgate
from cmgate.gate.load import load_gate

DEFAULTS = """\
name: shared
data: rows.parquet
columns: {label: y, prediction: p}
expect: {g: {nullable: false}}
checks:
  - {name: floor, metric: recall, min: 0.9}
  - {metric: accuracy, min: 0.99}
"""


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    write("defaults.yaml", DEFAULTS)
    rows = {"y": [1, 1, 0, 0], "p": [1, 0, 0, 0], "q": [1, 0, 0, 1], "g": ["a"] * 4}
    pl.DataFrame(rows).write_parquet(tmp_path / "rows.parquet")
    return write


def test_maps_merge_checks_add_up_and_a_namesake_replaces(write, tmp_path):
    gate = write(
        "team/gate.yaml",
        "extends: ../defaults.yaml\ncolumns: {prediction: q}\nexpect: {g: {values: [a]}}\n"
        "checks:\n  - {name: floor, metric: recall, min: 0.5}\n",
    )
    loaded = load_gate(gate)
    assert (loaded.columns.label, loaded.columns.prediction) == ("y", "q")
    assert (loaded.expect["g"].nullable, loaded.expect["g"].values) == (False, ["a"])
    result = cmgate.check(gate)  # the data is found beside the defaults
    assert result.name == "gate"
    assert [(c["name"], c["status"], c["line"]) for c in result.summary] == [
        ("accuracy", "fail", 7),
        ("floor", "pass", 5),
    ]
    assert tmp_path.joinpath("defaults.yaml").samefile(loaded.file_of("checks", 0))
    assert gate.samefile(loaded.file_of("checks", 1))


def test_a_file_reached_twice_counts_once_and_later_files_win(write):
    write("a.yaml", "extends: defaults.yaml\nconfidence: 0.9\nwhere: y = 1")
    write("b.yaml", "extends: defaults.yaml\nconfidence: 0.8")
    gate = load_gate(write("gate.yaml", "extends: [a.yaml, b.yaml]\nwhere: null"))
    assert (len(gate.checks), gate.confidence, gate.where) == (2, 0.8, None)


def test_an_error_points_at_the_file_that_holds_it(write):
    write("defaults.yaml", DEFAULTS.replace("0.99", "99"))
    gate = write("gate.yaml", "extends: defaults.yaml\nchecks: [{metric: f1, min: 0.5}]")
    with pytest.raises(cmgate.ConfigError, match=r"defaults\.yaml, line 7: `min: 99`"):
        load_gate(gate)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: gate.yaml", "cycle"),
        ("extends: other.yaml", "cycle"),
        ("extends: gone.yaml", r"gate\.yaml, line 1: there is no file"),
        ("extends: {a: b}", "takes the path"),
    ],
)
def test_refusals(write, text, message):
    write("other.yaml", "extends: ./gate.yaml")
    with pytest.raises(cmgate.ConfigError, match=message):
        load_gate(write("gate.yaml", text))


def test_a_dict_extends_a_file(write, tmp_path):
    gate = load_gate(
        {"extends": tmp_path / "defaults.yaml", "checks": [{"metric": "f1", "min": 0}]}
    )
    assert [check.metric for check in gate.checks] == ["recall", "accuracy", "f1"]
