"""The reference page of the command line, made from its own --help."""

import os
import subprocess
import sys

from cmgate.cli.app import COMMANDS

# Typer reads its width and colours from the environment once, so help is printed by a new process.
_PRINT_ALL = """
from cmgate.cli.app import COMMANDS, run
for words in ([], *([name] for name in COMMANDS)):
    run([*words, "--help"])
    print("\\f")
"""
_STYLING = ("GITHUB_ACTIONS", "FORCE_COLOR", "PY_COLORS", "TYPER_USE_RICH", "TTY_COMPATIBLE")


def cli_page():
    environment = {name: value for name, value in os.environ.items() if name not in _STYLING}
    printed = subprocess.check_output(
        [sys.executable, "-c", _PRINT_ALL],
        env=environment | {"TERMINAL_WIDTH": "100", "PYTHONIOENCODING": "utf-8"},
        encoding="utf-8",
    )
    titles = ["# The command line", *(f"## cmgate {name}" for name in COMMANDS)]
    sections = []
    for title, text in zip(titles, printed.split("\f")[:-1], strict=True):
        lines = "\n".join(line.rstrip() for line in text.splitlines()).strip("\n")
        sections.append(f"{title}\n\n```text\n{lines}\n```\n")
    return "\n".join(sections)
