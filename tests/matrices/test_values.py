"""How stored values become classes and segments, and which tables are refused."""

import datetime as dt
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import cmgate
from cmgate import ConfigError, DataError
from tests.synthetic import COLUMNS, audit, cells, gate, overall, segment, table


@pytest.mark.parametrize(
    "pred",
    [
        [1.0, 0.0],
        [True, False],
        ["1", "0"],
        [" 1.0", "FALSE "],
        [Decimal("1.00"), Decimal("0.00")],
        pl.Series(["1", "0"], dtype=pl.Categorical),
    ],
)
def test_spellings_of_one_class(pred):
    result = audit(table([1, 0], pred))
    assert (result["classes"], result["positive"]) == (["0", "1"], "1")
    assert result["segments"][0]["metrics"]["accuracy"] == 1


def test_leading_zeros_and_accents():
    result = audit(table(["01", "1", "e\u0301"], ["01", "01", "\u00e9"]))
    assert result["classes"] == ["01", "1", "\u00e9"]
    assert result["segments"][0]["metrics"]["accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("pair", "positive"), [((-1, 1), "1"), (("No", "Yes"), "Yes"), (("a", "b"), None)]
)
def test_the_positive_class_defaults_only_for_usual_pairs(pair, positive):
    assert audit(table(pair, pair))["positive"] == positive


def test_a_bare_metric_needs_a_positive_class():
    with pytest.raises(ConfigError, match=r"'cat', 'dog'.*`positive`"):
        cmgate.check(gate({"metric": "recall", "min": 0.5}), table(["cat", "dog"], ["cat", "dog"]))
    with pytest.raises(ConfigError, match="Did you mean 'dog'"):
        audit(table(["cat", "dog"], ["cat", "dog"]), positive="dgo")


def test_letter_case_is_an_error_until_classes_settles_it():
    frame = table(["cat", "Cat", "dog"], ["cat", "cat", "dog"])
    with pytest.raises(DataError, match="letter case"):
        audit(frame)
    assert overall(frame, classes=["cat", "dog"])["metrics"]["accuracy"] == 1
    assert overall(frame, classes=["cat", "Cat", "dog"])["metrics"]["accuracy"] == pytest.approx(
        2 / 3
    )


def test_segments_that_differ_in_case_stay_apart():
    result = audit(table([1, 0, 1], [1, 0, 0], shop=["us", "US", " US"]), by="shop")
    assert [s["rows"] for s in result["segments"]] == [3, 2, 1]
    assert any("letter case" in warning for warning in result["warnings"])


def test_a_missing_segment_value_is_a_segment():
    result = audit(table([1] * 5, [1, 1, 0, 0, 1], shop=["a", "a", None, " ", "null"]), by="shop")
    assert segment(result, shop=None)["metrics"]["accuracy"] == 0
    assert segment(result, shop=None)["rows"] == 2
    assert segment(result, shop="null")["metrics"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([10, 9, None], ["9", "10", None]),
        ([1.5, 2.0, float("nan")], ["1.5", "2", None]),
        ([True, False, True], ["false", "true"]),
        (["1.10", "1.1", "1.1"], ["1.1", "1.10"]),
        ([dt.date(2027, 1, 2)] * 3, ["2027-01-02"]),
        ([dt.datetime(2027, 1, 2, 3)] * 3, ["2027-01-02T03:00:00Z"]),
        ([None] * 3, [None]),
    ],
)
def test_segment_names_and_order(values, names):
    result = audit(table([1, 0, 1], [1, 0, 0], key=values), by="key")
    assert [s["segment"]["key"] for s in result["segments"][1:]] == names


@pytest.mark.parametrize(
    "name", ["*", "^a.*$", "id", "count", "actual", "k0", "weight", "a b", "rows", "class"]
)
def test_any_name_can_be_a_segment_column(name):
    frame = table(
        [1, 0, 1], [1, 0, 0], p=[0.9, 0.1, 0.4], w=[1.0, 2.0, 3.0], **{name: ["x", "y", "y"]}
    )
    result = audit(frame, **COLUMNS, by=[[name]], weight="w", score="p")
    assert segment(result, **{name: "y"})["metrics"]["accuracy"] == 0.4
    assert segment(result, **{name: "y"})["metrics"]["roc_auc"] == 1


def test_missing_labels():
    frame = table([1, None], [1, 1], shop=["a", "b"])
    with pytest.raises(DataError, match=r"'label' has 1 row of 2.*max_missing_labels"):
        audit(frame)
    result = audit(frame, max_missing_labels=0.5, by="shop")
    assert result["rows"] == {"evaluated": 1, "missing_label": 1, "invalid_prediction": 0}
    assert result["segments"][0]["metrics"]["precision"] == 1
    assert segment(result, shop="b")["missing_label"] == 1
    assert any("shop=b" in warning for warning in result["warnings"])


def test_invalid_predictions_in_a_binary_table_are_the_other_class():
    frame = table([1, 1, 0, 0, 0], ["1", None, "0", "oops", "oops"])
    result = audit(frame, invalid_predictions="wrong")
    assert cells(result["segments"][0]) == {
        ("1", "1"): 1,
        ("1", "0"): 1,
        ("0", "0"): 1,
        ("0", "1"): 2,
    }
    assert result["junk"] == [{"value": "oops", "count": 2}, {"value": None, "count": 1}]
    assert result["rows"]["invalid_prediction"] == 3


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (table(["a", "b"], ["a", "c"]), {"classes": ["a", "b"]}, "'pred' has 1 row outside.*'c'"),
        (table(["a", "c"], ["a", "b"]), {"classes": ["a", "b"]}, "'label' has 1 row outside.*'c'"),
        (table([1, 0], [1, None]), {}, "no prediction"),
        (table([1, 0], [1.0, float("nan")]), {}, "no prediction"),
        (table(["a", "b"], [0, 1]), {}, "share no class"),
        (table([1, 0], [0.9, 0.0]), {}, "holds scores"),
        (table([1, 0], [0.9, 0.0]), {"invalid_predictions": "wrong"}, "holds scores"),
        (table([1, 0], s=[np.inf, 0.0]), {"score": "s", "cutoff": 0.5}, "infinite score"),
        (table([1, 0], s=[np.nan, 0.0]), {"score": "s", "cutoff": 0.5}, "no score"),
        (table([1, 0], s=[np.nan, 0.0]), {"score": "s"}, "score is missing"),
        (table([1, 0], s=[7.0, 0.0]), {"score": "s", "metric": "log_loss"}, "not probabilities.*7"),
        (table([1, 0], [1, 0], w=[-1, 1]), {"weight": "w"}, "weight is missing, negative.*-1"),
        (table([1, 0], [1, 0], w=[np.nan, 1]), {"weight": "w"}, "weight is missing"),
        (table([1, 0], [1, 0], n=[1.5, 1.0]), {"count": "n"}, "not whole"),
        (table([1, 0], [1, 0], n=[0, 0]), {"count": "n"}, "no rows"),
        (table([1, 0], [1, 0]).clear(), {}, "no rows"),
        (table([1, 0], [1, 0]), {"where": "label > 1"}, "no rows.*`where`"),
        (table([1, 0], [1, 0]), {"by": "lable"}, "Did you mean 'label'"),
        (table([1, 0], [1, 0], t=[[1], [2]]), {"by": "t"}, "must hold single values"),
        (table([["a", "b"], ["a"]], ["a", "b"]), {}, "holds lists of tags"),
        (table([[1], [0]], [[1], None]), {}, "no prediction"),
        (table([[1], None], [[1], []]), {}, "missing label"),
    ],
)
def test_refused_tables(frame, settings, message):
    with pytest.raises(DataError, match=message):
        audit(frame, **settings)


def test_every_violation_is_reported_together_whatever_the_environment(monkeypatch):
    from pandera.config import config_context

    frame = table([1, 2, None, 0], [1, 0, 0, None], w=[1, -1, 1, 1], shop=["a", "b", None, "a"])
    expect = {"shop": {"nullable": False, "values": ["a"], "present": ["c"]}, "w": {"min": 0}}
    with config_context(validation_enabled=False), pytest.raises(DataError, match="8 problems"):
        audit(frame, classes=[0, 1], weight="w", expect=expect)


def test_freshness_looks_before_the_window():
    frame = table([1, 0, 1], [1, 0, 0], day=["2027-01-01", "2027-01-02", "2027-01-09"])
    settings = {
        "expect": {"day": {"newer_than": "26h"}},
        "window": {"column": "day", "last": "7d", "lag": "7d"},
    }
    assert audit(frame, as_of="2027-01-10", **settings)["rows"]["evaluated"] == 2
    with pytest.raises(DataError, match=r"ends at 2027-01-09.*stale"):
        audit(frame, as_of="2027-01-11", **settings)


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("number", ["1", "2.5"], ["1", "x"]),
        ("integer", [1.0, 2.0], [1.0, 2.5]),
        ("text", ["a", "b"], [1, 2]),
        ("boolean", ["TRUE", "0"], ["1", "2"]),
        ("date", ["2027-01-01"] * 2, [1.5, 2.5]),
    ],
)
def test_expected_types(kind, good, bad):
    expect = {"x": {"type": kind}}
    assert cmgate.audit(table([1, 0], [1, 0], x=good), expect=expect).passed
    with pytest.raises(DataError, match="'x'"):
        audit(table([1, 0], [1, 0], x=bad), expect=expect)


@pytest.mark.parametrize(
    ("label", "pred", "warning"),
    [
        ([1, 0], [1, 1], "constant"),
        ([1, 0], [1, 0], "equal the labels"),
        ([1, 0, 0], [1, 0, 2], "no label has"),
    ],
)
def test_signs_of_a_broken_pipeline(label, pred, warning):
    assert any(warning in text for text in audit(table(label, pred))["warnings"])


def test_zero_over_zero_is_null_with_a_reason():
    result = audit(table([0, 0, 1], [0, 0, 0], shop=["a", "a", "b"]), by="shop")
    only_negatives = segment(result, shop="a")
    assert (only_negatives["metrics"]["tn"], only_negatives["metrics"]["recall"]) == (2, None)
    assert "no actual positives" in only_negatives["undefined"]["recall"]
    assert "predicted no positives" in segment(result, shop="b")["undefined"]["precision"]


def test_averages_are_over_the_classes_of_the_segment():
    assert overall(table([0, 1], [1, 0]))["metrics"]["f1"] == 0
    assert overall(table(list("aaab"), list("abbb")))["metrics"]["f1_macro"] == 0.5
    result = audit(table(list("abc"), list("aba"), shop=list("xxy")), by="shop")
    assert segment(result, shop="x")["metrics"]["f1_macro"] == 1


def test_large_counts_do_not_wrap():
    assert overall(table([1, 0, 1, 0], [1, 0, 0, 1], n=[90_000] * 2 + [10_000] * 2), count="n")[
        "metrics"
    ]["mcc"] == pytest.approx(0.8)
    found = overall(
        table([1, 0, 1], [1, 0, 0], n=pl.Series([2_000_000_000] * 3, dtype=pl.Int32)), count="n"
    )
    assert (found["rows"], found["metrics"]["mcc"]) == (6_000_000_000, pytest.approx(0.5))


def test_float32_weights_add_up_exactly():
    frame = pl.select(
        label=pl.repeat(1, 20_000_000, dtype=pl.Int8), pred=1, w=pl.lit(1, pl.Float32)
    )
    assert overall(frame, weight="w")["matrix"][0]["weight"] == 20_000_000


def test_scores():
    fraud = table(["fraud", "ok", "ok", "ok"], s=[0.9, 0.1, 0.2, 0.3])
    assert overall(fraud, score="s", positive="fraud")["metrics"]["average_precision"] == 1
    tied = overall(table([1] + [0] * 99, s=[0.3] * 100), score="s")["metrics"]
    assert (tied["average_precision"], tied["roc_auc"]) == pytest.approx((0.01, 0.5))
    narrow = table([1, 0], s=pl.Series([0.7, 0.6], dtype=pl.Float32))
    assert overall(narrow, score="s", cutoff=0.7)["metrics"]["accuracy"] == 1
    assert overall(table([1, 0], s=[1.00001, 0.0]), score="s")["metrics"]["log_loss"] < 1e-9
    assert overall(table([1, 0], s=[0.0, -0.0]), score="s")["metrics"]["roc_auc"] == 0.5
    logits = overall(table([1, 0], s=[7.0, -3.0]), score="s")["metrics"]
    assert (logits["roc_auc"], "log_loss" in logits) == (1, False)
    rounded = table([1, 0], a=[0.2, 0.9], b=[0.79998, 0.1])
    assert overall(rounded, score={0: "a", 1: "b"})["metrics"]["brier"] == pytest.approx(
        0.025, abs=1e-4
    )
    assert "other class" in audit(table([1, 0], s=[0.1, 0.9]), score="s")["warnings"][0]


def test_a_score_beside_the_prediction_changes_no_count():
    frame = table([1, 1, 1, 0], [1, 0, 0, 0], s=[0.9, 0.9, 0.9, 0.9])
    assert (
        cells(overall(frame, score="s"))
        == cells(overall(frame))
        == {("1", "1"): 1, ("1", "0"): 2, ("0", "0"): 1}
    )


def test_multilabel_junk_and_silence():
    frame = table([["a"], ["a", "b"], [], []], [["a", "zz"], None, [], ["b"]])
    result = audit(frame, invalid_predictions="wrong")
    found = result["segments"][0]
    assert result["classes"] == ["a", "b"]
    assert (found["metrics"]["subset_accuracy"], found["metrics"]["invalid_rate"]) == (0.25, 0.5)
    assert [found["per_class"]["a"][cell] for cell in ("tp", "fp", "fn", "tn")] == [1, 0, 1, 2]


def test_open_ended_times_and_no_break_spaces_name_segments():
    days = pl.Series([2**31 - 1, -(2**31) + 1, 0], dtype=pl.Int32).cast(pl.Date)
    times = pl.Series([2**63 - 1, -(2**63) + 1, 0]).cast(pl.Datetime("us", "UTC"))
    for ends in (days, times):
        found = audit(table([0, 1, 1], [0, 1, 0], end=ends), by="end")["segments"][1:]
        assert {s["segment"]["end"] for s in found} == {"infinity", "-infinity", "1970-01-01"}
    spaced = table([0, 1], [0, 0], g=["a b", "a\N{NO-BREAK SPACE}b"])
    assert len(audit(spaced, by="g")["segments"]) == 2
