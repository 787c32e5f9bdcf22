import re
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cmgate.errors import DataError
from cmgate.reports import View, render
from cmgate.reports.escaping import printable
from cmgate.reports.markdown import escaped
from cmgate.result.run_result import RunResult
from tests.reports.samples import (
    HOSTILE,
    RUNBOOK,
    assert_inert,
    everything,
    kinds_of_run,
    many_segments,
    summary,
)

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
COMMENT = 65_536


def page(markdown):
    return ElementTree.fromstring(f"<page>{PARSER.render(markdown)}</page>")


def words(element):
    return "".join(element.itertext())


def tables(markdown):
    return [[[*map(words, row)] for row in t.iter("tr")] for t in page(markdown).iter("table")]


def test_a_failure_has_its_reason_command_and_runbook():
    report = page(render("markdown", everything()))
    assert words(report[0]) == "❌ FAIL NO"
    assert "country=NO: Recall is 0.6, against a minimum of 0.8, on 30 positives." in words(report)
    assert shlex.split(report.findtext(".//pre/code"))[:2] == ["cmgate", "rows"]
    assert report.find(".//a").get("href") == RUNBOOK
    assert "no longer applies" in words(report)


def test_the_matrix_names_its_axes():
    matrix = [["actual", "predicted ok", "predicted NO"], ["ok", "135", "5"], ["NO", "15", "45"]]
    assert matrix in tables(render("markdown", everything()))


@pytest.mark.parametrize("hostile", HOSTILE)
def test_hostile_text_adds_no_element_and_notifies_nobody(hostile):
    def structure(markdown):
        return [element.tag for element in page(markdown).iter() if element.tag != "code"]

    report = render("markdown", everything(hostile, runbook=hostile))
    assert_inert(report)
    assert structure(report) == structure(render("markdown", everything(runbook="ask us")))
    assert any(row[0] == printable(f"country={hostile}").strip() for row in tables(report)[-1])
    outside_code = re.sub("(?s)<code.*?</code>", " ", PARSER.render(report))
    assert not re.search(r"@\w|#\d|GH-\d|://|www\.|:smile:", outside_code)


@settings(derandomize=True, database=None, max_examples=300)
@given(st.lists(st.sampled_from([*"\\`*_[]()<>|~&#!$:@-.a1é ", "@a", "&lt;", "x_y"])).map("".join))
def test_any_text_survives_a_table_cell(text):
    assert tables(f"| a |\n| - |\n| {escaped(text)} |") == [[["a"], [printable(text).strip()]]]


def test_a_runbook_that_is_no_web_address_is_no_link():
    report = render("markdown", everything(runbook="javascript:alert(1)"))
    assert page(report).find(".//a") is None


def test_every_kind_of_run_has_tables_that_parse():
    for result in kinds_of_run().values():
        report = render("markdown", result)
        assert len(tables(report)) == report.count("\n| :--") > 0


def test_it_fits_a_comment_however_many_lines_are_asked_for():
    report = render("markdown", many_segments(), View(top=100_000))
    assert COMMENT / 4 < len(report) < COMMENT
    assert "more breaches" in report


def test_it_fits_a_comment_however_long_the_words_are():
    long = "<" * 100_000
    checks = [summary(long, "fail", {}, notes=[long] * 3)] * 200
    crowded = replace(everything(long), summary=checks, warnings=[long] * 200)
    for result in (crowded, RunResult.from_error(DataError(f"{long}\n" * 100), long)):
        report = render("markdown", result)
        assert len(report) < COMMENT
        assert result.status.upper() in report.splitlines()[0]
