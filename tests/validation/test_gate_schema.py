"""The schema that a gate makes: Pandera decides, and nothing in the environment changes that."""

import os
import subprocess
import sys

import pandera.polars as pa
import polars as pl
import pytest
from pandera import config

import cmgate
from cmgate import DataError
from cmgate.counting.local_engine import open_local
from tests.synthetic import audit, gate

TABLE = pl.DataFrame(
    {
        "label": [1, 0, 1, 0],
        "pred": [1, 0, 0, 0],
        "age": [30, 17, None, 130],
        "shop": ["a", "b", "c", "secret"],
        "price": ["1.5", "2", "3", "free"],
        "key": ["x", "y", "z", " x"],
    }
)
BREACHES = [
    ({"age": {"min": 18}}, "'age' has 1 row below 18, such as '17'"),
    ({"age": {"max": 120}}, "'age' has 1 row above 120, such as '130'"),
    ({"age": {"nullable": False}}, "'age' has 1 row with no value. Fix"),
    ({"shop": {"values": ["a", "b", "c"]}}, "'shop' has 1 row outside .*, such as 'secret'"),
    ({"shop": {"present": ["a", "d"]}}, "'shop' lacks 'd'"),
    ({"price": {"type": "number"}}, "'price' has 1 row that cannot be read as a number"),
    ({"key": {"unique": True}}, "'key' has 1 id repeated on 2 rows, such as 'x'"),
]


def check(data=TABLE, **keys):
    return cmgate.check(gate({"metric": "accuracy", "min": 0.5}, **keys), data)


@pytest.mark.parametrize(("expect", "message"), BREACHES)
def test_pandera_decides(monkeypatch, expect, message):
    with pytest.raises(DataError, match=message):
        check(expect=expect)
    schemas = []
    monkeypatch.setattr(pa.DataFrameSchema, "validate", lambda self, *_, **__: schemas.append(self))
    assert check(expect=expect).passed
    assert {"label", "pred", *expect} <= set(schemas[-1].columns)


def test_all_breaches_come_together_and_no_cell_is_shared():
    expect = {}
    for each, _ in BREACHES:
        for name, demands in each.items():
            expect[name] = expect.get(name, {}) | demands
    with pytest.raises(DataError, match=f"has {len(BREACHES)} problems") as raised:
        check(expect=expect)
    for cell in ("'17'", "'130'", "'secret'", "'free'", "'x'"):
        assert cell in str(raised.value)
        assert cell not in raised.value.shareable


@pytest.mark.parametrize("name", ["*", "^a.*$", "label (2)"])
def test_a_name_is_never_a_pattern(name):
    frame = TABLE.rename({"age": name})
    assert check(frame, expect={name: {"min": 17}}).passed
    with pytest.raises(DataError, match="1 row below 18"):
        check(frame, expect={name: {"min": 18}, "label": {"min": 0, "values": [0, 1]}})


@pytest.mark.parametrize("missing", ["NA", "null", "N/A", ""])
def test_missing_in_a_text_table_is_what_sql_calls_null(tmp_path, missing):
    (tmp_path / "t.csv").write_text(f"label,pred,age\n1,1,30\n0,0,{missing}\n1,1,41\n")
    with pytest.raises(DataError, match="'age' has 1 row with no value"):
        check(tmp_path / "t.csv", expect={"age": {"nullable": False}})


def test_a_repeated_id_among_the_evaluated_rows():
    frame = TABLE.with_columns(id=pl.Series([1, 2, 3, 1]))
    with pytest.raises(DataError, match=r"'id' has 1 id repeated on 2 rows.*`cluster`"):
        audit(frame, id="id")
    with pytest.raises(DataError, match="repeated"):
        audit(frame, id="id", cluster="shop")
    for settings in ({"cluster": "ID"}, {"where": "shop != 'a'"}, {"id": ["id", "shop"]}):
        assert audit(frame, **{"id": "id"} | settings)["rows"]["evaluated"] >= 3


def test_the_narwhals_backend_changes_nothing_and_stays_on(monkeypatch):
    monkeypatch.setattr(config.CONFIG, "use_narwhals_backend", True)
    try:
        assert check().passed
        with pytest.raises(DataError, match="below 18"):
            check(expect={"age": {"min": 18}})
        assert config.CONFIG.use_narwhals_backend
    finally:
        monkeypatch.setattr(sys, "ps1", "", raising=False)  # or PySpark may end the process
        with pytest.warns(UserWarning, match="Re-registered"):
            config.set_config(use_narwhals_backend=False)


def test_a_one_line_script_gets_its_verdict_with_the_narwhals_backend():
    code = "import cmgate; print(cmgate.audit([1, 0], [1, 1]).metrics['accuracy'][0])"
    env = os.environ | {"PANDERA_USE_NARWHALS_BACKEND": "True"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "0.5\n"


def test_a_schema_cannot_end_the_process_as_a_success():
    schema = pa.DataFrameSchema({"age": pa.Column(checks=pa.Check(lambda _: sys.exit(0)))})
    with pytest.raises(cmgate.CmgateError, match="no verdict"):
        cmgate.audit(TABLE, prediction="pred", schema=schema)


def test_no_variable_switches_a_schema_off(cli, tmp_path):
    TABLE.write_parquet(tmp_path / "t.parquet")
    pa.DataFrameSchema({"age": pa.Column(int, pa.Check.ge(18))}).to_yaml(tmp_path / "schema.yaml")
    env = {
        "PANDERA_VALIDATION_ENABLED": "False",
        "PANDERA_VALIDATION_DEPTH": "SCHEMA_ONLY",
        "PANDERA_USE_NARWHALS_BACKEND": "True",
    }
    ended = cli("audit", "t.parquet", "--schema", "schema.yaml", env=env)
    assert ended.returncode == 3
    assert "column 'age' fails the schema's check greater_than_or_equal_to(18)" in ended.stderr


def test_importing_pandera_leaves_the_environment_alone():
    code = "import os, cmgate.validation.schema; assert 'SPARK_LOCAL_IP' not in os.environ"
    env = {name: value for name, value in os.environ.items() if name != "SPARK_LOCAL_IP"}
    ended = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, b"")


@pytest.mark.parametrize("dtype", [pl.Duration, pl.Datetime, pl.Decimal(38), pl.Float64])
def test_a_repeated_id_of_any_type_is_named(dtype):
    ids = pl.Series([1, 2, 10**18, 10**18]).cast(dtype)
    with pytest.raises(DataError, match="1 id repeated on 2 rows, such as"):
        audit(TABLE.with_columns(id=ids), id="id")


def test_a_blank_id_cannot_hide_repeats():
    frame = pl.concat([TABLE] * 50).with_columns(id=pl.lit(""))
    with pytest.raises(DataError, match="'id' is missing on every row"):
        audit(frame, id="id")
    last = pl.when(pl.int_range(200) == 199).then(1)
    assert audit(frame.with_columns(id=last), id="id")["rows"]["evaluated"] == 200


def test_rows_without_an_id_may_be_copies():
    ids = pl.Series([1, 2, None, None])
    rows = open_local(TABLE.with_columns(id=ids), ["id"], None)
    assert rows.repeats([pl.col("id")]).without_id == 2
