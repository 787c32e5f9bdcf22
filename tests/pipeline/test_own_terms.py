"""A team's own terms in combination, against scikit-learn. CMGATE_SEEDS=500 runs it for longer."""

import os

import numpy as np
import pytest

import cmgate
from tests.pipeline.random_terms import AS_OF, QUEUE, check_of, expected, random_case


def before(case, metric, segment):
    rows = case.baseline[case.baseline["g"] == segment]
    if case.runs == 1 or metric not in ("total_cost", "precision_at_k"):
        return expected(metric, rows, case.classes)
    days = [own for _, own in rows.groupby("day")]
    queued = [min(QUEUE, (own["y"].notna() & (own["said"] != "ABSTAIN")).sum()) for own in days]
    values = [expected(metric, own, case.classes) for own in days]
    return np.average(values, weights=queued if metric == "precision_at_k" else None)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CMGATE_SEEDS", "14"))))
def test_values_and_changes_equal_an_independent_computation(seed, tmp_path):
    case = random_case(seed, tmp_path)
    limits = {"min": 0.01} | ({} if case.baseline is None else {"max_change": 0.01})
    checks = [check_of(metric, case.classes) | limits for metric in case.metrics]
    result = cmgate.check(case.gate | {"checks": checks}, as_of=AS_OF).to_dict()

    assert len(result["checks"]) == 3 * len(checks) * len(limits)
    recorded = "history" in str(case.gate.get("baseline"))
    for entry in result["checks"]:
        metric, segment = entry["metric"].partition("@")[0], entry["segment"]["g"]
        value = expected(metric, case.rows[case.rows["g"] == segment], case.classes)
        tolerance = 1e-6
        if "max_change" in entry["limit"]:
            value -= before(case, metric, segment)
            if recorded and metric in ("roc_auc", "log_loss", "selection_rate", "coverage"):
                tolerance = 0.05  # a result keeps neither scores nor the weights of unlabelled rows
        assert entry["value"] == pytest.approx(value, abs=tolerance), entry
