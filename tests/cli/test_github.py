"""What `check` does by itself on GitHub Actions."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import pytest


@pytest.fixture(autouse=True)
def on_github(folder, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(folder.parent))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")


def commands(done):
    """Every workflow command in both streams, read as the runner reads them."""
    log = done.stdout + done.stderr
    assert "##[" not in log
    found = []
    for line in filter(lambda line: line.strip().startswith("::"), log.splitlines()):
        level, properties, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
        pairs = (pair.split("=", 1) for pair in properties.split(","))
        found.append({k: unquote(v) for k, v in pairs} | {"level": level, "text": unquote(message)})
    return found


def test_a_failure_points_at_its_check(run, folder):
    done = run("check", "fail.yaml", "--format", "json")
    assert json.loads(done.stdout)["status"] == "fail"
    (annotation,) = commands(done)
    assert annotation["level"] == "error"
    assert (annotation["file"], annotation["line"]) == (f"{folder.name}/fail.yaml", "7")
    for words in ("country=US", "0.5", "0.7", "https://example.com/runbook"):
        assert words in annotation["text"]


def test_summaries_add_up(run):
    assert commands(run("check", "pass.yaml")) == []
    markdown = run("check", "fail.yaml", "--format", "markdown").stdout
    summary = Path("summary.md").read_text()
    assert "PASS" in summary.removesuffix(markdown)
    assert summary.endswith(markdown)


def test_a_summary_is_never_pushed_past_its_limit(run):
    Path("summary.md").write_text("x" * (2**20 - 10))
    assert run("check", "pass.yaml").returncode == 0
    assert Path("summary.md").stat().st_size <= 2**20


def test_a_wrong_gate_is_annotated_at_its_line(run):
    Path("wrong.yaml").write_text(Path("pass.yaml").read_text().replace("recall", "recal"))
    (annotation,) = commands(run("check", "wrong.yaml"))
    assert annotation["line"] == "6"
    assert "ERROR" in Path("summary.md").read_text()


def test_the_tenth_annotation_counts_the_rest(run):
    checks = "".join(f"  - {{metric: recall, min: 0.9, name: c{n}}}\n" for n in range(14))
    Path("many.yaml").write_text(Path("pass.yaml").read_text() + checks)
    found = commands(run("check", "many.yaml"))
    assert len(found) == 10
    assert found[-1]["text"].startswith("5 more errors")


def test_values_cannot_form_commands(run):
    hostile = "a\n::stop-commands::x\r%0A::notice::y ##[group]"
    pl.read_csv("table.csv").with_columns(country=pl.lit(hostile)).write_parquet("hostile.parquet")
    check = "  - {metric: recall, by: country, min: 0.9, name: 'a,file=b::c'}\n"
    Path("hostile.yaml").write_text(Path("pass.yaml").read_text() + check)
    (annotation,) = commands(run("check", "hostile.yaml", "hostile.parquet"))
    assert annotation["title"] == "a,file=b::c (fail)"
    assert annotation["file"].endswith("hostile.yaml")
    assert "%0A" in annotation["text"]


def test_audit_judges_nothing(run):
    assert commands(run("audit", "table.csv")) == []
    assert not Path("summary.md").exists()


@pytest.mark.parametrize(
    "command",
    [
        "check pass.yaml",
        "check pass.yaml --format json",
        "rows table.csv --cell fn",
        "init table.csv",
    ],
)
def test_the_log_quotes_cells_only_on_request(run, command):
    Path("table.csv").write_text(Path("table.csv").read_text() + "1,0,US,private note\n")
    hidden = run(*command.split())
    summary = Path("summary.md").read_text() if "check" in command else ""
    assert hidden.returncode == 3
    assert "private note" not in hidden.stdout + hidden.stderr + summary
    assert "private note" in run(*command.split(), "--show-values").stderr


def test_a_history_does_not_quote_the_cells_in_a_recorded_error(run):
    Path("table.csv").write_text(Path("table.csv").read_text() + "1,0,US,private note\n")
    run("check", "pass.yaml", "--record", "runs")
    for format_name in ("text", "json"):
        assert "private" not in run("history", "runs", "--format", format_name).stdout
    assert "private" in run("history", "runs", "--show-values").stdout
