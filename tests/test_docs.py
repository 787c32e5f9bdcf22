"""The manual is true: its commands run, its gates load, its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from cmgate.gate.load import load_gate
from docs.generate import pages

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Installing and the benchmarks have tests of their own, and Spark's pages need a cluster.
NOT_RUN = re.compile(
    r"^(make|pip|git clone|python -m benchmarks\S*|spark-submit) |--engine spark", re.M
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def with_blocks(language):
    return pytest.mark.parametrize(
        "page", [p for p in PAGES if blocks(p, language)], ids=lambda p: p.name
    )


@pytest.fixture
def run(tmp_path):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@with_blocks("sh")
def test_commands_run(page, run):
    for script in blocks(page, "sh"):
        lines = [
            line.replace(".venv/bin/", "")
            for line in script.splitlines()
            if not NOT_RUN.search(line)
        ]
        # A line that is meant to fail says so in its comment.
        lines = [
            re.sub(r"^(.*?) +# .*exit (\d).*", r"if \1; then false; else [ $? = \2 ]; fi", line)
            for line in lines
        ]
        run("bash", "-e", "-c", "\n".join(lines))


@with_blocks("python")
def test_python_runs(page, run):
    for script in blocks(page, "python"):
        compile(script, page.name, "exec")
        if "configs/" in script:
            run(sys.executable, "-c", script)


@with_blocks("yaml")
def test_gates_load(page):
    minimal = {
        "columns": {"label": "y", "prediction": "p"},
        "checks": [{"metric": "rows", "min": 1}],
    }
    for text in blocks(page, "yaml"):
        assert load_gate(minimal | YAML(typ="safe").load(text), judging=True).checks


@with_blocks("yml")
def test_other_yaml_parses(page):
    assert all(YAML(typ="safe").load(text) for text in blocks(page, "yml"))


def test_links_lead_somewhere():
    links = [
        (page, to)
        for page in PAGES
        for to in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    ]
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []
    listed = {(page.parent / to).resolve() for page, to in links if page == PAGES[0]}
    assert set(PAGES[1:]) <= listed


def test_the_reference_is_current():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "run `make docs`"
