"""A team's own metrics."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import cmgate
from cmgate.errors import ConfigError
from cmgate.metrics.registry import find
from tests.synthetic import COLUMNS, gate, random_table, table

OWN = {
    "net_benefit": {"formula": "(tp - 0.25 * fp) / rows", "better": "higher"},
    "own_f1": {"formula": "2 * own_precision * recall / (own_precision + recall)"},
    "own_precision": {"formula": "tp / (tp + fp)", "better": "higher"},
    "lead": {"formula": "recall - accuracy"},
    "skew": {"formula": "f1_weighted - own_f1_macro"},
}


def checked(frame, *checks, metrics=OWN, **keys):
    return cmgate.check(gate(*checks, metrics=metrics, **keys), frame)


@pytest.mark.parametrize("weight", [None, "weight"])
def test_values_are_those_of_an_independent_computation(weight):
    frame = random_table(3, 3)
    y, p = frame["label"].to_numpy(), frame["pred"].to_numpy()
    w = frame[weight].to_numpy() if weight else np.ones(len(y))
    f1 = {a: sk.f1_score(y, p, average=a, sample_weight=w) for a in ("macro", "weighted", "micro")}
    recalls = sk.recall_score(y, p, average=None, sample_weight=w)
    expected = {
        **{f"own_f1_{average}": [value] for average, value in f1.items()},
        "skew": [f1["weighted"] - f1["macro"]],
        "lead": recalls - sk.accuracy_score(y, p, sample_weight=w),
        "net_benefit": [
            np.average((p == c) * np.where(y == c, 1, -0.25), weights=w) for c in range(3)
        ],
    }
    checks = [{"metric": m, "per_class": len(v) > 1, "min": -1} for m, v in expected.items()]
    found = checked(frame, *checks, columns=COLUMNS | {"weight": weight}).checks
    assert found["value"].to_list() == pytest.approx(np.concatenate(list(expected.values())))
    assert found.select(pl.col("value").is_between("low", "high", "none").all()).item()


@pytest.mark.parametrize("cluster", [None, "user"])
@pytest.mark.parametrize(
    "limit",
    [{"min": 0}, {"max_regression": 1}, {"max_gap": 1}, {"min_ratio": 0, "reference": 0}],
)
def test_a_formula_for_precision_is_judged_as_precision_is(limit, cluster):
    frame = random_table(1, rows=20_000).with_columns(
        old=pl.when(pl.col("shop") == "c").then("label").otherwise("pred"),
        user=pl.int_range(pl.len()) // 4,
    )
    checks = [{"metric": m, "by": "size", **limit} for m in ("precision", "own_precision")]
    settings = {"columns": COLUMNS | {"cluster": cluster}, "baseline": {"prediction": "old"}}
    builtin, own = checked(frame, *checks, **settings).checks.partition_by("check")
    assert own["value"].to_list() == pytest.approx(builtin["value"].to_list())
    assert own["support"].equals(builtin["support"])
    widths = [(side["high"] - side["low"]).to_list() for side in (own, builtin)]
    assert widths[0] == pytest.approx(widths[1], rel=0.35)


def test_a_formula_of_a_score_metric_has_its_interval():
    checks = [{"metric": name, "min": 0} for name in ("roc_auc", "gini")]
    settings = {"columns": {"label": "label", "score": "p1"}}
    metrics = {"gini": {"formula": "2 * roc_auc - 1"}}
    auc, gini = (
        checked(random_table(1, rows=5000), *checks, metrics=metrics, **settings)
        .checks["value", "low", "high"]
        .rows()
    )
    assert gini == pytest.approx([2 * end - 1 for end in auc], abs=0.005)


@pytest.mark.parametrize("limit", [{"min": -1}, {"max": 2}])
@pytest.mark.parametrize("metric", ["own_precision", "own_precision_macro"])
def test_a_division_by_zero_never_passes(metric, limit):
    result = checked(table([1, 1, 0], [0, 0, 0]), {"metric": metric, **limit})
    assert (result.status, result.checks["value"][0]) == ("fail", None)
    assert "divides by zero" in result.checks["reason"][0]


@pytest.mark.parametrize(
    ("formula", "status"), [("tp / fn", "fail"), ("fp / (fp + tn)", "skipped")]
)
def test_a_lack_of_negatives_excuses_only_a_formula_that_needs_them(formula, status):
    frame = table([1, 1, 0, 1], [1, 0, 0, 1], g=["a", "a", "a", "b"])
    result = checked(
        frame, {"metric": "x", "by": "g", "min": 0}, metrics={"x": {"formula": formula}}
    )
    assert result.checks["status"].to_list() == ["pass", status]


def test_a_segment_without_positives_is_skipped():
    frame = table([1, 0, 0], [1, 0, 0], g=["a", "a", "b"])
    result = checked(frame, {"metric": "own_precision", "by": "g", "min": 0.5})
    assert result.checks["status"].to_list() == ["pass", "skipped"]


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        ({"a": "tp / recal"}, "Did you mean 'recall'"),
        ({"a": "b + tp", "b": "2 * a_macro"}, "depends on itself"),
        ({"a": "a + 1"}, "depends on itself"),
        ({"a": "tp", "Recall": "tp"}, "built-in name"),
        ({"a": "tp", "f1_macro": "tp"}, "built-in name"),
        ({"a": "tp", "a_macro": "fp"}, "Rename one"),
        ({"a": "tp", "b c": "fp"}, "cannot name a metric"),
        ({"a": "1 + 1"}, "uses no metric"),
        ({"a": "tp > fp"}, "must give a number"),
        ({"a": "tp +"}, "Cannot use"),
    ],
)
def test_a_formula_that_cannot_be_right_is_refused(formulas, message):
    metrics = {name: {"formula": sql} for name, sql in formulas.items()}
    with pytest.raises(ConfigError, match=message):
        checked(table([1, 0], [1, 0]), {"metric": "a", "min": 0}, metrics=metrics)


@pytest.mark.parametrize("metric", ["roc_auc_macro", "roc_auc_micro", "top_k_accuracy", "log_loss"])
def test_a_formula_of_any_score_metric_has_an_interval(metric):
    columns = {"label": "label", "score": {i: f"p{i}" for i in range(3)}}
    checks = [{"metric": name, "min": 0} for name in (metric, "same")]
    metrics = {"same": {"formula": metric}}
    found = checked(random_table(3, 3, 3000), *checks, metrics=metrics, columns=columns).checks
    builtin, own = found["high"] - found["low"]
    assert 0.8 < own / builtin < 3.5


def test_formulas_may_build_on_each_other_deeply():
    chain = {f"m{i + 1}": {"formula": f"m{i} * m{i} / m{i}"} for i in range(12)}
    checks = [{"metric": name, "min": 0} for name in ("recall", "m12")]
    result = checked(random_table(1), *checks, metrics={"m0": {"formula": "recall"}} | chain)
    assert result.checks["value"][1] == pytest.approx(result.checks["value"][0])


def test_a_formula_lasts_for_one_gate():
    assert checked(random_table(1), {"metric": "net_benefit", "min": -1}).passed
    with pytest.raises(ConfigError, match="There is no metric"):
        find("net_benefit")
