"""`cmgate rows` and `cmgate.rows`."""

import contextlib
import csv
import datetime as dt
import gc
import json
import os
import pty
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cmgate
from cmgate.drilldown import sorting

ANIMALS = {"label": "animal", "prediction": "said"}
TAGS = {"label": "tags", "prediction": "tagged"}
label, predicted = pl.col("label") == 1, pl.col("prediction") == 1
cat, said_cat = pl.col("animal") == "cat", pl.col("said") == "cat"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, pl.lit(True)),
        ({"cell": "tp"}, label & predicted),
        ({"cell": "tn"}, ~label & ~predicted),
        ({"cell": "false:true"}, ~label & predicted),
        ({"cell": "fn", "class_": 0}, ~label & predicted),
        ({"cell": "cat:dog", **ANIMALS}, cat & (pl.col("said") == "dog")),
        ({"cell": "fp", "class_": "cat", **ANIMALS}, ~cat & said_cat),
        ({"class_": "cat", **ANIMALS}, cat | said_cat),
        (
            {"cell": "fn", "class_": "cat", **TAGS},
            pl.col("tags").list.contains("cat") & ~pl.col("tagged").list.contains("cat"),
        ),
        ({"segment": {"device": None}}, pl.col("device").is_null()),
        ({"segment": {"Device": "(missing)"}}, pl.col("device").is_null()),
        ({"segment": {"id": [3, 4.0]}}, pl.col("id").is_in([3, 4])),
        ({"segment": {"age": "[30, 40)"}, "bins": {"age": [30, 40]}}, pl.col("age") // 10 == 3),
        (
            {"regressed": True, "baseline_prediction": "old"},
            (label != predicted) & (pl.col("old") == pl.col("label")),
        ),
    ],
)
def test_selections(table, options, expected):
    found = cmgate.rows(table, **options)
    assert isinstance(found, pl.LazyFrame)
    assert_frame_equal(found.collect().sort("id"), table.filter(expected))


def test_a_check_alone_gives_its_breaches_and_flags_narrow_it(table, judge):
    judge([{"metric": "recall", "name": "r", "by": ["country", "device"], "min": 0.75}])
    recall = pl.col("prediction").mean().over("country", "device")
    misses = table.filter(label).filter(recall < 0.75, ~predicted)

    def found(**segment):
        return cmgate.rows(config="gate.yaml", check="r", segment=segment).collect()

    assert_frame_equal(found(), misses)
    assert_frame_equal(found(device="ios"), misses.filter(device="ios"))
    assert_frame_equal(found(country="US"), table.filter(label, ~predicted, country="US"))


def test_the_most_confident_errors_come_first(table):
    found = cmgate.rows(table, score="score").collect()
    miss = (pl.col("label") - pl.col("score")).abs().round(12)
    assert_frame_equal(found.select(miss), table.select(miss.sort(descending=True)))
    scores = pl.DataFrame({"label": ["a", "a", "b", "c"], "a": [0.8, 0.3, 0.9, 0.1]})
    scores = scores.with_columns(
        b=pl.Series([0.1, 0.6, 0.0, 0.4]), c=pl.Series([0.1, 0.1, 0.1, 0.5])
    )
    found = cmgate.rows(scores, score={name: name for name in "abc"}).collect()
    assert found["a"].to_list() == [0.9, 0.3, 0.1, 0.8]


@pytest.mark.parametrize("limit", [None, 0, 10, 700])
def test_the_sort_on_disk_equals_one_in_memory(monkeypatch, limit):
    monkeypatch.setattr(sorting, "RUN_BYTES", 1000)
    rng = np.random.default_rng(1)
    rows = pl.DataFrame({"a": rng.random(2000) < 0.5, "b": rng.integers(0, 30, 2000) / 7})
    rows = rows.with_row_index().with_columns(kind=pl.lit("x", pl.Categorical))
    sorter = sorting.Sorter(["a", "b"], limit)
    for batch in rows.iter_slices(50):
        sorter.add(batch)
    found = sorter.finish()
    del sorter
    gc.collect()
    expected = rows.sort("a", "b", "index").drop("a", "b").slice(0, limit)
    assert_frame_equal(found.collect(), expected)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--check", "recal", "--config", "gate.yaml"], "Did you mean 'recall'?"),
        (["--check", "recall"], "Give --config"),
        (["--check", "recall", "--config", "gate.yaml", "--kind", "gap"], "only 'value'"),
        (["--segment", "country=N0"], "the values found are 'DE', 'NO', 'US'"),
        (["--segment", "country"], "equals sign"),
        (["--cell", "1:2"], "ACTUAL:PREDICTED"),
        (["--cell", "fn", "--label", "animal", "--prediction", "said"], "--class"),
        (["--class", "7"], "There is no class '7'"),
        (["--regressed"], "--baseline-prediction"),
        (["--out", "rows.xlsx"], ".parquet"),
        (["--out", "t.parquet"], "also an input"),
    ],
)
def test_wrong_usage(table, judge, run, flags, message):
    judge([{"metric": "recall", "min": 1}])
    done = run("rows", "t.parquet", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert_frame_equal(pl.read_parquet("t.parquet"), table)


@pytest.mark.parametrize(
    ("data", "out"), [("in", "in/a.jsonl"), ("in/*.jsonl", "in/a.jsonl"), ("in", "in/new.jsonl")]
)
def test_no_export_lands_on_an_input(table, run, data, out):
    Path("in").mkdir()
    table.write_ndjson("in/a.jsonl")
    assert run("rows", data, "--cell", "fn", "--out", out).returncode == 2
    assert os.listdir("in") == ["a.jsonl"]
    assert pl.read_ndjson("in/a.jsonl").height == table.height


def test_columns_that_some_files_lack_are_left_out(table, run):
    table.drop("age").write_parquet("u.parquet")
    done = run("rows", "t.parquet", "u.parquet", "--format", "json")
    assert len(json.loads(done.stdout)) == 2 * table.height
    assert "'age'" in done.stderr


@pytest.fixture
def odd():
    frame = pl.DataFrame(
        {
            "label": [1, 0],
            "prediction": [1, 0],
            "=head": ["=1+1", "a\nb\x1b[0m\x9b ##[error]|"],
            "^n.*$": ["-1e-5", "::stop::"],
            "bytes": [b"\xff", None],
            "nested": [{"b": [b"\x00"], "n": 1}, None],
            "when": [dt.datetime(2026, 1, 2, tzinfo=dt.UTC), None],
            "took": [dt.timedelta(seconds=1), None],
            "money": [Decimal("-1.50"), None],
            "float": [float("nan"), -2.5],
        }
    )
    frame.write_parquet("t.parquet")
    return frame


def test_exports_keep_text_as_text(odd, run):
    endings = ["csv", "tsv", "jsonl", "json", "md", "parquet", "arrow"]
    done = run("rows", "t.parquet", *(f"--out=out/r.{ending}" for ending in endings))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "2 rows.\n")
    assert sorted(os.listdir("out")) == sorted(f"r.{ending}" for ending in endings)
    assert_frame_equal(pl.read_parquet("out/r.parquet"), odd)
    with open("out/r.csv", newline="") as file:
        header, first, second = csv.reader(file)
    assert (header[2], first[2], first[3], first[4]) == ("'=head", "'=1+1", "-1e-5", "ff")
    assert (json.loads(first[5]), first[8]) == ({"b": ["00"], "n": 1}, "-1.50")
    assert second[2].startswith("a\nb\\x1b")
    rows = json.loads(Path("out/r.json").read_text())
    assert [row["=head"] for row in rows] == odd["=head"].to_list()
    assert rows == [json.loads(line) for line in Path("out/r.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(("name", "lines"), [("text", 3), ("json", 4), ("markdown", 4)])
def test_a_pipe_gets_one_inert_line_for_each_row(odd, run, name, lines):
    printed = run("rows", "t.parquet", "--format", name).stdout
    assert len(printed.splitlines()) == lines
    assert not any(bad in printed for bad in ("\x1b", "\x9b", "##["))


def test_no_rows_are_still_a_table(odd, run):
    assert json.loads(run("rows", "t.parquet", "--cell", "fn", "--format", "json").stdout) == []
    assert run("rows", "t.parquet", "--cell", "fn").stdout.count("\n") == 1


def test_a_terminal_gets_a_capped_table(table):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "cmgate", "rows", "t.parquet"]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "80"}
    shown = b""
    with subprocess.Popen(command, stdout=theirs, stderr=subprocess.PIPE, env=environment) as child:
        os.close(theirs)
        with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while chunk := screen.read(4096):
                shown += chunk
        assert b"The first 50 of 600 rows." in child.stderr.read()
    lines = shown.decode().splitlines()
    assert lines[0].split()[:3] == ["#", "id", "country"]
    assert max(map(len, lines)) <= 80


def test_a_closed_pipe_ends_quietly(table, cli):
    reader, writer = os.pipe()
    os.close(reader)
    done = cli("rows", "t.parquet", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")
