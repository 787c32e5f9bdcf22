"""Tables in S3 follow the rules of those on a disk."""

import bz2
import datetime as dt
import gzip
import pickle
from pathlib import Path

import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake

import cmgate
from cmgate.errors import DataError
from cmgate.storage.location import Location
from cmgate.tables import lookup
from cmgate.tables.open_table import open_table
from tests.tables.lakes import delete_by_vector, iceberg_table

ONE = {"label": [1]}


@pytest.fixture
def upload_folder(upload):
    def copy(folder, to):
        for path in Path(folder).rglob("*.*"):
            upload(f"{to}/{path.relative_to(folder)}", path.read_bytes())
        return f"s3://bucket/{to}"

    return copy


def is_listing(line):
    return "list-type=2" in line


def test_folders_globs_and_objects(upload, read):
    one = upload("out [1]/zip=01/part-0.parquet", ONE)
    upload("out [1]/zip=02/part-0.parquet", {"label": [0.5]})
    upload("out [1]/zip=02/.part-0.parquet.crc", b"crc")
    for marker in ("out [1]", "out [1]/", "out [1]/zip=01/", "out [1]/_SUCCESS"):
        upload(marker, b"")
    upload("out [1]/metrics.json", b'{"auc": 1}')
    upload("out [1]-old/part-0.parquet", {"label": [9]})
    folder = "s3://bucket/out [1]"
    globs = (f"{folder}/*/*.parquet", f"{folder}/zip=0[12]", f"{folder}/**/part-?.parquet")
    for data in (folder, f"{folder}/", [folder, one], *globs):
        assert read(data).rows() == [(1.0, "01"), (0.5, "02")]
    assert read(one).rows() == [(1, "01")]


@pytest.mark.parametrize(
    ("folder", "value"),
    [("Zürich", "Zürich"), ("10%3A00", "10:00"), ("a%2Fb c+d", "a/b c+d"), ("a#b&c", "a#b&c")],
)
def test_any_name_is_found(folder, value, upload, read):
    root = f"données {value.encode().hex()}"
    one = upload(f"{root}/k={folder}/part-0.parquet", ONE)
    for data in (f"s3://bucket/{root}", f"s3://bucket/{root}/k={folder}/", one):
        assert read(data).rows() == [(1, value)]


def test_any_format(upload, read):
    text = b'Title\nlabel;pred\n\n01;"a\nb"\n'
    for name, pack in (("t.csv.gz", gzip.compress), ("t.csv.bz2", bz2.compress), ("t", bytes)):
        assert read(upload(name, pack(text))).rows() == [("01", "a\nb")]
    assert read(upload("t.jsonl", b'{"label": 1}\n')).rows() == [(1,)]
    assert read(upload("t16.csv", "label,pred\né,1\n".encode("utf-16"))).rows() == [("é", "1")]
    assert read(upload("no-ending", ONE)).rows() == [(1,)]


@pytest.mark.parametrize("damage", [b"PAR1 cut short", b""])
def test_a_damaged_object_is_named(damage, upload, refusal):
    upload("bad/a.parquet", ONE)
    url = upload("bad/b.parquet", damage)
    assert url in refusal("s3://bucket/bad")
    assert url in refusal("s3://bucket/bad/*.parquet")


@pytest.mark.parametrize(
    "url", ["s3://bucket/none", "s3://bucket/none/*", "s3://nothing/a.parquet"]
)
def test_a_missing_object_is_named(url, s3, refusal):
    assert url in refusal(url)
    assert not lookup.exists(Location(url))


def test_an_object_needs_no_right_to_list(s3, upload, read, refusal):
    urls = [upload("only/get/part-0.parquet", ONE), upload("only/get/t.csv", b"label\n1\n")]
    s3.refuse = lambda line: 403 if is_listing(line) else None
    assert [read(url).height for url in urls] == [1, 1]
    assert "ACCESS_DENIED" in refusal("s3://bucket/only/get")
    with pytest.raises(DataError, match="ACCESS_DENIED"):
        lookup.exists(Location("s3://bucket/only/absent.json"))


def test_rights_may_end_at_the_table(s3, upload, read):
    upload("team/table/part-0.parquet", ONE)
    s3.refuse = lambda line: None if "team/table/" in line else 403
    assert read("s3://bucket/team/table").height == 1


@pytest.mark.parametrize("failing", ["_delta_log", ".hoodie", "prefix=busy/t/"])
def test_a_failed_listing_is_never_an_empty_one(failing, s3, upload, refusal):
    upload("busy/t/part-0.parquet", ONE)
    s3.refuse = lambda line: 503 if failing in line else None
    assert "Cannot read s3://bucket/busy/t" in refusal("s3://bucket/busy/t")


def test_unfinished_tables(upload, refusal):
    upload("hudi/.hoodie/hoodie.properties", b"")
    for data in ("s3://bucket/hudi", upload("hudi/2027/a.parquet", ONE)):
        assert "Hudi table" in refusal(data)
    upload("staged/_temporary/0/k=1/part-1.parquet", ONE)
    for data in ("s3://bucket/staged", upload("staged/k=1/part-0.parquet", ONE)):
        assert "is not finished" in refusal(data)


def test_an_object_that_is_replaced_during_a_run(upload):
    table = open_table(upload("replaced.parquet", ONE), [])
    table.confirm_unchanged()
    upload("replaced.parquet", {"label": [0]})
    with pytest.raises(DataError, match="changed while cmgate read it"):
        table.confirm_unchanged()


def test_delta(upload_folder, read, refusal):
    rows = pl.DataFrame({"label": [1, 2], "day": "a é:%"})
    write_deltalake("t", rows.to_arrow(), partition_by="day")
    DeltaTable("t").delete("label = 2")
    url = upload_folder("t", "lake/t")
    assert read(url).rows() == read("s3://bucket/lake").rows() == [(1, "a é:%")]
    for inside in ("day=*", "**/*.parquet"):
        assert "Delta table" in refusal(f"{url}/{inside}")


def test_delta_deletion_vectors(upload_folder, read):
    write_deltalake(
        "t", pl.DataFrame({"label": [0, 1, 2], "k": "a b"}).to_arrow(), partition_by="k"
    )
    delete_by_vector("t", [1])
    assert read(upload_folder("t", "vectors é"))["label"].to_list() == [0, 2]


def test_iceberg(upload_folder, read, refusal):
    iceberg_table("t", {"label": [1, 2], "day": "a é"}, partition_by="day").delete("label = 2")
    url = upload_folder("t", "ice/t")
    assert read(url).rows() == [(1, "a é")]
    assert "Iceberg table" in refusal(f"{url}/data")


def test_a_saved_result(upload):
    saved = cmgate.audit(pl.DataFrame({"label": [1], "pred": [1]})).to_json().encode()
    location = Location(upload("runs/last.json", saved))
    assert lookup.exists(location)
    assert lookup.saved_result(location) == lookup.read_bytes(location) == saved
    assert lookup.saved_result(Location("s3://bucket/runs")) is None


def test_tasks_for_a_cluster_hold_no_keys(upload):
    (task,) = open_table(upload("sent.parquet", ONE), []).shares(["label"], 10, 1)
    assert b"dummy" not in pickle.dumps(task)
    assert pickle.loads(pickle.dumps(task)).frame.collect().item() == 1


def test_credentials_in_a_buckets_address_are_refused(s3):
    with pytest.raises(DataError, match="s3://bucket/a holds a password"):
        open_table("s3://key:hunter2@bucket/a", [])


DAYS = [dt.date(2027, 1, 1) + dt.timedelta(days) for days in range(20)]
GATE = {
    "columns": {"label": "label", "prediction": "pred"},
    "checks": [{"metric": "recall", "min": 0.9}],
}
ONE_DAY = {
    "window": {"window": {"column": "day", "last": "1d"}},
    "where": {"where": "pred >= 0 AND day = '2027-01-10'"},
}


def day_of_rows(day):
    return pl.DataFrame({"label": [1, 1, 0, 0], "pred": [1, int(day.day == 10), 0, 1], "day": day})


def recall_on(data, **keys):
    return cmgate.check(GATE | keys, data, as_of="2027-01-11").to_dict()


@pytest.mark.parametrize("stored", [False, True])
def test_only_the_partitions_of_the_run_are_opened(stored, s3, upload):
    for day in DAYS:
        rows = day_of_rows(day)
        upload(f"days-{stored}/day={day}/part-0.parquet", rows if stored else rows.drop("day"))
    for keys in ONE_DAY.values():
        s3.requests.clear()
        result = recall_on(f"s3://bucket/days-{stored}", **keys)
        assert (result["status"], result["rows"]["evaluated"]) == ("pass", 4)
        assert all("2027-01-10" in line for line in s3.requests if "day=" in line)
        assert len(s3.requests) < 30


@pytest.mark.parametrize(
    "keys",
    [
        ONE_DAY["window"] | {"baseline": {"recent": 5}},
        ONE_DAY["where"] | {"baseline": {"where": "day = '2027-01-04'"}},
        {
            "window": {"column": "day", "last": "1d", "lag": "2d"},
            "expect": {"day": {"newer_than": "26h"}},
        },
        {"where": "day = '2027-01-10' OR pred = 0"},
        {"where": "NOT (day < '2027-01-10' AND pred = 1)"},
    ],
)
def test_ruling_out_partitions_changes_no_result(keys, put, upload_folder):
    for day in DAYS[2:12]:
        put(f"t/day={day}/part-0.parquet", day_of_rows(day).drop("day"))
    checks = [{"metric": "recall", "max_regression" if "baseline" in keys else "min": 0.1}]
    found, expected = (
        recall_on(t, checks=checks, **keys) for t in (upload_folder("t", "same"), "t")
    )
    for key in ("status", "warnings", "segments", "checks"):
        assert found[key] == expected[key]


def test_a_backtest_sees_the_partitions_of_every_run(put, upload_folder):
    for day in DAYS[8:12]:
        put(f"t/day={day}/part-0.parquet", day_of_rows(day).drop("day"))
    gate = GATE | ONE_DAY["window"]
    runs = cmgate.backtest(gate, upload_folder("t", "past"), start="2027-01-10", end="2027-01-12")
    assert [run.passed for run in runs] == [False, True, False]


def test_folders_that_disagree_with_a_stored_column_rule_out_nothing(upload):
    for day in DAYS[8:11]:
        late = day_of_rows(day - dt.timedelta(1))
        upload(f"late/day={day}/part-0.parquet", pl.concat([day_of_rows(day), late]))
    assert recall_on("s3://bucket/late", **ONE_DAY["where"])["rows"]["evaluated"] == 8


def test_only_the_partitions_of_a_lake_table_are_opened(s3, upload_folder):
    rows = pl.concat(map(day_of_rows, DAYS[8:12]))
    write_deltalake("delta", rows.to_arrow(), partition_by="day")
    iceberg_table("iceberg", rows, partition_by="day")
    for name in ("delta", "iceberg"):
        result = recall_on(upload_folder(name, f"by-day/{name}"), **ONE_DAY["window"])
        assert (result["status"], result["rows"]["evaluated"]) == ("pass", 4)
        assert all("2027-01-10" in line for line in s3.requests if "day=" in line)
