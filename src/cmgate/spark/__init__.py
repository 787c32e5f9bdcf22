"""The engine for a cluster: Spark moves the rows, and Polars counts them on its executors."""

import re
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

from cmgate.counting.engine import Opener
from cmgate.errors import ConfigError

_OLDEST = (3, 5)


@dataclass(frozen=True)
class CatalogueTable:
    """A table or view that Spark knows by name."""

    name: str


def is_spark_frame(data: object) -> bool:
    """Told by its class's name, so that a local run never imports PySpark."""
    kinds = type(data).__mro__
    return any(k.__module__.startswith("pyspark.sql") and k.__name__ == "DataFrame" for k in kinds)


def spark_opener(data: Any, master: str | None, table: str | None) -> tuple[object, Opener]:
    """What to open, which is `data` or the catalogue's `table`, and how to open a run's tables."""
    if missing := [name for name in ("pyspark", "pandas") if find_spec(name) is None]:
        raise ConfigError(
            f"The Spark engine needs {' and '.join(missing)}."
            " Install the extra cmgate[spark] with: pip install pyspark pandas"
        )
    _refuse_old_version()
    from cmgate.spark.session import session_on
    from cmgate.spark.spark_engine import open_spark

    # Spark takes seconds to start, so a wrong path or column is reported before it does.
    session = cache(lambda: data.sparkSession if is_spark_frame(data) else session_on(master))
    return data if table is None else CatalogueTable(table), partial(open_spark, session)


def _refuse_old_version() -> None:
    from pyspark import __version__ as version

    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST:
        raise ConfigError(
            f"This is PySpark {version}, and the Spark engine needs 3.5 or later. Use a newer"
            " cluster, or give the table's path and leave out the Spark flags."
        )
