"""Polars' threads do not survive a fork, so a run in a forked process would wait forever."""

import os

from cmgate.errors import CmgateError

_first_run_process: int | None = None


def refuse_if_forked() -> None:
    """Call this before each run. A process that was forked before any run is fine."""
    global _first_run_process
    _first_run_process = _first_run_process or os.getpid()
    if _first_run_process != os.getpid():
        raise CmgateError(
            "This process was forked after its parent had run cmgate, and Polars would hang in it."
            " Start workers with spawn, as in multiprocessing.get_context('spawn'), or use threads."
        )
