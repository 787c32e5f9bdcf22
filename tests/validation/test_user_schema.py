"""The user's own schema gives what Pandera gives on the whole table, however it is cut."""

import datetime as dt

import numpy as np
import pandas as pd
import pandera.pandas as for_pandas
import pandera.polars as for_polars
import polars as pl
import pytest
from pandera.errors import SchemaErrors

from cmgate import ConfigError, DataError
from cmgate.counting.local_engine import open_local
from cmgate.tables import table as tables
from cmgate.tables.formats.options import ReadOptions
from cmgate.validation.user_schema import breaches, validate, validate_stored

ROWS = 400
either = pytest.mark.parametrize("pa", [for_polars, for_pandas], ids=["polars", "pandas"])


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(breaches, "_BATCH_ROWS", 90)
    monkeypatch.setattr(tables, "PART_ROWS", 150)


def table(**changes):
    index = pl.int_range(ROWS)
    frame = pl.select(
        id=index,
        label=index % 2,
        score=index / ROWS,
        shop=pl.lit("s") + (index % 3).cast(pl.String),
        note=pl.lit("n") + index.cast(pl.String),
        at=pl.lit(dt.datetime(2027, 1, 1)) + pl.duration(hours=index),
        flag=index % 2 == 0,
    )
    for name, cells in changes.items():
        frame = frame.with_columns(frame[name].clone().scatter(list(cells), list(cells.values())))
    return frame


def judge(schema, data):
    """The message, or None if the table is valid."""
    try:
        validate_stored(open_local(data, (), ReadOptions()), schema)
    except DataError as error:
        return str(error)
    return None


def usual(pa):
    time = pl.Datetime if pa is for_polars else "datetime64[ns]"
    columns = {
        "id": pa.Column(int, unique=True),
        "label": pa.Column(int, pa.Check.isin([0, 1])),
        "score": pa.Column(float, pa.Check.in_range(0, 1)),
        "shop": pa.Column(str, pa.Check.isin(["s0", "s1", "s2"])),
        "note": pa.Column(str, pa.Check.str_startswith("n"), nullable=True),
        "at": pa.Column(time),
        "flag": pa.Column(bool),
    }
    return pa.DataFrameSchema(columns, strict=True)


@either
@pytest.mark.parametrize("form", ["object", "yaml", "json"])
@pytest.mark.parametrize("stored", ["parquet", "csv"])
def test_each_failed_check_with_its_column_and_rows(tmp_path, pa, form, stored):
    schema = usual(pa)
    if form != "object":
        getattr(schema, f"to_{form}")(tmp_path / f"schema.{form}")
        schema = tmp_path / f"schema.{form}"
    bad = table(
        id={399: 0},
        label={7: 2, 300: None},
        score={0: -1.0, 200: 1.5, 398: 7.0},
        shop={5: "x", 395: "x"},
        note={1: None, 250: "other"},
    )
    for name, frame in (("good", table()), ("bad", bad)):
        getattr(frame, f"write_{stored}")(tmp_path / f"{name}.{stored}")
    assert judge(schema, tmp_path / f"good.{stored}") is None
    assert judge(schema, tmp_path / f"bad.{stored}").split("\n- ")[1:] == [
        "column 'label' fails the schema's check isin([0, 1]) on 1 row, such as '2'.",
        "column 'label' fails the schema's check not_nullable on 1 row.",
        "column 'note' fails the schema's check str_startswith('n') on 1 row, such as 'other'.",
        "column 'score' fails the schema's check in_range(0, 1) on 3 rows, such as '-1.0'.",
        "column 'shop' fails the schema's check isin(['s0', 's1', 's2']) on 2 rows, such as 'x'.",
        "column 'id' has 1 value repeated on 2 rows, such as '0'. That fails the schema's check"
        " unique.",
    ]


@either
@pytest.mark.parametrize("seed", range(15))
def test_the_verdict_is_panderas_on_the_whole_table(pa, seed):
    rng = np.random.default_rng(seed)
    odd = [None, float("nan"), -0.5, 1.0, 2.0, float("inf")]
    frame = table(score={int(rng.integers(ROWS)): odd[rng.integers(len(odd))]})
    for check in (pa.Check.ge(0), pa.Check.lt(1), pa.Check.notin([2.0]), pa.Check.ne(1.0)):
        schema = pa.DataFrameSchema({"score": pa.Column(float, check, nullable=bool(seed % 2))})
        try:
            schema.validate(frame if pa is for_polars else frame.to_pandas(), lazy=True)
        except SchemaErrors:
            assert judge(schema, frame)
        else:
            assert judge(schema, frame) is None


@either
def test_names_and_types(pa):
    frame = table().drop("label").with_columns(pl.col("score").cast(pl.String), extra=1)
    message = judge(usual(pa), frame)
    assert "column 'extra' is not in the schema" in message
    assert "the schema needs column 'label'" in message
    assert "column 'score' is of type String, but the schema's check dtype wants" in message


@either
def test_patterns_conversions_and_rows_that_would_be_dropped(pa):
    frame = pl.DataFrame({"p_a": ["1", "2", "x"], "p_b": ["1", "-2", "3"], "other": [[1], [], []]})
    column = pa.Column(int, pa.Check.ge(0), regex=True, coerce=True)
    message = judge(pa.DataFrameSchema({"p_.*": column}, drop_invalid_rows=True), frame)
    assert "column 'p_a' fails the schema's check coerce_dtype" in message
    assert "column 'p_b' fails the schema's check greater_than_or_equal_to(0) on 1 row" in message
    assert "no_regex_column_match" in judge(pa.DataFrameSchema({"q_.*": column}), frame)


def test_text_that_is_not_of_the_declared_type(tmp_path):
    (tmp_path / "t.csv").write_text("n,m\n1,5\n1.5,NA\nten,-1\n")
    columns = {
        "n": for_polars.Column(int, nullable=True),
        "m": for_polars.Column(checks=for_polars.Check.ge(0)),
    }
    message = judge(for_polars.DataFrameSchema(columns), tmp_path / "t.csv")
    for part in ("as a number, such as 'ten'", "as an integer, such as '1.5'", "not_nullable on 1"):
        assert part in message
    assert "greater_than_or_equal_to(0) on 1 row" in message


class PolarsModel(for_polars.DataFrameModel):
    label: int
    score: float

    @for_polars.check("score")
    def below_id(cls, data):
        return data.lazyframe.select(pl.col(data.key) <= pl.col("id"))

    @for_polars.dataframe_check
    def flag_follows_label(cls, data):
        return data.lazyframe.select(pl.col("flag") == (pl.col("label") == 0))


def test_polars_checks_that_work_row_by_row_have_no_limit(monkeypatch):
    monkeypatch.setattr(validate, "MOST_CELLS", 10)
    assert judge(PolarsModel, table()) is None
    message = judge(PolarsModel, table(score={1: 9.0}, label={2: 1, 302: 1}))
    assert "column 'score' fails the schema's check below_id on 1 row" in message
    assert "it fails the schema's check flag_follows_label on 2 rows" in message


def of_score(check):
    return for_polars.Check(lambda data: data.lazyframe.select(check(pl.col(data.key))))


SPANNING = [
    (for_polars, of_score(lambda score: (score.mean() - 0.5).abs() < 0.01)),
    (for_polars, of_score(lambda score: (score - score.mean()).abs() < 0.51)),
    (for_polars, of_score(lambda score: score.diff().abs() < 0.1)),
    (for_polars, of_score(lambda score: score.is_unique())),
    (for_polars, for_polars.Check(lambda data: data.lazyframe.collect()["score"].max() < 5)),
    (for_polars, for_polars.Check.unique_values_eq(table()["score"].to_list())),
    (for_pandas, for_pandas.Check(lambda score: abs(score.mean() - 0.5) < 0.01)),
    (for_pandas, for_pandas.Check(lambda score: ~score.duplicated())),
]


@pytest.mark.parametrize(("pa", "check"), SPANNING)
def test_a_check_that_spans_rows_is_right_or_refused(monkeypatch, pa, check):
    schema = pa.DataFrameSchema({"score": pa.Column(float, check)})
    assert judge(schema, table()) is None
    assert "column 'score' fails" in judge(schema, table(score={0: 9.0, 399: 9.0}))
    monkeypatch.setattr(validate, "MOST_CELLS", ROWS - 1)
    for data in (table(), table().lazy()):
        with pytest.raises(ConfigError, match="may look across rows"):
            judge(schema, data)


@either
def test_columns_that_are_unique_together_and_missing_values_that_repeat(pa):
    assert judge(pa.DataFrameSchema(unique=["shop", "id"]), table()) is None
    assert "6 values repeated on 400" in judge(pa.DataFrameSchema(unique=["shop", "flag"]), table())
    schema = pa.DataFrameSchema({"note": pa.Column(str, nullable=True, unique=True)})
    assert "repeated on 2 rows" in judge(schema, table(note={0: None, 399: None}))


def test_a_check_that_raises_fails_the_table():
    check = for_pandas.Check(lambda score: score.no_such_method())
    schema = for_pandas.DataFrameSchema({"score": for_pandas.Column(float, check)})
    assert "could not be judged" in judge(schema, table())


def test_a_schema_with_a_parser_sees_the_whole_table():
    parser = for_pandas.Parser(lambda score: score - score.min())
    column = for_pandas.Column(float, for_pandas.Check.le(1), parsers=parser)
    schema = for_pandas.DataFrameSchema({"score": column})
    assert judge(schema, table()) is None
    assert "less_than_or_equal_to(1)" in judge(schema, table(score={399: -0.5}))


def test_a_schema_inferred_by_pandas_fits_the_file_that_pandas_wrote(tmp_path):
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 3], "Int64"),
            "kind": pd.Categorical(["a", "b", "a"]),
            "at": pd.to_datetime(["2027-01-01"] * 3, utc=True),
            "text": ["x", None, "z"],
        },
        index=pd.Index([5, 6, 7], name="key"),
    )
    frame.to_parquet(tmp_path / "t.parquet")
    schema = for_pandas.infer_schema(frame)
    schema.index.checks = [for_pandas.Check.le(7)]
    assert judge(schema, tmp_path / "t.parquet") is None
    frame.set_axis(pd.Index([5, 6, 70], name="key")).to_parquet(tmp_path / "t.parquet")
    assert "column 'key' fails" in judge(schema, tmp_path / "t.parquet")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ("", "no columns and no checks"),
        ("columns: [", "Cannot read the schema"),
        ("columns: {score: {greater_then: 0}}", "'greater_then'.*perhaps 'greater_than'"),
        ("columns: {score: {dtype: nonsense}}", "nonsense"),
        ("schema_type: ibis_table\ncolumns: {a: {}}", "not for Polars or pandas"),
    ],
)
def test_a_file_that_is_no_schema(tmp_path, text, message):
    if text is not None:
        (tmp_path / "schema.yaml").write_text(text)
    with pytest.raises(ConfigError, match=message):
        judge(tmp_path / "schema.yaml", table())


def test_an_object_that_is_no_schema():
    with pytest.raises(ConfigError, match="is a dict"):
        judge({"score": float}, table())
