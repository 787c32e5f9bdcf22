"""Whole runs on tables whose types or layout could pass for something else."""

import json
import uuid
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import accuracy_score, precision_score, recall_score, roc_auc_score

import cmgate
from cmgate.errors import DataError

RNG = np.random.default_rng(0)
LABEL = RNG.integers(0, 2, 60)
SCORE = (0.3 * LABEL + 0.7 * RNG.random(60)).round(2)
PREDICTION = (SCORE >= 0.5).astype(int)
FRAME = pd.DataFrame({"label": LABEL, "prediction": PREDICTION})
ACCURACY = accuracy_score(LABEL, PREDICTION)


def overall(result, metric):
    return result.to_dict()["segments"][0]["metrics"][metric]


def sizes(result):
    return dict(result.segments.select("label", "rows").rows()[1:])


def test_an_object_of_columns_is_not_one_right_row(put):
    name = put("t.json", json.dumps({"y_true": LABEL.tolist(), "y_pred": (1 - LABEL).tolist()}))
    assert overall(cmgate.audit(name), "accuracy") == 0


def test_false_positives_that_spell_the_header_count():
    FRAME.to_csv("t.csv", index=False, header=["0", "1"])
    result = cmgate.audit("t.csv", label="0", prediction="1")
    assert overall(result, "precision") == pytest.approx(precision_score(LABEL, PREDICTION))
    assert overall(result, "precision") < 1


def test_float16_as_segment_score_and_prediction():
    frame = FRAME.assign(discount=[0.1, 0.75] * 30, score=SCORE)
    frame.astype({"discount": "float16", "score": "float16"}).to_parquet("t.parquet")
    assert sizes(cmgate.audit("t.parquet", by="discount")) == {
        "discount=0.1": 30,
        "discount=0.75": 30,
    }
    for cutoff in sorted(SCORE[LABEL == 1])[:4]:
        result = cmgate.audit("t.parquet", score="score", cutoff=float(cutoff))
        assert overall(result, "recall") == pytest.approx(recall_score(LABEL, cutoff <= SCORE))
    with pytest.raises(DataError, match="holds scores"):
        cmgate.audit("t.parquet", prediction="score")


def test_a_filter_on_the_end_of_time():
    table = pa.table(FRAME).append_column(
        "to", [[datetime(2026, 6, 1), datetime(9999, 12, 31)] * 30]
    )
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    result = cmgate.audit("t.parquet", where="\"to\" < '9999-01-01'")
    assert result.segments["rows"][0] == 30


def test_a_cut_column_as_segment():
    frame = FRAME.assign(age=pd.cut([20, 50, 70] * 20, [0, 40, 80]))
    assert sizes(cmgate.audit(frame, by="age")) == {"age=(0, 40]": 20, "age=(40, 80]": 40}


def test_a_score_of_76_digits():
    amount = pa.array(SCORE.astype(str)).cast(pa.decimal256(76, 38))
    pq.write_table(pa.table(FRAME).append_column("amount", amount), "t.parquet")
    result = cmgate.audit("t.parquet", score="amount")
    assert overall(result, "roc_auc") == pytest.approx(roc_auc_score(LABEL, SCORE))


@pytest.mark.parametrize("stored", ["uuid", "bytes", "range index"])
def test_ids_join_with_their_text(stored):
    if stored == "range index":
        ids = pd.RangeIndex(100, 160, name="id")
        table = pa.table(FRAME[["prediction"]].set_index(ids))
    else:
        ids = [uuid.uuid5(uuid.NAMESPACE_OID, str(number)) for number in range(60)]
        column = ids if stored == "uuid" else [each.bytes for each in ids]
        table = pa.table({"id": column, "prediction": PREDICTION})
    pq.write_table(table, "t.parquet")
    pd.DataFrame({"id": ids, "label": LABEL})[::-1].to_csv("truth.csv", index=False)
    result = cmgate.audit("t.parquet", label_table="truth.csv", id="id")
    assert overall(result, "accuracy") == pytest.approx(ACCURACY)


def test_a_label_table_keeps_its_header_beside_predictions_without_one():
    FRAME[["prediction"]].to_csv("t.csv", header=False)
    FRAME[["label"]].to_csv("truth.csv", index_label="id")
    result = cmgate.audit("t.csv", header=["id", "prediction"], label_table="truth.csv", id="id")
    assert overall(result, "accuracy") == pytest.approx(ACCURACY)


def test_empty_cells_of_tags_in_a_label_folder_of_mixed_formats(put):
    put("labels/a.csv", "id,label\n1,\n2,art\n")
    put("labels/b.parquet", {"id": ["3"], "label": ["tax"]})
    name = put("t.parquet", {"id": ["1", "2", "3"], "prediction": ["art", "art", "tax"]})
    result = cmgate.audit(name, label_table="labels", id="id", separator="|")
    assert overall(result, "precision_micro") == pytest.approx(2 / 3)


def test_a_workbook_gives_the_result_of_its_export():
    frame = FRAME.assign(score=SCORE / 1e11, day=pd.to_datetime(["2026-01-02", "2026-01-03"] * 30))
    frame.to_excel("t.xlsx", index=False)
    frame.to_csv("t.csv", index=False)
    workbook, export = (cmgate.audit(name, score="score", by="day") for name in ("t.xlsx", "t.csv"))
    assert workbook.to_dict()["segments"] == export.to_dict()["segments"]
    assert overall(workbook, "roc_auc") == pytest.approx(roc_auc_score(LABEL, SCORE))
