"""A small stand-in for GitHub: a runner of composite steps, and the comments API on loopback."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

ROOT = Path(__file__).parents[2]
BOT = {"login": "github-actions[bot]", "type": "Bot"}


class Api(BaseHTTPRequestHandler):
    def answer(self):
        server, url = self.server, urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        route = f"{self.command} {url.path.removeprefix('/repos/team/model/issues')}"
        if self.headers["Authorization"] != "Bearer test-token":
            return 401, {}
        if route == "GET /user":
            return (403, {}) if server.user == BOT else (200, server.user)
        if route == "GET /7/comments":
            page, size = (int(parse_qs(url.query)[key][0]) for key in ("page", "per_page"))
            return 200, server.comments[(page - 1) * size : page * size]
        if server.read_only or len(sent["body"]) > 65_536:
            return 403 if server.read_only else 422, {}
        if route == "POST /7/comments":
            server.comments.append({"id": len(server.comments), "user": server.user} | sent)
            return 201, {}
        server.comments[int(route.removeprefix("PATCH /comments/"))].update(sent)
        return 200, {}

    def do_GET(self):
        status, content = self.answer()
        headers = {}
        if self.server.outages and self.server.outages[0][0] == self.command:
            _, status, headers = self.server.outages.pop(0)  # though the request took effect
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.comments, server.user, server.read_only = [], BOT, False
        server.outages = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def action():
    return yaml.safe_load((ROOT / "action.yml").read_text())


@pytest.fixture(scope="session")
def offline_pip():
    """pip builds and installs cmgate alone, and finds the libraries where these tests do."""
    return {
        "PYTHONPATH": sysconfig.get_path("purelib"),
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_IGNORE_INSTALLED": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one as "build isolation"
    }


@pytest.fixture
def run_action(action, api, offline_pip, tmp_path):
    """Run the steps in `tmp_path`. `ready` holds the outputs of steps to take as done."""
    (tmp_path / "temp").mkdir()
    event = tmp_path / "event.json"
    event.write_text(json.dumps({"pull_request": {"number": 7, "head": {"sha": "abc1234"}}}))
    runner = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": ROOT,
        "GITHUB_API_URL": f"http://127.0.0.1:{api.server_port}",
        "GITHUB_EVENT_PATH": event,
        "GITHUB_OUTPUT": tmp_path / "output",
        "GITHUB_REPOSITORY": "team/model",
        "GITHUB_RUN_ID": "42",
        "GITHUB_SERVER_URL": "https://example.com",
        "GITHUB_STEP_SUMMARY": tmp_path / "summary.md",
        "GITHUB_WORKSPACE": tmp_path,
        "RUNNER_OS": "Linux",
        "RUNNER_TEMP": tmp_path / "temp",
        "no_proxy": "127.0.0.1",
    }

    def run(inputs, ready=None):
        done = {"install": {"python": sys.executable}} if ready is None else ready
        done = {"python": {"python-path": sys.executable}} | done
        known = {f"steps.{s}.outputs.{k}": v for s, each in done.items() for k, v in each.items()}
        known["github.token"] = "test-token"

        def filled(text):
            def value(match):
                terms = match[1].split(" || ")
                values = (term.strip("'") if "'" in term else known.get(term) for term in terms)
                return next(filter(None, values), "")

            return re.sub(r"\$\{\{ (.*?) }}", value, text)

        assert set(inputs) <= set(action["inputs"])
        for name, declared in action["inputs"].items():
            known[f"inputs.{name}"] = str(inputs.get(name) or filled(declared.get("default", "")))
        code, log = 0, ""
        for step in action["runs"]["steps"]:
            if "if" in step:
                assert step["if"] == "${{ always() && inputs.comment == 'true' }}"
            wanted = known["inputs.comment"] == "true" if "if" in step else code == 0
            if step["id"] in done or not wanted:
                continue
            runner["GITHUB_OUTPUT"].write_text("")
            variables = {name: filled(value) for name, value in step["env"].items()}
            process = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=tmp_path / filled(step.get("working-directory", ".")),
                env=os.environ | offline_pip | runner | variables,
                capture_output=True,
                text=True,
            )
            code, log = code or process.returncode, log + process.stdout + process.stderr
            for line in runner["GITHUB_OUTPUT"].read_text().splitlines():
                name, value = line.split("=", 1)
                known[f"steps.{step['id']}.outputs.{name}"] = value
        return code, {name: filled(o["value"]) for name, o in action["outputs"].items()}, log

    return run
