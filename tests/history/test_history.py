import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from cmgate import CmgateError, DataError, Result
from cmgate.history.recording import record
from cmgate.history.saved_run import read_head
from cmgate.history.timeline import load
from cmgate.reports.history.words import verdict
from tests.history.runs import broken, record_days, run


def only_gate(folder):
    (gate,) = load(folder).gates
    return gate


def statuses(gate):
    return [past.status for past in gate.runs]


def test_concurrent_runs_with_one_as_of_are_all_kept_whole(tmp_path):
    result = run(1)
    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(lambda _: record(result, tmp_path / "new" / "runs"), range(24)))
    assert sorted(paths) == sorted((tmp_path / "new" / "runs").iterdir())
    assert all(Result.from_json(path.read_bytes()).to_dict() == result.to_dict() for path in paths)


@pytest.mark.parametrize("name", ["../../up", "東京", "a" * 500, ".hidden", "a_b\n\x00"])
def test_any_gate_name_stays_in_the_folder(tmp_path, name):
    assert record(replace(run(1), name=name), tmp_path).parent == tmp_path
    assert only_gate(tmp_path).name == name


def test_a_folder_that_cannot_be_made_is_an_error(tmp_path):
    (tmp_path / "runs").touch()
    with pytest.raises(CmgateError, match="Cannot write"):
        record(run(1), tmp_path / "runs")


def test_a_check_is_failing_since_the_start_of_its_last_streak(tmp_path):
    record_days(tmp_path, 5, 9, 7, None, 6)
    gate = only_gate(tmp_path)
    recall, precision = gate.checks
    streak, (overall,) = recall.streak, recall.limits[0].followed.segments
    assert statuses(gate) == ["fail", "pass", "fail", "error", "fail"]
    assert (streak.failing_since.day, streak.runs, streak.last_passed.day) == (3, 2, 2)
    assert overall.values == gate.metrics["recall"] == [0.5, 0.9, 0.7, None, 0.6]
    assert precision.streak.failing_since is None


def test_backfills_go_by_as_of_and_reruns_by_when_they_ran(tmp_path):
    paths = [record(result, tmp_path) for result in (run(3, 9), run(3, 5), run(1, 6), run(2, 10))]
    for age, path in enumerate(paths):  # as after a copy, the file times say nothing
        os.utime(path, (1000 - age, 1000 - age))
    assert only_gate(tmp_path).metrics["recall"] == [0.6, 1.0, 0.5]


def test_gates_and_audits_stay_apart(tmp_path):
    audit = replace(run(9), run=run(9).run | {"command": "audit"})
    for result in (run(1, 5, "a b"), run(2, 9, "a-b"), run(1, 5), audit):
        record(result, tmp_path)
    found = {gate.name: statuses(gate) for gate in load(tmp_path).gates}
    assert found == {
        "a b": ["fail"],
        "a-b": ["pass"],
        "nightly": ["fail"],
        "nightly (audit)": ["audit"],
    }
    assert verdict(load(tmp_path))[0] == "fail"


def test_an_error_without_a_name_joins_the_gate_of_its_file(tmp_path):
    record(replace(run(1), run=run(1).run | {"config": "gates/nightly.yaml"}), tmp_path)
    record(run(1, name="other"), tmp_path)
    record(broken(2, name=None, config="gates/nightly.yaml"), tmp_path)
    nightly, other = load(tmp_path).gates
    assert (statuses(nightly), statuses(other)) == (["pass", "error"], ["pass"])
    assert [check.streak.status_now for check in nightly.checks] == ["unknown", "unknown"]


def test_an_error_that_knows_nothing_is_dated_now_and_joins_the_only_gate(tmp_path):
    record(replace(run(1), run=run(1).run | {"as_of": "2020-01-01T00:00:00Z"}), tmp_path)
    record(Result.from_error(DataError("No gate file.")), tmp_path)
    assert statuses(only_gate(tmp_path)) == ["pass", "error"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("layout", [None, {}, {"indent": 2}, {"indent": 0, "sort_keys": True}])
def test_a_reformatted_copy_reads_the_same(tmp_path, layout, encoding):
    original = record(run(1, 5), tmp_path)
    text = original.read_text() if layout is None else json.dumps(run(1, 5).to_dict(), **layout)
    copy = tmp_path / "artifacts" / "result.json"
    copy.parent.mkdir()
    copy.write_text(text, encoding=encoding, newline="\r\n")
    assert read_head(copy) == read_head(original)
    original.unlink()
    gate = only_gate(tmp_path)
    assert gate.metrics["recall"] == gate.checks[0].limits[0].followed.segments[0].values == [0.5]


def test_the_bulk_of_a_recorded_result_is_never_parsed(tmp_path, monkeypatch):
    path = record(run(1), tmp_path)
    parsed, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda text: parsed.append(text) or loads(text))
    assert read_head(path).segments[0].metrics["recall"] == 0.9
    assert not any(b'"reason"' in text or b'"matrix"' in text for text in parsed)


def test_a_last_run_cut_anywhere_is_never_green(tmp_path):
    _, last = record_days(tmp_path, 9, 9)
    whole = last.read_bytes().rstrip()
    line_ends = [at for at, byte in enumerate(whole) if byte == ord("\n")]
    for size in {*range(0, len(whole), 97), *line_ends, *(at - 1 for at in line_ends)}:
        last.write_bytes(whole[:size])
        history = load(tmp_path)
        assert list(history.unreadable) == [last.name]
        assert [statuses(gate) for gate in history.gates] == [["pass", "unreadable"]]


@pytest.mark.parametrize(
    "content",
    [
        b"[1]",
        b'{"schema_version": 1, "status": "pass", "gates": []}',
        b'{"name": "package", "status": "pass"}',
        b'{"schema_version": 2, "status": "pass"}',
        b'{"schema_version": 1, "status": "great", "run": {}}',
        b'{"schema_version": 1, "status": "pass", "run": {"as_of": "soon"}}',
        b"\xff\x00\x9b",
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
@pytest.mark.parametrize(
    "name", ["other.json", "a_99999999T999999Z_20270101T000000.000000Z_0123abcd.json"]
)
def test_a_foreign_file_is_reported_and_is_no_pass(tmp_path, name, content):
    record_days(tmp_path, 9)
    (tmp_path / name).write_bytes(content)
    history = load(tmp_path)
    assert list(history.unreadable) == [name]
    assert statuses(only_gate(tmp_path)) == ["pass"]
    assert verdict(history)[0] == "warn"


def test_a_missing_or_empty_folder_says_how_to_fill_it(tmp_path):
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(DataError, match="--record"):
            load(folder)
