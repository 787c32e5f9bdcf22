"""Every report says which rows it judged, and when its values are estimates."""

import io
from dataclasses import replace

import polars as pl
import pytest

from cmgate.reports import FORMATS, github, render
from cmgate.reports.picture import matrix_figure
from tests.reports.samples import everything

FOR_PEOPLE = ["text", "markdown", "html", "notebook", "junit"]


def words(name, result):
    return " ".join(render(name, result).split())


def with_run(rows=None, **run):
    result = everything()
    return replace(result, run=result.run | run, rows=result.rows | (rows or {}))


@pytest.mark.parametrize("name", FOR_PEOPLE)
def test_a_filter_and_a_window_come_with_the_rows_that_they_left_out(name):
    window = {"column": "day", "start": "2027-01-01T00:00:00Z", "end": "2027-01-02T00:00:00Z"}
    result = with_run({"left_out": 1234}, where="amount\n= 5", window=window)
    assert (
        "Only rows where day is from 2027-01-01 to before 2027-01-02, and amount = 5."
        " That leaves out 1,234 rows."
    ) in words(name, result)


@pytest.mark.parametrize("name", FOR_PEOPLE)
def test_clusters_and_abstentions_are_counted(name):
    report = words(name, with_run({"clusters": 40, "effective_rows": 61.7, "abstained": 9}))
    assert "40 clusters, and are worth about 62 independent rows" in report
    assert "abstained on 9 rows" in report


@pytest.mark.parametrize("name", [name for name, entry in FORMATS.items() if not entry.plots])
def test_every_format_says_when_values_are_estimates(name):
    def says_so(result):
        report = render(name, result)
        return "estimated" in (pl.read_parquet(io.BytesIO(report)) if name == "parquet" else report)

    assert says_so(with_run(estimated=True))
    assert not says_so(everything())


def test_pictures_and_annotations_say_so_too():
    result = with_run(estimated=True)
    assert "estimates" in matrix_figure(result).get_supxlabel()
    assert "estimates" in github.annotations(result)


def test_positions_and_estimated_clusters_are_called_so():
    report = words("text", with_run({"clusters": 1_230_000}, lists="sequence"))
    assert "Each position of a sequence counts as a row" in report
    assert "about 1,230,000 clusters" in report
