"""Whether a recorded run tells anything that the run before it did not."""

from pathlib import Path

from cmgate.history.entry_lines import entry_lines
from cmgate.history.recording import with_previous
from cmgate.history.runs import UNSENT, PastRun

_ALARMING = ("fail", "error", "unreadable")


def is_news(path: Path) -> bool:
    """A new failure or error, other failures than before, or a recovery."""
    current, previous = with_previous(path)
    if previous is None:
        return current.status in _ALARMING
    if str(previous.file).endswith(UNSENT):
        return True
    if current.status == previous.status == "fail":
        return _failures(current) != _failures(previous)
    changed = current.status != previous.status
    return changed and (current.status in _ALARMING or previous.status in _ALARMING)


def mark_unsent(path: Path) -> Path:
    """Rename a run whose alert was lost, so that the next run sends one whatever it finds."""
    return path.rename(path.with_name(path.stem + UNSENT))


def _failures(run: PastRun) -> set[tuple[str, str]]:
    """The checks that failed, and their failed entries."""
    failed = {at: check for at, check in enumerate(run.checks) if check.status == "fail"}
    with entry_lines(run) as lines:
        entries = {key for at in failed for key in (lines.keys_with("fail", at) if lines else ())}
    return {(check.name, check.kind) for check in failed.values()} | entries
