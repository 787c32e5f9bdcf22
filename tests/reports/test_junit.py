from dataclasses import replace

import pytest
from junitparser import Error, Failure, JUnitXml

from cmgate.errors import DataError
from cmgate.reports import render
from cmgate.result.run_result import RunResult
from tests.reports.samples import (
    HOSTILE,
    RUNBOOK,
    assert_inert,
    everything,
    gate,
    kinds_of_run,
    many_segments,
    summary,
)


def cases(result):
    """By name, once the names prove distinct and the stated totals true."""
    [suite] = JUnitXml.fromstring(render("junit", result).encode())
    stated = (suite.tests, suite.failures, suite.errors, suite.skipped)
    suite.update_statistics()
    assert stated == (suite.tests, suite.failures, suite.errors, suite.skipped)
    assert bool(suite.failures + suite.errors) != result.passed
    named = {case.name: case for case in suite}
    assert len(named) == suite.tests > 0
    return named


def test_each_entry_is_a_case():
    found = cases(everything())
    assert found["recall by country [country=US]"].is_passed
    assert found["old"].is_skipped
    assert found["NO [class NO]"].is_passed
    assert found["NO [class NO]"].system_out.startswith("warn")
    [failure] = found["recall by country [country=NO]"].result
    assert isinstance(failure, Failure)
    assert (
        failure.message == "country=NO: Recall is 0.6, against a minimum of 0.8, on 30 positives."
    )
    assert all(words in failure.text for words in (failure.message, "cmgate rows", RUNBOOK))


def test_an_error_is_an_error():
    [error] = cases(RunResult.from_error(DataError("No <rows>\nare left.")))["run"].result
    assert isinstance(error, Error)
    assert error.message == error.text == "No <rows>\nare left."


def test_every_kind_of_run_is_red_exactly_when_it_failed():
    for result in kinds_of_run().values():
        assert len(cases(result)) == max(result.checks.height, 1)


def test_breaches_that_max_failing_allows_are_not_failures():
    result = gate({"metric": "recall", "by": "country", "min": 0.7, "max_failing": 0.5})
    assert result.passed
    assert result.checks["value"].min() < 0.7
    assert all(case.is_passed for case in cases(result).values())


def test_a_check_that_failed_as_a_whole_is_a_failure():
    result = everything()
    empty = summary("empty", "fail", {}, notes=["Nothing was judged."])
    found = cases(replace(result, summary=[*result.summary, empty]))
    assert found["empty"].result[0].message == "Nothing was judged."


def test_names_are_distinct_and_only_the_gate_is_a_package():
    result = everything("US")
    twins = [check | {"name": "f0.5"} for check in result.summary]
    found = cases(replace(result, name="v1.2", summary=twins))
    assert len(found) == 4
    assert all(case.classname.split(".")[0] == "v1_2" for case in found.values())
    assert all(case.classname.count(".") == 1 for case in found.values())


@pytest.mark.parametrize("hostile", HOSTILE)
def test_hostile_text_stays_text(hostile):
    result = everything(hostile, runbook=hostile)
    assert_inert(render("junit", result))
    found = cases(result)
    assert len(found) == 4
    if hostile.isprintable() and "##" not in hostile:
        assert f"recall by country [country={hostile}]" in found


def test_it_is_complete_with_many_segments():
    assert render("junit", many_segments()).count("<testcase ") == 50_000
