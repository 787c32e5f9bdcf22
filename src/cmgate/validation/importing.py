"""Importing Pandera without its side effects on the process."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Beside pandas, Pandera sets these. The first would bind a cluster's driver to loopback.
_SET_BY_PANDERA = ("SPARK_LOCAL_IP", "PYARROW_IGNORE_TIMEZONE")


@contextmanager
def leaving_no_trace() -> Iterator[None]:
    """For imports of Pandera, which in turn imports `pyspark.pandas` if that is installed."""
    unset = [name for name in _SET_BY_PANDERA if name not in os.environ]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pyspark")
            yield
    finally:
        for name in unset:
            os.environ.pop(name, None)
