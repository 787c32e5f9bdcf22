"""`estimate_from`: expected matrices from calibrated scores, on synthetic tables."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.isotonic import IsotonicRegression

import cmgate
from cmgate import ConfigError, DataError
from tests.synthetic import audit, gate, overall, table


def binary(seed, rows=20_000, spread=2.0, meaning=1.0):
    """The scores are overconfident. A lower `spread` is harder traffic."""
    rng = np.random.default_rng(seed)
    shop = rng.choice(["easy", "hard"], rows)
    odds = rng.normal(-0.5, spread * np.where(shop == "easy", 1.5, 0.5))
    label = (rng.random(rows) < expit(meaning * odds)).astype(int)
    amount = np.exp(odds / 3)
    return table(label, s=expit(2 * odds), shop=shop, w=rng.random(rows), amount=amount)


def multiclass(seed, rows=20_000, spread=2.0):
    rng = np.random.default_rng(seed)
    odds = rng.normal(0, spread, (rows, 3))
    label = (odds + rng.gumbel(size=odds.shape)).argmax(1)
    return table(label, s=softmax(1.5 * odds, axis=1))


@pytest.fixture
def saved(tmp_path):
    def write(frame):
        frame.write_parquet(tmp_path / "labelled.parquet")
        return str(tmp_path / "labelled.parquet")

    return write


BINARY = {"score": "s", "cutoff": 0.5}


def test_estimates_are_sums_of_isotonic_probabilities(saved):
    before, now = binary(0), binary(1)
    fit = IsotonicRegression(out_of_bounds="clip").fit(before["s"], before["label"], before["w"])
    expected = fit.predict(now["s"]) * now["w"].to_numpy()
    result = audit(now.drop("label"), estimate_from=saved(before), weight="w", **BINARY)
    assert result["run"]["estimated"]
    recall = expected[now["s"] >= 0.5].sum() / expected.sum()
    assert result["segments"][0]["metrics"]["recall"] == pytest.approx(recall, abs=0.002)


@pytest.mark.parametrize(("make", "settings"), [(binary, BINARY), (multiclass, {"score": "s"})])
def test_estimates_follow_a_change_in_the_traffic(saved, make, settings):
    before, now = make(0), make(1, spread=0.8)
    was, truth = (overall(frame, **settings)["metrics"] for frame in (before, now))
    estimated = overall(now, estimate_from=saved(before), **settings)["metrics"]
    for name in ("accuracy", "f1_macro"):
        assert was[name] - truth[name] > 0.06
        assert estimated[name] == pytest.approx(truth[name], abs=0.02)


def test_each_segment_and_each_cost_is_estimated(saved):
    costs = [
        {"actual": 1, "predicted": 0, "cost": "amount"},
        {"actual": 0, "predicted": 1, "cost": 1},
    ]
    settings = BINARY | {"by": "shop", "costs": costs}
    truth = audit(binary(1), **settings)
    estimated = audit(binary(1), estimate_from=saved(binary(0)), **settings)
    for ours, theirs in zip(estimated["segments"], truth["segments"], strict=True):
        assert ours["rows"] == theirs["rows"]
        for name in ("precision", "recall", "cost"):
            assert ours["metrics"][name] == pytest.approx(theirs["metrics"][name], abs=0.02)


def test_estimates_miss_a_change_in_what_a_score_means(saved):
    settings = BINARY | {"estimate_from": saved(binary(0))}
    same, changed = (overall(binary(1, meaning=m), **settings)["metrics"] for m in (1, -1))
    assert same == pytest.approx(changed)


def test_a_small_labelled_table_widens_the_intervals(saved):
    widths = [
        np.ptp(
            overall(binary(1), estimate_from=saved(binary(0, rows)), **BINARY)["intervals"]["f1"]
        )
        for rows in (200, 20_000)
    ]
    assert widths[0] > 3 * widths[1]


def test_the_confidence_in_the_prediction_can_be_calibrated(saved):
    def top(frame):
        score = pl.col("s")
        return frame.with_columns(pred=score >= 0.5, s=pl.max_horizontal(score, 1 - score))

    plain = overall(binary(1), estimate_from=saved(binary(0)), **BINARY)["metrics"]
    settings = {"score": "s", "score_of": "prediction", "estimate_from": saved(top(binary(0)))}
    assert overall(top(binary(1)), **settings)["metrics"]["f1"] == pytest.approx(plain["f1"], 1e-3)


def test_what_cannot_be_estimated(saved):
    before, now = binary(0, 500), binary(1, 500)
    config = gate({"metric": "roc_auc", "min": 0.5}, columns={"label": "label", "score": "s"})
    with pytest.raises(ConfigError, match="roc_auc cannot be estimated"):
        cmgate.check(config, now, estimate_from=saved(before), cutoff=0.5)
    with pytest.raises(ConfigError, match="another model on the same rows"):
        audit(now, estimate_from=saved(before), baseline_cutoff=0.3, **BINARY)
    unscored = now.with_columns(pl.when(shop="easy").then("s"))
    with pytest.raises(DataError, match="needs a score on every row"):
        audit(unscored, estimate_from=saved(before), invalid_predictions="wrong", **BINARY)
    with pytest.raises(DataError, match="no row of class '1'"):
        audit(now, estimate_from=saved(before.filter(label=0)), **BINARY)
