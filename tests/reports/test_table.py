import csv
import io

import polars as pl
import pyarrow.parquet as pq
import pytest

import cmgate
from cmgate.errors import DataError
from cmgate.reports import render
from cmgate.result.run_result import RunResult
from tests.reports.samples import HOSTILE, RUNBOOK, everything, gate, kinds_of_run


def from_csv(result):
    return list(csv.DictReader(io.StringIO(render("csv", result), newline="")))


def from_parquet(result):
    return pq.read_table(io.BytesIO(render("parquet", result)))


def test_the_table_is_the_results_own_in_both_formats():
    for result in kinds_of_run().values():
        long = result.to_polars()
        parquet = from_parquet(result)
        assert parquet.select(long.columns).to_pylist()[: long.height] == long.to_dicts()
        numbers = [float(row["value"]) if row["value"] else None for row in from_csv(result)]
        assert numbers == parquet["value"].to_pylist()


def test_a_failure_is_beside_its_value():
    [row] = [row for row in from_csv(everything()) if row["status"] == "fail"]
    assert (row["segment"], row["metric"], row["value"]) == ("country=NO", "recall", "0.6")
    assert (row["check"], row["limit"], row["runbook"]) == ("recall by country", "min 0.8", RUNBOOK)
    assert "on 30 positives" in row["reason"]


def test_checks_of_one_value_share_its_row_and_the_worst_status():
    result = gate(
        {"metric": "recall", "min": 0.1, "name": "low"},
        {"metric": "recall", "min": 0.99, "name": "high"},
    )
    [row] = [row for row in from_csv(result) if row["status"]]
    assert (row["status"], row["check"], row["limit"]) == ("fail", "high; low", "min 0.99; min 0.1")


def test_a_failure_in_a_segment_that_is_absent_has_a_row():
    result = gate({"metric": "recall", "segment": {"country": "XX"}, "min": 0.1})
    [row] = [row for row in from_csv(result) if row["status"] == "fail"]
    assert (row["segment"], row["value"]) == ("country=XX", "")


def test_a_missing_value_and_the_text_for_it_keep_their_own_verdicts():
    rows = pl.DataFrame({"label": [1, 1], "prediction": [1, 0], "x": ["(missing)", None]})
    result = gate({"metric": "recall", "by": "x", "min": 0.5}, data=rows)
    judged = {(row["value"], row["status"]) for row in from_csv(result) if row["status"]}
    assert judged == {("1.0", "pass"), ("0.0", "fail")}


def test_an_error_is_one_row_with_the_usual_columns():
    error = RunResult.from_error(DataError("No rows."))
    [row] = from_csv(error)
    assert (row["status"], row["reason"]) == ("error", "No rows.")
    assert from_parquet(error).schema == from_parquet(everything()).schema


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", " =1"])
def test_a_formula_is_text_in_csv(formula):
    assert {row["class"] for row in from_csv(everything(formula))} == {"", "ok", f"'{formula}"}


def test_a_negative_class_is_no_formula():
    result = cmgate.audit(pl.DataFrame({"label": [-1, 1], "prediction": [1, -1]}))
    assert {row["class"] for row in from_csv(result)} == {"", "-1", "1"}


@pytest.mark.parametrize("hostile", HOSTILE)
def test_hostile_text_stays_in_its_cell(hostile):
    result = everything(hostile, runbook=hostile)
    assert set(from_parquet(result)["class"].to_pylist()) == {None, "ok", hostile}
    assert [row["value"] for row in from_csv(result)] == [
        row["value"] for row in from_csv(everything())
    ]
    assert "\x1b" not in render("csv", result)
