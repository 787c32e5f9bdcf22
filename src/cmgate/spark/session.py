"""Finding the ambient Spark session, or starting one."""

import atexit
import os
import shutil
import sys
import warnings
from collections.abc import Callable

from pyspark.sql import SparkSession

from cmgate.errors import ConfigError
from cmgate.spark.executor_errors import SPARK_ERRORS, gist

Session = Callable[[], SparkSession]

_USUAL_CORES = 16
# Spark logs a stack trace for each failure that cmgate goes on to explain.
_QUIET = {"spark.log.level": "OFF", "spark.ui.showConsoleProgress": "false"}


def session_on(master: str | None) -> SparkSession:
    """The session that there is, as it is; or a new one, which stops when the process ends."""
    try:
        return SparkSession.active()
    except SPARK_ERRORS:
        pass
    # PySpark insists on pandas and warns of its version, though only Arrow is used.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    builder = SparkSession.builder.appName("cmgate")
    if master:
        builder = builder.master(master)
    if not os.environ.keys() & {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"}:  # else Java is running
        _require_java()
        if not os.environ.get("CMGATE_DEBUG"):
            builder = builder.config(map={**_QUIET})
        if not master or master.startswith("local"):
            # Spark would take the first Python on the PATH, which need not have cmgate.
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        session = builder.getOrCreate()
    except SPARK_ERRORS as error:
        raise ConfigError(
            f"Spark did not start: {gist(error)}. Check --master, and that Java is 17 or 21."
        ) from None
    atexit.register(session.stop)
    return session


def cores(session: SparkSession) -> int:
    """How many tasks the cluster runs at once."""
    try:
        return session.sparkContext.defaultParallelism
    except SPARK_ERRORS:  # Spark Connect does not say
        return _USUAL_CORES


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        where = f"under JAVA_HOME ({home})" if home else "on the PATH"
        raise ConfigError(
            f"Spark needs Java, and there is none {where}. Install Java 17 or 21, and set"
            " JAVA_HOME to its folder. The local engine needs no Java."
        )
