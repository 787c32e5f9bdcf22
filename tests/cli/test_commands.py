"""Each command, and what it shows on a terminal and in a pipe."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

import cmgate
from cmgate.cli.app import COMMANDS

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize(("gate", "code", "word"), [("pass", 0, "PASS"), ("fail", 1, "FAIL")])
def test_the_last_line_is_the_verdict(cli, folder, gate, code, word):
    done = cli("check", f"{gate}.yaml")
    assert (done.returncode, done.stderr) == (code, "")
    assert done.stdout.splitlines()[-1].startswith(f"{word} nightly:")
    # A command and the verdict stay on one line each, so that a log can be quoted.
    assert (
        max(len(line) for line in done.stdout.splitlines()[:-1] if "cmgate rows" not in line) <= 80
    )
    assert "\x1b" not in done.stdout


def test_a_log_ends_with_a_verdict_after_an_error_too(run):
    done = run("check", "pass.yaml", "absent.csv")
    assert done.returncode == 3
    assert done.stdout.startswith("ERROR nightly: exit 3")
    assert "absent.csv" in done.stderr


def test_audit_reads_standard_input(cli, folder):
    done = cli("audit", "-", "--format", "json", input=(folder / "table.csv").read_text())
    assert json.loads(done.stdout)["segments"][0]["metrics"]["recall"] == 0.75


def test_report_repeats_the_run_and_its_exit_code(run, folder):
    first = run("check", "fail.yaml", "--out", "result.json", "--out", "first.md")
    (folder / "table.csv").unlink()
    again = run("report", "result.json", "--out", "again.md")
    assert (again.returncode, again.stdout) == (1, first.stdout)
    assert (folder / "again.md").read_text() == (folder / "first.md").read_text()


@pytest.mark.parametrize("name", ["absent.json", "table.csv"])
def test_report_needs_a_result(run, name):
    done = run("report", name)
    assert done.returncode in (2, 3)
    assert name in done.stderr


def test_metrics_lists_the_registry_in_every_format(run):
    names = [metric["name"] for metric in json.loads(run("metrics", "--format", "json").stdout)]
    assert {"recall", "mcc", "roc_auc"} <= set(names)
    text, markdown = run("metrics").stdout, run("metrics", "--format", "markdown").stdout
    assert all(f"  {name}" in text and f"| {name} |" in markdown for name in names)
    assert "sensitivity" in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(("gate", "code"), [("gate.yaml", 0), ("strict.yaml", 1)])
def test_the_examples_follow_the_schema_and_do_as_they_say(run, gate, code):
    schema = json.loads(run("schema").stdout)
    jsonschema.validate(yaml.safe_load((CONFIGS / gate).read_text()), schema)
    done = run("check", CONFIGS / gate, "--format", "json")
    failed = [c["segment"] for c in json.loads(done.stdout)["checks"] if c["status"] == "fail"]
    assert (done.returncode, failed) == (code, [{"country": "BR", "device": "tablet"}] * code)


def test_the_example_table_is_what_its_script_writes(tmp_path):
    script = tmp_path / "make_predictions.py"
    script.write_bytes((CONFIGS / script.name).read_bytes())
    subprocess.run([sys.executable, script], check=True)
    assert (tmp_path / "predictions.csv").read_bytes() == (CONFIGS / "predictions.csv").read_bytes()


def test_version(run):
    assert run("--version").stdout == f"cmgate {cmgate.__version__}\n"


@pytest.mark.parametrize(("arguments", "words"), [([], "Usage:"), (["chek"], "mean 'check'")])
def test_no_command_is_no_pass(run, arguments, words):
    done = run(*arguments)
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.parametrize("command", [[], ["check"]], ids=str)
def test_help_imports_nothing_heavy(cli, command):
    done = cli(*command, "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & {"polars", "numpy", "pyarrow", "pydantic", "jinja2"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(run, command):
    done = run(command, "--help")
    assert done.returncode == 0
    assert f"  cmgate {command} " in done.stdout.replace("\n", " ")


@pytest.mark.parametrize(
    ("variables", "coloured"),
    [(["FORCE_COLOR"], True), (["FORCE_COLOR", "NO_COLOR"], False)],
)
def test_colour(run, monkeypatch, variables, coloured):
    for name in variables:
        monkeypatch.setenv(name, "1")
    assert ("\x1b[" in run("check", "fail.yaml").stdout) == coloured


def test_a_terminal_that_is_not_utf8(cli, folder):
    table = folder / "table.csv"
    table.write_text(table.read_text().replace("US", "日本"), encoding="utf-8")
    text = cli("check", "fail.yaml", env={"PYTHONIOENCODING": "ascii"})
    assert text.returncode == 1
    assert "\\u" not in text.stdout.replace("\\u65e5\\u672c", "")
    data = cli("check", "fail.yaml", "--format", "json", env={"PYTHONIOENCODING": "ascii"})
    assert {"country": "日本"} in [check["segment"] for check in json.loads(data.stdout)["checks"]]


def test_progress_shows_on_a_terminal_and_is_erased(folder):
    script = (
        "from cmgate.cli.progress import watched\n"
        "watched(lambda progress: (progress(50, 200), input()))"
    )
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdin=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(terminal)
        shown = b""
        while b"50 of 200 rows (25%)" not in shown:
            shown += os.read(screen, 1024)
        process.communicate(b"\n")
    while not shown.endswith(b"\r\x1b[K"):
        shown += os.read(screen, 1024)
    os.close(screen)
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("line", "offered"), [("cmgate au", ["audit"]), ("cmgate audit --lo", ["--logits"])]
)
def test_the_shell_completes_commands_and_flags(run, monkeypatch, line, offered):
    monkeypatch.setenv("_CMGATE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", line)
    monkeypatch.setenv("COMP_CWORD", str(line.count(" ")))
    done = run()
    assert (done.returncode, done.stdout.split()) == (0, offered)


@pytest.mark.parametrize("command", ["history", "report", "rows", "init"])
def test_a_typo_in_a_command_that_judges_nothing_touches_no_file(run, tmp_path, command):
    (tmp_path / "kept.json").write_text("kept")
    done = run(command, "--out", "kept.json", "--record", "runs", "--typo")
    assert done.returncode == 2
    assert (tmp_path / "kept.json").read_text() == "kept"
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("command", ["check", "report", "history"])
def test_an_address_in_the_place_of_a_file_loses_its_password(run, closed_port, command):
    done = run(command, f"http://user:hunter22@127.0.0.1:{closed_port}/x.json", "--format", "json")
    assert done.returncode in (2, 3)
    assert "hunter22" not in done.stdout + done.stderr
