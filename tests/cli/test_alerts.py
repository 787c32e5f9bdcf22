"""--notify, against a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

TOKEN = "T0ps3cretPath"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.alerts.append(alert["message"])
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("CMGATE_NOTIFY", raising=False)
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.alerts, server.status = [], 200
        server.url = f"json://127.0.0.1:{server.server_port}/{TOKEN}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def night(run, hook):
    """Record a run in which these countries fail, and say whether it sent an alert."""
    days = iter(range(1, 29))

    def night(*failing, data="night.csv"):
        rows = [f"1,{int(c not in failing)},{c}\n0,1,{c}\n0,0,{c}\n" for c in ("NO", "US")]
        more = "1,1,SE\n" * 20
        Path("night.csv").write_text("label,prediction,country\n" + "".join(rows) + more)
        sent = len(hook.alerts)
        flags = ("--as-of", f"2027-01-{next(days):02}", "--record", "runs", "--notify", hook.url)
        run("check", "fail.yaml", data, *flags)
        return len(hook.alerts) > sent

    return night


def test_an_alert_names_the_gate_time_segment_value_limit_and_runbook(run, hook):
    done = run("check", "fail.yaml", "--as-of", "2027-01-02", "--notify", hook.url)
    (alert,) = hook.alerts
    assert (done.returncode, done.stderr) == (1, "")
    for words in ("FAIL nightly", "2027-01-02", "country=US", "0.500", "min 0.7", "/runbook"):
        assert words in alert


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        (["check", "pass.yaml"], 0),
        (["check", "pass.yaml", "absent.csv"], 1),
        (["check", "pass.yaml", "--typo"], 1),
        (["check", "absent.yaml"], 1),
        (["audit", "absent.csv"], 0),
    ],
)
def test_the_variable_alerts_on_the_errors_of_check(run, hook, monkeypatch, arguments, sent):
    monkeypatch.setenv("CMGATE_NOTIFY", hook.url)
    run(*arguments)
    assert [alert[:5] for alert in hook.alerts] == ["ERROR"] * sent


def test_with_a_history_only_changes_are_sent(night, hook):
    sent = [night(), night("NO"), night("NO"), night("NO", "US"), night("US"), night(), night()]
    assert sent == [False, True, False, True, True, True, False]
    assert hook.alerts[-1].startswith("RECOVERED nightly")
    assert [night(data="absent.csv"), night(data="absent.csv"), night()] == [True, False, True]


def test_a_lost_alert_is_sent_by_the_next_run(night, hook, run):
    hook.status = 500
    assert not night("NO")
    hook.status = 200
    assert [night("NO"), night("NO")] == [True, False]
    (gate,) = json.loads(run("history", "runs", "--format", "json").stdout)["gates"]
    assert gate["checks"][0]["judged"] == 3


@pytest.mark.parametrize("trouble", ["refused", "down", "no address"])
def test_an_alert_that_fails_is_reported_without_its_address(run, hook, closed_port, trouble):
    hook.status = 500
    url = {
        "refused": hook.url,
        "down": f"json://127.0.0.1:{closed_port}/{TOKEN}",
        "no address": f"unknown://{TOKEN}",
    }[trouble]
    done = run("check", "fail.yaml", "--notify", url, "--out", "r.json", "--out", "r.html")
    assert done.returncode == 1
    assert "The alert was not sent" in done.stderr
    reports = Path("r.json").read_text() + Path("r.html").read_text()
    assert TOKEN not in done.stdout + done.stderr + reports


def test_a_wrong_address_is_reported_before_the_first_failure(run):
    done = run("check", "pass.yaml", "--notify", "unknown://x")
    assert (done.returncode, "not an Apprise URL" in done.stderr) == (0, True)


def test_a_mistyped_command_does_not_show_the_address(run, hook):
    done = run("check", "pass.yaml", "--label", "--notify", hook.url, "--format", "json")
    assert done.returncode in (2, 3)
    assert TOKEN not in done.stdout + done.stderr


def test_values_ping_nobody_and_cells_stay_home(run, hook):
    table = Path("table.csv").read_text()
    Path("table.csv").write_text(table.replace("US", "<!channel> @everyone"))
    run("check", "fail.yaml", "--notify", hook.url)
    Path("table.csv").write_text(table + "1,0,US,private note\n")
    run("check", "fail.yaml", "--notify", hook.url)
    assert len(hook.alerts) == 2
    assert not any(word in "".join(hook.alerts) for word in ("<!channel>", "@everyone", "private"))


def test_a_table_in_the_place_of_the_address_is_not_left_out(run):
    Path("january.csv").write_text("label,prediction,country\n1,0,NO\n")
    done = run("check", "fail.yaml", "--notify", "january.csv")
    assert done.returncode == 2
    assert "january.csv is a file or folder" in done.stderr
