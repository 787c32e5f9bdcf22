"""Tallies: they add up, whatever the layout, and they take one scan."""

import json
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

import cmgate
from cmgate import DataError, Result
from cmgate.counting import layout
from cmgate.counting.count import count
from cmgate.counting.local_engine import LocalRows, open_local
from cmgate.counting.periods import count_by
from cmgate.expressions.rules import BoundRule
from cmgate.planning.plan import ROWS, Key, Plan
from cmgate.tables.formats.options import ReadOptions
from cmgate.tables.table import Part
from tests.synthetic import audit, cells, gate, random_table, table

BY = ["shop", "size", ["shop", "size"]]


def flat(result):
    return {(*row[:2], *row[3:5]): row[5] for row in result.to_polars().iter_rows()}


@pytest.mark.parametrize("classes", [2, 5])
def test_every_slicing_adds_up_to_the_whole(classes):
    frame = random_table(1, classes).with_columns(pl.col("shop").replace("rare", None))
    whole, *segments = audit(frame, by=BY)["segments"]
    for by in (["shop"], ["size"], ["shop", "size"]):
        assert sum(
            (Counter(cells(s)) for s in segments if list(s["segment"]) == by), Counter()
        ) == cells(whole)


@pytest.mark.parametrize("settings", [{}, {"weight": "weight", "score": "p1"}])
def test_merged_halves_equal_the_whole_in_any_order(monkeypatch, settings):
    frame = random_table(2)
    whole = flat(cmgate.audit(frame, by=BY, **settings))
    fold = LocalRows.fold

    def halves(self, columns):
        rows = self.table.parts(self._stored(columns))[0].frame
        return [Part(rows.slice(100), 200), Part(rows.head(100), 100)]

    monkeypatch.setattr(LocalRows, "_parts", halves)
    monkeypatch.setattr(
        LocalRows,
        "fold",
        lambda self, columns, job, _: fold(self, columns, pickle.loads(pickle.dumps(job))),
    )
    assert flat(
        cmgate.audit(frame.sample(fraction=1, shuffle=True, seed=0), by=BY, **settings)
    ) == pytest.approx(whole)


def test_counts_and_whole_weights_equal_repeated_rows():
    frame = random_table(3, 3).with_columns(n=pl.col("weight").round().cast(pl.Int64))
    score = {i: f"p{i}" for i in range(3)}
    repeated = flat(cmgate.audit(frame[np.repeat(np.arange(300), frame["n"])], by=BY, score=score))
    assert flat(cmgate.audit(frame, by=BY, count="n", score=score)) == pytest.approx(repeated)
    weighted = flat(cmgate.audit(frame.filter(pl.col("n") > 0), by=BY, weight="n", score=score))
    rates = [key for key in repeated if key[3] not in ("rows", "support")]
    assert [weighted[key] for key in rates] == pytest.approx([repeated[key] for key in rates])


def test_one_scan_of_the_needed_columns_however_many_tallies(monkeypatch):
    rng = np.random.default_rng(0)
    names = [f"c{i}" for i in range(6)]
    frame = random_table(4, rows=50_000).with_columns(
        **{name: rng.integers(0, 40, 50_000) for name in names}
    )
    scans = []

    def source(columns, predicate, limit, batch):
        if limit is None:
            scans.append(sorted(columns))
        yield frame.select(columns).head(limit or frame.height)

    monkeypatch.setattr(layout, "_MOST_CELLS", 5_000)
    checks = [{"metric": m, "by": name, "min": 0} for name in names for m in ("recall", "mcc")]
    config = gate(*checks, expect={"weight": {"min": 0}})
    result = cmgate.check(config, register_io_source(source, schema=frame.schema))
    assert scans == [sorted(["label", "pred", "weight", *names])]
    assert flat(result) == flat(cmgate.check(config, frame))


def test_values_that_first_appear_late(tmp_path):
    rows = 400_000
    index = pl.int_range(rows)
    late = pl.when(index.is_between(300_000, 350_000)).then(index % 5000).otherwise(index % 3)
    frame = pl.select(label=index % 2, pred=index % 3 % 2, shop=late.cast(pl.String))
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=50_000)
    result = cmgate.audit(tmp_path / "t.parquet", by="shop")
    found = dict(
        zip(result.segments["values"].list.first()[1:], result.segments["rows"][1:], strict=True)
    )
    assert found == dict(frame["shop"].value_counts().iter_rows())


@pytest.mark.parametrize("stored", ["frame", "file", "files"])
@pytest.mark.parametrize("late", [7, 300, -(2**40)])
def test_integer_keys_in_several_tallies_keep_their_values(tmp_path, monkeypatch, stored, late):
    monkeypatch.setattr(layout, "_MOST_CELLS", 100)
    index = pl.int_range(240_000)
    shop = pl.when(index.is_between(60_000, 60_010)).then(late).otherwise(index % 30)
    frame = pl.select(label=index % 2, pred=index % 3 % 2, shop=shop, day=index % 1001 - 500)
    for i, part in enumerate(frame.iter_slices(24_000 if stored == "files" else frame.height)):
        part.write_parquet(tmp_path / f"{i}.parquet")
    result = cmgate.audit(frame if stored == "frame" else tmp_path, by=["shop", "day"])
    expected = {
        f"{by}={value}": rows
        for by in ("shop", "day")
        for value, rows in frame[by].value_counts().iter_rows()
    }
    assert dict(result.segments.select("label", "rows")[1:].iter_rows()) == expected


@pytest.mark.parametrize("made_by", ["gate", "lazy frame"])
def test_a_rare_large_literal_stays_a_segment_of_its_own(made_by):
    index = pl.int_range(210_000)
    frame = pl.select(label=index % 2, pred=index % 2, rare=index.is_between(50_000, 50_999))
    derive = {"tier": "CASE WHEN rare THEN 257 ELSE 1 END"}
    if made_by == "lazy frame":
        frame, derive = frame.lazy().with_columns(tier=pl.when("rare").then(257).otherwise(1)), {}
    result = cmgate.check(gate({"metric": "recall", "by": "tier", "min": 0}, derive=derive), frame)
    assert result.segments.select("label", "rows").rows()[1:] == [
        ("tier=1", 209_000),
        ("tier=257", 1000),
    ]


def test_a_scan_that_disagrees_with_the_footers(monkeypatch):
    monkeypatch.setattr(
        LocalRows, "_parts", lambda self, c: [Part(self.table.parts(c)[0].frame, 3)]
    )
    with pytest.raises(DataError, match="promise 3 rows, but the scan found 2"):
        audit(table([1, 0], [1, 0]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "key"}, "'key' gives more than 1,000,000 segments"),
        ({"by": [["a", "b"]]}, "'a', 'b' gives more than 1,000,000 segments"),
        ({"prediction": "key"}, "more than 50,000 classes"),
    ],
)
def test_limits(settings, message):
    index = pl.int_range(1_200_000)
    frame = pl.select(label=index % 2, pred=index % 2, key=index, a=index % 1200, b=index // 1200)
    with pytest.raises(DataError, match=message):
        audit(frame, **settings)


def test_a_result_survives_saving():
    frame = random_table(5).with_columns(
        pl.col("shop").replace({"rare": None, "a": 'q"\\\n##[x]é'}), old=1 - pl.col("pred")
    )
    checks = [
        {"metric": "f_beta", "beta": 2, "by": "shop", "min": 0.9},
        {"metric": "recall", "max_regression": 0.1},
    ]
    columns = {"label": "label", "prediction": "pred", "weight": "weight", "score": "p1"}
    result = cmgate.check(
        gate(*checks, columns=columns, baseline={"prediction": "old"}), frame, curves=True
    )
    again = Result.from_json(json.dumps(result.to_dict(), indent=1))
    assert again.to_json() == result.to_json()
    assert again.segments.equals(result.segments)
    assert again.checks.equals(result.checks)


@pytest.mark.parametrize(
    "text", ["", "[]", '{"schema_version": 1}', '{"schema_version": 2}', b"\xff"]
)
def test_what_is_not_a_result(text):
    with pytest.raises(DataError, match=r"old\.json"):
        Result.from_json(text, "old.json")


def test_every_kind_of_frame():
    frame = random_table(6)
    expected = flat(cmgate.audit(frame, by="shop"))
    for data in (frame.lazy(), frame.to_arrow(), frame.to_pandas()):
        assert flat(cmgate.audit(data, by="shop")) == expected


def test_counts_that_would_wrap_are_refused_and_smaller_ones_are_right():
    def rows(size):
        index = pl.int_range(size)
        return pl.select(label=index % 20, pred=(index % 20) * (index < 20), n=10**15)

    with pytest.raises(DataError, match=r"add up to 1.84e\+19, and the limit is 1e\+18"):
        audit(rows(18_447), count="n")
    whole = audit(rows(1000), count="n", metric=["specificity_micro", "mcc"])["segments"][0]
    small = audit(rows(1000), metric=["specificity_micro", "mcc"])["segments"][0]
    assert whole["rows"] == 10**18
    for name in ("accuracy", "specificity_micro", "mcc"):
        assert whole["metrics"][name] == pytest.approx(small["metrics"][name])


@pytest.mark.parametrize("stored", ["parquet", "csv"])
def test_rows_left_out(tmp_path, stored):
    frame = random_table(7)
    getattr(frame, f"write_{stored}")(tmp_path / f"t.{stored}")
    result = audit(tmp_path / f"t.{stored}", where="shop = 'a'")
    assert result["rows"]["left_out"] == (frame["shop"] != "a").sum()


def test_periods_add_up_to_the_count_of_their_rows():
    frame = random_table(8).with_columns(day=pl.int_range(300) % 5)
    rows = open_local(frame, (), ReadOptions())
    keys = {name: Key(name, pl.col(name), frame.schema[name]) for name in ("shop", "label")}
    weight = pl.col("weight")
    plan = Plan(
        None,
        None,
        {"shop": keys["shop"]},
        ((), ("shop",)),
        {"label": keys["label"]},
        {ROWS: ("label",)},
        {"weight": weight},
        rules=(BoundRule("weight", weight < 0, weight, "", "", weight, "min", 0),),
        flags={"heavy": weight > 1},
    )
    by_day = count_by(rows, plan, pl.col("day"))
    for days in ([1, 3], [9]):
        expected = count(rows, replace(plan, where=pl.col("day").is_in(days)))
        found = by_day.among(days)
        assert found.keys() == expected.keys()
        for name, tally in found.items():
            assert_frame_equal(tally.frame, expected[name].frame, check_row_order=False)
