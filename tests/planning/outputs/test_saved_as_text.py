"""Responses of model servers, as pandas saves them in a CSV file."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, log_loss

import cmgate
from cmgate.expressions.python_literals import as_json

RNG = np.random.default_rng(0)
LABELS = RNG.integers(0, 3, 60)
CHANCES = RNG.dirichlet([1, 1, 1], 60)
NAMES = ["0", "1", "2"]
RESPONSES = {
    "zero-shot": lambda p: {"sequence": """it's "a" (1,)\x07""", "labels": NAMES, "scores": p},
    "estimator": lambda p: {"probabilities": p, "classes": ["0"], "all_classes": NAMES},
    "inference protocol": lambda p: {"name": "out", "shape": [1, 3], "data": p},
    "fastText": lambda p: (tuple(NAMES), np.array(p)),
    "pairs": lambda p: [{"label": n, "prob": each} for n, each in zip(NAMES, p, strict=True)],
}


@pytest.mark.parametrize("response", RESPONSES.values(), ids=RESPONSES)
def test_responses(response, tmp_path):
    cells = [str(response(row)) for row in CHANCES.tolist()]
    pd.DataFrame({"label": LABELS, "out": cells}).to_csv(tmp_path / "t.csv", index=False)
    result = cmgate.audit(tmp_path / "t.csv", score="out")
    found = result.to_dict()["segments"][0]["metrics"]
    assert found["accuracy"] == pytest.approx(accuracy_score(LABELS, CHANCES.argmax(1)))
    assert found["log_loss"] == pytest.approx(log_loss(LABELS, CHANCES))


@pytest.mark.parametrize("text", ["it's", 'a "b"', """'"\\""", "(None,)", "", "\x07é\n"])
def test_python_strings_keep_their_text(text):
    read = as_json(pl.lit(str({"a": (text,), "b": None}))).str.json_path_match("$.a[0]")
    assert pl.select(read).item() == text


def test_a_field_of_a_python_object(tmp_path):
    cells = [{"said": {"class": "a"}, "sure": True}, {"said": {"class": "b"}, "sure": None}]
    pd.DataFrame({"label": ["a", "a"], "out": cells}).to_csv(tmp_path / "t.csv", index=False)
    result = cmgate.audit(tmp_path / "t.csv", prediction="out.said.class")
    assert result.to_dict()["segments"][0]["metrics"]["accuracy"] == 0.5


@pytest.mark.parametrize("junk", ['{"error": "timeout"}', '[{"label": "a", "score": "n/a"}]'])
@pytest.mark.parametrize("rows", [10, 1200])
def test_an_answer_of_another_kind_is_no_prediction(junk, rows):
    answer = '[{"label": "a", "score": 0.9}, {"label": "b", "score": 0.1}]'
    table = pl.DataFrame({"label": "a", "out": [answer] * rows + [junk]})
    with pytest.raises(cmgate.DataError, match="'out' has 1 row with no prediction"):
        cmgate.audit(table, score="out")
    result = cmgate.audit(table, score="out", invalid_predictions="wrong")
    assert result.to_dict()["rows"]["invalid_prediction"] == 1
