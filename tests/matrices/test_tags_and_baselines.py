"""Ways in which a worse model could look as good as a better one."""

import polars as pl
import pytest

import cmgate
from tests.synthetic import audit, gate, overall, random_table, table

SAME_OR_BETTER = {"max_regression": 0}


def saved(tmp_path, config, frame):
    path = tmp_path / "old.json"
    path.write_text(cmgate.check(config, frame).to_json())
    return path


def test_junk_tags_and_silence_are_false_positives(tmp_path):
    frame = table([["a"], ["b"], []], [["a", "x"], ["b", "z"], None])
    found = overall(frame, invalid_predictions="wrong")["metrics"]
    assert (found["precision_micro"], found["hamming_loss"]) == (0.4, 0.5)
    config = gate(invalid_predictions="wrong")
    check = {"metric": "precision_micro", **SAME_OR_BETTER}
    again = gate(check, invalid_predictions="wrong", baseline=saved(tmp_path, config, frame))
    assert cmgate.check(again, frame).checks["value"].item() == 0


def test_invented_tags_do_not_dilute_the_hamming_loss(tmp_path):
    labels = [["a"], ["b"], ["a"], ["b"]]
    old = table(labels, [["b"], ["a"], ["a"], ["b"]])
    old.write_parquet(tmp_path / "old.parquet")
    new = table(labels, [["b"], ["a"], ["a", "x", "z"], ["b"]])
    for baseline in (tmp_path / "old.parquet", saved(tmp_path, gate(), old)):
        config = gate({"metric": "hamming_loss", **SAME_OR_BETTER}, baseline=baseline)
        assert cmgate.check(config, new).checks["value"].item() == 0.125


def test_a_saved_baseline_is_priced_at_todays_costs(tmp_path):
    def costs(price):
        return [{"actual": 1, "predicted": 0, "cost": price}]

    path = saved(tmp_path, gate(costs=costs(50)), table([1, 1, 1, 0], [1, 1, 0, 0]))
    config = gate({"metric": "cost", **SAME_OR_BETTER}, costs=costs(5), baseline=path)
    assert cmgate.check(config, table([1, 1, 1, 0], [1, 0, 0, 0])).checks["value"].item() == 1.25


def test_a_row_of_two_empty_cells_has_no_tags(tmp_path):
    (tmp_path / "t.csv").write_text('label,pred\n,\na,a\n\n"",""\n,\nb,a\n\n')
    found = overall(tmp_path / "t.csv", separator="|")
    assert (found["rows"], found["metrics"]["subset_accuracy"]) == (5, 0.8)


def test_tiny_scores_rank_the_other_class():
    frame = table([0, 0, 1, 1], s=[1e-30, 1e-25, 1e-20, 1e-18])
    assert overall(frame, score="s", metric="roc_auc_macro")["metrics"]["roc_auc_macro"] == 1


def test_a_window_says_that_it_dropped_rows_without_a_time():
    frame = table([1, 0, 1], [1, 1, 0], day=["2027-01-02", "2027-01-02", None])
    result = audit(frame, window={"column": "day", "last": "7d"}, as_of="2027-01-03")
    assert "The window left out 1 row with no 'day'." in result["warnings"]


def test_later_rows_do_not_freshen_a_backfill():
    frame = table([1, 0], [1, 0], day=["2026-01-02", "2027-06-01"])
    with pytest.raises(cmgate.DataError, match="stale"):
        audit(frame, expect={"day": {"newer_than": "26h"}}, as_of="2027-01-03")


def test_weights_that_are_all_zero():
    with pytest.raises(cmgate.DataError, match="'w' is 0 on all"):
        audit(table([1, 0], [0, 1], w=[0, 0]), weight="w")


@pytest.mark.parametrize("settings", [{}, {"weight": "weight"}, {"cluster": "customer"}])
def test_single_tags_are_compared_as_single_labels_are(settings):
    frame = random_table(3, classes=3, rows=600).with_columns(
        old=pl.when(size=0).then("label").otherwise(pl.col("pred").shuffle(1)),
        customer=pl.int_range(600) // 3,
    )
    check = {"metric": "recall", "per_class": True, "max_regression": 0, "evidence": "significant"}
    config = gate(
        check, check | {"metric": "specificity", "name": "moved"}, baseline={"prediction": "old"}
    )
    tags = frame.with_columns(pl.concat_list(name) for name in ("label", "pred", "old"))
    plain, tagged = (cmgate.check(config, f, **settings).to_dict()["checks"] for f in (frame, tags))
    for ours, theirs in zip(tagged, plain, strict=True):
        assert (ours["status"], ours["reason"]) == (theirs["status"], theirs["reason"])
        assert ours["interval"] == pytest.approx(theirs["interval"])
    if not settings:
        rows = [cmgate.rows(f, config=config, check="moved").collect() for f in (frame, tags)]
        assert sorted(rows[0]["weight"]) == sorted(rows[1]["weight"]) != []
