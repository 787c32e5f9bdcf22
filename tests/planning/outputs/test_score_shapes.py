"""Every shape in which models write scores gives the metrics of the plain numbers."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from scipy.special import logit
from sklearn import metrics

import cmgate
from cmgate import ConfigError, DataError
from tests.synthetic import audit, gate, overall, table

NAMES = ["billing", "refund", "shipping"]
RANDOM = np.random.default_rng(1)
SCORES = RANDOM.dirichlet([1, 1, 1], 80)
LABELS = np.array([RANDOM.choice(3, p=row) for row in SCORES])
NAMED_LABELS = [NAMES[label] for label in LABELS]
POSITIVE = RANDOM.random(80).round(2)
IS_POSITIVE = (RANDOM.random(80) < POSITIVE).astype(int)


def falling(row, names=NAMES):
    return sorted(zip(names, row, strict=True), key=lambda pair: -pair[1])


def dense(row):
    return {"type": 1, "size": None, "indices": None, "values": row}


BY_POSITION = {
    "list": list,
    "json": json.dumps,
    "numpy text": lambda row: np.array2string(np.array(row), precision=17),
    "python text": lambda row: str([np.float64(value) for value in row]),
    "tuple text": lambda row: str(tuple(row)),
    "sql array": lambda row: "{" + ",".join(map(str, row)) + "}",
    "bare text": lambda row: ",".join(map(str, row)),
    "batch of one": lambda row: [row],
    "column vector": lambda row: [[value] for value in row],
    "spark": dense,
    "spark json": lambda row: json.dumps(dense(row)),
    "response": lambda row: {"probabilities": row, "model": "v1"},
}
BY_CLASS = {
    "struct": lambda row: dict(zip(NAMES, row, strict=True)),
    "json object": lambda row: json.dumps(dict(falling(row))),
    "python dict": lambda row: str(dict(falling(row))),
    "pairs": lambda row: [{"label": name, "score": p} for name, p in falling(row)],
    "pairs in a batch": lambda row: [[{"label": name, "score": p} for name, p in falling(row)]],
    "pairs with text numbers": lambda row: [{"label": n, "prob": str(p)} for n, p in falling(row)],
    "pairs of unusual names": lambda row: [{"p": p, "c": name} for name, p in falling(row)],
    "wrapped pairs": lambda row: [{"tables": {"score": p, "value": n}} for n, p in falling(row)],
    "python pairs": lambda row: str([{"label": name, "score": p} for name, p in falling(row)]),
    "python tuples": lambda row: str(falling(row)),
    "two lists": lambda row: {"classes": NAMES[::-1], "scores": row[::-1]},
    "three lists": lambda row: {"ids": ["7", "8", "9"], "displayNames": NAMES, "confidences": row},
    "two tuples": lambda row: f"({tuple(NAMES)}, array({row}))",
    "nested json": lambda row: json.dumps(
        {"class": "x", "logs": None, "probability": dict(falling(row))}
    ),
}


def assert_right(found):
    assert found["accuracy"] == pytest.approx(np.mean(SCORES.argmax(1) == LABELS))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(LABELS, SCORES), rel=1e-6)
    assert found["roc_auc_macro"] == pytest.approx(
        metrics.roc_auc_score(LABELS, SCORES, multi_class="ovr")
    )
    assert found["top_k_accuracy"] == pytest.approx(metrics.top_k_accuracy_score(LABELS, SCORES))


def measured(frame, **settings):
    asked = ["accuracy", "log_loss", "roc_auc_macro", "top_k_accuracy"]
    found = overall(frame, metric=asked, **{"score": "s"} | settings)["metrics"]
    return {key.partition("@")[0]: value for key, value in found.items()}


@pytest.mark.parametrize("shape", BY_POSITION)
def test_scores_by_position(shape):
    cells = [BY_POSITION[shape](row) for row in SCORES.tolist()]
    assert_right(measured(table(LABELS, s=cells)))


@pytest.mark.parametrize("shape", BY_CLASS)
def test_scores_by_class(shape):
    cells = [BY_CLASS[shape](row) for row in SCORES.tolist()]
    assert_right(measured(table(NAMED_LABELS, s=cells)))


@pytest.mark.parametrize("order", [falling, lambda row: list(zip(NAMES, row, strict=True))])
def test_a_column_of_classes_beside_one_of_scores(order):
    names, scores = zip(*(zip(*order(row), strict=True) for row in SCORES.tolist()), strict=True)
    assert_right(measured(table(NAMED_LABELS, list(map(list, names)), s=list(map(list, scores)))))


def test_scores_as_fasttext_prints_them():
    cells = [" ".join(f"__label__{n} {p}" for n, p in falling(row)) for row in SCORES.tolist()]
    frame = table(NAMED_LABELS, s=cells)
    with pytest.raises(DataError, match="--class-names __label__billing=billing,"):
        audit(frame, score="s")
    assert_right(measured(frame, class_names={f"__label__{name}": name for name in NAMES}))


def test_a_ranking_beside_a_vector():
    assert_right(measured(table(LABELS, (-SCORES).argsort(1), s=SCORES)))


def test_arrays_maps_and_logits():
    assert_right(measured(table(LABELS, s=SCORES.astype("f4"))))
    assert_right(measured(table(LABELS, s=np.log(SCORES) + 900), logits=True))
    pairs = [[{"key": n, "value": p} for n, p in falling(row, range(3))] for row in SCORES.tolist()]
    assert_right(measured(table(LABELS, s=pairs).with_columns(pl.col("s").list.to_map())))


@pytest.mark.parametrize("pattern", ["p_*", ".pred_*", "PREDICT_PROBA_*", "*_score"])
def test_columns_by_pattern(pattern):
    spell = str.upper if pattern.isupper() else str
    columns = {pattern.replace("*", spell(name)): SCORES[:, i] for i, name in enumerate(NAMES)}
    frame = table(NAMED_LABELS, **columns, **{".pred_class": "billing"})
    assert_right(measured(frame, score=pattern))
    assert audit(frame, score=pattern)["classes"] == NAMES


def test_a_pattern_leaves_out_the_predicted_class():
    frame = table(
        LABELS, predict=SCORES.argmax(1), price=9, **{f"p{i}": SCORES[:, i] for i in range(3)}
    )
    assert_right(measured(frame, score="p*"))
    with pytest.raises(DataError, match="matches none"):
        audit(frame, score="q*")


@pytest.mark.parametrize(
    "settings",
    [
        {"classes": NAMES},
        {"class_names": NAMES},
        {"class_names": dict(enumerate(NAMES)), "classes": NAMES},
    ],
)
def test_positions_take_their_names_from_the_gate(settings):
    assert_right(measured(table(NAMED_LABELS, s=SCORES), **settings))


def test_positions_that_are_named_twice_must_agree():
    with pytest.raises(ConfigError, match="model's order"):
        audit(table(LABELS, s=SCORES), score="s", classes=NAMES[::-1], class_names=NAMES)


def test_sparse_vectors_and_maps_leave_zeros_out():
    scores = np.where(SCORES < 0.15, 0, SCORES)
    scores /= scores.sum(1, keepdims=True)
    right = measured(table(LABELS, s=scores))
    listed = [{i: p for i, p in enumerate(row) if p} for row in scores.tolist()]
    vectors = [
        {"type": 0, "size": 3, "indices": list(row), "values": list(row.values())}
        if len(row) < 3
        else dense(list(row.values()))
        for row in listed
    ]
    printed = [
        f"(3,{list(row)},{list(row.values())})" if len(row) < 3 else str(list(row.values()))
        for row in listed
    ]
    for cells in (vectors, printed, list(map(json.dumps, listed))):
        found = measured(table(LABELS, s=cells))
        for name in ("accuracy", "log_loss", "roc_auc_macro"):
            assert found[name] == pytest.approx(right[name])


@pytest.mark.parametrize(
    ("cells", "settings"),
    [
        (np.c_[1 - POSITIVE, POSITIVE], {}),
        (np.c_[POSITIVE, 1 - POSITIVE], {"classes": [1, 0]}),
        (POSITIVE[:, None], {}),
        ([str({0: 1 - p, 1: p}) for p in POSITIVE.tolist()], {}),
        ([{"predicted_label": int(p > 0.5), "score": p} for p in POSITIVE], {}),
        (logit(POSITIVE.clip(1e-9, 1 - 1e-9)), {"logits": True}),
    ],
)
def test_the_positive_entry_is_the_score(cells, settings):
    found = overall(table(IS_POSITIVE, s=cells), score="s", cutoff=0.305, **settings)["metrics"]
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(IS_POSITIVE, POSITIVE))
    assert found["recall"] == pytest.approx(metrics.recall_score(IS_POSITIVE, POSITIVE > 0.305))


def test_the_confidence_in_the_prediction():
    said, confidence = (POSITIVE >= 0.5).astype(int), np.maximum(POSITIVE, 1 - POSITIVE).round(2)
    frame, right = (
        table(IS_POSITIVE, said, s=confidence),
        metrics.roc_auc_score(IS_POSITIVE, POSITIVE),
    )
    unsure = audit(frame, score="s")
    assert "roc_auc" not in unsure["segments"][0]["metrics"]
    assert "--score-of prediction" in unsure["warnings"][0]
    with pytest.raises(DataError, match="--score-of prediction"):
        cmgate.check(gate({"metric": "roc_auc", "min": 0.1}), frame, score="s")
    found = overall(frame, score="s", score_of="prediction")["metrics"]
    assert found["roc_auc"] == pytest.approx(right)
    top = [{"label": f"LABEL_{c}", "score": p} for c, p in zip(said, confidence, strict=True)]
    found = overall(table(IS_POSITIVE, s=top), score="s", class_names=["0", "1"])["metrics"]
    assert found["roc_auc"] == pytest.approx(right)


def test_high_scores_with_a_high_cutoff_are_no_confidence():
    high = 0.5 + POSITIVE / 2
    found = overall(table(IS_POSITIVE, (high > 0.8).astype(int), s=high), score="s")["metrics"]
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(IS_POSITIVE, POSITIVE))


@pytest.mark.parametrize("role", ["prediction", "score"])
def test_a_ranking_gives_no_credit_for_a_class_that_it_leaves_out(role):
    best = [falling(row)[:2] for row in SCORES.tolist()]
    cells = [[name for name, _ in row] for row in best]
    if role == "score":
        cells = [[{"label": name, "score": p} for name, p in row[::-1]] for row in best]
    for k in (1, 2, 3):
        check = {"metric": "top_k_accuracy", "k": k, "min": 0}
        config = gate(check, columns={"label": "label", role: "s"})
        result = cmgate.check(config, table(NAMED_LABELS, s=cells)).to_dict()
        right = metrics.top_k_accuracy_score(LABELS, SCORES, k=min(k, 2))
        assert result["checks"][0]["value"] == pytest.approx(right)


@pytest.mark.parametrize("bad", [None, [0.5, 0.5], [0.1, None, 0.9], [0.1, float("nan"), 0.9]])
def test_a_row_without_all_its_scores_is_invalid(bad):
    frame = table([0, 1, 2, 2], s=[[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8], bad])
    with pytest.raises(DataError, match="1 row with no score"):
        audit(frame, score="s")
    assert overall(frame, score="s", invalid_predictions="wrong")["metrics"]["accuracy"] == 0.75


def test_a_cell_that_is_no_json_is_invalid():
    cells = ['{"a": 0.9, "b": 0.1}', '{"a": 0.2, "b": 0.8}', '{"a": 0.2, "b":}', "timeout"]
    found = overall(table(list("abbb"), s=cells), score="s", invalid_predictions="wrong")
    assert found["metrics"]["accuracy"] == 0.5


def test_only_the_evaluated_rows_show_the_shape():
    frame = table([0] * 1200 + [*LABELS], s=[[1.0, 0.0]] * 1200 + SCORES.tolist())
    assert_right(measured(frame.with_row_index(), where="index >= 1200"))


@pytest.mark.parametrize(
    ("frame", "settings", "flag"),
    [
        (table(LABELS, SCORES), {}, "--score 'pred'"),
        (table(LABELS, [{"label": "a", "score": 0.5}] * 80), {}, "--score 'pred'"),
        (table(NAMED_LABELS, s=SCORES), {"score": "s"}, "--classes"),
        (table(LABELS + 1, s=SCORES), {"score": "s"}, "--classes"),
        (table(LABELS, s=SCORES), {"score": "s", "classes": NAMES}, "--class-names"),
        (table(LABELS, NAMED_LABELS), {}, "--class-names"),
        (table(LABELS, [f"LABEL_{c}" for c in LABELS]), {}, "--class-names LABEL_0=0,"),
        (table(LABELS, s=SCORES), {"score": "s", "classes": [0, 1]}, "3 values in a row"),
        (table(LABELS, s=np.log(SCORES)), {"score": "s", "metric": ["log_loss"]}, "--logits"),
        (table([0, 1], s=['{"a": 1}', '{"a": {"b": 1}}']), {"score": "s"}, "no scores that can"),
        (table(LABELS, s=[["a", "b"]] * 80), {"score": "s"}, "no scores that can be read"),
    ],
)
def test_an_error_names_the_flag_that_fits(frame, settings, flag):
    with pytest.raises(DataError, match=flag):
        audit(frame, **settings)


def test_a_cutoff_needs_a_positive_class():
    with pytest.raises(ConfigError, match="Remove the cutoff"):
        audit(table(LABELS, s=SCORES), score="s", cutoff=0.5)


def test_a_baseline_may_have_another_shape(tmp_path):
    frame = table(NAMED_LABELS, s=SCORES[:, ::-1], id=range(80))
    columns = {f"p_{name}": SCORES[:, i] for i, name in enumerate(NAMES)}
    pl.DataFrame({"id": range(80), **columns}).reverse().write_parquet(tmp_path / "old.parquet")
    for data, more in (
        (frame.with_columns(**columns), {}),
        (frame, {"baseline": str(tmp_path / "old.parquet"), "id": "id"}),
    ):
        found = overall(data, score="s", classes=NAMES, baseline_score="p_*", **more)
        assert found["baseline"]["log_loss"] == pytest.approx(metrics.log_loss(LABELS, SCORES))


@pytest.mark.parametrize("shape", [*BY_POSITION.values(), *BY_CLASS.values()])
def test_plans_can_be_sent_to_executors(shape, monkeypatch):
    from cmgate.counting.local_engine import LocalRows

    fold = LocalRows.fold

    def through_pickle(rows, columns, job, filters=()):
        return fold(rows, columns, pickle.loads(pickle.dumps(job)), filters)

    monkeypatch.setattr(LocalRows, "fold", through_pickle)
    frame = table(NAMED_LABELS, s=[shape(row) for row in SCORES.tolist()])
    result = cmgate.check(gate(columns={"label": "label", "score": "s"}, classes=NAMES), frame)
    assert result.to_dict()["rows"]["evaluated"] == 80
