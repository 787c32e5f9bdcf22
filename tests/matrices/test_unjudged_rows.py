"""Rows that no matrix counts: those without a label, and abstentions."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import cmgate
from cmgate import ConfigError, DataError
from tests.synthetic import audit, gate, overall, random_table, segment, table

UNLABELLED = pl.DataFrame({"pred": [1, 1, 0, 0, 0, 1], "sex": list("ffmmmm"), "s": [0.9, 0.6] * 3})


def test_a_run_without_labels_has_rates_and_no_matrix():
    result = audit(UNLABELLED, by="sex", score="s")
    assert (result["rows"]["evaluated"], result["rows"]["missing_label"]) == (6, 0)
    assert segment(result, sex="m")["metrics"]["selection_rate"] == 0.25
    assert not result["segments"][0].get("matrix")
    assert not {"accuracy", "roc_auc"} & result["segments"][0]["metrics"].keys()
    assert not any("leak" in warning for warning in result["warnings"])


def test_a_gate_without_labels():
    check = {"metric": "selection_rate", "by": "sex", "min_ratio": 0.8}
    assert cmgate.check(gate(check, columns={"prediction": "pred"}), UNLABELLED).status == "fail"
    by_cutoff = gate(check, columns={"score": "s"}, cutoff=0.7)
    assert cmgate.check(by_cutoff, UNLABELLED).status == "pass"
    with pytest.raises(ConfigError, match="label"):
        cmgate.check(
            gate({"metric": "recall", "min": 0}, columns={"prediction": "pred"}), UNLABELLED
        )


def test_scores_alone_give_nothing_to_measure():
    with pytest.raises(ConfigError, match="--label"):
        audit(UNLABELLED.drop("pred"), score="s")


def test_without_labels_only_classes_can_tell_junk():
    frame = pl.DataFrame({"pred": ["a", "b", "c", "I think so"]})
    config = gate({"metric": "invalid_rate", "max": 0.1}, columns={"prediction": "pred"})
    with pytest.raises(DataError, match="--classes"):
        cmgate.check(config, frame)
    assert not cmgate.check(config, frame, classes=list("abc"), invalid_predictions="wrong")


@pytest.mark.parametrize("tags", [False, True])
def test_rates_count_rows_whose_label_is_missing(tags):
    sides = [["a", "b", "c", None, None, None], ["a", "b", "b", "a", "?", "SKIP"]]
    if tags:
        sides = [[name and [name] for name in side] for side in sides]
    check = {"metric": "selection_rate", "class": "a", "min": 0}
    checks = [check, {"metric": "invalid_rate", "max": 1}, {"metric": "coverage", "min": 0.1}]
    config = gate(*checks, abstain="SKIP", max_missing_labels=0.5, invalid_predictions="wrong")
    result = cmgate.check(config, table(*sides)).to_dict()
    assert [entry["value"] for entry in result["checks"]] == pytest.approx([2 / 5, 1 / 5, 5 / 6])
    assert result["segments"][0]["metrics"]["accuracy"] == pytest.approx(2 / 3)


def test_tags_without_labels():
    config = gate(
        {"metric": "selection_rate", "class": "a", "max": 0.5}, columns={"prediction": "p"}
    )
    result = cmgate.check(config, pl.DataFrame({"p": [["a", "b"], ["a"], []]})).to_dict()
    assert result["checks"][0]["value"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("classes", [2, 3])
def test_abstentions_count_in_coverage_and_rows_alone(classes):
    silent = np.random.default_rng(0).random(300) < 0.3
    frame = random_table(1, classes)
    said = pl.when(pl.Series(silent)).then(pl.lit("ABSTAIN")).otherwise(pl.col("pred").cast(str))
    settings = {
        "weight": "weight",
        "score": "p*",
        "costs": [{"actual": 1, "predicted": 0, "cost": 3}],
    }
    result = audit(frame.with_columns(pred=said), abstain=["ABSTAIN"], **settings)
    found, answered = result["segments"][0]["metrics"], frame.filter(~silent)
    assert found["coverage"] == pytest.approx(answered["weight"].sum() / frame["weight"].sum())
    assert (found["rows"], result["rows"]["abstained"]) == (300, silent.sum())
    assert found["mcc"] == pytest.approx(
        metrics.matthews_corrcoef(*answered["label", "pred"], sample_weight=answered["weight"])
    )
    for name, value in overall(answered, **settings)["metrics"].items():
        assert name in ("rows", "coverage") or found[name] == pytest.approx(value), name


def test_a_model_that_always_abstains_fails():
    checks = [{"metric": "accuracy", "min": 0.5}, {"metric": "coverage", "min": 0.1}]
    assert not cmgate.check(gate(*checks, abstain="-"), table(["a", "b"], ["-", "-"]))


def test_abstentions_among_tags():
    frame = table([["a"], ["a", "b"], ["b"]], [["a"], ["a"], ["SKIP"]])
    result = audit(frame, abstain="SKIP")
    found = result["segments"][0]["metrics"]
    assert result["classes"] == ["a", "b"]
    assert (found["coverage"], found["recall_micro"]) == pytest.approx((2 / 3, 2 / 3))


def test_rows_without_an_id_may_have_been_written_twice():
    table = pl.DataFrame({"label": [1, 0, 1, 0], "pred": [1, 0, 0, 0], "id": [1, 2, None, None]})
    columns = {"label": "label", "prediction": "pred", "id": "id"}
    gate = {"columns": columns, "checks": [{"metric": "accuracy", "min": 0.5}]}
    assert cmgate.check(gate, table).status == "warn"
    assert cmgate.check(gate, table.head(3)).status == "pass"
