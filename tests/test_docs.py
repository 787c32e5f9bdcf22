"""The manual is true: its commands run and print what it shows, its gates load, its links lead
somewhere.

A page's blocks run in order, in a folder with a copy of configs/. A block whose first line is a
comment such as `# gate.yaml` is saved under that name. An `output` block holds lines that the last
`sh` block printed, with `...` for those left out.
"""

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
    r"^(make|source|pip|git clone|python -m benchmarks\S*|spark-submit) |--engine spark", re.M
)
FILE_NAME = re.compile(r"# ([\w-]+\.(?:yaml|py))\n")


def all_blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def blocks(page, language):
    return [text for kind, text in all_blocks(page) if kind == language]


def with_blocks(*languages):
    having = [page for page in PAGES if any(blocks(page, kind) for kind in languages)]
    return pytest.mark.parametrize("page", having, ids=lambda page: page.name)


@pytest.fixture
def run(tmp_path):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GITHUB_ACTIONS": "", "PYTHONIOENCODING": "utf-8"}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def as_script(block):
    lines = [
        line.replace(".venv/bin/", "") for line in block.splitlines() if not NOT_RUN.search(line)
    ]
    # A line that is meant to fail says so in its comment.
    failing = r"^(.*?) +# .*exit (\d).*", r"if \1; then false; else [ $? = \2 ]; fi"
    return "\n".join(re.sub(*failing, line) for line in lines)


def words(text):
    return " ".join(text.split())


@with_blocks("sh", "python")
def test_examples_run(page, run, tmp_path):
    printed = ""
    for language, text in all_blocks(page):
        if name := FILE_NAME.match(text):
            (tmp_path / name[1]).write_text(text, "utf-8")
        elif language == "sh":
            printed = run("bash", "-e", "-c", as_script(text))
        elif language == "python":
            compile(text, page.name, "exec")
            if not re.search("airflow|spark", text):
                run(sys.executable, "-c", text)
        elif language == "output":
            for excerpt in re.split(r"^\.\.\.$", text, flags=re.M):
                assert words(excerpt) in words(printed), f"{excerpt}\nis not in\n{printed}"


@with_blocks("yaml")
def test_gates_load(page):
    """Those that a page saves are run instead."""
    minimal = {
        "columns": {"label": "y", "prediction": "p"},
        "checks": [{"metric": "rows", "min": 1}],
    }
    for text in blocks(page, "yaml"):
        if not FILE_NAME.match(text):
            assert load_gate(minimal | YAML(typ="safe").load(text), judging=True).checks


@with_blocks("yml")
def test_other_yaml_parses(page):
    assert all(YAML(typ="safe").load(text) for text in blocks(page, "yml"))


def links(page):
    """Each link within the project, as its file and its heading."""
    for to in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        path, _, heading = to.partition("#")
        yield (page.parent / path).resolve() if path else page, heading


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = [
        f"{page.name}: {file.name}#{heading}"
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for file, heading in links(page)
        if not file.exists() or (heading and heading not in anchors(file))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_the_reference_is_current():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "run `make docs`"
