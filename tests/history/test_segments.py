"""Where, and since when."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import cmgate
from cmgate.history.entry_lines import ENTRY_VALUES, EntryLines
from cmgate.history.recording import recent_runs, record
from cmgate.history.saved_run import SavedCheck
from cmgate.history.timeline import load
from cmgate.history.worsening import compared_runs, with_worsening
from cmgate.reports import View
from cmgate.reports.history import render_history
from tests.history.runs import by_country, record_days, record_slide
from tests.history.runs import run as result_of

RELEASED = Path(__file__).parents[1] / "result" / "release_0_1"


def gates(folder, most=None):
    return json.loads(render_history("json", load(folder, most), View()))["gates"]


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    return record_slide(tmp_path_factory.mktemp("runs"))


def test_a_sliding_country_has_its_own_line_from_the_first_day(slide, run):
    (check,) = gates(slide)[0]["checks"]
    (norway,) = check["segments"]
    assert norway["segment"] == {"country": "NO"}
    assert [each["value"] for each in norway["runs"]] == [0.94, 0.91, 0.87, 0.82, 0.77, 0.73]
    assert all(
        low < each["value"] < high for each in norway["runs"] for low, high in [each["interval"]]
    )
    assert [each["limit"]["min"] for each in norway["runs"]] == [0.75] * 3 + [0.8] * 3
    assert (norway["failing_since"], norway["failing_runs"]) == ("2027-01-05T00:00:00Z", 2)
    text = run("history", slide).stdout
    assert "country=NO: failing since 2027-01-05 (2 runs)" in text
    assert "Gate changed on 2027-01-04: recall by country: min 0.75 became min 0.8" in text


def test_a_country_is_named_before_it_fails_and_after_it_recovers(tmp_path):
    for day, (norway, sweden) in enumerate([(940, 900), (930, 500), (880, 900), (830, 900)], 1):
        record(by_country(day, {"NO": norway, "SE": sweden, "BR": 810}), tmp_path)
    worsening, recovered = gates(tmp_path)[0]["checks"][0]["segments"]
    assert (worsening["segment"], worsening["status"]) == ({"country": "NO"}, "pass")
    assert worsening["worsening_since"] == "2027-01-01T00:00:00Z"
    assert [each["status"] for each in recovered["runs"]] == ["pass", "fail", "pass", "pass"]


def test_inconclusive_segments_do_not_crowd_out_an_earlier_failure(tmp_path):
    near = {f"C{n}": 795 for n in range(5)}
    for day, norway in enumerate([900, 500, 900], 1):
        record(by_country(day, near | {"NO": norway}, evidence="significant"), tmp_path)
    (check,) = gates(tmp_path, most=3)[0]["checks"]
    assert [each["segment"] for each in check["segments"]] == [{"country": "NO"}]
    assert (check["status"], check["fired"]) == ("inconclusive", 1)


def test_noise_is_seldom_called_worsening():
    random = np.random.default_rng(0)
    check = SavedCheck(name="recall", status="pass", allowed=(0.5, None))

    def entries():
        value = pl.Series(random.binomial(200, 0.9, 300) / 200)
        half = 1.96 * (value * (1 - value) / 200).sqrt()
        frame = pl.select(value=value, interval=pl.concat_list(value - half, value + half))
        named = {"name": pl.lit("recall"), "kind": pl.lit("value"), "status": pl.lit("pass")}
        frame = frame.with_row_index("start").with_columns(**named, shortfall=0.5 - value)
        return frame.cast(ENTRY_VALUES).select(ENTRY_VALUES.names())

    def is_alarm():
        earlier, recent = ([entries() for _ in range(runs)] for runs in (8, 3))
        return with_worsening(earlier, recent, [check])["usual"].is_not_null().any()

    assert sum(is_alarm() for _ in range(40)) <= 2


def test_runs_with_overlapping_windows_are_not_compared(tmp_path):
    for day in range(8, 29):
        window = {"column": "day", "start": f"2027-01-{day - 7:02}T00:00:00Z"}
        now = f"2027-01-{day:02}T00:00:00Z"
        described = result_of(1).run | {"as_of": now, "window": window | {"end": now}}
        record(replace(result_of(1), run=described), tmp_path)
    compared = compared_runs(load(tmp_path).gates[0].runs)
    assert [[each.as_of.day for each in part] for part in compared] == [[14], [21, 28]]


def test_only_the_named_segments_of_most_runs_are_parsed(tmp_path, monkeypatch):
    result = by_country(1, {f"C{n}": 500 if n < 7 else 900 for n in range(50)})
    for day in range(1, 29):
        record(replace(result, run=result.run | {"as_of": f"2027-01-{day:02}T00:00:00Z"}), tmp_path)
    whole, values = [], EntryLines.values
    monkeypatch.setattr(EntryLines, "values", lambda lines: whole.append(1) or values(lines))
    (check,) = gates(tmp_path, most=5)[0]["checks"]
    assert (len(check["segments"]), check["more_segments"]) == (5, 2)
    assert {segment["failing_runs"] for segment in check["segments"]} == {28}
    assert len(whole) == 11


@pytest.mark.parametrize("name", ['a"},"class":null,"value":', "東\n京", "##[group]", None])
def test_any_segment_name_is_followed(tmp_path, name):
    for day in (1, 2):
        record(by_country(day, {name: 500, "BR": 900}), tmp_path)
    (segment,) = gates(tmp_path)[0]["checks"][0]["segments"]
    assert (segment["segment"], segment["failing_runs"]) == ({"country": name}, 2)


def test_a_check_with_two_kinds_of_limit_fails_if_either_does(tmp_path):
    record(by_country(1, {"NO": 700, "BR": 710}, max_gap=0.5), tmp_path)
    (gate,) = gates(tmp_path)
    (check,) = gate["checks"]
    assert (check["status"], check["limit"]) == ("fail", {"min": 0.8, "max_gap": 0.5})
    assert gate["runs"][0]["checks"]["recall by country"] == {"status": "fail", "worst": 0.7}


def test_reruns_of_one_time_count_once(tmp_path):
    for _ in range(3):
        record(result_of(1, 5), tmp_path)
    (gate,) = gates(tmp_path)
    assert gate["checks"][0]["failing_runs"] == 1
    assert [each["replaced"] for each in gate["runs"]] == [True, True, False]


def test_gates_in_files_of_one_name_stay_apart(run, folder, monkeypatch):
    for team, source in (("eu", "fail.yaml"), ("us", "pass.yaml")):
        (folder / team).mkdir()
        gate = (folder / source).read_text().replace("name: nightly\n", "")
        (folder / team / "gate.yaml").write_text(gate)
        monkeypatch.chdir(folder / team)
        run("check", "gate.yaml", "../table.csv", "--record", "../runs")
    Path("gate.yaml").write_text("checks: [")
    run("check", "gate.yaml", "--record", "../runs")
    found = {gate["name"]: [r["status"] for r in gate["runs"]] for gate in gates(folder / "runs")}
    assert found == {"eu/gate.yaml": ["fail"], "us/gate.yaml": ["pass", "error"]}


def test_a_gate_without_a_name_keeps_its_runs_of_the_first_release(tmp_path):
    for day, more in enumerate([{}, {"config_path": "/srv/gate.yaml"}], 1):
        result = result_of(day)
        described = {k: v for k, v in result.run.items() if k != "config_path"}
        record(
            replace(result, name="gate", run=described | {"config": "gate.yaml"} | more), tmp_path
        )
    assert [len(gate["runs"]) for gate in gates(tmp_path)] == [2]


def test_a_history_of_audits_is_no_pass(run):
    run("audit", "table.csv", "--record", "runs")
    done = run("history", "runs", "--out", "history.html")
    assert done.stdout.splitlines()[-1].startswith("AUDIT: ")
    assert "PASS" not in done.stdout + Path("history.html").read_text()


def test_runs_of_the_first_release_show_their_segments():
    (gate,) = gates(RELEASED / "runs")
    first = cmgate.Result.from_json((RELEASED / "runs" / gate["runs"][0]["file"]).read_bytes())
    worst = first.checks.filter(status="fail").sort("value").row(0, named=True)
    segment = gate["checks"][0]["segments"][0]
    assert list(segment["segment"].values()) == worst["values"]
    assert segment["runs"][0]["interval"] == [worst["low"], worst["high"]]


def test_recent_runs_are_the_last_healthy_ones_before_a_time(tmp_path):
    paths = record_days(tmp_path, 9, 9, 5, None, 9, 9, 9)
    record(result_of(5, 5), tmp_path)  # a rerun that failed
    record(result_of(6, name="other"), tmp_path)
    before = datetime(2027, 1, 7, tzinfo=UTC)
    assert recent_runs(tmp_path, "nightly", None, before, 2) == [paths[5], paths[1]]
    assert recent_runs(tmp_path / "absent", "nightly", None, before, 2) == []
