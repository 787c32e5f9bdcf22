"""`--out` replaces only an empty file or a cmgate report, and keeps its mode."""

import json
import shutil
import stat
from pathlib import Path

import polars as pl
import pytest

from cmgate.reports import ENDINGS

RELEASED = Path(__file__).parents[1] / "result" / "release_0_1"


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("rest", [[], ["--typo"], ["absent.csv"], ["--force", "--typo"]], ids=str)
def test_a_file_of_the_users_is_untouched(run, ending, rest):
    mine = Path(f"mine{ending}")
    mine.write_text("my own notes\n")
    assert run("check", "pass.yaml", "--out", mine, *rest).returncode == 2
    assert mine.read_text() == "my own notes\n"


def test_an_unset_variable_costs_no_table_and_gives_no_pass(run):
    table = pl.read_csv("table.csv")
    table.with_columns(prediction=0).write_parquet("jan.parquet")
    table.write_parquet("feb.parquet")
    january = Path("jan.parquet").read_bytes()
    done = run("check", "pass.yaml", "--out", "jan.parquet", "feb.parquet")
    assert (done.returncode, Path("jan.parquet").read_bytes()) == (2, january)
    assert "--force" in done.stderr


def test_force_replaces_a_file_only_with_the_report_of_a_finished_run(run):
    Path("notes.md").write_text("mine")
    assert run("check", "pass.yaml", "absent.csv", "--out", "notes.md", "--force").returncode == 3
    assert Path("notes.md").read_text() == "mine"
    assert run("check", "pass.yaml", "--out", "notes.md", "--force").returncode == 0
    assert "PASS" in Path("notes.md").read_text()


@pytest.mark.parametrize("key", ["data", "estimate_from", "label_table"])
def test_force_never_replaces_an_input_of_an_extended_gate(run, key):
    Path("team").mkdir()
    Path("team/base.yaml").write_text(f"{key}: ../table.csv\n")
    Path("gate.yaml").write_text("extends: [team/base.yaml, gate.yaml]\n")
    before = Path("table.csv").read_bytes()
    done = run("check", "gate.yaml", "--out", "table.csv", "--force")
    assert (done.returncode, Path("table.csv").read_bytes()) == (2, before)
    assert "also an input" in done.stderr


def test_an_empty_file_is_filled_and_a_folder_is_refused(run):
    Path("empty.json").touch()
    Path("folder.json").mkdir()
    assert run("check", "pass.yaml", "--out", "empty.json").returncode == 0
    assert run("check", "pass.yaml", "--out", "folder.json", "--force").returncode == 2


def test_reports_of_the_first_release_are_replaced(run):
    reports = [Path(shutil.copy(path, ".")) for path in RELEASED.glob("report.*")]
    before = [path.read_bytes() for path in reports]
    assert run("check", "pass.yaml", *(f"--out={path}" for path in reports)).returncode == 0
    assert len(reports) == 7
    assert not {path.read_bytes() for path in reports} & set(before)
    pages = [shutil.copy(path, ".") for path in RELEASED.glob("history.*")]
    assert run("history", RELEASED / "runs", *(f"--out={path}" for path in pages)).returncode == 0


@pytest.mark.parametrize("data", ["table.csv", "absent.csv"])
def test_a_report_keeps_its_mode(run, data):
    run("check", "pass.yaml", "--out", "result.json")
    Path("result.json").chmod(0o600)
    run("check", "fail.yaml", data, "--out", "result.json")
    assert json.loads(Path("result.json").read_text())["status"] in ("fail", "error")
    assert mode("result.json") == 0o600


def test_a_read_only_report_needs_force(run):
    run("check", "pass.yaml", "--out", "approved.md")
    Path("approved.md").chmod(0o444)
    assert run("check", "fail.yaml", "--out", "approved.md").returncode == 2
    assert "PASS" in Path("approved.md").read_text()
    assert run("check", "fail.yaml", "--out", "approved.md", "--force").returncode == 1
    assert mode("approved.md") == 0o444


@pytest.mark.parametrize("ending", [".csv", ".tsv", ".json", ".md", ".parquet"])
def test_an_export_of_rows_is_the_users_file(run, ending):
    export = ("rows", "table.csv", "--cell", "fn", "--out", f"missed{ending}")
    assert [run(*export).returncode, run(*export).returncode] == [0, 2]
    assert run("check", "pass.yaml", "--out", f"missed{ending}").returncode == 2
    assert run(*export, "--force").returncode == 0


@pytest.mark.parametrize(
    "command",
    [
        "history runs",
        "backtest pass.yaml --from 2027-01-01 --to 2027-01-01",
        "discover table.csv",
        "report result.json",
    ],
)
def test_every_command_follows_the_rule(run, command):
    run("check", "pass.yaml", "--record", "runs", "--out", "result.json")
    Path("index.html").write_text("<html>mine</html>")
    codes = [
        run(*command.split(), "--out", "index.html", *force).returncode
        for force in ([], ["--force"], [])
    ]
    assert codes == [2, 0, 0]
