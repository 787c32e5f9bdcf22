"""Explanations, against figures worked out from the rows."""

import polars as pl
import pytest

import cmgate

RECALL = {"metric": "recall", "min": 1}


def test_a_passing_check_has_no_explanation(table, judge):
    result = judge([{"metric": "recall", "min": 0.1}, RECALL])
    assert ["explanation" in check for check in result.summary] == [False, True]
    assert result.checks["command"].is_null().to_list() == [True, False]


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_weak_segment_carries_the_errors(table, judge, weight):
    result = judge([RECALL], {"weight": weight}, segments=["device", "country"])
    positives = table.filter(label=1).with_columns(size=pl.col("w") if weight else 1)
    misses = positives.filter(prediction=0)
    why = result.summary[0]["explanation"]
    assert why["confusions"] == [
        {"actual": "1", "predicted": "0", "count": misses.height, "share": 1}
    ]
    assert why["segments"][0] == pytest.approx(
        {
            "label": "country=NO",
            "errors": misses.filter(country="NO").height,
            "share": misses.filter(country="NO")["size"].sum() / misses["size"].sum(),
            "row_share": positives.filter(country="NO")["size"].sum() / positives["size"].sum(),
        }
    )
    assert cmgate.Result.from_json(result.to_json()).summary == result.summary


def test_only_the_breaching_segments_are_explained(table, judge):
    check = {"metric": "recall", "by": "country", "min": 0.75}
    result = judge([check], segments=[["device", "country"], "device"])
    why = result.summary[0]["explanation"]
    assert why["confusions"][0]["count"] == table.filter(country="NO", label=1, prediction=0).height
    assert why["segments"]
    assert all(carrier["label"].endswith("country=NO") for carrier in why["segments"])


def test_a_confusion_of_two_failing_classes_counts_once(table, judge):
    check = {"metric": "f1", "per_class": True, "min": 1}
    columns = {"label": "animal", "prediction": "said"}
    why = judge([check], columns=columns, segments=["country"]).summary[0]["explanation"]
    errors = table.filter(pl.col("animal") != pl.col("said"))
    found = [(cell["actual"], cell["predicted"], cell["count"]) for cell in why["confusions"]]
    assert set(found) == set(errors.group_by("animal", "said").len().iter_rows())
    assert [count for *_, count in found] == sorted((count for *_, count in found), reverse=True)
    first = why["segments"][0]
    assert first["errors"] == errors.filter(country=first["label"][-2:]).height


def test_a_paired_regression_is_explained_by_the_rows_it_broke(table, judge):
    check = {"metric": "recall", "max_regression": 0}
    result = judge([check], baseline={"prediction": "old"}, segments=["country"])
    why, broken = result.summary[0]["explanation"], table.filter(label=1, prediction=0, old=1)
    assert why["confusions"][0]["count"] == broken.height
    assert why["segments"][0]["errors"] == broken.filter(country="NO").height
    assert why["shifts"][0]["mix"] == 0


def traffic(path, **segments):
    """Each segment's rows that are right, and wrong."""
    rows = [
        (name, 1, right, count)
        for name, counts in segments.items()
        for right, count in zip((1, 0), counts, strict=True)
    ]
    names = ["country", "label", "prediction", "n"]
    pl.DataFrame(rows, names, orient="row").write_parquet(path)


@pytest.mark.parametrize(
    ("now", "mix", "within"),
    [
        ({"US": (18, 2), "NO": (40, 40)}, -0.24, 0),
        ({"US": (64, 16), "NO": (10, 10)}, 0, -0.08),
        ({"US": (72, 8), "DE": (2, 18)}, -0.08, 0),
        ({"US": (40, 10), "NO": (20, 30)}, -0.12, -0.1),
    ],
)
def test_worked_splits(judge, now, mix, within):
    traffic("old.parquet", US=(72, 8), NO=(10, 10))
    traffic("t.parquet", **now)
    check = {"metric": "accuracy", "max_regression": 0}
    result = judge([check], {"count": "n"}, baseline="old.parquet", segments=["country"])
    (shift,) = result.summary[0]["explanation"]["shifts"]
    assert (shift["mix"], shift["within"]) == pytest.approx((mix, within))


@pytest.mark.parametrize("saved", [False, True])
def test_the_parts_add_up_with_weights_and_one_sided_segments(table, judge, saved):
    table.head(300).filter(pl.col("country") != "DE").write_parquet("old.parquet")
    table.tail(300).filter(pl.col("country") != "US").write_parquet("t.parquet")
    metrics = ["recall", "precision", "fpr", "accuracy", "selection_rate", "log_loss", "cost"]
    settings = {"weight": "w", "score": "score", "by": ["country", "country,device", "age"]}
    settings["costs"] = [{"actual": 1, "predicted": 0, "cost": 5}]
    if saved:
        with open("old.json", "w") as file:
            file.write(cmgate.audit("old.parquet", **settings).to_json())
    checks = [{"metric": metric, "max_change": 0} for metric in metrics]
    result = judge(checks, settings, baseline="old.json" if saved else "old.parquet")
    for check, change in zip(result.summary, result.checks["value"], strict=True):
        assert len(check["explanation"]["shifts"]) == 3
        for shift in check["explanation"]["shifts"]:
            assert shift["mix"] + shift["within"] == shift["change"]
            assert shift["change"] == pytest.approx(change, abs=1e-12)
