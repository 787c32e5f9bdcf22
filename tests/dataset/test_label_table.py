"""Labels that arrive later: no row vanishes or doubles in the join."""

import polars as pl
import pytest

import cmgate
from cmgate import DataError
from cmgate.counting import lookup
from tests.synthetic import audit, cells, random_table, segment

PREDICTIONS = pl.DataFrame({"id": [1, 2, 3, 4], "pred": [1, 1, 0, 0], "p": [0.9, 0.8, 0.1, 0.2]})


@pytest.fixture
def joined(tmp_path):
    def run(text, frame=PREDICTIONS, table=None, **settings):
        path = tmp_path / "labels.csv"
        path.write_text(text)
        return audit(frame, **{"id": "id"} | settings, label_table={"path": path} | (table or {}))

    return run


def test_ids_match_across_types_and_other_columns_come_along(joined):
    result = joined("id,label,team\n 1,1,a\n2.0,0,a\n3,0,b\n4,0,b\n9,1,c\n,1,d\n,0,d\n", by="team")
    assert cells(result["segments"][0]) == {("1", "1"): 1, ("0", "1"): 1, ("0", "0"): 2}
    assert [s["rows"] for s in result["segments"]] == [4, 2, 2]


def test_the_label_table_wins_over_a_stale_column(joined):
    result = joined("id,label\n1,1\n2,1\n3,0\n4,0\n", PREDICTIONS.with_columns(label=0))
    assert result["segments"][0]["metrics"]["accuracy"] == 1


def test_a_repeated_id_is_refused(joined):
    with pytest.raises(DataError, match=r"labels.csv: column 'id' has 1 id.*'2'.*latest_by"):
        joined("id,label\n1,1\n2,0\n2,1\n3,0\n")


@pytest.mark.parametrize(("old", "new"), [("9", "10"), ("31/01/2027", "01/02/2027")])
def test_the_latest_row_wins(joined, old, new):
    text = f"key,label,at\n1,1,{old}\n2,1,{new}\n2,0,{old}\n3,0,{old}\n3,0,{old}\n4,0,{old}\n"
    table = {"id": "key", "latest_by": "at"}
    assert joined(text, table=table)["segments"][0]["metrics"]["accuracy"] == 1
    with pytest.raises(DataError, match="tie on 'at'"):
        joined(text + f"2,0,{new}\n", table=table)


def test_an_absent_id_is_a_missing_label(joined):
    with pytest.raises(DataError, match="an id that the label table lacks"):
        joined("id,label\n1,1\n3,0\n")
    result = joined("id,label\n1,1\n3,0\n4,0\n", max_missing_labels=0.25)
    assert (result["rows"]["evaluated"], result["rows"]["missing_label"]) == (3, 1)


def test_a_table_of_positives(joined):
    result = joined("id,label\n1,1\n", table={"fill_missing": 0}, score="p")
    assert cells(segment(result)) == {("1", "1"): 1, ("0", "1"): 1, ("0", "0"): 2}
    assert segment(result)["metrics"]["roc_auc"] == 1


def test_ids_of_several_columns(joined):
    frame = PREDICTIONS.with_columns(id=pl.Series([1, 2, 3, 3]), part=pl.Series([*"aaab"]))
    result = joined("id,part,label\n1,a,1\n2,a,1\n3,a,0\n3,b,1\n", frame, id=["id", "part"])
    assert segment(result)["metrics"]["accuracy"] == 0.75


def test_an_empty_cell_of_tags_means_none_but_an_absent_id_is_missing(joined, tmp_path):
    path = tmp_path / "predictions.csv"
    path.write_text("id,pred\n1,a|b\n2,\n3,\n4,a\n")
    result = joined("id,label\n1,b|a\n2,\n3,a\n", path, separator="|", max_missing_labels=0.25)
    assert (result["rows"]["evaluated"], result["rows"]["missing_label"]) == (3, 1)
    assert segment(result)["metrics"]["subset_accuracy"] == pytest.approx(2 / 3)


def test_a_row_with_a_filled_label_needs_its_score(joined):
    frame = PREDICTIONS.with_columns(p=pl.Series([0.9, None, 0.1, 0.2]))
    settings = {"table": {"fill_missing": 0}, "score": "p"}
    with pytest.raises(DataError, match="'p' has 1 row whose score is missing"):
        joined("id,label\n1,1\n", frame, metric="roc_auc", **settings)
    assert "roc_auc" not in segment(joined("id,label\n1,1\n", frame, **settings))["metrics"]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_only_numbers_lose_their_point_zero(joined, dtype):
    frame = PREDICTIONS.with_columns(id=pl.Series(["m-1", "m-1.0", "7.0", "v2"], dtype=dtype))
    result = joined("id,label\nm-1,1\nm-1.0,0\n7,0\nv2.0,1\n", frame, max_missing_labels=0.25)
    assert cells(segment(result)) == {("1", "1"): 1, ("0", "1"): 1, ("0", "0"): 1}


def test_rows_of_one_cluster_share_its_label(joined):
    frame = PREDICTIONS.with_columns(id=pl.Series([1, 1, 3, 3]))
    assert segment(joined("id,label\n1,1\n3,0\n", frame, cluster="id"))["metrics"]["accuracy"] == 1


HISTORY = """id,label,at
1,0,2027-01-01
1,1,2027-01-05
2,1,2027-01-03
3,0,2027-01-01
4,1,2027-01-09
"""


@pytest.mark.parametrize(
    ("as_of", "expected"),
    [
        ("2027-01-02", {("0", "1"): 2, ("0", "0"): 2}),
        ("2027-01-03", {("0", "1"): 1, ("1", "1"): 1, ("0", "0"): 2}),
        ("2027-01-10", {("1", "1"): 2, ("0", "0"): 1, ("1", "0"): 1}),
    ],
)
def test_only_labels_known_by_then_are_used(joined, as_of, expected):
    table = {"known_at": "at", "latest_by": "at", "fill_missing": 0}
    assert cells(segment(joined(HISTORY, table=table, as_of=as_of))) == expected


def test_a_label_that_is_not_known_yet_is_missing_and_is_no_repeat(joined):
    pending = HISTORY + "4,,\n"
    result = joined(pending, table={"known_at": "at"}, as_of="2027-01-04", max_missing_labels=0.25)
    assert (result["rows"]["evaluated"], result["rows"]["missing_label"]) == (3, 1)


@pytest.mark.parametrize(("at", "problem"), [("", "but no time"), ("soon", "cannot be read")])
def test_every_label_needs_its_time(joined, at, problem):
    with pytest.raises(DataError, match=f"labels.csv: column 'at' has 1 row .*{problem}"):
        joined(HISTORY + f"5,1,{at}\n", table={"known_at": "at", "latest_by": "at"})


@pytest.mark.parametrize("setting", [{"_ALIGNED_FROM": 1}, {"RANGE_ROWS": 100, "_BATCH_ROWS": 40}])
def test_a_large_join_gives_what_the_joined_table_gives(tmp_path, monkeypatch, setting):
    for name, value in setting.items():
        monkeypatch.setattr(lookup, name, value)
    whole = random_table(9).with_columns(id=pl.format("m-{}", pl.int_range(300)))
    whole.drop("label", "shop").write_parquet(tmp_path / "predictions.parquet")
    whole.select("id", "label", "shop").reverse().write_csv(tmp_path / "labels.csv")
    settings = {"id": "id", "score": "p1", "by": "shop", "where": "size = 1"}
    found = audit(tmp_path / "predictions.parquet", label_table=tmp_path / "labels.csv", **settings)
    expected = audit(whole, **settings)
    assert found["rows"] == expected["rows"]
    for ours, theirs in zip(found["segments"], expected["segments"], strict=True):
        assert ours["metrics"] == pytest.approx(theirs["metrics"])


def test_missing_ids_among_numbers_match_nothing(tmp_path):
    (tmp_path / "t.csv").write_text("id,pred\n1,1\n2,0\nNA,1\nNA,1\n")
    (tmp_path / "labels.csv").write_text("id,label\n1,1\n2,1\nNA,1\n")
    labels = tmp_path / "labels.csv"
    result = cmgate.audit(tmp_path / "t.csv", id="id", label_table=labels, max_missing_labels=0.5)
    assert result.to_dict()["rows"]["evaluated"] == 2
