"""Flags become the keywords of the Python API."""

from dataclasses import fields

import pytest

import cmgate
from cmgate.cli.options import SettingFlags
from cmgate.gate.load import SETTINGS


@pytest.fixture
def keywords(run, monkeypatch):
    def keywords(command, *arguments):
        seen = {}

        def api(*positional, progress, **given):
            seen.update({key: v for key, v in given.items() if v is not None}, given=positional)
            raise cmgate.DataError("far enough")

        monkeypatch.setattr(cmgate, command, api)
        assert run(command, *arguments).returncode == 3
        return seen

    return keywords


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], {}),
        (["--by", "a", "--by", "a, b"], {"by": [["a"], ["a", "b"]]}),
        (["--by", '"a,b",c'], {"by": [["a,b", "c"]]}),
        (["--classes", "01,NO"], {"classes": ["01", "NO"]}),
        (["--id", "a,b", "--id", "c"], {"id": ["a", "b", "c"]}),
        (["--score", "p", "--cutoff", "0"], {"score": "p", "cutoff": 0.0}),
        (["--score", "a=x,b=y", "--score", "c=z"], {"score": {"a": "x", "b": "y", "c": "z"}}),
        (["--derive", "us=c = 'US, A'"], {"derive": {"us": "c = 'US, A'"}}),
        (["--bin", "age=-1,2.5", "--bin", "t=week"], {"bins": {"age": [-1, 2.5], "t": "week"}}),
        (["--where", "a OR b", "--where", "c"], {"where": "(a OR b\n) AND (c\n)"}),
        (["--positive", "-1", "--as-of", "2027-01-02"], {"positive": "-1", "as_of": "2027-01-02"}),
        (["--score", "p_*", "--logits"], {"score": "p_*", "logits": True}),
        (["--class-names", "cat,dog"], {"class_names": ["cat", "dog"]}),
        (["--class-names", "L0=cat,L1=dog"], {"class_names": {"L0": "cat", "L1": "dog"}}),
        (["--class-names", "model/config.json"], {"class_names": "model/config.json"}),
        (["--missing-values", "-100,NA"], {"missing_values": ["-100", "NA"]}),
        (["--baseline-paired", "false"], {"baseline_paired": False}),
        (
            ["--label", "a", "--label=a", "--score", "p", "--score", "p"],
            {"label": "a", "score": "p"},
        ),
        (["--out", "REPORT.HTML"], {"curves": True}),
    ],
)
def test_check(keywords, flags, expected):
    always = {"given": ("pass.yaml", None), "curves": False}
    assert keywords("check", "pass.yaml", *flags) == always | expected


def test_every_flag_is_a_setting():
    others = {"as_of", "engine", "master", "table"}
    assert {field.name for field in fields(SettingFlags)} - others <= SETTINGS.keys()


def test_a_reference_without_a_value_is_the_highest_group(keywords):
    assert keywords("audit", "--reference", "race,sex")["reference"] == {"race,sex": ...}


def test_audit(keywords):
    flags = ["--metric", "fpr,f1", "--min-support", "5", "--reference", "race=Asian, other"]
    assert keywords("audit", "a.csv", "-", "--config", "pass.yaml", *flags) == {
        "given": (["a.csv", "-"],),
        "config": "pass.yaml",
        "metric": ["fpr", "f1"],
        "min_support": 5,
        "reference": {"race": "Asian, other"},
    }


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--bin", "age=1,two"], "'two' is not a number"),
        (["--bin", "age"], "equals sign"),
        (["--by", "a,,b"], "empty item"),
        (["--by", ""], "empty item"),
        (["--score", "a=x", "--score", "a=y"], "given twice"),
        (["--prediction", "a", "--prediction", "b"], "--prediction takes one value"),
        (["--cutoff=0.3", "--verbose", "--cutoff", "0.4"], "'0.3' and '0.4'"),
        (["--score", "a", "--score", "b"], "give one column"),
        (["--top", "0"], "--top"),
        (["--lable", "x"], "--label"),
        ([""], "path is empty"),
    ],
)
def test_a_wrong_flag_is_named(run, flags, words):
    done = run("check", "pass.yaml", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
