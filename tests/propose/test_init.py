"""`cmgate init`."""

import json
from pathlib import Path

import jsonschema
import polars as pl
import pytest
import yaml
from ruamel.yaml import YAML

import cmgate
from cmgate.gate.load import json_schema
from tests.propose.simulation import SOURCES, Source, passes


@pytest.fixture
def table():
    return Source(0, rows=4000).sample()


def loaded(text):
    return YAML(typ="safe").load(text)


def limited(gate, *keys):
    return [tuple(check.get(key) for key in keys) for check in gate["checks"]]


def test_gates_pass_fresh_samples_and_fail_broken_models():
    shares = pl.DataFrame([passes(name, trials=2, fresh=2) for name in SOURCES]).mean()
    assert shares["healthy"][0] >= 0.95
    assert shares["constant"][0] == shares["broken"][0] == 0


def test_the_gate_is_short_valid_and_complete(table, cli, tmp_path):
    table.write_csv(tmp_path / "good.csv")
    done = cli("init", "good.csv")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("# yaml-language-server: $schema=gate.schema.json\n")
    assert done.stdout.count("\n") < 25
    gate = loaded(done.stdout)
    jsonschema.validate(gate, json_schema())
    assert gate["columns"] == {"label": "label", "prediction": "prediction"}
    assert (gate["classes"], gate["positive"]) == ([0, 1], 1)
    assert gate["checks"][0] == {"metric": "rows", "min": 2000}
    assert limited(gate, "metric", "by", "evidence")[1:] == [
        (metric, by, by and "significant")
        for by in (None, "country", "device")
        for metric in ("recall", "precision", "accuracy")[: 3 if by else 2]
    ]
    assert cmgate.check(gate, table).passed


def test_flags_go_into_the_gate(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = table.with_row_index("id").with_columns(p=pl.col("prediction") * 0.8 + 0.1)
    table.select("id", "label").write_csv("labels.csv")
    table = table.drop("label", "prediction").with_columns(
        old=1 - pl.col("p").round().shift(1, fill_value=0)
    )
    settings = {"where": "device <> 'web'", "derive": {"big": "w * 10"}, "bins": {"big": [5, 12.5]}}
    text = cmgate.init(
        table,
        score="p",
        cutoff=0.5,
        weight="w",
        id="id",
        by=["big", "country,device"],
        label_table="labels.csv",
        baseline_prediction="old",
        **settings,
    )
    gate = loaded(text)
    assert gate.items() >= (settings | {"cutoff": 0.5, "baseline": {"prediction": "old"}}).items()
    assert gate["columns"] == {"label": "label", "score": "p", "weight": "w", "id": "id"}
    assert ("recall", ["country", "device"]) in limited(gate, "metric", "by")
    assert ("recall", 0.01) in limited(gate, "metric", "max_regression")
    assert ("roc_auc", None) in limited(gate, "metric", "by")
    Path("gate.yaml").write_text(text)
    assert cmgate.check("gate.yaml", table).passed


def test_only_columns_that_describe_rows_are_watched(table):
    row = pl.int_range(pl.len())
    table = table.with_columns(
        serial=row,
        note="text " + row.cast(pl.String),
        sent=pl.date(2026, 1, 1 + row % 5).cast(pl.String),
        model_version=row % 2,
        champion=pl.when(row % 5 > 0).then("label").otherwise(0),
        same=pl.lit("x"),
        age=row % 60,
        premium=row % 3 == 0,
    )
    gate = loaded(cmgate.init(table))
    assert {check.get("by") for check in gate["checks"]} == {None, "country", "device", "premium"}


def test_a_weak_segment_gets_its_own_floor():
    gate = loaded(cmgate.init(Source(0, weak=True).sample(), by="country"))
    others, weak = (check for check in gate["checks"][3:] if check["metric"] == "recall")
    assert others["exclude"] == weak["segment"] == {"country": "c7"}
    assert others["min"] > 0.7 > 0.6 > weak["min"] > 0.3


@pytest.mark.parametrize(
    "name", ["NO", "01", "1e3", "null", "a: [b] #c", "'\"\\\n\x1b\x85é😀", "##[x]"]
)
def test_any_name_comes_back_as_it_was(name, tmp_path):
    table = Source(0, weak=True).sample().rename({"country": name})
    classes = pl.col("label", "prediction").replace_strict({0: "other", 1: name})
    table = table.with_columns(classes, pl.col(name).replace("c7", name))
    text = cmgate.init(table, positive=name)
    assert text.replace("\n", "").isprintable()
    assert "##[" not in text
    gate = loaded(text)
    assert json.dumps(gate) == json.dumps(yaml.safe_load(text))
    assert gate["positive"] == name
    assert {name: name} in [check.get("segment") for check in gate["checks"]]
    (tmp_path / "gate.yaml").write_text(text, encoding="utf-8")
    assert cmgate.check(tmp_path / "gate.yaml", table).passed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.with_columns(prediction=1), "predicts the same"),
        (lambda t: t.filter(label=0), "every label is '0'"),
        (lambda t: t.with_columns(prediction=1 - pl.col("label")), "too few right"),
    ],
)
def test_a_poor_run_is_refused(table, change, message):
    with pytest.raises(cmgate.DataError, match=message):
        cmgate.init(change(table))


@pytest.mark.parametrize(
    ("columns", "warning"),
    [
        ({"prediction": pl.col("prediction").reverse()}, "better than chance"),
        ({"prediction": pl.col("label")}, "leaked"),
        (
            {n: pl.col(n).replace_strict({0: "ok", 1: "fraud"}) for n in ("label", "prediction")},
            "'fraud', is taken as `positive`",
        ),
    ],
)
def test_a_doubtful_run_gets_a_warning(table, columns, warning):
    table = table.with_columns(**columns)
    text = cmgate.init(table)
    assert any(line.startswith("# Warning:") and warning in line for line in text.splitlines())
    assert cmgate.check(loaded(text), table).passed
