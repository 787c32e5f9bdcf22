"""Every metric of the registry, in every segment, against scikit-learn."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.preprocessing import MultiLabelBinarizer

import cmgate
from cmgate.counting import ranking
from cmgate.metrics.registry import METRICS
from tests.synthetic import audit, gate, random_table, rows_of, table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
BY = ["shop", ["shop", "size"]]
COSTS = {(0, 1): 2.0, (1, 0): 7.0}


def share(top, bottom):
    return top / bottom if bottom else None


OF_CELLS = {
    "tp": lambda tn, fp, fn, tp: tp,
    "fp": lambda tn, fp, fn, tp: fp,
    "fn": lambda tn, fp, fn, tp: fn,
    "tn": lambda tn, fp, fn, tp: tn,
    "specificity": lambda tn, fp, fn, tp: share(tn, tn + fp),
    "npv": lambda tn, fp, fn, tp: share(tn, tn + fn),
    "false_positive_rate": lambda tn, fp, fn, tp: share(fp, tn + fp),
    "false_negative_rate": lambda tn, fp, fn, tp: share(fn, tp + fn),
    "false_discovery_rate": lambda tn, fp, fn, tp: share(fp, tp + fp),
    "false_omission_rate": lambda tn, fp, fn, tp: share(fn, tn + fn),
    "prevalence": lambda tn, fp, fn, tp: share(tp + fn, tn + fp + fn + tp),
    "selection_rate": lambda tn, fp, fn, tp: share(tp + fp, tn + fp + fn + tp),
}
AVERAGED = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "jaccard": sk.jaccard_score,
    "f_beta@2": lambda *a, **k: sk.fbeta_score(*a, beta=2, **k),
}
WHOLE = {
    "accuracy": sk.accuracy_score,
    "error_rate": sk.zero_one_loss,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "mcc": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
    "cost": lambda y, p, sample_weight: np.average(
        [COSTS.get(pair, 0) for pair in zip(y, p, strict=True)], weights=sample_weight
    ),
    "total_cost": lambda y, p, sample_weight: np.dot(
        [COSTS.get(pair, 0) for pair in zip(y, p, strict=True)],
        np.ones(len(y)) if sample_weight is None else sample_weight,
    ),
    "coverage": lambda y, p, sample_weight: 1,
    "rows": lambda y, p, sample_weight: len(y),
    "invalid_rate": lambda y, p, sample_weight: 0,
}


def recall_at_precision(y, score, sample_weight):
    precision, recall, _ = sk.precision_recall_curve(y, score, sample_weight=sample_weight)
    return recall[precision >= 0.7 - 1e-12].max()


def recall_at_fpr(y, score, sample_weight):
    fpr, tpr, _ = sk.roc_curve(y, score, sample_weight=sample_weight, drop_intermediate=False)
    return tpr[fpr <= 0.2 + 1e-12].max()


RANKING = {
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "recall_at_precision@0.7": recall_at_precision,
    "recall_at_fpr@0.2": recall_at_fpr,
}
OTHERS = {
    "support",
    "log_loss",
    "brier",
    "ece",
    "top_k_accuracy",
    "hamming_loss",
    "subset_accuracy",
    # These have tests of their own.
    "precision_at_k",
    "recall_at_k",
    "kappa_linear",
    "kappa_quadratic",
}


def near(value):
    return pytest.approx(value, abs=1e-9)


def test_no_metric_escapes_these_tests():
    tested = {name.partition("@")[0] for name in (*OF_CELLS, *AVERAGED, *WHOLE, *RANKING, *OTHERS)}
    assert tested == {metric.name for metric in METRICS}


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize(("seed", "classes"), [(1, 2), (2, 2), (3, 3), (4, 6)])
def test_matrix_metrics(seed, classes, weight):
    frame = random_table(seed, classes)
    costs = [{"actual": a, "predicted": p, "cost": cost} for (a, p), cost in COSTS.items()]
    averages = [
        f"{n}_{a}".replace("@2", "") + "@2" * ("@" in n)
        for n in AVERAGED
        for a in ("macro", "weighted", "micro")
    ]
    result = audit(frame, by=BY, weight=weight, costs=costs, metric=[*averages, "coverage"])
    for found in result["segments"]:
        rows = rows_of(frame, found)
        y, p, w = (
            rows["label"].to_numpy(),
            rows["pred"].to_numpy(),
            weight and rows[weight].to_numpy(),
        )
        for name, oracle in WHOLE.items():
            value = found["metrics"][name]
            if value is None:
                assert min(len(set(y)), len(set(p))) == 1
                assert found["undefined"][name]
            else:
                assert value == near(oracle(y, p, sample_weight=w)), name
        for key in averages:
            name, average = key.removesuffix("@2").rsplit("_", 1)
            oracle = AVERAGED.get(name) or AVERAGED[name + "@2"]
            assert found["metrics"][key] == near(
                oracle(y, p, average=average, sample_weight=w, zero_division=0)
            ), key
        for name, own in found["per_class"].items():
            matrix = sk.confusion_matrix(
                y == int(name), p == int(name), labels=[False, True], sample_weight=w
            )
            assert own["support"] == (y == int(name)).sum()
            for metric, oracle in OF_CELLS.items():
                assert own[metric] == near(oracle(*matrix.ravel())), metric
            for metric, oracle in AVERAGED.items():
                both = [
                    oracle(
                        y, p, labels=[int(name)], average=None, sample_weight=w, zero_division=z
                    )[0]
                    for z in (0, 1)
                ]
                assert own[metric] == (near(both[0]) if both[0] == both[1] else None), metric


@pytest.fixture(params=["one range", "many ranges"])
def _ranges(request, monkeypatch):
    if request.param == "many ranges":
        monkeypatch.setattr(ranking, "RANGE_ROWS", 2000)
        monkeypatch.setattr(ranking, "BLOCK_ROWS", 700)


@pytest.mark.usefixtures("_ranges")
@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("ties", ["many", "few", "mostly"])
def test_binary_scores(weight, ties):
    frame = random_table(5, rows=6000)
    noise = pl.Series(np.random.default_rng(0).random(6000))
    score = {
        "many": pl.col("p1"),
        "few": (pl.col("p1") * 0.9 + noise / 10).round(4),
        "mostly": pl.when(noise < 0.7).then(0.5).otherwise("p1"),
    }
    frame = frame.with_columns(score=score[ties])
    result = audit(frame, by=BY, weight=weight, score="score", metric=list(RANKING))
    for found in result["segments"]:
        rows = rows_of(frame, found)
        y, s, w = (
            rows["label"].to_numpy(),
            rows["score"].to_numpy(),
            weight and rows[weight].to_numpy(),
        )
        for name, oracle in (
            RANKING | {"log_loss": sk.log_loss, "brier": sk.brier_score_loss}
        ).items():
            assert found["metrics"][name] == near(oracle(y, s, sample_weight=w)), name
        if weight is None:
            observed, mean = calibration_curve(y, s, n_bins=10)
            sizes = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], s))
            assert found["metrics"]["ece"] == near(
                np.average(abs(observed - mean), weights=sizes[sizes > 0])
            )


@pytest.mark.parametrize("weight", [None, "weight"])
def test_scores_of_each_class(weight):
    frame = random_table(6, classes=4, rows=500).drop("pred")
    score = {i: f"p{i}" for i in (2, 0, 3, 1)}
    asked = ["roc_auc_micro", "average_precision_micro", "top_k_accuracy@3", "top_k_accuracy@1"]
    for found in audit(frame, by="size", weight=weight, score=score, metric=asked)["segments"]:
        rows, value = rows_of(frame, found), found["metrics"]
        y, s = rows["label"].to_numpy(), rows.select(f"p{i}" for i in range(4)).to_numpy()
        w = {"sample_weight": weight and rows[weight].to_numpy()}
        for average in ("macro", "weighted", "micro"):
            assert value[f"roc_auc_{average}"] == near(
                sk.roc_auc_score(y, s, multi_class="ovr", average=average, **w)
            )
            assert value[f"average_precision_{average}"] == near(
                sk.average_precision_score(y, s, average=average, **w)
            )
        assert value["log_loss"] == near(sk.log_loss(y, s, **w))
        assert value["brier"] == near(sk.brier_score_loss(y, s, **w))
        for k in (1, 2, 3):
            assert value[f"top_k_accuracy@{k}"] == near(sk.top_k_accuracy_score(y, s, k=k, **w))
        highest = np.array(list(score))[s[:, list(score)].argmax(axis=1)]
        assert value["accuracy"] == near(sk.accuracy_score(y, highest, **w))


def test_cutoff_table_marks_the_exact_best():
    frame = random_table(7, rows=3000)
    frame = frame.with_columns(score=pl.col("p1") * 0.8 + np.random.default_rng(1).random(3000) / 5)
    costs = [{"actual": a, "predicted": p, "cost": cost} for (a, p), cost in COSTS.items()]
    result = cmgate.audit(frame.drop("pred"), score="score", cutoff=0.55, costs=costs)
    y, s = frame["label"].to_numpy(), frame["score"].to_numpy()
    said = s[None, :] >= s[:, None]
    tp, fp = (said & (y == 1)).sum(axis=1), (said & (y == 0)).sum(axis=1)
    marked = {mark: row for row in result.cutoffs for mark in row["marks"]}
    assert marked["best F1"]["f1"] == near((2 * tp / (tp + fp + y.sum())).max())
    assert marked["lowest cost"]["cost"] == near((2 * fp + 7 * (y.sum() - tp)).min() / len(y))
    assert marked["in use"]["f1"] == near(result.metrics["f1"][0])
    for row in result.cutoffs:
        assert row["recall"] == near(sk.recall_score(y, s >= row["cutoff"]))
        assert row["false_positive_rate"] == near((s[y == 0] >= row["cutoff"]).mean())
    (curve,) = result.curves
    assert len(curve["roc"]) < 500
    assert sk.auc(*np.array(curve["roc"]).T) == pytest.approx(sk.roc_auc_score(y, s), abs=2e-3)


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("form", ["lists", "untidy text", "integers"])
def test_multilabel(weight, form):
    rng = np.random.default_rng(8)
    tags = [[rng.integers(0, 7, rng.integers(0, 4)).tolist() for _ in range(400)] for _ in range(2)]
    frame = random_table(8, rows=400).with_columns(
        label=pl.Series(tags[0]), pred=pl.Series(tags[1])
    )
    both = pl.col("label", "pred").cast(pl.List(pl.String))
    stored = {"lists": both, "integers": pl.col("label"), "untidy text": both.list.join(" | ")}[
        form
    ]
    result = audit(frame.with_columns(stored), by="size", weight=weight, separator="|")
    binarise = MultiLabelBinarizer(classes=range(7)).fit([]).transform
    for found in result["segments"]:
        rows, value = rows_of(frame, found), found["metrics"]
        y, p = (binarise(rows[side].to_list()) for side in ("label", "pred"))
        w = {"sample_weight": weight and rows[weight].to_numpy()}
        assert value["hamming_loss"] == near(sk.hamming_loss(y, p, **w))
        assert value["subset_accuracy"] == near(sk.accuracy_score(y, p, **w))
        for name in ("precision", "recall", "f1", "jaccard"):
            for average in ("macro", "weighted", "micro"):
                assert value[f"{name}_{average}"] == near(
                    AVERAGED[name](y, p, average=average, **w)
                )
        for tag, matrix in enumerate(sk.multilabel_confusion_matrix(y, p, **w)):
            own = found["per_class"][str(tag)]
            assert [own[cell] for cell in ("tn", "fp", "fn", "tp")] == near(matrix.ravel())


def test_an_invalid_prediction_is_a_miss_but_no_class():
    frame = table(list("aabbcc"), ["a", "junk", "b", None, "c", "a"])
    found = cmgate.check(gate(invalid_predictions="wrong"), frame).to_dict()["segments"][0][
        "metrics"
    ]
    y, p = list("aabbcc"), ["a", "x", "b", "x", "c", "a"]
    assert found["f1_macro"] == near(sk.f1_score(y, p, labels=list("abc"), average="macro"))
    assert found["mcc"] == near(sk.matthews_corrcoef(y, p))
    assert found["kappa"] == near(sk.cohen_kappa_score(y, p))
    assert found["invalid_rate"] == near(1 / 3)
