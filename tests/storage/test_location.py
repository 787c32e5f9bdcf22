import json
import os
from urllib.parse import quote

import polars as pl
import pytest

import cmgate
from cmgate.storage.location import Location
from cmgate.storage.redaction import redact, safe_link
from cmgate.storage.saved_results import is_result


@pytest.mark.parametrize(
    ("given", "kinds"),
    [
        ("a.parquet", set()),
        ("C://a", set()),
        ("a [1].csv", set()),
        ("a [2].csv", {"glob"}),
        ("-", {"stdin", "stream"}),
        ("pipe", {"stream"}),
        ("S3://b/part-?.parquet", {"url", "glob"}),
        ("https://host/a?b=*", {"url", "web"}),
        ("file:///a", set()),
    ],
)
def test_what_a_name_stands_for(given, kinds, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a [1].csv").touch()
    os.mkfifo("pipe")
    every = ("glob", "stdin", "stream", "url", "web")
    assert {kind for kind in every if getattr(Location(given), f"is_{kind}")} == kinds


def test_paths(monkeypatch):
    monkeypatch.setenv("HOME", "/home/user")
    assert Location("file://localhost/a%20b").path == "/a b"
    anchored = [Location(each).relative_to("gates") for each in ("a", "~/a", "-", "s3://b/a")]
    assert anchored == ["gates/a", "/home/user/a", "-", "s3://b/a"]


@pytest.mark.parametrize(
    ("given", "safe"),
    [
        ("https://host/a?rscd=p(1).parquet&sig=S3CR3T", "https://host/a"),
        ("https://host/a?name=o'hara b&s=S3CR3T", "https://host/a"),
        ("https://host?to=me@example.com&s=S3CR3T", "https://host"),
        ("https://host/a#token=S3CR3T", "https://host/a"),
        ("https://me:p@ss S3CR3T@host:8080/a", "https://host:8080/a"),
        ("s3://key:pass/S3CR3T@bucket/a", "s3://bucket/a"),
        ("az://container/a?sv=1&sig=S3CR3T", "az://container/a"),
        ("abfss://container@account.dfs.core.windows.net/a", None),
        ("s3://bucket/day=0?/k=1/part-?.parquet", None),
        ("s3://bucket/user=me@example.com/a", None),
    ],
)
def test_an_address_loses_its_secrets_everywhere(given, safe):
    location = Location(given)
    assert location.safe == (safe or given)
    assert location.is_repeatable == (safe is None)
    assert redact(f"at ({given}) it failed") == f"at ({location.safe}) it failed"
    assert "S3CR3T" not in redact(quote(given, safe=""))


def test_secrets_that_no_address_gave(monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "dummy-secret")
    assert redact("the key dummy-secret is wrong") == "the key *** is wrong"
    assert redact("at https://token@other/b?x&y=(1) failed") == "at https://other/b) failed"


@pytest.mark.parametrize(
    ("link", "shown"),
    [
        ("https://wiki/view?pageId=123&author=me#steps", None),
        ("https://me:secret@wiki/view?pageId=123", "https://wiki/view?pageId=123"),
        ("https://wiki/view?pageId=123&access_token=abc", "https://wiki/view"),
        ("Ask the on-call engineer?", None),
    ],
)
def test_a_link_keeps_a_harmless_query(link, shown):
    assert safe_link(link) == (shown or link)


def test_what_is_a_saved_result():
    saved = cmgate.audit(pl.DataFrame({"label": [1], "pred": [1]})).to_json()
    assert is_result(saved.encode()[:200])
    assert is_result(json.dumps(json.loads(saved), sort_keys=True, indent=2).encode())
    row = {"schema_version": 1, "name": "a", "status": "pass", "label": 1}
    for table in (row, [row], {name: [value] for name, value in row.items()}):
        assert not is_result(json.dumps(table).encode())
    assert not is_result(f"{json.dumps(row)}\n".encode() * 2)
