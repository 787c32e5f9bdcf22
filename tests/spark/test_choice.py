"""Choosing the engine, and what is said when Spark cannot start. None of these starts it."""

import subprocess
import sys

import pytest

import cmgate
from tests.spark.compare import gate, predictions, saved


@pytest.fixture
def path(tmp_path):
    return saved(predictions(), tmp_path / "predictions.parquet")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"engine": "dask"}, "no engine 'dask'"),
        ({"engine": "local", "master": "local"}, "--master needs the Spark engine"),
        ({"table": "scored"}, "either the data or --table"),
    ],
)
def test_settings_that_cannot_hold(settings, message, path):
    with pytest.raises(cmgate.ConfigError, match=message):
        cmgate.check(gate(), path, **settings)


def test_missing_extra(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(
        cmgate.ConfigError, match=r"needs pyspark\..*cmgate\[spark\] with: pip install"
    ):
        cmgate.check(gate(), path, engine="spark")


def test_an_old_version_is_named(path, monkeypatch):
    monkeypatch.setattr("pyspark.__version__", "3.4.4")
    with pytest.raises(cmgate.ConfigError, match=r"PySpark 3\.4\.4, .* needs 3\.5 or later"):
        cmgate.check(gate(), path, engine="spark")


def test_missing_java(path, tmp_path, cli):
    done = cli("audit", path, "--master", "local", env={"JAVA_HOME": "", "PATH": str(tmp_path)})
    assert done.returncode == 2
    assert "Install Java 17 or 21" in done.stderr


def test_a_local_run_does_not_load_the_spark_engine(path):
    script = (
        "import runpy, sys, atexit;"
        "engine = 'cmgate.spark.spark_engine';"
        "atexit.register(lambda: print(engine in sys.modules, file=sys.stderr));"
        "runpy.run_module('cmgate', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", script, "audit", path], capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (0, b"False")
