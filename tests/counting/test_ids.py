"""Joins, repeats and distinct counts are exact, in ranges and whatever the hashes do."""

import errno
import os
import subprocess
import sys

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cmgate.counting import distinct, ids, lookup, repeats
from cmgate.counting.engine import Join, RepeatedIds
from cmgate.counting.local_engine import open_local
from cmgate.errors import CmgateError
from cmgate.expressions.rules import Value
from cmgate.planning.plan import Plan
from cmgate.tables import table as tables
from cmgate.tables.formats.options import ReadOptions

ID = [pl.col("id")]


def rows_of(frame):
    return open_local(frame, (), ReadOptions())


@pytest.fixture(params=["usual", "in ranges", "colliding", "colliding in ranges"])
def conditions(request, monkeypatch):
    if "ranges" in request.param:
        monkeypatch.setattr(lookup, "RANGE_ROWS", 150)
        monkeypatch.setattr(lookup, "_BATCH_ROWS", 70)
        monkeypatch.setattr(repeats, "_RUN", 100)
    if "colliding" in request.param:

        def weak(parts, seed=0):
            return ids.hashed(parts, seed) if seed else ids.hashed(parts) // 2**54 * 2**54

        monkeypatch.setattr(lookup, "hashed", weak)
        monkeypatch.setattr(repeats, "hashed", weak)


def spelt(numbers, dtype):
    return pl.Series("id", numbers).cast(dtype).scatter([3, 4], None)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
@pytest.mark.parametrize("latest", [None, pl.col("at")])
def test_a_join_agrees_with_duckdb(conditions, dtype, latest):
    rng = np.random.default_rng(0)
    left = pl.DataFrame({"id": spelt([2**40, *rng.integers(0, 600, 499)], dtype), "n": range(500)})
    numbers = rng.permutation(500)[:400] if latest is None else rng.integers(0, 500, 400)
    tags = rng.choice(["a", "b"], 400)
    right = pl.DataFrame({"id": spelt(numbers, dtype), "at": range(400), "tag": tags})
    take = {"at": pl.col("at"), "tag": pl.col("tag")}
    both = rows_of(left).join(rows_of(right), Join(ID, ID, take, latest))
    newest = 'SELECT id, max("at") AS "at", arg_max(tag, "at") AS tag FROM "right" GROUP BY id'
    expected = duckdb.sql(f'SELECT n, "at", tag FROM "left" LEFT JOIN ({newest}) USING (id)').pl()
    columns = ["n", "at", "tag"]
    assert_frame_equal(both.frame(columns).collect().sort("n"), expected.sort("n"))
    assert_frame_equal(both.peek(columns, 20), expected.sort("n").head(20))


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_a_join_refuses_an_id_that_is_there_twice(conditions, dtype):
    right = rows_of(spelt([*range(400), 17], dtype).to_frame())
    with pytest.raises(RepeatedIds) as raised:
        right.join(right, Join(ID, ID, {"listed": pl.lit(True)}))
    assert (raised.value.ids, str(raised.value.example[0])) == (1, "17")


def test_a_join_with_an_empty_table():
    left = pl.DataFrame({"id": ["a"]})
    both = rows_of(left).join(rows_of(left.clear()), Join(ID, ID, {"listed": pl.lit(True)}))
    assert both.frame(["listed"]).collect().item() is None


@pytest.mark.parametrize(("again", "expected"), [([], (0, 0)), ([7], (1, 2)), ([9, 0, 9], (2, 5))])
def test_repeats_are_exact(conditions, again, expected):
    found = rows_of(spelt([*range(1000), *again], pl.String).to_frame()).repeats(ID)
    assert (found.ids, found.rows) == expected
    assert found.examples.to_series().to_list() == sorted(set(map(str, again)))


def test_very_many_repeats_are_still_counted(monkeypatch):
    monkeypatch.setattr(repeats, "_RUN", 100)
    monkeypatch.setattr(repeats, "_CONFIRMED", 5)
    frame = pl.DataFrame({"id": [*[1] * 450, *range(300), *range(200)]})
    found = rows_of(frame).repeats(ID)
    assert (found.ids, found.rows) == (200, 850)


def test_repeats_of_several_columns_among_the_rows_that_are_kept():
    frame = pl.DataFrame({"id": [1, 1, 1, 2, 2], "part": [*"aabaa"], "day": [1, 1, 1, 1, 2]})
    found = rows_of(frame).repeats([*ID, pl.col("part")], [pl.col("day") == 1])
    assert found.examples.rows() == [(1, "a")]


@pytest.mark.parametrize(("clusters", "tolerance"), [(1, 0), (2000, 0), (50_000, 0.07)])
def test_distinct_values(monkeypatch, clusters, tolerance):
    monkeypatch.setattr(distinct, "EXACT_UP_TO", 2000)
    frame = pl.select(id=pl.int_range(200_000) % (2 * clusters))
    plan = Plan(pl.col("id") < clusters, None, {}, (), {}, {}, {})
    found = distinct.count_distinct(rows_of(frame), plan, [Value(ID[0], pl.Int64())])
    assert found == pytest.approx(clusters, rel=tolerance, abs=0)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
@pytest.mark.parametrize("again", [[], [5], [2**40, 2**40]])
def test_columns_set_beside_a_file_are_those_of_the_join(
    conditions, monkeypatch, tmp_path, dtype, again
):
    monkeypatch.setattr(lookup, "_ALIGNED_FROM", 1)
    monkeypatch.setattr(lookup, "_CACHED_ROWS", 60)
    monkeypatch.setattr(tables, "PART_ROWS", 130)
    rng = np.random.default_rng(1)
    numbers = [*rng.permutation(500), *again]
    left = pl.DataFrame({"tag": "stale", "id": spelt(numbers, dtype)}).with_row_index("n")
    for i, part in enumerate(left.iter_slices(200)):
        part.write_parquet(tmp_path / f"{i}.parquet", row_group_size=50)
    right = pl.DataFrame({"id": spelt(rng.permutation(400), dtype), "tag": range(400)})
    both = rows_of(tmp_path).join(rows_of(right), Join(ID, ID, {"tag": pl.col("tag")}))
    both = both.join(rows_of(right), Join(ID, ID, {"listed": pl.lit(True)}))
    expected = left.drop("tag").join(right.with_columns(listed=True), on="id", how="left").sort("n")
    assert not both.steps
    for columns in (["n", "tag", "listed"], ["tag"]):
        assert_frame_equal(both.frame(columns).collect(), expected[columns])
    odd = both.where(pl.col("n") % 2 == 1).frame(["tag"]).collect()
    assert_frame_equal(odd, expected[1::2, ["tag"]])
    assert (
        both.repeats(ID).ids == left["id"].drop_nulls().len() - left["id"].drop_nulls().n_unique()
    )


def test_ids_that_outgrow_the_type_of_their_first_batch(conditions):
    right = pl.DataFrame({"id": [*range(300), *range(2**33, 2**33 + 100)]}).with_columns(copy="id")
    both = rows_of(right.select("id")).join(rows_of(right), Join(ID, ID, {"copy": pl.col("copy")}))
    assert_frame_equal(both.frame(["id", "copy"]).collect().sort("id"), right)


def test_a_full_temporary_folder_is_not_blamed_on_the_table(monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(repeats, "_RUN", 10)
    monkeypatch.setattr(repeats.tempfile, "TemporaryFile", full)
    with pytest.raises(CmgateError, match=r"no room.*TMPDIR"):
        rows_of(pl.DataFrame({"id": range(50)})).repeats(ID)


def test_ids_keep_their_rows_on_one_thread():
    """There, Polars can hand out a column's own memory as a writable array."""
    program = """
import cmgate, polars as pl
new = pl.select(label=(pl.int_range(100) < 30).cast(int)).with_row_index("id")
new = new.with_columns(pred="label", version=7)
gate = {"columns": {"label": "label", "prediction": "pred", "id": "id"}, "where": "version = 7"}
gate |= {"baseline": {"where": "version = 6"}, "checks": [{"metric": "accuracy", "max_change": 0}]}
print(cmgate.check(gate, pl.concat([new, new.with_columns(version=6).reverse()])).passed)"""
    env = os.environ | {"POLARS_MAX_THREADS": "1"}
    ended = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert ended.stdout == "True\n", ended.stderr
