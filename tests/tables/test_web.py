"""Files on web servers, and the secrets in their addresses."""

import base64

import pytest
from werkzeug.wrappers import Request, Response

import cmgate
from cmgate.errors import DataError
from cmgate.storage.location import Location
from cmgate.tables import lookup
from tests.tables.cloud import as_bytes, serving

ROWS = {"label": [1, 0, 1], "pred": [1, 0, 0]}
FILES = {
    "/t.parquet": as_bytes(ROWS),
    "/t é.csv": b"label,pred\n1,1\n0,0\n1,0\n",
    "/empty.csv": b"",
}


@Request.application
def files(request):
    """Under /ranges it serves parts, and under /cut it stops early."""
    mode, name = request.path[1:].split("/")
    if (content := FILES.get(f"/{name}")) is None:
        return Response(f"no {request.url}", 404)
    if (
        mode == "login"
        and request.headers.get("Authorization") != "Basic " + base64.b64encode(b"me:p@ss").decode()
    ):
        return Response(status=401)
    if mode == "cut":
        headers = {"Content-Length": len(content), "Connection": "close"}
        return Response(iter([content[:-4]]), headers=headers)
    response = Response(content)
    return response.make_conditional(request, True, len(content)) if mode == "ranges" else response


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("cmgate.tables.stores.web._PAUSES", (0, 0))
    with serving(files) as server:
        yield server


@pytest.mark.parametrize("mode", ["whole", "ranges"])
@pytest.mark.parametrize("downloaded", [0, 1 << 20])
def test_with_or_without_ranges(mode, downloaded, web, read, refusal, monkeypatch):
    monkeypatch.setattr("cmgate.tables.stores.web._DOWNLOADED", downloaded)
    for name in ("t.parquet?sig=a%2Bb", "t é.csv"):
        assert read(f"{web.url}/{mode}/{name}").cast(int).to_dict(as_series=False) == ROWS
    assert "empty" in refusal(f"{web.url}/{mode}/empty.csv")


def test_a_download_that_is_cut_short(web, refusal):
    assert "cut short" in refusal(f"{web.url}/cut/t é.csv")


def test_a_password(web, read):
    assert read(web.url.replace("//", "//me:p%40ss@") + "/login/t.parquet").height == 3


def test_only_not_found_means_absent(web):
    assert lookup.exists(Location(f"{web.url}/whole/t.parquet"))
    assert not lookup.exists(Location(f"{web.url}/whole/absent.json"))
    for status in (403, 503):
        web.refuse = lambda line, status=status: status
        with pytest.raises(DataError, match=f"status {status}"):
            lookup.exists(Location(f"{web.url}/whole/t.parquet"))


@pytest.mark.parametrize(
    "query",
    ["rscd=p(1).parquet&sig=", "download&token=", "api.key=", "name=o'hara&sig=", "a=b c&s=", ""],
)
def test_a_signature_is_in_no_report(query, web, refusal):
    gate = {
        "columns": {"label": "label", "prediction": "pred"},
        "checks": [{"metric": "recall", "min": 0.9}],
    }
    result = cmgate.check(gate, f"{web.url}/ranges/t.parquet?{query}S3CR3T")
    assert result.to_dict()["run"]["inputs"] == [f"{web.url}/ranges/t.parquet"]
    assert "S3CR3T" not in result.to_json()
    assert "S3CR3T" not in refusal(f"{web.url}/ranges/absent.parquet?{query}S3CR3T")


def test_a_signed_address_of_s3(s3, upload, read):
    upload("signed.parquet", ROWS)
    url = s3.client.generate_presigned_url(
        "get_object", {"Bucket": "bucket", "Key": "signed.parquet"}
    )
    s3.refuse = lambda line: None if line.startswith("GET") else 403
    assert read(url).height == 3
