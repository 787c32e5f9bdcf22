"""Rows that come in clusters are worth fewer than their number."""

import numpy as np
import polars as pl
import pytest

import cmgate
from cmgate.metrics.intervals import jackknife

COLUMNS = {"label": "label", "prediction": "pred"}
COSTS = [{"actual": 1, "predicted": 0, "cost": 5}, {"actual": 0, "predicted": 1, "cost": 1}]


def users(seed=0, size=1500, classes=3):
    """One row for each user."""
    rng = np.random.default_rng(seed)
    label = rng.integers(classes, size=size)

    def model(right):
        return np.where(rng.random(size) < right, label, rng.integers(classes, size=size))

    pred = model(0.7)
    old = np.where(rng.random(size) < 0.7, pred, model(0.7))
    g = rng.choice(["a", "b"], size)
    return pl.DataFrame({"label": label, "pred": pred, "old": old, "g": g}).with_row_index("user")


def run(data, *checks, cluster=None, **keys):
    gate = {"columns": COLUMNS | {"cluster": cluster}, "checks": list(checks), "costs": COSTS}
    return cmgate.check(gate | keys, data)


def widths(result):
    return (result.checks["high"] - result.checks["low"]).to_numpy()


METRICS = ["accuracy", "f1_macro", "f1_weighted", "mcc", "kappa_quadratic", "cost", "recall"]
LIMITS = {
    "value": {"max": 1},
    "change": {"max_change": 1},
    "gap": {"by": "g", "max_gap": 1},
    "ratio": {"by": "g", "min_ratio": 0, "reference": "a"},
}


@pytest.mark.parametrize("kind", LIMITS)
def test_nine_copies_of_a_table_are_worth_one(kind):
    names = [name for name in METRICS if kind != "ratio" or name != "mcc"]
    checks = [{"metric": m, "per_class": m == "recall", **LIMITS[kind]} for m in names]
    baseline, once = {"prediction": "old"}, users()
    alone = run(once, *checks, baseline=baseline)
    copied = run(pl.concat([once] * 9), *checks, baseline=baseline, cluster="user")
    assert copied.checks["value"].to_numpy() == pytest.approx(alone.checks["value"].to_numpy())
    assert widths(copied) == pytest.approx(widths(alone), rel=0.25)


def test_the_rows_worth_is_reported():
    result = run(pl.concat([users()] * 9), {"metric": "accuracy", "min": 0}, cluster="user")
    assert result.rows["effective_rows"] == pytest.approx(1500, rel=0.3)


def test_one_cluster_proves_nothing():
    data = users().with_columns(user=1, pred="label")
    result = run(data, {"metric": "accuracy", "min": 0.5, "evidence": "proven"}, cluster="user")
    assert result.status == "fail"
    assert result.rows["effective_rows"] == 1


def test_one_user_who_is_never_flagged_is_no_significant_silence():
    data = pl.concat(
        [
            users(classes=2).select("user", "label", "pred", g=pl.lit("a")),
            pl.DataFrame({"user": [9999] * 40, "label": 1, "pred": 0, "g": "b"}),
        ],
        how="vertical_relaxed",
    )
    check = {"metric": "precision", "by": "g", "min": 0.5, "evidence": "significant"}
    assert (run(data, check).status, run(data, check, cluster="user").status) == ("fail", "warn")


@pytest.mark.parametrize("reference", [{}, {"reference": "a"}])
def test_a_gap_knows_whether_clusters_fare_alike_in_its_segments(reference):
    once = users(classes=2).with_columns(label=1, g=pl.lit("a"))
    other = once.with_columns(g=pl.lit("b"))
    tables = [
        other,
        other.with_columns(pl.col("user") + 10_000, pl.col("pred").shuffle(1)),
        other.with_columns(pred=1 - pl.col("pred")),
    ]
    check = {"metric": "recall", "by": "g", "max_gap": 1, **reference}
    results = [run(pl.concat([once, b]), check, cluster="user").checks for b in tables]
    alike, apart, opposed = ((r["high"] - r["value"]).item() for r in results)
    assert alike < 0.6 * apart
    assert opposed > 1.25 * apart


@pytest.mark.parametrize("metric", ["accuracy", "f1_weighted", "kappa_quadratic", "cost"])
def test_a_saved_result_keeps_what_its_rows_are_worth(tmp_path, metric):
    def against(copies, cluster):
        before = run(pl.concat([users(1)] * copies), {"metric": "rows", "min": 1}, cluster=cluster)
        (tmp_path / "base.json").write_text(before.to_json())
        check = {"metric": metric, "max_change": 1}
        return run(users(2, 30_000), check, cluster=cluster, baseline=str(tmp_path / "base.json"))

    once, copied = against(1, None), against(9, "user")
    assert copied.checks["value"][0] == pytest.approx(once.checks["value"][0])
    assert widths(copied) == pytest.approx(widths(once), rel=0.3)


@pytest.mark.parametrize("cluster", [None, "user"])
def test_batches_of_segments_change_no_interval(monkeypatch, cluster):
    data = users().with_columns(g=pl.col("user") % 7, user=pl.col("user") // 5)
    checks = [{"metric": m, "by": "g", "max_change": 1} for m in ("f1_weighted", "cost")]
    whole = widths(run(data, *checks, cluster=cluster, baseline={"prediction": "old"}))
    monkeypatch.setattr(jackknife, "_BATCH_ROWS", 300)
    parts = widths(run(data, *checks, cluster=cluster, baseline={"prediction": "old"}))
    assert parts == pytest.approx(whole)
