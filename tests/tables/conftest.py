import polars as pl
import pytest

from cmgate.errors import DataError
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
        table = open_table(data, WANTED, encoding)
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
