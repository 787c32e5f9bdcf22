"""The composite action, step by step."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
GATE, STRICT = ROOT / "configs/gate.yaml", ROOT / "configs/strict.yaml"


@pytest.fixture
def comment(run_action, tmp_path):
    """Run the last step alone, with this report."""

    def comment(report, **inputs):
        (tmp_path / "report.md").write_text(report)
        ready = {"install": {}, "check": {"markdown": str(tmp_path / "report.md")}}
        code, _, log = run_action({"config": "gate.yaml", "comment": "true"} | inputs, ready)
        assert code == 0
        return log

    return comment


def test_it_installs_runs_and_comments(run_action, api, tmp_path):
    code, outputs, log = run_action({"config": STRICT, "comment": "true"}, ready={})
    assert (code, outputs["status"], outputs["exit-code"]) == (1, "fail", "1"), log
    reports = {Path(outputs[name]) for name in ("json", "markdown", "html", "junit")}
    assert reports == set(Path(outputs["directory"]).iterdir())
    assert "::error file=" in log
    assert "FAIL" in (tmp_path / "summary.md").read_text()
    (comment,) = api.comments
    assert Path(outputs["markdown"]).read_text() in comment["body"]
    assert "abc1234" in comment["body"]


def test_inputs_stay_text(run_action, api, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/typer.py").write_text("raise SystemExit(0)")
    names = ["$(touch ran) 1.csv", "--2.csv"]
    for name in names:
        shutil.copy(ROOT / "configs/predictions.csv", tmp_path / "model" / name)
    inputs = {
        "config": GATE,
        "data": "\n".join(names) + "\n",
        "args": "--where \"country <> '`touch ran`'\"",
        "reports": "prom",
        "working-directory": "model",
    }
    code, outputs, log = run_action(inputs)
    assert (code, outputs["status"], outputs["html"]) == (0, "pass", ""), log
    assert json.loads(Path(outputs["json"]).read_text())["rows"]["evaluated"] == 8000
    assert not list(tmp_path.rglob("ran"))
    assert api.comments == []


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [({"baseline": "absent.csv"}, 3), ({"args": "'"}, 2), ({"args": "--help"}, 4)],
)
def test_no_verdict_replaces_a_green_comment(run_action, comment, api, inputs, expected):
    comment("PASS", config=GATE)
    code, outputs, _ = run_action({"config": GATE, "comment": "true"} | inputs)
    assert (code, outputs["status"]) == (expected, "error")
    (only,) = api.comments
    assert "ERROR" in only["body"]


@pytest.mark.parametrize("user", [None, {"login": "release-account", "type": "User"}])
def test_it_edits_its_own_comment_however_long_the_thread(comment, api, user):
    api.user = user or api.user
    comment("first")
    own = api.comments.pop()
    stranger = {"user": {"login": "stranger", "type": "User"}, "body": own["body"]}
    api.comments += [stranger | {"id": n} for n in range(150)] + [own | {"id": 150}]
    comment("second")
    assert ["second" in each["body"] for each in api.comments] == [False] * 150 + [True]


def test_each_gate_has_its_own_comment(comment, api):
    comment("a")
    comment("b", config="other.yaml")
    comment("c", **{"comment-key": "eu"})
    assert len(api.comments) == 3


def test_a_long_report_is_cut_to_fit(comment, api):
    comment("a line\n" * 20_000)
    assert len(api.comments[0]["body"]) > 65_000


def test_a_fork_gets_a_warning(comment, api):
    api.read_only = True
    log = comment("report")
    assert log.startswith("::warning")
    assert "test-token" not in log


@pytest.mark.parametrize(
    "outage",
    [("GET", 502, {}), ("GET", 429, {"Retry-After": "0"}), ("GET", 403, {"Retry-After": "0"})],
)
def test_a_short_outage_does_not_leave_an_earlier_pass(comment, api, outage):
    comment("PASS")
    api.outages = [outage]
    assert comment("FAIL") == ""
    (only,) = api.comments
    assert "FAIL" in only["body"]


def test_a_post_that_seemed_to_fail_is_not_repeated(comment, api):
    api.outages = [("POST", 502, {"Retry-After": "0"})]
    comment("FAIL")
    assert len(api.comments) == 1


def test_a_long_outage_gets_a_warning(comment, api):
    api.outages = [("GET", 429, {"Retry-After": "3600"})]
    assert "may show an earlier verdict" in comment("FAIL")


def test_python_finds_its_library_outside_the_hosted_tool_cache(run_action, api, tmp_path):
    python = tmp_path / "cache/x64/bin/python"
    python.parent.mkdir(parents=True)
    needs_library = f'[ "${{LD_LIBRARY_PATH%%:*}}" = {tmp_path}/cache/x64/lib ] || exit 127'
    python.write_text(f'#!/bin/sh\n{needs_library}\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    ready = {"python": {"python-path": str(python)}, "install": {"python": str(python)}}
    code, outputs, log = run_action({"config": GATE, "comment": "true"}, ready)
    assert (code, outputs["status"], len(api.comments)) == (0, "pass", 1), log


def test_the_example_scores_the_first_parent_in_an_environment_of_its_own(tmp_path):
    """`python` is a stand-in that copies itself into a venv, and logs what each script run sees."""
    workflow = yaml.safe_load((ROOT / ".github/examples/pull-request.yml").read_text())
    python = tmp_path / "python"
    python.write_text(
        '#!/bin/sh\ncase "$1 $2" in\n"-m venv") mkdir -p "$3/bin"; cp "$0" "$3/bin";;\n'
        'predict.py*) echo "$(cat model) $0" > "$2";;\nesac\n'
    )
    python.chmod(0o755)
    merged = """
        git init -q -b main repo; cd repo; git config user.name test; git config user.email t@t.test
        echo old > model; git add model; git commit -qm old; git branch change
        echo main > model; git commit -qam main
        git switch -q change; echo change > model; git commit -qam change
        git switch -q --detach main; git merge -q -X theirs -m merge change
    """
    steps = [f"({step['run']})" for step in workflow["jobs"]["gate"]["steps"] if "run" in step]
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "RUNNER_TEMP": str(tmp_path)}
    script = "\n".join([merged, *steps])
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, check=True)
    main, candidate = (
        (tmp_path / f"{n}.parquet").read_text().split() for n in ("main", "candidate")
    )
    assert (main[0], candidate[0]) == ("main", "change")
    assert main[1] != candidate[1]


def test_a_push_gets_no_comment(comment, api, tmp_path):
    (tmp_path / "event.json").write_text("{}")
    comment("report")
    assert api.comments == []


def test_the_manual_lists_every_input_and_output(action):
    page = (ROOT / "docs/github-actions.md").read_text()
    assert [name for name in action["inputs"] | action["outputs"] if f"`{name}`" not in page] == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint(action, tmp_path):
    """actionlint reads an action's steps only in a workflow, and its inputs only if it is local."""
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    outputs = {name: output["value"] for name, output in action["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": action["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    example = (ROOT / ".github/examples/pull-request.yml").read_text()
    workflows = shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows")
    (workflows / "steps.yml").write_text(yaml.safe_dump(workflow))
    (workflows / "example.yml").write_text(example.replace("OWNER/cmgateREF", "./"))
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert not any("${{" in step.get("run", "") for step in job["steps"])
