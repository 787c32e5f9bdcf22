"""Reports made for sharing quote no cell of the table, unless the user asks for that."""

from dataclasses import replace

import polars as pl
import pytest

import cmgate
from cmgate.errors import DataError, private
from cmgate.reports import View, github, render
from cmgate.result.run_result import RunResult
from tests.reports.samples import everything, gate

CELL = "patient 4711"
JUNK = replace(everything(), junk=[{"value": CELL, "count": 3}])
ERROR = RunResult.from_error(DataError(f"Line 7 has 5 fields{private(f': {CELL}')}."))
UNMARKED_ERROR = RunResult("error", error={"code": 3, "message": f"Line 7 is {CELL}."})


@pytest.mark.parametrize("result", [JUNK, ERROR, UNMARKED_ERROR])
def test_cells_are_quoted_only_on_request(result, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    for name in ("markdown", "text"):
        assert CELL not in render(name, result)
        assert "--show-values" in render(name, result)
        assert CELL in render(name, result, View(show_values=True))
    assert CELL not in render("junit", result) + github.annotations(result)


def test_counts_line_numbers_and_segments_stay():
    assert "3 rows, counted as wrong" in render("markdown", JUNK)
    assert "country=NO" in render("markdown", JUNK)
    for report in (render("markdown", ERROR), render("junit", ERROR), github.annotations(ERROR)):
        assert "Line 7 has 5 fields." in report


def test_annotations_and_junit_quote_on_request():
    view = View(show_values=True)
    assert CELL in github.annotations(ERROR, view)
    assert CELL in render("junit", ERROR, view)


@pytest.mark.parametrize("name", ["text", "json", "html"])
def test_the_users_own_reports_keep_the_cells(name, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    assert CELL in render(name, JUNK)
    assert CELL in render(name, ERROR)


def test_an_answer_in_free_text_is_no_class_name(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    labels = ["big cat", "dog", "dog", "dog"]
    data = pl.DataFrame({"label": labels, "prediction": ["big cat", CELL, CELL * 9, "fox"]})
    checks = [
        {"metric": "accuracy", "min": 1},
        {"metric": "precision", "per_class": True, "min": 1},
    ]
    result = gate(*checks, data=data)
    shared = [render(name, result) for name in ("text", "markdown", "junit")]
    assert not any(CELL in report for report in (*shared, github.annotations(result)))
    assert all(name in shared[1] for name in ("big cat", "fox", "(hidden 2)"))
    assert CELL in render("markdown", result, View(show_values=True))


def junk_table():
    return pl.DataFrame({"label": ["a", "b"], "prediction": ["a", CELL]})


JUNK_GATE = {
    "columns": {"label": "label", "prediction": "prediction"},
    "classes": ["a", "b"],
    "checks": [{"metric": "accuracy", "min": 0}],
}


@pytest.mark.parametrize("command", ["check", "audit", "discover", "rows", "init"])
def test_a_python_error_quotes_no_cell_on_github_actions(command, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    with pytest.raises(DataError) as caught:
        getattr(cmgate, command)(config=JUNK_GATE, data=junk_table())
    assert CELL not in str(caught.getrepr(funcargs=True)) + repr(caught.value)
    assert CELL in caught.value.with_values


def test_a_python_error_quotes_cells_elsewhere():
    with pytest.raises(DataError, match=CELL):
        cmgate.check(JUNK_GATE, junk_table())
