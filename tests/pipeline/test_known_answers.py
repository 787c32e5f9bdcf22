"""Worked examples, and the published results of public tables."""

import json

import pytest

from tests.synthetic import audit, cells, from_matrix, overall, segment, table

approx = pytest.approx


def test_five_rows():
    found = overall(table([False, True, False, False, True], [False, True, False, True, False]))
    assert cells(found) == {("0", "0"): 2, ("0", "1"): 1, ("1", "0"): 1, ("1", "1"): 1}
    for name, value, support in (("0", 2 / 3, 3), ("1", 0.5, 2)):
        own = found["per_class"][name]
        assert [own[m] for m in ("precision", "recall", "f1", "support")] == approx(
            [value] * 3 + [support]
        )
    assert [found["metrics"][m] for m in ("accuracy", "f1_macro", "f1_weighted")] == approx(
        [0.6, 7 / 12, 0.6]
    )


def test_dogs_and_cats():
    frame = from_matrix(
        {("dog", "dog"): 8, ("dog", "cat"): 2, ("cat", "cat"): 9, ("cat", "dog"): 1}
    )
    found = overall(frame, positive="dog", metric="f_beta@2")["metrics"]
    expected = {
        "accuracy": 0.85,
        "recall": 0.8,
        "specificity": 0.9,
        "precision": 8 / 9,
        "npv": 9 / 11,
        "f1": 16 / 19,
    }
    expected |= {
        "f_beta@2": 40 / 49,
        "false_positive_rate": 0.1,
        "error_rate": 0.15,
        "prevalence": 0.5,
    }
    assert {name: found[name] for name in expected} == approx(expected)


def test_three_classes():
    rows = {"A": (15, 2, 3), "B": (7, 15, 8), "C": (2, 3, 45)}
    found = overall(
        from_matrix({(a, p): n for a, row in rows.items() for p, n in zip("ABC", row, strict=True)})
    )
    own = found["per_class"]["A"]
    assert [own[m] for m in ("tp", "fp", "fn", "tn", "precision", "recall")] == [
        15,
        9,
        5,
        71,
        0.625,
        0.75,
    ]
    assert found["metrics"]["accuracy"] == 0.75


def test_compas(public_data):
    result = audit(public_data / "compas.csv", label="label_value", prediction="score", by="race")
    for race, published, fpr in (
        ({}, [2681, 1282, 1216, 2035], 0.3235),
        ({"race": "African-American"}, [990, 805, 532, 1369], 0.4485),
        ({"race": "Caucasian"}, [1139, 349, 461, 505], 0.2345),
    ):
        found = segment(result, **race)["metrics"]
        assert [found[cell] for cell in ("tn", "fp", "fn", "tp")] == published
        assert found["false_positive_rate"] == approx(fpr, abs=5e-5)


def test_pathology(public_data):
    found = overall(
        public_data / "pathology.csv", label="pathology", prediction="scan", positive="abnorm"
    )
    assert (found["metrics"]["recall"], found["metrics"]["specificity"]) == approx(
        (231 / 258, 54 / 86)
    )
    assert found["intervals"]["accuracy"] == approx([0.7844, 0.8668], abs=5e-5)


@pytest.mark.parametrize("weight", [None, "weight"])
def test_yardstick(public_data, weight):
    published = json.loads((public_data / "yardstick_expected.json").read_text())
    binary = overall(
        public_data / "two_class_example.csv",
        label="truth",
        score="Class1",
        positive="Class1",
        cutoff=0.5,
        weight=weight,
    )
    scores = {name: name for name in ("VF", "F", "M", "L")}
    several = overall(
        public_data / "hpc_cv.csv",
        label="obs",
        prediction="pred",
        score=scores,
        by="Resample",
        weight=weight,
    )
    names = {
        "f_meas": "f1",
        "kap": "kappa",
        "mn_log_loss": "log_loss",
        "roc-auc": "roc_auc",
        "average-precision": "average_precision",
    }
    names |= {name: name for name in ("mcc", "precision", "recall")}
    suffixes = {
        "multiclass": "",
        "macro": "_macro",
        "micro": "_micro",
        "weighted": "_weighted",
        "macro_weighted": "_weighted",
    }
    for theirs, ours in names.items():
        values = published[theirs]["case_weight"] if weight else published[theirs]
        assert binary["metrics"][ours] == approx(values["binary"], abs=1e-9)
        for kind in values.keys() & suffixes.keys():
            assert several["metrics"][ours + suffixes[kind]] == approx(values[kind], abs=1e-9), (
                ours,
                kind,
            )
