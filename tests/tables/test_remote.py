import gzip
import io
import os
from pathlib import Path

import boto3
import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake
from moto.server import ThreadedMotoServer

from cmgate.storage.redaction import redact
from cmgate.tables.open_table import open_table

SECRET = "dummy-secret-for-tests"


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "AWS_ACCESS_KEY_ID": "dummy-key",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        client = boto3.client("s3")
        client.create_bucket(Bucket="bucket")
        yield client
    server.stop()


@pytest.fixture
def upload(s3):
    def put(key, content):
        if isinstance(content, dict):
            buffer = io.BytesIO()
            pl.DataFrame(content).write_parquet(buffer)
            content = buffer.getvalue()
        s3.put_object(Bucket="bucket", Key=key, Body=content)
        return f"s3://bucket/{key}"

    return put


def test_folders_globs_and_objects(upload, read):
    one = upload("out [1]/zip=01/part-0.parquet", {"label": [1]})
    upload("out [1]/zip=02/part-0.parquet", {"label": [0.5]})
    upload("out [1]/zip=02/.part-0.parquet.crc", b"crc")
    upload("out [1]/_SUCCESS", b"")
    upload("out [1]/metrics.json", b'{"auc": 1}')
    upload("out [1]-old/part-0.parquet", {"label": [9]})
    folder = "s3://bucket/out [1]"
    for data in (folder, f"{folder}/", f"{folder}/*/*.parquet", [folder, one]):
        assert read(data).rows() == [(1.0, "01"), (0.5, "02")]
    assert read(one).rows() == [(1, "01")]


def test_partition_values_are_decoded(upload, read):
    upload("coded/city=a%2Fb c/part-0.parquet", {"label": [1]})
    assert read("s3://bucket/coded").rows() == [(1, "a/b c")]


def test_text_objects(upload, read):
    text = b'Title\nlabel;pred\n\n01;"a\nb"\n'
    assert read(upload("t.csv.gz", gzip.compress(text))).rows() == [("01", "a\nb")]
    assert read(upload("t.jsonl", b'{"label": 1}\n')).rows() == [(1,)]


@pytest.mark.parametrize("damage", [b"PAR1 cut short", b""])
def test_a_damaged_object_is_named(damage, upload, refusal):
    upload("bad/a.parquet", {"label": [1]})
    url = upload("bad/b.parquet", damage)
    assert url in refusal("s3://bucket/bad")
    assert url in refusal("s3://bucket/bad/*.parquet")


@pytest.mark.parametrize(
    "url", ["s3://bucket/none", "s3://bucket/none/*", "s3://nothing/a.parquet"]
)
def test_a_missing_object_is_named(url, s3, refusal):
    assert url in refusal(url)


def test_delta_in_a_bucket(upload, read, refusal):
    write_deltalake("t", pl.DataFrame({"label": [1, 2], "day": "a"}).to_arrow(), partition_by="day")
    DeltaTable("t").delete("label = 2")
    for path in Path("t").rglob("*.*"):
        upload(f"lake/{path}", path.read_bytes())
    assert read("s3://bucket/lake/t").rows() == [(1, "a")]
    for inside in ("day=a", "**/*.parquet"):
        assert "Delta table" in refusal(f"s3://bucket/lake/t/{inside}")


def test_a_signed_address_is_read_and_never_shown(s3, upload, read, refusal):
    def signed(key):
        return s3.generate_presigned_url("get_object", {"Bucket": "bucket", "Key": key})

    upload("signed.parquet", {"label": [1]})
    assert read(signed("signed.parquet")).rows() == [(1,)]
    table = open_table(signed("signed.parquet"), [])
    shown = f"{table.name} {table.files} {refusal(signed('absent.parquet'))}"
    assert "absent.parquet" in shown
    assert "Signature" not in shown
    assert "dummy" not in shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("s3://key:pass/word@bucket/a", "s3://bucket/a"),
        ("https://me:p@ss@host/a", "https://host/a"),
        ("at https://token@host/a?sig=x&se=1 failed", "at https://host/a failed"),
        (f"the key {SECRET} is wrong", "the key *** is wrong"),
        ("abfss://container@account.dfs.core.windows.net/a", None),
        ("s3://bucket/part-?.parquet", None),
        ("s3://bucket/user=me@example.com/a", None),
    ],
)
def test_redact(text, shown, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", SECRET)
    assert redact(text) == (shown or text)
