"""A baseline is comparable, or the run says why not."""

import json

import numpy as np
import polars as pl
import pytest

import cmgate

CHECKS = [{"metric": "recall", "by": "age", "max_regression": 0.5}]
GATE = {"columns": {"label": "y", "prediction": "p"}, "bins": {"age": [40]}, "checks": CHECKS}


@pytest.fixture(scope="module")
def rows():
    random, size = np.random.default_rng(4), 800
    y = random.integers(2, size=size)
    score = random.normal(0.3 + 0.4 * y, 0.2)
    rows = {"y": y, "z": y, "p": score > 0.5, "old": score > 0.45, "score": score, "one": 1}
    return pl.DataFrame(rows | {"age": random.integers(18, 70, size), "w": random.random(size)})


def saved(tmp_path, result):
    (tmp_path / "main.json").write_text(result.to_json(), "utf-8")
    return str(tmp_path / "main.json")


@pytest.mark.parametrize(
    ("setting", "then"),
    [
        ("where", {"where": "age > 20"}),
        ("label", {"label": "z"}),
        ("weight", {"weight": "w"}),
        ("positive", {"positive": 0}),
        ("bins", {"bins": {"age": [40, 60]}}),
        ("missing_values", {"missing_values": ["-100"]}),
    ],
)
def test_a_result_made_with_other_settings(setting, then, rows, tmp_path):
    path = saved(tmp_path, cmgate.audit(rows, config=GATE, prediction="old", **then))
    with pytest.raises(cmgate.ConfigError, match=rf"differs: \[{setting}\]"):
        cmgate.check(GATE, rows, baseline=path)
    accepted = cmgate.check(GATE, rows, baseline={"path": path, "differs": setting})
    assert accepted.summary[0]["kind"] == "change"


def test_a_label_derived_otherwise_differs(rows, tmp_path):
    gate = GATE | {"columns": {"label": "late", "prediction": "p"}, "derive": {"late": "y = 1"}}
    path = saved(tmp_path, cmgate.audit(rows, config=gate, derive={"late": "y = 1 AND age > 30"}))
    with pytest.raises(cmgate.ConfigError, match=r"derive\.late"):
        cmgate.check(gate, rows, baseline=path)


def test_spacing_is_no_difference_and_another_cutoff_is_shown(rows, tmp_path):
    gate = GATE | {"columns": {"label": "y", "score": "score"}, "cutoff": 0.5}
    path = saved(tmp_path, cmgate.audit(rows, config=gate, cutoff=0.4, where="AGE>20"))
    result = cmgate.check(gate, rows, baseline=path, where="age > 20")
    assert result.status == "pass"
    assert "cutoff 0.4" in result.run["baseline"]


def test_a_poor_baseline_gives_the_status_warn(rows, tmp_path):
    junk = {"junk": "CASE WHEN age > 25 THEN '?' ELSE '1' END"}
    failed = cmgate.check(GATE | {"checks": [CHECKS[0] | {"max_regression": None, "min": 1}]}, rows)
    cases = {
        "constant": {"baseline_prediction": "one"},
        "invalid": {"baseline_prediction": "junk", "derive": junk, "invalid_predictions": "wrong"},
        "failed": {"baseline": saved(tmp_path, failed)},
    }
    assert cmgate.check(GATE, rows, baseline_prediction="old").status == "pass"
    for word, settings in cases.items():
        result = cmgate.check(GATE, rows, **settings)
        assert result.status == "warn"
        assert any(word in warning for warning in result.warnings), word


def test_another_cutoff_cannot_change_roc_auc(rows):
    gate = {
        "columns": {"label": "y", "score": "score"},
        "cutoff": 0.5,
        "baseline": {"cutoff": 0.4},
        "checks": [{"metric": "roc_auc", "max_regression": 0.01}],
    }
    with pytest.raises(cmgate.ConfigError, match="could never change"):
        cmgate.check(gate, rows)


def test_a_json_table_with_a_column_named_schema_version(rows, tmp_path):
    table = rows.with_columns(schema_version=1, p="old").to_dicts()
    (tmp_path / "main.json").write_text(json.dumps(table))
    result = cmgate.check(GATE, rows, baseline=tmp_path / "main.json")
    assert result.baseline["rows"][0] == rows.height


def test_an_empty_list_of_tables_is_not_the_gates_own(rows, tmp_path):
    rows.write_parquet(tmp_path / "rows.parquet")
    gate = GATE | {"data": tmp_path / "rows.parquet", "baseline": {"prediction": "old"}}
    assert cmgate.check(gate)
    with pytest.raises(cmgate.DataError, match="empty"):
        cmgate.check(gate, [])
