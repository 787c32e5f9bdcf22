"""Lists of labels and predictions: tags, indicators, one-hot and sequences."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import cmgate
from cmgate import ConfigError, DataError
from tests.synthetic import audit, gate, overall, table

RANDOM = np.random.default_rng(2)
TAGS = np.array(["art", "law's", "new york", "café"])
ACTUAL, SAID = RANDOM.integers(0, 2, (2, 60, 4))
CLASS, GUESS = RANDOM.integers(0, 3, (2, 60))
ONE_HOT = np.eye(3, dtype=int)


def assert_multilabel(found, said=SAID):
    for average in ("micro", "macro"):
        right = metrics.f1_score(ACTUAL, said, average=average)
        assert found["metrics"][f"f1_{average}"] == pytest.approx(right)
    assert found["metrics"]["hamming_loss"] == pytest.approx(metrics.hamming_loss(ACTUAL, said))


@pytest.mark.parametrize(
    "stored",
    [
        lambda rows: rows,
        lambda rows: rows.astype(bool).tolist(),
        lambda rows: rows.astype(float).tolist(),
        lambda rows: [str(row) for row in rows.astype(float)],
        lambda rows: [str(row) for row in rows.astype(bool).tolist()],
    ],
)
def test_indicators(stored):
    assert_multilabel(overall(table(stored(ACTUAL), stored(SAID))))


def test_classes_name_the_indicators():
    result = audit(table(ACTUAL, SAID), classes=list(TAGS))
    assert result["classes"] == list(TAGS)
    assert_multilabel(result["segments"][0])


@pytest.mark.parametrize(
    "spelt",
    [
        lambda tags: str(tags.tolist()),
        lambda tags: json.dumps(tags.tolist()),
        str,
        lambda tags: str(list(tags)),
        lambda tags: str(tuple(tags.tolist())),
        lambda tags: str(set(tags.tolist())),
        lambda tags: "[" + ", ".join(tags) + "]",
    ],
)
def test_tags_saved_as_text(spelt, tmp_path):
    sides = ([spelt(TAGS[row == 1]) for row in rows] for rows in (ACTUAL, SAID))
    table(*sides).write_csv(tmp_path / "t.csv")
    result = audit(tmp_path / "t.csv")
    assert result["classes"] == sorted(TAGS)
    assert_multilabel(result["segments"][0])


@pytest.mark.parametrize(
    "names",
    [
        ["[POS]", "[NEG]"],
        ["(0, 10]", "(10, 20]"],
        ["(1) x (old)", "(b)"],
        ["[10-20]", "[20-30]"],
        ["(10,20]", "[0,10]"],
    ],
)
def test_classes_may_have_brackets(names):
    assert audit(table(names, names[:1] * 2))["classes"] == sorted(names)


@pytest.mark.parametrize(
    "frame",
    [
        table(ONE_HOT[CLASS], ONE_HOT[GUESS]),
        table(ONE_HOT[CLASS], GUESS),
        table(CLASS, ONE_HOT[GUESS]),
        table(CLASS[:, None], GUESS),
        table(CLASS, GUESS[:, None]),
    ],
)
def test_one_class_a_row(frame):
    result = audit(frame)
    assert result["run"]["task"] == "multiclass"
    assert result["segments"][0]["metrics"]["accuracy"] == pytest.approx(np.mean(CLASS == GUESS))


def test_one_hot_predictions_that_are_all_wrong_fail():
    checks = [{"metric": name, "min": 0.5} for name in ("f1_micro", "subset_accuracy")]
    result = cmgate.check(gate(*checks), table(ONE_HOT[CLASS], ONE_HOT[(CLASS + 1) % 3])).to_dict()
    assert result["status"] == "fail"
    assert [entry["value"] for entry in result["checks"]] == [0, 0]


def test_a_late_row_decides_the_kind():
    rows = ONE_HOT[np.arange(1500) % 3].tolist()
    assert audit(table([*rows, [1, 1, 0]], [*rows, [1, 0, 0]]))["run"]["task"] == "multilabel"
    with pytest.raises(DataError, match="--lists"):
        audit(table([*rows, [1, 0, 0]], [*rows, [1, 0]]))


def test_one_odd_row_does_not_turn_two_one_hot_classes_into_tags():
    with pytest.raises(DataError, match="--lists"):
        audit(table([[0, 1], [1, 0], [0, 1], []], [[1, 0], [0, 1], [1, 0], [0, 1]]))


def test_indicators_that_do_not_fit_are_invalid():
    frame = table([[1, 1, 0], [0, 1, 1], [0, 0, 1]], [[1, 1, 0], [0, 2, 1], [0, 1]])
    with pytest.raises(DataError, match="2 rows whose list is not 3 zeros and ones"):
        audit(frame, lists="indicators")
    result = audit(frame, lists="indicators", invalid_predictions="wrong")
    assert result["rows"]["invalid_prediction"] == 2


def test_two_ranked_classes_may_be_one_hot():
    frame = table([1, 1, 0], [[0, 1], [0, 1], [0, 1]])
    with pytest.raises(DataError, match="one-hot or the classes in ranked order"):
        audit(frame)
    assert overall(frame, lists="indicators")["metrics"]["accuracy"] == pytest.approx(2 / 3)
    assert overall(frame, lists="tags")["metrics"]["accuracy"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("logits", [False, True])
def test_tags_from_scores_and_a_cutoff(logits):
    scores = np.random.default_rng(3).normal(size=ACTUAL.shape) + ACTUAL
    chances = 1 / (1 + np.exp(-scores))
    frame = table(ACTUAL, s=scores if logits else chances)
    assert_multilabel(overall(frame, score="s", cutoff=0.6, logits=logits), chances >= 0.6)
    with pytest.raises(ConfigError, match="--cutoff"):
        audit(frame, score="s")


def sentences(seed=4, rows=200):
    rng = np.random.default_rng(seed)
    labels = [rng.choice(["O", "PER", "LOC"], rng.integers(1, 9)).tolist() for _ in range(rows)]
    said = [row if rng.random() < 0.7 else ["O"] * len(row) for row in labels]
    return table(labels, said, w=rng.random(rows), shop=rng.choice(["a", "b"], rows), n=range(rows))


def test_sequences_are_refused_until_the_gate_names_them():
    with pytest.raises(DataError, match="--lists"):
        audit(sentences())
    longer = pl.when(pl.col("n") == 0).then(pl.concat_list("pred", pl.lit("O"))).otherwise("pred")
    with pytest.raises(DataError, match="--lists"):
        audit(sentences().with_columns(pred=longer))
    assert audit(sentences(), lists="tags")["run"]["task"] == "multilabel"


def test_each_position_is_a_row_and_the_row_its_cluster():
    settings = {"weight": "w", "by": "shop", "where": "n > 5"}
    right = audit(sentences().explode("label", "pred"), cluster="n", **settings)
    found = audit(sentences(), lists="sequence", id="n", **settings)
    for ours, theirs in zip(found["segments"], right["segments"], strict=True):
        assert ours["metrics"] == pytest.approx(theirs["metrics"])
        assert ours["intervals"]["accuracy"] == pytest.approx(theirs["intervals"]["accuracy"])
    clustered = overall(sentences(), lists="sequence")["intervals"]["accuracy"]
    independent = overall(sentences().explode("label", "pred"))["intervals"]["accuracy"]
    assert np.ptp(clustered) > 1.3 * np.ptp(independent)


def test_sequences_with_padding_scores_and_a_separator():
    frame = table([[1, 0, -100], [0, -100, -100]], s=[[0.9, 0.6, 0.1], [0.2, 0.9, 0.9]])
    padded = {"missing_values": [-100]}
    result = audit(frame, lists="sequence", score="s", cutoff=0.5, **padded)
    assert (result["rows"]["evaluated"], result["rows"]["missing_label"]) == (3, 3)
    assert result["segments"][0]["metrics"]["roc_auc"] == 1
    with pytest.raises(DataError, match=r"1 row of 2 .* with a missing label"):
        audit(table([[1, None, -100]], [[1, 0, 0]]), lists="sequence", **padded)
    text = table(["O O PER", "LOC O"], ["O PER PER", "LOC O"])
    assert overall(text, lists="sequence", separator=" ")["metrics"]["accuracy"] == 0.8


def test_sequences_of_another_length_are_wrong_at_every_position():
    frame = table([["a", "b"], ["a", "b", "c"], ["c"]], [["a", "b"], ["a", "b"], None])
    with pytest.raises(DataError, match="differ in length on 1 row"):
        audit(frame, lists="sequence")
    found = overall(frame, lists="sequence", invalid_predictions="wrong")
    assert found["metrics"]["accuracy"] == pytest.approx(2 / 6)
