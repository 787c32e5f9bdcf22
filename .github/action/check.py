"""Run `cmgate check` with the action's inputs, and set the action's outputs."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

OUTPUTS = {"json": "json", "md": "markdown", "html": "html", "xml": "junit"}


def arguments(reports: list[Path]) -> list[str]:
    flags = [f"--out={report}" for report in reports] + shlex.split(os.environ["INPUT_ARGS"])
    if baseline := os.environ["INPUT_BASELINE"].strip():
        flags.append(f"--baseline={baseline}")
    data = filter(None, map(str.strip, os.environ["INPUT_DATA"].splitlines()))
    return ["check", *flags, "--", os.environ["INPUT_CONFIG"].strip(), *data]


def main() -> int:
    directory = Path(tempfile.mkdtemp(prefix="cmgate-", dir=os.environ["RUNNER_TEMP"]))
    endings = ["json", "md", *os.environ["INPUT_REPORTS"].replace(",", " ").split()]
    reports = {e.lstrip("."): directory / f"report.{e.lstrip('.')}" for e in endings}
    try:
        # -P keeps the repository's own modules from standing in for cmgate's libraries.
        command = [sys.executable, "-P", "-m", "cmgate", *arguments([*reports.values()])]
    except ValueError as error:
        print(f"::error title=cmgate::The args input cannot be split into words: {error}.")
        code = 2
    else:
        code = subprocess.run(command, stdin=subprocess.DEVNULL).returncode

    if code in (0, 1) and reports["json"].exists():
        status = json.loads(reports["json"].read_bytes())["status"]
    else:  # which includes a run that was killed, or that `--help` kept from judging anything
        status, code = "error", code if code in (2, 3) else 4
    outputs = {"status": status, "exit-code": code, "directory": directory}
    outputs |= {OUTPUTS[e]: path for e, path in reports.items() if e in OUTPUTS and path.exists()}
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
        file.writelines(f"{name}={value}\n" for name, value in outputs.items())
    return code


if __name__ == "__main__":
    sys.exit(main())
