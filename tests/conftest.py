"""Fixtures for all tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
NO_PUBLIC_DATA = "the public tables are not in ../shared/data, beside the checkout"
# What a CI service or a developer's shell sets, and that changes what cmgate prints.
AMBIENT = ("GITHUB_", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "CMGATE_DEBUG", "CMGATE_NOTIFY")

# Cleared on import, so that fixtures of every scope, and the processes they start, go without.
for name in [name for name in os.environ if name.startswith(AMBIENT)]:
    del os.environ[name]
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"  # any Spark that a test starts stays on loopback


@pytest.fixture(scope="session")
def public_data():
    """The folder of public prediction tables, which are not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(NO_PUBLIC_DATA)
    return folder


@pytest.fixture
def cli(tmp_path):
    """`cli("audit", path)` runs the real command in `tmp_path`, and returns a CompletedProcess.

    `env` adds variables; other keywords, such as `input` and `cwd`, go to `subprocess.run`.
    """

    def run(*arguments, env=None, **keywords):
        defaults = {
            "cwd": tmp_path,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "timeout": 300,
        }
        if "input" not in keywords:
            defaults["stdin"] = subprocess.DEVNULL
        command = [sys.executable, "-m", "cmgate", *map(str, arguments)]
        return subprocess.run(command, env=os.environ | (env or {}), **defaults | keywords)

    return run


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test was skipped")
    parser.addoption(
        "--without-public-data",
        action="store_true",
        help="with --no-skips, still allow the tests of the public tables to be skipped",
    )


def pytest_runtest_setup(item):
    has_java = shutil.which("java") or os.environ.get("JAVA_HOME")
    if item.get_closest_marker("spark") and not has_java:
        pytest.skip("Spark tests need Java")


def skipped(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    reasons = [str(r.longrepr) for r in reporter.stats.get("skipped", [])] if reporter else []
    excused = config.getoption("without_public_data")
    return [reason for reason in reasons if not (excused and NO_PUBLIC_DATA in reason)]


def pytest_sessionfinish(session):
    if session.config.getoption("no_skips") and skipped(session.config):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    reasons = skipped(config)
    if any("Java" in reason for reason in reasons):
        message = (
            "The Spark tests were SKIPPED for lack of Java. Install Java 17 or 21 to run them."
        )
        terminalreporter.write_line(message, yellow=True, bold=True)
    if reasons and config.getoption("no_skips"):
        terminalreporter.write_line("Failing, because --no-skips allows no skipped test.", red=True)
