import socket
import subprocess
import sys

import pytest

# Recall is 3/4 overall, 2/2 in NO and 1/2 in US.
TABLE = "label,prediction,country\n1,1,NO\n1,1,NO\n0,0,NO\n1,1,US\n1,0,US\n0,0,US\n0,1,US\n"
GATE = """\
name: nightly
runbook: https://example.com/runbook
data: table.csv
columns: {label: label, prediction: prediction}
checks:
  - {metric: recall, min: 0.7}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with table.csv and the gates pass.yaml and fail.yaml."""
    (tmp_path / "table.csv").write_text(TABLE)
    (tmp_path / "pass.yaml").write_text(GATE)
    (tmp_path / "fail.yaml").write_text(GATE + "  - {metric: recall, by: country, min: 0.7}\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(folder, capsys):
    """Like `cli`, but in this process, which saves the imports."""
    from cmgate.cli import app

    def run(*arguments):
        code = app.run(list(map(str, arguments)))
        return subprocess.CompletedProcess(arguments, code, *capsys.readouterr())

    return run


@pytest.fixture
def closed_port():
    """A loopback port that this test holds, and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def start(folder):
    """Start the command with `cmgate.check` replaced by a function with this body."""
    started = []

    def start(body, *arguments):
        script = f"import cmgate.cli\ndef check(*_, **__): {body}\n"
        script += "cmgate.check = check\ncmgate.cli.main()"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-c", script, *arguments]
        started.append(subprocess.Popen(command, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
