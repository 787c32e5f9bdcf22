import polars as pl
import pytest

from cmgate.errors import DataError
from cmgate.tables.formats.options import ReadOptions
from cmgate.tables.fragment import READ_ERRORS
from cmgate.tables.open_table import open_table

WANTED = ["label", "pred", "country", "y_true", "actual"]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def put(tmp_path):
    """`put("a/b.csv", content)` writes bytes, text, or columns as Parquet, and returns the name."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            pl.DataFrame(content).write_parquet(path)
        return name

    return write


@pytest.fixture
def read():
    """Read a table as an engine does, and hold it to its schema and its row counts."""

    def collect(data, columns=None, encoding=None):
        table = open_table(data, WANTED, ReadOptions(encoding))
        columns = columns or table.schema.names()
        parts = table.parts(columns)
        table.verify(columns)
        try:
            frames = [part.frame.collect(engine="streaming") for part in parts]
        except READ_ERRORS as error:
            raise table.blame(columns, error) from None
        for part, frame in zip(parts, frames, strict=True):
            if part.rows not in (None, frame.height):
                raise table.blame(columns, RuntimeError("the row counts differ"))
            assert list(frame.schema.items()) == [(name, table.schema[name]) for name in columns]
        return pl.concat(frames)

    return collect


@pytest.fixture
def refusal(read):
    """The message with which a table is refused."""

    def message(*arguments, **keywords):
        with pytest.raises(DataError) as caught:
            read(*arguments, **keywords)
        return str(caught.value)

    return message


@pytest.fixture(scope="session")
def s3_server():
    from tests.tables.cloud import serving_s3

    with serving_s3() as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch, tmp_path):
    """S3 on loopback, with a bucket named `bucket`."""
    from tests.tables.cloud import point_at

    s3_server.refuse = lambda line: None
    s3_server.client = point_at(s3_server, monkeypatch, tmp_path)
    s3_server.client.create_bucket(Bucket="bucket")
    return s3_server


@pytest.fixture
def upload(s3):
    """`upload(key, content)` stores bytes, or columns as Parquet, and returns the address."""
    from tests.tables.cloud import as_bytes

    def store(key, content):
        s3.client.put_object(Bucket="bucket", Key=str(key), Body=as_bytes(content))
        s3.requests.clear()
        s3.signers.clear()
        return f"s3://bucket/{key}"

    return store
