"""Waiting for a long job, with a line on the terminal that shows it is alive."""

import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from itertools import cycle
from typing import TypeVar

from cmgate.cli import terminal

T = TypeVar("T")
Progress = Callable[[int, int | None], None]

_QUIET_SECONDS = 0.5
_FRAME_SECONDS = 0.1
_ERASE = "\r\x1b[K"


def watched(job: Callable[[Progress], T], needed_after: Sequence[str] = ()) -> T:
    """Run `job` in a thread, since Python handles no signal while its main thread is in Polars.

    The modules that are `needed_after` it are imported during its scan, when Python is idle.
    """
    results: list[T] = []
    errors: list[BaseException] = []
    scanned = ""

    def note(done: int, total: int | None) -> None:
        nonlocal scanned
        if not scanned:
            threading.Thread(target=_import_all, args=[needed_after], daemon=True).start()
        scanned = (
            f"  {done:,} of {total:,} rows ({done / total:.0%})" if total else f"  {done:,} rows"
        )

    def work() -> None:
        try:
            results.append(job(note))
        except BaseException as error:  # a panic in Polars is no Exception
            errors.append(error)

    _import_polars()
    worker = threading.Thread(target=work, daemon=True)
    started, spinner, drawn = time.monotonic(), cycle("|/-\\"), False
    worker.start()
    try:
        worker.join(_QUIET_SECONDS)
        while worker.is_alive():
            if terminal.is_terminal(sys.stderr):
                drawn = True
                line = f"{next(spinner)} Evaluating  {time.monotonic() - started:.0f}s{scanned}"
                terminal.warn(_ERASE + line[: shutil.get_terminal_size().columns - 1])
            worker.join(_FRAME_SECONDS)
    finally:
        if drawn:
            terminal.warn(_ERASE)
    if errors:
        raise errors[0]
    return results[0]


def _import_all(modules: Sequence[str]) -> None:
    for module in modules:
        with suppress(Exception):  # its real import will report this
            import_module(module)


def _import_polars() -> None:
    """Without its hook on Ctrl-C, which would also cancel the rendering of the error's reports."""
    handler = signal.getsignal(signal.SIGINT)
    with ThreadPoolExecutor(1) as thread:  # where a signal cannot leave it half imported
        thread.submit(import_module, "polars").result()
    signal.signal(signal.SIGINT, handler)
