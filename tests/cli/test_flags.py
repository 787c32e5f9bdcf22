"""Flags become the keywords of the Python API."""

import pytest

import cmgate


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
        (["--out", "REPORT.HTML"], {"curves": True}),
    ],
)
def test_check(keywords, flags, expected):
    always = {"given": ("pass.yaml", None), "curves": False}
    assert keywords("check", "pass.yaml", *flags) == always | expected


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
        (["--top", "0"], "--top"),
        (["--lable", "x"], "--label"),
        ([""], "path is empty"),
    ],
)
def test_a_wrong_flag_is_named(run, flags, words):
    done = run("check", "pass.yaml", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
