"""Every client of a cloud gets one endpoint and one identity."""

import sys

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from pyarrow import fs

from cmgate.errors import ConfigError
from cmgate.tables.stores import store_of

CREDENTIALS = """
[first]
aws_access_key_id = dummy-first
aws_secret_access_key = dummy-first-secret
aws_session_token = dummy-first-token
[work]
aws_access_key_id = dummy-work
aws_secret_access_key = dummy-work-secret
"""


@pytest.fixture
def given_to_pyarrow(s3, monkeypatch):
    """The options that PyArrow's client of an address would get. No such client is made."""

    def options(url="s3://bucket/t"):
        seen = {}
        for name in ("S3FileSystem", "GcsFileSystem", "AzureFileSystem"):
            monkeypatch.setattr(
                fs, name, lambda *_, **given: seen.update(given) or fs.LocalFileSystem()
            )
        store_of(url).kind(url)
        return seen

    return options


@pytest.fixture
def without_keys(s3, put, monkeypatch):
    put(".aws/credentials", CREDENTIALS)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setitem(sys.modules, "boto3", None)


@pytest.mark.parametrize(
    "source", ["AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "profile", "services"]
)
def test_one_endpoint(source, s3, put, given_to_pyarrow, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    if source == "profile":
        put(".aws/config", f"[default]\nendpoint_url = {s3.url}\n")
    elif source == "services":
        put(
            ".aws/config",
            f"[default]\nservices = x\n[services x]\ns3 =\n  endpoint_url = {s3.url}\n",
        )
    else:
        monkeypatch.setenv(source, s3.url)
    store = store_of("s3://bucket/t")
    assert given_to_pyarrow()["endpoint_override"] == s3.url
    assert store.polars_options()["storage_options"]["aws_endpoint_url"] == s3.url
    assert store.delta_options()["aws_endpoint_url"] == s3.url


def test_the_profile_signs_every_request(s3, upload, without_keys, read, tmp_path, monkeypatch):
    write_deltalake("t", pa.table({"label": [1]}))
    for path in (tmp_path / "t").rglob("*.*"):
        upload(f"signed/{path.relative_to(tmp_path)}", path.read_bytes())
    upload("signed/plain.parquet", {"label": [1]})
    for profile, token in (("work", None), ("first", "dummy-first-token")):
        monkeypatch.setenv("AWS_PROFILE", profile)
        s3.signers.clear()
        assert read("s3://bucket/signed").height == 2
        assert s3.signers == {(f"dummy-{profile}", token)}


@pytest.mark.parametrize(
    ("profile", "message"),
    [("typo", "no AWS profile 'typo'"), ("role", "needs boto3"), ("", "'default' has no keys")],
)
def test_a_profile_that_cannot_sign(profile, message, without_keys, put, monkeypatch):
    put(".aws/config", "[profile role]\nrole_arn = arn:aws:iam::1:role/x\nsource_profile = work\n")
    monkeypatch.setenv("AWS_PROFILE", profile)
    with pytest.raises(ConfigError, match=message):
        store_of("s3://bucket/t")


def test_a_profile_that_boto3_signs_in(s3, upload, put, read, monkeypatch):
    url = upload("program.parquet", {"label": [1]})
    keys = '{"Version": 1, "AccessKeyId": "dummy-program", "SecretAccessKey": "dummy-secret"}'
    program = put("keys.py", f"print({keys!r})")
    put(".aws/config", f"[default]\ncredential_process = {sys.executable} {program}\n")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert read(url).height == 1
    assert s3.signers == {("dummy-program", None)}


def test_a_public_bucket(s3, without_keys, given_to_pyarrow, monkeypatch):
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    assert given_to_pyarrow()["anonymous"]
    assert store_of("s3://bucket/t").polars_options()["credential_provider"] is None


def test_azure(given_to_pyarrow, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "dummy")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "dummy-key")
    monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", "http://127.0.0.1:1/dummy")
    options = given_to_pyarrow("az://container/t")
    assert (options["account_key"], options["blob_storage_authority"]) == (
        "dummy-key",
        "127.0.0.1:1",
    )


def test_google(given_to_pyarrow, monkeypatch):
    monkeypatch.setenv("GOOGLE_BASE_URL", "http://127.0.0.1:1")
    assert given_to_pyarrow("gs://bucket/t")["endpoint_override"] == "127.0.0.1:1"
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT", "key.json")
    with pytest.raises(ConfigError, match="GOOGLE_APPLICATION_CREDENTIALS"):
        store_of("gs://bucket/t")
