"""The life of the process: a quick start, signals that stop a run, and a quick end."""

import atexit
import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from cmgate.errors import CmgateError

_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_IMPORT_SECONDS = 3
_GRACE_SECONDS = 5


class Stopped(BaseException):
    """A signal, named by the message, ended the run. No `except Exception` can swallow it."""


def prepare() -> None:
    """Call this before anything heavy is imported."""
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)
    # NumPy and SciPy each start a pool of threads for linear algebra, which nothing here uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not sys.warnoptions:  # such notices are for programmers, and these come from libraries
        warnings.simplefilter("ignore", FutureWarning)
    # Imports make many objects and no garbage, so collecting during them is wasted time.
    gc.disable()
    _later(_IMPORT_SECONDS, _resume_collecting)


def end(code: int) -> NoReturn:
    """Clean up and flush as Python would, but leave the freeing of memory to the system."""
    try:
        _ignore_signals()
        atexit._run_exitfuncs()  # these remove temporary files and stop Spark
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError):  # results were flushed as written, and any failure reported
                stream.flush()
    finally:
        os._exit(code)


def _stop(number: int, _frame: object) -> NoReturn:
    # Signals often come in pairs. The second must not cut short the reports of the first, so
    # a deadline takes its place.
    _ignore_signals()
    _later(_GRACE_SECONDS, lambda: os._exit(CmgateError.exit_code))
    raise Stopped(signal.Signals(number).name)


def _ignore_signals() -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _resume_collecting() -> None:
    gc.freeze()
    gc.enable()


def _later(seconds: float, action: Callable[[], object]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
