"""Polars' threads do not survive a fork, so it would wait forever in a process forked after a run.

Such a process hands each call to a new Python process instead.
"""

import io
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ParamSpec, TypeVar

import polars as pl

from cmgate.errors import CmgateError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_first_run_process: int | None = None


def note_run() -> None:
    """Call this before each run. A process that was forked before any run is fine."""
    global _first_run_process
    if is_forked():
        raise refusal("This function")
    _first_run_process = os.getpid()


def is_forked() -> bool:
    return _first_run_process not in (None, os.getpid())


def refusal(subject: str) -> CmgateError:
    return CmgateError(
        f"{subject} cannot be used here: this process was forked after its parent had run cmgate,"
        " and Polars would hang in it. Start workers with spawn, as in"
        " multiprocessing.get_context('spawn'), or use threads."
    )


def fork_safe(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """In a forked process, run the function in a new one. It must be found by its name."""

    @wraps(function)
    def call(*args: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        __tracebackhide__ = True  # or pytest prints the arguments, which may be the table
        if not is_forked():
            return function(*args, **keywords)
        keywords.pop("progress", None)  # it cannot call back from there
        returned: Returned = _in_new_process((call, args, keywords))
        return returned

    return call


def _in_new_process(call: object) -> Any:
    with TemporaryDirectory(prefix="cmgate-") as folder:  # which only this user can open
        file = Path(folder, "call")
        try:
            file.write_bytes(_pickled(call))
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise refusal("An argument that cannot be pickled") from error
        command = [sys.executable, "-P", "-c", f"import {__name__} as m; m.answer()", str(file)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        if subprocess.run(command, env=environment, check=False).returncode:
            raise refusal("This call")
        returned, raised = pickle.loads(file.read_bytes())
    if raised:
        raise raised
    return returned


def answer() -> None:
    """In the new process: replace the call in the file by what it returns or raises."""
    file = Path(sys.argv[1])
    function, args, keywords = pickle.loads(file.read_bytes())
    returned = raised = None
    try:
        returned = function(*args, **keywords)
    except Exception as error:
        raised = error
    file.write_bytes(_pickled((returned, raised)))


def _pickled(value: object) -> bytes:
    content = io.BytesIO()
    _ChunkPickler(content).dump(value)
    return content.getvalue()


class _ChunkPickler(pickle.Pickler):
    """Polars needs its threads to pickle several chunks at once, but not to pickle one."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, pl.LazyFrame):
            raise refusal("A lazy frame")
        if isinstance(value, pl.DataFrame):
            return pl.DataFrame, (value.get_columns(),)
        if isinstance(value, pl.Series) and value.n_chunks() > 1:
            return _joined, (value.get_chunks(),)
        return NotImplemented


def _joined(chunks: list[pl.Series]) -> pl.Series:
    first, *rest = chunks
    for chunk in rest:
        first.append(chunk)
    return first.rechunk()
