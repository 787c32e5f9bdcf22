"""A run that breaks is never exit 0 or 1, and never leaves a green report."""

import json
import os
import resource
import signal
from pathlib import Path

import pytest

from cmgate.reports import ENDINGS

OUT = ("--out", "result.json")


@pytest.fixture(autouse=True)
def green(run):
    assert run("check", "pass.yaml", *OUT).returncode == 0
    assert saved()["status"] == "pass"


def saved(name="result.json"):
    return json.loads(Path(name).read_text())


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["check", "pass.yaml", "--no-such-flag"], 2),
        (["check", "pass.yaml", "--cutoff", "high"], 2),
        (["chek", "pass.yaml"], 2),
        (["check"], 2),
        (["check", "absent.yaml"], 2),
        (["check", "broken.yaml"], 2),
        (["check", "pass.yaml", "--out", "report.txt"], 2),
        (["check", "pass.yaml", "--out", "s3://bucket/report.json"], 2),
        (["check", "pass.yaml", "--out", "table.csv"], 2),
        (["check", "pass.yaml", "absent.csv"], 3),
        (["check", "pass.yaml", "--label", "absent"], 3),
        (["check", "pass.yaml", "--out", "table.csv/report.md"], 4),
        (["check", "pass.yaml", "--record", "table.csv"], 4),
    ],
)
def test_an_error_is_the_result_everywhere(run, arguments, code):
    Path("broken.yaml").write_text("checks: [")
    done = run(*arguments, "--out=result.json", "--format", "json")
    assert done.returncode == code
    assert json.loads(done.stdout) == saved()
    assert (saved()["status"], saved()["error"]["code"]) == ("error", code)
    assert saved()["error"]["message"].splitlines()[0] in done.stderr


def test_every_format_shows_the_error(run):
    flags = [f"--out=new/folder/report{ending}" for ending in ENDINGS]
    assert run("check", "pass.yaml", *flags).returncode == 0
    before = {path: path.read_bytes() for path in Path("new/folder").iterdir()}
    assert len(before) == len(ENDINGS)
    assert run("check", "pass.yaml", "absent.csv", *flags).returncode == 3
    assert all(path.read_bytes() != content for path, content in before.items())
    assert 'cmgate_passed{gate="nightly"} 0' in Path("new/folder/report.prom").read_text()


def test_errors_are_recorded_under_their_gate(run):
    run("check", "pass.yaml", "--record", "runs")
    run("check", "pass.yaml", "absent.csv", "--record", "runs", "--as-of", "2020-02-03")
    run("check", "pass.yaml", "--typo", "--record", "runs")
    runs = sorted((each["name"], each["status"]) for each in map(saved, Path("runs").iterdir()))
    assert runs == [("nightly", "error"), ("nightly", "error"), ("nightly", "pass")]
    assert "2020-02-03T00:00:00Z" in [
        saved(path)["run"]["as_of"] for path in Path("runs").iterdir()
    ]


@pytest.mark.parametrize(
    "body",
    [
        "1 / 0",
        "raise SystemExit(0)",
        "raise EOFError",
        "raise MemoryError",
        "import polars; raise polars.exceptions.PanicException('boom')",
    ],
)
def test_a_crash(start, body):
    process = start(body, "check", "pass.yaml", *OUT)
    _, errors = process.communicate()
    assert (process.returncode, saved()["status"]) == (4, "error")
    assert errors.startswith("Error: ")
    assert "Traceback" not in errors


@pytest.mark.parametrize("debug", ["", "1"])
def test_an_unexpected_message_is_inert_and_holds_no_credentials(start, monkeypatch, debug):
    monkeypatch.setenv("CMGATE_DEBUG", debug)
    body = r"raise ValueError('s3://me:hunter22@bucket/a \x1b[2J\n::error::x ##[group]')"
    output, errors = start(body, "check", "pass.yaml", *OUT).communicate()
    assert ("Traceback" in errors) == bool(debug)
    assert "hunter22" not in output + errors + str(saved())
    assert not any(danger in output + errors for danger in ("\x1b", "\n::", "##["))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_native_work(start, stop):
    body = (
        "import hashlib, tempfile; spool = tempfile.TemporaryDirectory(dir='.'); "
        "print(spool.name, flush=True); hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)"
    )
    process = start(body, "check", "pass.yaml", *OUT)
    spool = Path(process.stdout.readline().strip())
    assert spool.is_dir()
    process.send_signal(stop)
    _, errors = process.communicate(timeout=60)
    if stop == signal.SIGKILL:
        assert not Path("result.json").exists()
    else:
        assert (process.returncode, saved()["status"]) == (4, "error")
        assert errors == f"Error: Stopped by {stop.name} before the run was complete.\n"
        assert not spool.exists()


def test_ctrl_c_in_polars_leaves_it_able_to_report(start):
    body = (
        "import polars as pl, time; "
        "pl.LazyFrame({'a': [1]}).map_batches(lambda _: (print(flush=True), time.sleep(600)))"
        ".collect()"
    )
    process = start(body, "check", "pass.yaml", *OUT, "--out", "table.prom")
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1].count("Error") == 1
    assert (process.returncode, saved()["status"]) == (4, "error")
    assert Path("table.prom").exists()


@pytest.mark.parametrize("arguments", [["check", "pass.yaml", *OUT], ["--help"], ["metrics"]])
def test_a_closed_pipe(cli, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = cli(*arguments, stdout=writer)
    os.close(writer)
    assert done.returncode == 4
    assert len(done.stderr.splitlines()) == 1
    assert saved()["status"] == ("error" if "check" in arguments else "pass")


def test_a_disk_that_fills_in_the_middle_of_a_report(cli, folder):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    before = set(folder.iterdir())
    done = cli("check", "pass.yaml", "--out", "report.html", *OUT, preexec_fn=limit_files)
    assert (done.returncode, saved()["status"]) == (4, "error")
    assert "Cannot write report.html" in done.stderr
    assert set(folder.iterdir()) == before


def test_a_link_is_written_through(run):
    Path("latest.json").symlink_to("result.json")
    run("check", "fail.yaml", "--out", "latest.json")
    assert Path("latest.json").is_symlink()
    assert saved()["status"] == "fail"


def test_a_pipe_is_not_replaced(run):
    os.mkfifo("pipe.md")
    with open(os.open("pipe.md", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert run("check", "pass.yaml", "--out", "pipe.md").returncode == 0
        assert b"PASS" in pipe.read()


def test_other_users_can_read_a_report(folder):
    assert Path("result.json").stat().st_mode == Path("table.csv").stat().st_mode
