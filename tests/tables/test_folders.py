import datetime as dt
import os
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cmgate
from cmgate.errors import DataError
from cmgate.tables import table as table_module
from cmgate.tables.open_table import open_table

ONE = {"label": [1], "pred": [0]}


def spoil_pages(name):
    """Leave the footer whole, so that only a scan notices."""
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[:4] + b"\xff" * 40 + data[44:])


def test_a_spark_folder_with_notes_and_reports(put, read):
    for name in ("part-0.snappy.parquet", "sub/part-1.pq", "sub/000002_0"):
        put(f"out [1]/{name}", ONE)
    for name in ("_SUCCESS", ".part-0.snappy.parquet.crc", "_temporary/0/x.parquet", "README"):
        put(f"out [1]/{name}", "")
    put("out [1]/notes.md", "label,pred\n")
    put("out [1]/notes.txt", "Scored on Monday.\n")
    put("out [1]/metrics.json", '{\n "label": "churn"\n}')
    put("out [1]/report.json", cmgate.audit(pl.DataFrame({"label": [1], "pred": [1]})).to_json())
    for data in ("out [1]", "out [1]/*", "out [1]/**", Path("out [1]")):
        assert read(data).height == 3
    assert read("out [1]/**/*.p*").height == 2
    assert read(["out [1]/_SUCCESS", "out [1]/part-0.snappy.parquet"]).height == 1


def test_rows_in_any_format_are_never_skipped(put, read):
    put("d/a.parquet", ONE)
    put("d/b.txt", "label\tpred\n2\t0\n")
    put("d/c.json", '{"label": 3, "pred": 0}\n')
    assert read("d")["label"].to_list() == ["1", "2", "3"]


def test_parquet_beside_text_keeps_the_meaning_of_each(put, read):
    put("d/a.parquet", {"label": ["x", "y"], "pred": ["x", "x"], "size": [1.0, float("nan")]})
    put("d/b.csv", "label,pred,size\ny,y,1\nNA,NA,2.5\n")
    assert read("d")["size"].to_list() == ["1", None, "1", "2.5"]
    with pytest.raises(DataError, match="'NA', which may be a class"):
        cmgate.audit("d")


def test_an_empty_cell_is_no_tags_and_a_null_is_no_label(put):
    put("d/a.parquet", {"label": ["a|b", None], "pred": ["a|b", "a"]})
    put("d/b.csv", "label,pred\n,a\n")
    rows = cmgate.audit("d", separator="|", max_missing_labels=0.5).rows
    assert (rows["evaluated"], rows["missing_label"]) == (2, 1)


def test_files_whose_types_alternate_share_a_few_scans(put):
    for n in range(100):
        put(f"d/{n:03}.parquet", {"label": [float(n) if n % 2 else n], f"unused {n}": 0})
    (part,) = open_table("d", []).parts(["label"])
    assert part.frame.explain().count("SCAN") == 2
    assert sorted(part.frame.collect()["label"]) == list(range(100))


def test_many_text_files_are_bounded_queries(put, monkeypatch):
    monkeypatch.setattr("cmgate.tables.sizing._MOST_SCANS", 4)
    for n in range(10):
        put(f"d/k={n}/a.csv", "label,pred\n1,0\n")
    table = open_table("d", ["label"])
    assert [part.rows for part in table.parts(["label", "k"])] == [4, 4, 2]
    assert [part.frame.explain().count("SCAN") for part in table.parts(["label"])] == [1]


@pytest.mark.parametrize("ending", [".parquet", ""])
@pytest.mark.parametrize("damage", [b"", b"PAR1", b"PAR1 cut short", b"\0" * 99, b"junk\n", None])
def test_a_damaged_file_among_good_ones_is_named(ending, damage, put, refusal):
    for name in "abc":
        put(f"d/{name}{ending}", {"label": range(100)})
    if damage is None:
        spoil_pages(f"d/b{ending}")
    else:
        put(f"d/b{ending}", damage)
    assert f"d/b{ending}" in refusal("d", ["label"])


def test_a_file_counts_once_however_it_is_named(put, read, tmp_path):
    put("d/a.parquet", ONE)
    os.symlink("a.parquet", "d/link.parquet")
    os.symlink("..", "d/loop")
    names = ["d", "d/a.parquet", "./d/../d/*.parquet", f"file://{tmp_path}/d/a.parquet"]
    assert read(names).height == 1
    assert open_table(names, []).files == [os.path.realpath("d/a.parquet")]


def test_paths_that_lead_nowhere(put, refusal):
    put("preds.parquet", ONE)
    put("empty/_SUCCESS", "")
    put("d/a.parquet", ONE)
    os.symlink("gone", "d/b.parquet")
    assert "Did you mean 'preds.parquet'?" in refusal("pred.parquet")
    assert "No file matches *.csv" in refusal(["preds.parquet", "*.csv"])
    assert "empty holds no table" in refusal("empty")
    assert "d/b.parquet" in refusal("d")


@pytest.mark.parametrize("content", [ONE, "label,pred\n1,0\n"], ids=["parquet", "csv"])
@pytest.mark.parametrize("root", ["d", "zip=9/d", "a=b=c/d"])
def test_partition_values(content, root, put, read):
    null = "__HIVE_DEFAULT_PARTITION__"
    put(f"{root}/zip=01234/city=S%C3%A3o%2FPaulo+x/n=7/day=2027-01-02/part-0", content)
    put(f"{root}/zip=99999/city={null}/n={null}/day={null}/part-0", content)
    for data in (root, f"{root}/*/*/*/*/part-0"):
        assert read(data, ["zip", "city", "n", "day"]).rows() == [
            ("01234", "São/Paulo+x", 7, dt.date(2027, 1, 2)),
            ("99999", None, None, None),
        ]


def test_a_column_in_the_file_beats_its_folder(put, read):
    put("label=old/day=1/a.parquet", ONE)
    assert read("label=old", ["label", "day"]).rows() == [(1, 1)]


def test_a_filter_prunes_partitions(put):
    put("d/day=1/a.parquet", {"label": range(100), "unused": 1})
    spoil_pages(put("d/day=2/a.parquet", {"label": range(100)}))
    table = open_table("d", [])
    (part,) = table.parts(["label", "day"])
    assert part.frame.filter(day=1).collect(engine="streaming").height == 100


def test_checksums_are_not_read_in_pruned_partitions(put):
    for day in (1, 2):
        name = put(f"d/day={day}/a.parquet", "")
        pq.write_table(
            pa.table({"label": range(100)}), name, compression="none", write_page_checksum=True
        )
    data = Path(name).read_bytes()
    put(name, data[:99] + bytes([data[99] ^ 1]) + data[100:])
    table = open_table("d", [])
    table.verify(["label"], [pl.col("day") == 1, pl.col("label") > 0])
    with pytest.raises(DataError, match=r"d/day=2/a\.parquet is damaged"):
        table.verify(["label"], [pl.col("day") > 1])


def test_files_that_agree_are_one_plain_scan(put):
    put("d/a.parquet", {"label": [1], "x": [1]})
    put("d/b.parquet", {"x": ["text"], "label": [0]})
    (part,) = open_table("d", []).parts(["label"])
    assert part.frame.explain().startswith("Parquet SCAN")
    assert part.frame.collect()["label"].to_list() == [1, 0]


def test_parts_are_even_and_cut_between_row_groups(put, read, monkeypatch):
    monkeypatch.setattr(table_module, "PART_ROWS", 100)
    pl.DataFrame({"label": range(240)}).write_parquet("big.parquet", row_group_size=20)
    for n in range(12):
        put(f"d/{n:02}.parquet", {"label": range(20 * n, 20 * n + 20)})
    put("t.csv", "label\n" + "".join(f"{n}\n" for n in range(240)))
    for data in ("big.parquet", "d", "t.csv", pl.DataFrame({"label": range(240)})):
        assert [part.rows for part in open_table(data, ["label"]).parts(["label"])] == [80] * 3
        assert read(data)["label"].cast(int).to_list() == list(range(240))


NOON = dt.datetime(2027, 1, 2, 12)
UTC_NOON = NOON.replace(tzinfo=dt.UTC)


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        (pl.Series([1], dtype=pl.Int8), pl.Series([2**40]), [1, 2**40]),
        (pl.Series([-1]), pl.Series([2**64 - 1], dtype=pl.UInt64), [-1, 2**64 - 1]),
        (pl.Series([1]), pl.Series([0.5]), [1.0, 0.5]),
        (pl.Series([True]), pl.Series([0]), [1, 0]),
        (pl.Series([0.7], dtype=pl.Float32), pl.Series([0.1]), [0.7, 0.1]),
        (pl.Series([Decimal("1.25")]), pl.Series([3]), [Decimal("1.25"), 3]),
        (pl.Series([None]), pl.Series(["a"]), [None, "a"]),
        (pl.Series([None, None], dtype=pl.Float64), pl.Series(["a"]), [None, None, "a"]),
        (pl.Series(["a"], dtype=pl.Categorical), pl.Series(["b"]), ["a", "b"]),
        (
            pl.Series(["a"], dtype=pl.Enum(["a"])),
            pl.Series(["b"], dtype=pl.Enum(["b"])),
            ["a", "b"],
        ),
        (pl.Series([NOON], dtype=pl.Datetime("ms")), pl.Series([NOON]), [NOON, NOON]),
        (pl.Series([NOON.date()]), pl.Series([NOON]), [NOON.replace(hour=0), NOON]),
        (
            pl.Series([NOON]),
            pl.Series([UTC_NOON]).dt.convert_time_zone("Asia/Tokyo"),
            [UTC_NOON, UTC_NOON],
        ),
        (pl.Series([[]]), pl.Series([["a"]]), [[], ["a"]]),
        (pl.Series([[0.7]], dtype=pl.Array(pl.Float32, 1)), pl.Series([[0.1]]), [[0.7], [0.1]]),
        (
            pl.Series([{"a": 1, "x": 1}, None]),
            pl.Series([{"b": "y", "a": 0.5, "x": "z"}]),
            [{"a": 1.0, "b": None}, None, {"a": 0.5, "b": "y"}],
        ),
    ],
)
def test_types_may_drift_without_loss(first, second, values, put, read):
    put("d/a.parquet", {"label": first})
    put("d/b.parquet", {" Label": second})
    assert read("d")["label"].to_list() == values


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        ({"label": ["x"]}, "'label' is String in d/b.parquet, but Float64 in d/a.parquet"),
        ({"label": [2**53 + 1]}, "Int64 in d/b.parquet and Float64 in other files"),
        ({"other": [1]}, "'label' is missing from d/b.parquet"),
    ],
)
def test_a_conflict_matters_only_in_a_needed_column(odd, words, put, read, refusal):
    for name, label in zip("abc", ({"label": [0.5]}, odd, {"label": [0.5]}), strict=True):
        put(f"d/{name}.parquet", label | {"pred": [1]})
    assert words in refusal("d", ["label"])
    assert read("d", ["pred"]).height == 3


def test_a_file_without_rows_may_have_any_columns(put, read):
    put("d/a.parquet", pl.DataFrame(schema={"label": pl.String}))
    put("d/b.parquet", ONE)
    assert read("d").rows() == [(1, 0)]
