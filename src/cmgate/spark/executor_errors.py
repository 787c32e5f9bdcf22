"""Carrying an executor's error to the driver, and explaining Spark's own."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import polars as pl
from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException

from cmgate.errors import CmgateError, ConfigError, DataError
from cmgate.storage.redaction import redact

SPARK_ERRORS = (PySparkException, Py4JError)
INSTALL = (
    "Install the driver's versions of cmgate[spark] and Polars on every executor, and point"
    " PYSPARK_PYTHON at that Python."
)

# Spark hands the driver only the text of an executor's exception, so errors travel inside it.
_PACKED = re.compile(r"cmgate-error<([0-9a-f]+)>")
_NOT_INSTALLED = re.compile(
    r"(?:cmgate-install: |ModuleNotFoundError: |ImportError: |(?=Cannot run program)"
    r"|\[(?:PYTHON_VERSION_MISMATCH|PACKAGE_NOT_INSTALLED|UNSUPPORTED_PACKAGE_VERSION)\] )(.+)"
)
_CLUSTER_FAULT = re.compile(
    r"OutOfMemory|ExecutorLost|FetchFailed|exited unexpectedly|maxResultSize|No space left"
    r"|cancelled|shut down|stopped SparkContext|Master removed|masters are unresponsive"
)
_CONDITION = re.compile(r"\[[A-Z]+_[A-Z_.]+\] .+")
_STACK = re.compile(r"\s|Traceback|An error occurred while calling|JVM stacktrace|$")


class ScanError(DataError):
    """A library failed on a share of the rows. The driver works out which file is to blame."""


Blame = Callable[[ScanError], CmgateError]
_KINDS = {kind.__name__: kind for kind in (ScanError, DataError, ConfigError, CmgateError)}


def packed(error: BaseException) -> RuntimeError:
    """What an executor raises in place of `error`, so that Spark still retries the task."""
    if isinstance(error, pl.exceptions.PolarsError | pl.exceptions.PanicException | OSError):
        error = ScanError(redact(str(error)))
    elif not isinstance(error, CmgateError):
        error = CmgateError(redact(f"A Spark task failed with {type(error).__name__}: {error}"))
    assert isinstance(error, CmgateError)
    kind = next(name for name, kind in _KINDS.items() if isinstance(error, kind))
    # The cluster's logs keep this text, so the cells that it quotes are not spelt out.
    return RuntimeError(
        f"{error.shareable} cmgate-error<{json.dumps([kind, error.marked]).encode().hex()}>"
    )


@contextmanager
def explaining(table: str, blame: Blame | None = None) -> Iterator[None]:
    """Turn the failure of a Spark job into the error that the local engine would raise."""
    try:
        yield
    except SPARK_ERRORS as failure:
        error = _explained(table, failure)
        # No chaining: Spark's own text may hold credentials.
        raise (blame(error) if blame and isinstance(error, ScanError) else error) from None


def _explained(table: str, failure: Exception) -> CmgateError:
    text = str(failure)
    if found := _PACKED.search(text):
        kind, message = json.loads(bytes.fromhex(found[1]))
        return _KINDS[kind](message)
    if causes := _NOT_INSTALLED.findall(text):
        cause = redact(causes[-1]).rstrip(".")
        return ConfigError(f"Spark's executors cannot run cmgate: {cause}. {INSTALL}")
    if _CLUSTER_FAULT.search(text):
        return CmgateError(f"Spark failed on {table}: {gist(failure)}. See the cluster's logs.")
    return DataError(f"Spark cannot read {table}: {gist(failure)}.")


def gist(failure: Exception) -> str:
    """The line of a Spark error that names its condition; or the first that is no stack frame."""
    text = redact(str(failure))
    lines = _CONDITION.findall(text) or [s for s in text.splitlines() if not _STACK.match(s)]
    line = lines[0] if lines else type(failure).__name__
    line = re.sub(r"^(: )?([\w.]+(Exception|Error): )*|\s*SQLSTATE.*", "", line)
    return line[:500].rstrip(". ")
