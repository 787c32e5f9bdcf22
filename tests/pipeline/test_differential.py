"""Combinations of features against scikit-learn. CMGATE_SEEDS=5000 runs it for longer."""

import os
import warnings

import numpy as np
import pytest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

import cmgate
from tests.pipeline.random_gates import AS_OF, TAGS, random_case

LEADING = {"binary": "f1", "multiclass": "accuracy", "tags": "f1_micro"}


def expected(rows, task, scored=False):
    y, said, weighted = rows["y"], rows["said"], {"sample_weight": rows["weight"]}
    if task == "tags":
        y, said = map(MultiLabelBinarizer(classes=TAGS).fit_transform, (y, said))
        f1 = metrics.f1_score(y, said, average="micro", zero_division=np.nan, **weighted)
        return {"f1_micro": f1, "subset_accuracy": metrics.accuracy_score(y, said, **weighted)}
    if task == "multiclass":
        said = said.fillna("junk")
        classes = sorted({*y, *said} - {"junk"})
        f1 = metrics.f1_score(y, said, labels=classes, average="macro", zero_division=0, **weighted)
        return {"accuracy": metrics.accuracy_score(y, said, **weighted), "f1_macro": f1}
    said = np.where(said.isin(["0", "1"]), said == "1", y != "1")  # junk is the wrong class
    y = y == "1"
    found = {
        name: getattr(metrics, f"{name}_score")(y, said, zero_division=np.nan, **weighted)
        for name in ("f1", "precision", "recall")
    }
    if scored and y.nunique() == 2:
        found["roc_auc"] = metrics.roc_auc_score(y, rows["score"], **weighted)
        found["log_loss"] = metrics.log_loss(y, rows["score"], **weighted)
    return found


def within(rows, segment):
    for column, value in segment.items():
        rows = rows[rows["band" if column == "age" else column] == value]
    return rows


def assert_equal(found, wanted, where):
    for name, value in wanted.items():
        assert found[name] == (None if np.isnan(value) else pytest.approx(value)), (where, name)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CMGATE_SEEDS", "32"))))
def test_values_and_verdicts_equal_an_independent_computation(seed, tmp_path):
    warnings.filterwarnings("ignore", module="sklearn")
    case = random_case(seed, tmp_path)
    lead, scored = LEADING[case.task], "score" in case.gate["columns"]
    checks = [{"name": "floor", "metric": lead, "by": "g", "min": 0.7001}]
    checks += [{"metric": "roc_auc", "min": 0}, {"metric": "log_loss", "max": 99}] * scored
    if case.baseline is not None:
        checks.append({"name": "change", "metric": lead, "max_regression": 0.0101})
    result = cmgate.check(case.gate | {"checks": checks}, as_of=AS_OF).to_dict()

    for found in result["segments"]:
        segment = found["segment"]
        rows = within(case.rows, segment)
        assert found["rows"] == len(rows), segment
        if len(rows):
            assert_equal(found["metrics"], expected(rows, case.task, scored), segment)
        if case.baseline is not None and len(theirs := within(case.baseline, segment)):
            assert_equal(found["baseline"], expected(theirs, case.task), segment)
    assert sum(found["rows"] for found in result["segments"]) == 4 * len(case.rows)

    statuses = {check["name"]: check["status"] for check in result["summary"]}
    values = [expected(rows, case.task)[lead] for _, rows in case.rows.groupby("g")]
    assert (statuses["floor"] == "fail") == (np.nanmin(values) < 0.7001)
    if case.baseline is not None:
        now, then = (expected(rows, case.task)[lead] for rows in (case.rows, case.baseline))
        assert (statuses["change"] == "fail") == (then - now > 0.0101)
