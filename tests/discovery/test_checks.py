"""A finding's check, pasted into a gate, judges that very segment and fails."""

import datetime as dt
import json

import numpy as np
import polars as pl
import pytest

import cmgate
from cmgate import ConfigError, discover
from tests.discovery.tables import IN_WEAK, WEAK, chance, features, planted, predicted

COLUMNS = {"label": "label", "prediction": "prediction"}


@pytest.fixture
def pasted(tmp_path):
    """The findings, each held against what a gate with its check says."""

    def run(data, gate=None, flags=None, **search):
        gate = {"columns": COLUMNS} | (gate or {})
        findings = discover(data, config=gate, **search, **flags or {}).findings
        assert findings
        head = "".join(f"{key}: {json.dumps(value)}\n" for key, value in gate.items())
        for finding in findings:
            item = finding["check"].startswith("- ")
            path = tmp_path / "gate.yaml"
            path.write_text(head + "checks:\n" * item + finding["check"], encoding="utf-8")
            [entry] = cmgate.check(path, data).to_dict()["checks"]
            assert (entry["status"], entry["segment"]) == ("fail", finding["segment"])
            assert entry["value"] == pytest.approx(finding["value"])
        return [finding["segment"] for finding in findings]

    return run


@pytest.mark.parametrize(
    "value",
    [
        None,
        "null",
        "~",
        "010",
        'a"b\\c: {d}, #e',
        "x\ny\x1b[31m\u2028\x85z",
        "Åse 😀",
        "*a",
        "TRUE",
    ],
)
def test_hostile_values_and_names(pasted, value):
    name = "^the: [land].*$"
    frame = predicted(features(3000), (pl.col("country") == "NO", 0.5))
    frame = frame.with_columns(pl.col("country").replace({"NO": value})).rename({"country": name})
    assert pasted(frame) == [{name: "true" if value == "TRUE" else value}]


@pytest.mark.parametrize("as_text", [False, True])
def test_numbers_and_dates_come_with_their_bins(pasted, tmp_path, as_text):
    rng = np.random.default_rng(4)
    days = pl.Series(rng.integers(0, 365, 12_000))
    frame = features().with_columns(
        day=pl.lit(dt.date(2026, 1, 1)) + pl.duration(days=days),
        amount=pl.Series(rng.lognormal(3, 1, 12_000)).scatter(range(500), None),
    )
    weak = pl.col("age") >= 80, pl.col("day").dt.month() == 3, pl.col("amount").is_null()
    data = predicted(frame, *((holds, 0.4) for holds in weak))
    if as_text:
        data.write_csv(tmp_path / "t.csv", separator=";", decimal_comma=True)
        data = tmp_path / "t.csv"
    assert pasted(data) == [{"age": ">=80"}, {"day": "2026-03"}, {"amount": None}]


def test_bins_and_derived_columns_of_the_gate_or_of_flags(pasted):
    frame = predicted(features(), ((pl.col("age") >= 63) & IN_WEAK, 0.6))
    shaping = {"bins": {"age": [63]}, "derive": {"both": "country = 'NO' AND device = 'tv'"}}
    expected = [{"age": ">=63", "both": "true"}]
    assert pasted(frame, gate=shaping) == pasted(frame, flags=shaping) == expected


def test_struct_fields_flags_and_categories(pasted):
    frame = planted().select(
        "label",
        "prediction",
        user=pl.struct(pl.col("country").cast(pl.Categorical), tv=pl.col("device") == "tv"),
    )
    assert pasted(frame) == [{"user.country": "NO", "user.tv": "true"}]


@pytest.mark.parametrize("metric", ["error_rate", "recall", "precision", "f1"])
@pytest.mark.parametrize("paired", [True, False])
def test_regressions(pasted, metric, paired):
    now = predicted(features(), (IN_WEAK, 0.6))
    if paired:
        frame, gate = predicted(now, name="old", seed=7), {"baseline": {"prediction": "old"}}
    else:
        before = predicted(features(seed=3), seed=7)
        frame = pl.concat([now.with_columns(v=2), before.with_columns(v=1)])
        gate = {"where": "v = 2", "baseline": {"where": "v = 1"}}
    assert pasted(frame, gate, metric=metric) == [WEAK]


def test_multiclass(pasted):
    frame = features().with_columns(label=np.random.default_rng(3).choice(list("abc"), 12_000))
    wrong = chance(frame, (IN_WEAK, 0.5))
    other = pl.col("label").replace({"a": "b", "b": "c", "c": "a"})
    frame = frame.with_columns(prediction=pl.when(wrong).then(other).otherwise("label"))
    assert pasted(frame) == pasted(frame, {"positive": "b"}, metric="recall") == [WEAK]
    with pytest.raises(ConfigError, match="--positive"):
        discover(frame, metric="recall")


@pytest.mark.parametrize("spelling", ["cat|dog", "dog| cat"])
def test_multilabel(pasted, spelling):
    frame = features()
    wrong, has_cat = chance(frame, (IN_WEAK, 0.6)), pl.col("label") == 1
    frame = frame.with_columns(
        label=pl.when(has_cat).then(pl.lit("cat|dog")).otherwise(pl.lit("dog")),
        prediction=pl.when(has_cat ^ wrong).then(pl.lit(spelling)).otherwise(pl.lit("dog")),
    )
    assert pasted(frame, {"separator": "|"}) == [WEAK]
    assert pasted(frame, {"separator": "|", "positive": "cat"}, metric="precision") == [WEAK]
