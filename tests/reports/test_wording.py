import shlex
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from cmgate.errors import DataError
from cmgate.reports import escaping, wording
from cmgate.result.run_result import RunResult
from tests.reports.samples import HOSTILE, assert_inert, discovered, everything

PIECES = st.sampled_from([*" :#[\n\r\x1b\x85\u202e\udc80a", "::", "##[", "##vso["])


@settings(derandomize=True, database=None)
@given(st.lists(PIECES).map("".join))
def test_printable_text_is_one_inert_line_even_when_wrapped_at_spaces(text):
    line = escaping.printable(text)
    assert "\n" not in line
    assert_inert(line.replace(" ", "\n"))
    assert escaping.printable(line) == line


@pytest.mark.parametrize("text", ["Tromsø", "東京", "std::vector", "a [b] #1", r"C:\data"])
def test_ordinary_text_is_printed_as_it_is(text):
    assert escaping.printable(text) == text


@pytest.mark.parametrize("text", [*HOSTILE, "it's \\ $HOME!\n"])
def test_a_pasted_command_gives_the_shell_the_same_words(text):
    text = text.replace("\0", "")
    command = escaping.pasteable(shlex.join(["printf", "%s", text]))
    assert_inert(command)
    assert "\n" not in command
    assert subprocess.check_output(["bash", "-c", command]).decode() == text


def test_a_pasted_check_is_the_same_yaml():
    snippet = '- segment: {a: "##[x] \u202e ::y"}\n  max: 0.1\n'
    shown = "\n".join(escaping.pasteable_yaml(snippet))
    assert_inert(shown)
    assert YAML(typ="safe").load(shown) == YAML(typ="safe").load(snippet)


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (None, "n/a"),
        (float("nan"), "n/a"),
        (0.85, "0.850"),
        (1.0, "1.000"),
        (0.99996, "0.99996"),
        (0.00002, "0.00002"),
        (600.0, "600"),
        (-1e-17, "0.000"),
        (-0.0, "0.000"),
        (7214, "7,214"),
        (6e9, "6,000,000,000"),
    ],
)
def test_numbers(value, shown):
    assert wording.number(value) == shown


def test_verdict_lines():
    failed = "FAIL NO: 1 of 3 checks failed, 1 warned, 1 waived, on 200 rows"
    worst = "Worst: recall is 0.600 in country=NO (min 0.8; check 'recall by country')"
    assert wording.verdict_line(everything()) == f"{failed}. {worst}"
    audit = replace(everything(), status="pass", summary=[], name=None)
    assert wording.verdict_line(audit) == "AUDIT: 200 rows in 2 segments"
    assert wording.verdict_line(discovered()) == "DISCOVER: 1 weak segment found in 200,000 rows"
    error = RunResult.from_error(DataError("No rows\n  are left."))
    assert wording.verdict_line(error) == "ERROR: exit 3, No rows are left."
