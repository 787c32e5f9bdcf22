"""One small cluster for all Spark tests: two executors of one core each, on loopback."""

import os
import sys

import pytest

LOOPBACK = {
    "spark.ui.enabled": "false",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
}


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    import pyspark
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    settings = LOOPBACK | {
        "spark.log.level": "OFF",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "GMT+09:30",  # which must change nothing
        "spark.task.maxFailures": "2",
        "spark.locality.wait": "0",
        # So short a life never repays the optimising compiler.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", os.path.dirname(pyspark.__file__))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
        session = builder.getOrCreate()
    yield session
    session.stop()


@pytest.fixture(autouse=True)
def small_shares(monkeypatch):
    """A few hundred rows make several tasks."""
    monkeypatch.setattr("cmgate.spark.scans.TASK_ROWS", 400)
