"""Which columns are searched, which are skipped, and which searches are refused."""

import numpy as np
import polars as pl
import pytest

from cmgate import ConfigError, DataError, discover
from tests.discovery.tables import IN_WEAK, WEAK, features, found, planted, predicted

ROW = pl.int_range(pl.len())


def test_skipped_columns_each_have_a_reason():
    rng = np.random.default_rng(5)
    frame = predicted(planted(), name="other", seed=9).with_columns(
        serial=ROW,
        user=pl.format("u{}", ROW // 3),
        one=pl.lit("x"),
        tags=pl.concat_list("plan", "plan"),
        outcome=pl.col("label").replace_strict({0: "kept", 1: "lost"}),
        risk=pl.col("prediction") * 0.5 + pl.Series(rng.uniform(0, 0.5, 12_000)),
        is_correct=pl.col("label") == pl.col("prediction"),
        sample_weight=rng.uniform(1, 2, 12_000),
        credit_score=rng.integers(300, 850, 12_000),
        flag=rng.integers(0, 2, 12_000),
    )
    result = discover(frame, derive={"missed": "label <> prediction"})
    assert [finding["segment"] for finding in result.findings] == [WEAK]
    assert result.search["columns"] == ["country", "device", "plan", "age", "credit_score", "flag"]
    assert result.search["skipped"] == {
        "label": "the label",
        "prediction": "the model's output",
        "other": "looks like a model's predictions",
        "serial": "an id or free text",
        "user": "an id or free text (over 1,000 values)",
        "one": "has one value",
        "tags": "holds lists or bytes",
        "outcome": "gives away the label",
        "risk": "looks like a model's score",
        "is_correct": "named like a label or a model's output",
        "sample_weight": "named like a weight",
        "missed": "derived from the label",
    }


def test_naming_a_column_overrides_a_guess_but_not_a_role():
    frame = predicted(planted(), name="other", seed=9)
    search = discover(frame, columns=["OTHER", "label", "country"]).search
    assert (search["columns"], search["skipped"]) == (["other", "country"], {"label": "the label"})
    with pytest.raises(DataError, match="Did you mean 'country'"):
        discover(frame, columns="contry")


def test_a_segment_that_holds_every_error_is_no_leak():
    frame = predicted(features(), (pl.col("country") == "NO", 1.0), usual=0.0)
    assert found(frame) == [{"country": "NO"}]


def test_columns_that_change_late_in_a_large_table(tmp_path):
    late = ROW.is_between(200_000, 205_000)
    frame = predicted(features(300_000), (IN_WEAK, 0.4), (late & (ROW % 10 == 0), 0.9))
    frame.with_columns(
        note=pl.when(late).then(pl.format("note {}", ROW)).otherwise(pl.lit("none")),
        size=pl.when(ROW == 200_001).then(pl.lit("huge")).otherwise((ROW % 499).cast(pl.String)),
        shop=pl.when(late & (ROW % 10 == 0)).then(pl.lit("new")).otherwise(pl.lit("old")),
    ).write_csv(tmp_path / "t.csv")
    result = discover(tmp_path / "t.csv")
    assert [finding["segment"] for finding in result.findings] == [WEAK, {"shop": "new"}]
    assert "id or free text" in result.search["skipped"]["note"]
    assert "mixes text" in result.search["skipped"]["size"]


def test_whole_numbers_that_are_codes_are_not_cut():
    frame = features().with_columns(store_id=1000 + ROW % 80, zip=pl.format("0{}", 100 + ROW % 77))
    weak = (pl.col("store_id") == 1007, 0.8), (pl.col("zip") == "0123", 0.5)
    assert found(predicted(frame, *weak)) == [{"store_id": "1007"}, {"zip": "0123"}]


def test_spellings_of_one_value_are_one_segment():
    spelt = pl.when(ROW % 2 == 0).then(" " + pl.col("country")).otherwise("country")
    assert discover(planted().with_columns(country=spelt)).findings == discover(planted()).findings


def test_a_table_with_nothing_to_search():
    with pytest.raises(DataError, match="no column to search"):
        discover(planted().select("label", "prediction"))


@pytest.mark.parametrize(
    ("columns", "values", "depth", "message"),
    [(70, 3, 2, "combinations"), (25, 3, 3, "combinations"), (18, 900, 3, "segments to search")],
)
def test_a_search_that_is_too_large_is_refused(columns, values, depth, message):
    drawn = np.random.default_rng(0).integers(0, values, (columns, 12_000))
    frame = planted().select("label", "prediction")
    frame = frame.with_columns(**{f"id_{i}": column for i, column in enumerate(drawn)})
    with pytest.raises(ConfigError, match=f"{message}.*--columns"):
        discover(frame, depth=depth)
