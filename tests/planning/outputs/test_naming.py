"""Which stored values are classes, which are missing, and what they are called."""

import json

import polars as pl
import pyarrow.parquet as pq
import pytest

import cmgate
from cmgate import ConfigError, DataError
from tests.synthetic import audit, gate, overall, table


@pytest.fixture
def csv(tmp_path):
    def write(*rows):
        (tmp_path / "t.csv").write_text("\n".join(["label,pred", *rows]) + "\n")
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize("word", ["NA", "N/A", "NaN", "null", "NULL", "\\N", "#N/A", "<NA>"])
class TestWordsForMissing:
    @pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("TRUE", "FALSE")])
    def test_among_numbers_and_booleans(self, csv, word, yes, no):
        path = csv(f"{word},{word}", f"{yes},{yes}", f"{no},{yes}", f"{no},{no}")
        with pytest.raises(DataError, match=r"1 row of 4 .* missing label"):
            audit(path)
        result = audit(path, max_missing_labels=0.25)
        assert (result["classes"], result["rows"]["missing_label"]) == (["0", "1"], 1)
        assert audit(path, where="label IS NOT NULL")["rows"]["evaluated"] == 3

    def test_among_text_classes(self, csv, word):
        path = csv(f"{word},{word}", "a,a", "b,a")
        with pytest.raises(DataError, match="--missing-values"):
            audit(path, max_missing_labels=1)
        as_class = overall(path, classes=["a", "b", word])
        assert as_class["metrics"]["accuracy"] == pytest.approx(2 / 3)
        as_missing = overall(path, missing_values=[word], max_missing_labels=0.5)
        assert as_missing["metrics"]["accuracy"] == 0.5


def test_na_is_a_class_in_a_typed_table_and_none_is_one_in_any(csv):
    assert audit(table(["NA", "EU"], ["NA", "NA"]))["classes"] == ["EU", "NA"]
    assert audit(csv("None,None", "mild,None"))["classes"] == ["None", "mild"]


def test_a_missing_value_needs_no_score_and_is_no_prediction():
    frame = table([1, 0, -100, 1], [1, 0, 0, -100], s=[0.9, 0.1, None, 0.4])
    settings = {"missing_values": [-100], "max_missing_labels": 0.25, "score": "s"}
    with pytest.raises(DataError, match="1 row with no prediction"):
        audit(frame, **settings)
    found = overall(frame, invalid_predictions="wrong", **settings)["metrics"]
    assert (found["accuracy"], found["roc_auc"]) == (pytest.approx(2 / 3), 1)


def test_a_value_is_a_class_or_missing():
    with pytest.raises(ConfigError, match="Keep it in one list"):
        audit(table(["a", "b"], ["a", "b"]), classes=["a", "b"], missing_values=["b"])


def test_classes_in_scientific_notation(csv):
    one, zero = f"{1:.18e}", f"{0:.18e}"
    found = overall(csv(f"{one},{one}", f"{one},0", f"{zero},{zero}"), positive=1)
    assert found["metrics"]["recall"] == 0.5


@pytest.mark.parametrize("tags", [False, True])
def test_another_letter_case_is_junk_unless_classes_settles_it(tags):
    sides = [["billing.cancel", "a", "b"], ["BILLING.CANCEL", "a", "b"]]
    frame = table(*([[[name] for name in side] for side in sides] if tags else sides))
    assert audit(frame, invalid_predictions="wrong")["rows"]["invalid_prediction"] == 1
    settled = audit(frame, invalid_predictions="wrong", classes=sides[0])
    assert settled["rows"]["invalid_prediction"] == 0


def test_junk_is_not_quoted_for_sharing():
    with pytest.raises(DataError) as raised:
        audit(table(["a", "b"], ["Jo's card", "0.25"]), invalid_predictions="wrong")
    assert "0.25" in str(raised.value)
    assert "0.25" not in raised.value.shareable


@pytest.mark.parametrize("form", ["list", "map", "file"])
def test_class_names(form, tmp_path):
    names = {"list": ["ham", "spam"], "map": {0: "ham", 1: "spam"}, "file": tmp_path / "c.json"}
    names["file"].write_text(json.dumps({"id2label": names["map"], "hidden_size": 8}))
    frame = table([0, 1, 1, 1], ["ham", "spam", "LABEL_1", "LABEL_0"])
    result = audit(frame, class_names=names[form])
    assert (result["classes"], result["positive"]) == (["ham", "spam"], "spam")
    assert result["segments"][0]["metrics"]["recall"] == pytest.approx(2 / 3)


def test_names_in_a_files_metadata(tmp_path):
    label = {"names": ["ham", "spam"], "_type": "ClassLabel"}
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": label}}})}
    stored = table([0, 1, 1], ["ham", "spam", "ham"]).to_arrow().replace_schema_metadata(metadata)
    pq.write_table(stored, tmp_path / "t.parquet")
    for settings in ({}, {"positive": 1}, {"classes": [0, 1]}):
        result = audit(tmp_path / "t.parquet", **settings)
        assert (result["positive"], result["segments"][0]["metrics"]["recall"]) == ("spam", 0.5)


def test_a_value_is_renamed_once():
    frame = table([[0], [1, 2], [2]], [[0], [1], [0, 2]])
    plain, shifted = (audit(frame, class_names=names) for names in (None, [1, 2, 3]))
    assert shifted["classes"] == ["1", "2", "3"]
    assert shifted["segments"][0]["metrics"] == plain["segments"][0]["metrics"]


def test_class_names_may_merge_classes():
    found = overall(table(["a", "b", "c"], ["b", "a", "a"]), class_names={"a": "x", "b": "x"})
    assert found["metrics"]["accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        (table([0, 1], [0, 1]), {}),
        (table([0, 1], [1, 1]), {}),
        (table([["a"], []], [["a"], []]), {}),
        (
            table([0, 1, 1, None], [0, 1, 0, 1], g=list("aaab")),
            {"by": "g", "max_missing_labels": 1},
        ),
    ],
)
def test_a_suspicious_run_warns(frame, settings):
    assert cmgate.check(gate(), frame, **settings).status == "warn"


def test_decimal_scores():
    frame = table([0, 1, 1], s=["0.1", "0.7", "0.3"]).cast({"s": pl.Decimal(5, 2)})
    assert overall(frame, score="s", cutoff=0.7)["metrics"]["recall"] == 0.5
