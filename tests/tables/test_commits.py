"""Only the finished, current files of a table are read, or the table is refused."""

import json
import os
import shutil
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest

import cmgate
from cmgate.errors import CmgateError, DataError
from cmgate.tables.open_table import open_table

OLD, NEW = {"label": [0]}, {"label": [1]}


def part(transaction):
    return f"part-00000-tid-{transaction}-abc-1-c000.snappy.parquet"


@pytest.fixture
def commit(put):
    def write(folder, transaction, removed=()):
        put(f"{folder}/_started_{transaction}", "")
        record = {"added": [part(transaction)], "removed": [part(each) for each in removed]}
        put(f"{folder}/_committed_{transaction}", json.dumps(record))

    return write


@pytest.mark.parametrize("data", ["t", "t/day=1", "t/*/*.parquet", "t/**"])
def test_databricks_leaves_out_replaced_and_uncommitted_files(data, put, commit, read, refusal):
    for transaction, rows in ((11, OLD), (22, NEW), (33, OLD)):
        put(f"t/day=1/{part(transaction)}", rows)
    commit("t/day=1", 11)
    commit("t/day=1", 22, removed=[11])
    put("t/day=1/_started_33", "")
    assert read(data)["label"].to_list() == [1]
    assert "replaced or never committed" in refusal(sorted(Path("t/day=1").iterdir()))


def test_databricks_records_that_do_not_match_the_files(put, commit, read, refusal):
    put(f"t/{part(11)}", NEW)
    commit("t", 11)
    for stranger in (part(5), "extra.parquet"):
        path = put(f"t/{stranger}", OLD)
        assert f"{stranger} is not in the commit records" in refusal("t")
        os.unlink(path)
    commit("t", 22)
    assert f"{part(22)} was committed to its table, but is gone" in refusal("t")
    put("t/_committed_22", '{"added": ["pa')
    assert "_committed_22 is damaged" in refusal("t")


def test_databricks_files_outlive_vacuumed_records(put, read):
    put(f"t/{part(11)}", NEW)
    put("t/_committed_vacuum99", '{"added": [], "removed": ["_committed_11"]}')
    assert read("t").height == 1


def batch(*tails):
    entries = ({"path": f"file:///written/elsewhere/{tail}", "action": "add"} for tail in tails)
    return "\n".join(["v1", *map(json.dumps, entries)])


def test_the_streaming_sinks_log_says_which_files_count(put, read, refusal):
    for name, rows in (("part-0", NEW), ("part-1", NEW), ("part-2", OLD)):
        put(f"t/at=10%3A00/{name}.parquet", rows)
    put("t/_spark_metadata/9.compact", batch("at=10%253A00/part-0.parquet"))
    put("t/_spark_metadata/10", batch("at=10%253A00/part-1.parquet"))
    for data in ("t", "t/at=10%3A00", "t/*/*.parquet", sorted(Path("t").iterdir())):
        assert read(data).rows() == [(1, "10:00")] * 2
    assert "never committed" in refusal("t/at=10%3A00/part-2.parquet")
    put("t/_spark_metadata/12", batch("at=11/part-3.parquet"))
    assert "lacks batch 11" in refusal("t")
    put("t/_spark_metadata/11", batch())
    assert "at=11/part-3.parquet was committed to its table, but is gone" in refusal("t")
    assert read("t/at=10%3A00").height == 2


def test_files_must_match_a_summary_of_their_footers(put, read, refusal):
    footer = pq.read_metadata(put("t/k=1/part.0.parquet", NEW))
    footer.set_file_path("k=1/part.0.parquet")
    footer.write_metadata_file("t/_metadata")
    assert read("t").height == 1
    put("t/k=1/part.1.parquet", OLD)
    assert "part.1.parquet is not listed" in refusal("t")
    os.unlink("t/k=1/part.0.parquet")
    assert "part.0.parquet was committed to its table, but is gone" in refusal("t")
    put("t/_metadata", "written by another program")
    assert read("t").height == 1


@pytest.mark.parametrize("staging", ["_temporary/0/task_1", ".spark-staging-5", ".hive-staging_1"])
def test_a_write_in_progress(staging, put, read, refusal):
    put("t/_SUCCESS", "")
    put("t/day=1/part-0.parquet", NEW)
    finished = put("t/day=2/part-0.parquet", NEW)
    put(f"t/{staging}/day=2/part-1.parquet", OLD)
    for data in ("t", "t/day=2", "t/*/*.parquet", finished, ["t/day=1", "t/day=2"]):
        assert "is not finished" in refusal(data)
    assert read("t/day=1").height == 1
    os.unlink(f"t/{staging}/day=2/part-1.parquet")
    assert read("t").height == 2


def test_a_write_that_has_finished_no_file(put, refusal):
    put("t/_temporary/0/task_1/part-1.parquet", OLD)
    assert "is not finished" in refusal("t")
    assert "is not finished" in refusal("t/_temporary")


@pytest.mark.parametrize(
    "copy",
    [
        "day=1/part-0.csv",
        "day=1/part-0.csv.gz",
        "day=1/part-0.snappy.parquet",
        "day=1/part-0 (1).parquet",
        "day=1/part-0(2).parquet",
        "day=1/part-0 - Copy.csv",
        "day=1/part-0 - Kopie (2).parquet",
        "day=1/part-0 copy 2.parquet",
        "day=1/Copy of part-0.parquet",
        "day=1/part-0 (conflicted copy 2027-01-02).parquet",
        "day=1/part-0_old.parquet",
        "day=1/part-0.parquet (1)",
        "day=1/part-0.parquet.1",
        "day=1/part-0.bak.parquet",
        "day=1 - Copy/part-0.parquet",
        "day=1.bak/part-0.parquet",
    ],
)
def test_a_file_named_like_a_copy_is_refused(copy, put, refusal):
    names = [put("t/day=1/part-0.parquet", NEW), put(f"t/{copy}", OLD)]
    for data in ("t", "t/*/*", names):
        assert "named like a copy" in refusal(data)


def test_names_that_are_merely_alike(put, read):
    names = ["a (1)", "a (2)", "b", "b_2", "b.1", "c_old", "age/b", "age_old/b", "photocopy"]
    for name in names:
        put(f"t/{name}.parquet", NEW)
    assert read("t").height == len(names)


@pytest.mark.parametrize("ending", [".bak", "~", ".tmp", "._COPYING_"])
def test_a_stale_copy_never_counts(ending, put, read, refusal):
    shutil.copy(put("t/a.parquet", NEW), f"t/a.parquet{ending}")
    assert "old or unfinished copy" in refusal("t")
    assert read("t/*.parquet").height == 1


@pytest.mark.parametrize("data", ["t", ".", "t/2027/01", "t/**/*.parquet", "t/2027/01/a.parquet"])
def test_hudi_is_refused(data, put, refusal):
    put("t/2027/01/a.parquet", NEW)
    os.mkdir("t/.hoodie")
    assert "Hudi table" in refusal(data)


UUID = "0198c0de-1111-7222-8333-444455556666"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (f"{UUID}-0_0-21-22_20270102030405678.parquet", "Hudi"),
        (f"ducklake-{UUID}.parquet", "DuckLake"),
        (f"bucket-0/data-{UUID}-0.parquet", "Paimon"),
        ("delta_0000002_0000002_0000/000000_0", "Hive ACID"),
    ],
)
def test_other_lakes_are_told_by_their_files(name, kind, put, refusal):
    put(f"t/{name}", NEW)
    assert f"{kind} table" in refusal("t")


@pytest.mark.parametrize("data", ["t", "t/*/*.parquet", "t/**/*.parquet"])
def test_a_folder_that_cannot_be_listed(data, put, refusal, monkeypatch):
    put("t/a/x.parquet", NEW)
    put("t/b/x.parquet", OLD)
    scandir = os.scandir

    def guarded(path):
        if str(path).endswith("t/b"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert "t/b: Permission denied" in refusal(data)


@pytest.mark.parametrize("change", ["rewrite", "rename", "remove"])
def test_a_file_that_changes_after_it_was_opened(change, put):
    table = open_table(put("t.parquet", OLD), [])
    table.confirm_unchanged()
    before = os.stat("t.parquet")
    if change == "remove":
        os.unlink("t.parquet")
    else:
        os.replace(put("t.parquet" if change == "rewrite" else "new", NEW), "t.parquet")
        os.utime("t.parquet", ns=(before.st_atime_ns, before.st_mtime_ns + 1))
    with pytest.raises(DataError, match=r"t\.parquet changed while cmgate read it"):
        table.confirm_unchanged()


def test_a_link_that_moves_during_a_run_is_not_followed(put):
    put("v1/t.parquet", OLD)
    put("v2/t.parquet", NEW)
    os.symlink("v1", "latest")
    table = open_table("latest", [])
    os.unlink("latest")
    os.symlink("v2", "latest")
    assert table.parts(["label"])[0].frame.collect().item() == 0


def test_no_result_mixes_two_versions(put, monkeypatch):
    """Recall holds only in the first version, and ROC AUC only in the second."""
    from cmgate.counting.local_engine import LocalRows

    first = {"label": [1, 1, 0, 0], "pred": [1, 1, 0, 0], "score": [0.1, 0.2, 0.8, 0.9]}
    put("t.parquet", first)
    rank = LocalRows.rank

    def rank_the_next_version(*arguments):
        second = first | {"pred": [0] * 4, "score": first["score"][::-1]}
        os.replace(put("next.parquet", second), "t.parquet")
        return rank(*arguments)

    monkeypatch.setattr(LocalRows, "rank", rank_the_next_version)
    gate = {
        "columns": {"label": "label", "prediction": "pred", "score": "score"},
        "checks": [{"metric": "recall", "min": 0.9}, {"metric": "roc_auc", "min": 0.9}],
    }
    with pytest.raises(DataError, match="changed while cmgate read it"):
        cmgate.check(gate, "t.parquet")


def test_a_full_temporary_folder_is_not_the_tables_fault(put, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    pl.DataFrame(NEW).write_csv("t.csv.gz", compression="gzip")
    monkeypatch.setattr(shutil, "copyfileobj", full)
    with pytest.raises(CmgateError, match=r"no room .* set TMPDIR") as caught:
        open_table("t.csv.gz", ["label"])
    assert caught.value.exit_code == 4
