"""Every report is known as cmgate's own, and a user's file of the same kind is not."""

import polars as pl
import pytest

from cmgate.errors import DataError
from cmgate.reports import ENDINGS, is_own, render
from cmgate.result.run_result import RunResult
from tests.reports.samples import HOSTILE, discovered, everything, kinds_of_run

USERS_FILES = {
    ".json": '{"schema_version": 1, "name": "params"}',
    ".md": "## ✅ PASS criteria\n\n**Agreed** with cmgate in mind.\n",
    ".html": "<!doctype html>\n<footer>Notes on a report Made by cmgate 1.0</footer>",
    ".xml": '<?xml version="1.0"?>\n<testsuites name="pytest tests">\n  <testsuite name="a">\n',
    ".prom": "# HELP node_load1 Load.\nnode_load1 0.2\n# HELP cmgate_passed 1\n",
    ".csv": "segment,metric,baseline_value\na,b,1\n",
}


@pytest.mark.parametrize(("ending", "name"), ENDINGS.items())
def test_every_report_is_recognised(tmp_path, ending, name):
    path = tmp_path / f"report{ending}"
    error = RunResult.from_error(DataError("No rows."), "nightly")
    error.run.update(inputs=["table.csv"])
    for result in (everything(HOSTILE[3]), kinds_of_run()["multilabel"], discovered(), error):
        report = render(name, result)
        path.write_bytes(report if isinstance(report, bytes) else report.encode())
        assert is_own(str(path), name)


@pytest.mark.parametrize(("ending", "text"), USERS_FILES.items())
def test_a_users_file_is_not(tmp_path, ending, text):
    path = tmp_path / f"mine{ending}"
    path.write_text(text, encoding="utf-8")
    assert not any(is_own(str(path), name) for name in ENDINGS.values())


def test_a_table_that_the_user_saved_from_a_result_is_theirs(tmp_path):
    for table in (everything().to_polars(), pl.DataFrame({"segment": [1], "metric": [2]})):
        table.write_parquet(tmp_path / "mine.parquet")
        assert not is_own(str(tmp_path / "mine.parquet"), "parquet")
