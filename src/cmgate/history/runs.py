"""The runs in a folder of results, and the names of their files."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cmgate.history.saved_run import Saved, SavedCheck, SavedHead, Unusable, read_head

UNSENT = "_unsent.json"  # ends the name of a run whose alert could not be sent
# A file's name repeats its gate and times, so that a damaged file keeps its place in the history,
# and so that reruns keep their order when the folder is copied.
_RECORDED = re.compile(
    rf"(.+)_(\d{{8}}T\d{{6}}Z)_(\d{{8}}T\d{{6}}\.\d{{6}}Z)_[0-9a-f]{{8}}(?:\.json|{UNSENT})"
)


@dataclass(frozen=True, eq=False)
class PastRun:
    saved: Saved
    file: str | None  # within the folder
    as_of: datetime
    saved_at: datetime
    head: SavedHead | None
    damage: str | None = None  # why the file cannot be used

    @property
    def status(self) -> str:
        """A result's status, or `unreadable`. An audit judges nothing, so it has not passed."""
        if self.damage or not self.head:
            return "unreadable"
        judges = self.head.error or self.head.run.command not in ("audit", "discover")
        return self.head.status if judges else self.head.run.command

    @property
    def whole(self) -> SavedHead | None:
        """The head of a run that reached its end."""
        return None if self.status in ("unreadable", "error") else self.head

    @property
    def checks(self) -> list[SavedCheck]:
        return self.whole.summary if self.whole else []

    @property
    def rows(self) -> int | None:
        return self.whole.rows.evaluated if self.whole and self.whole.rows else None

    @property
    def metrics(self) -> dict[str, float | None]:
        """Over all rows."""
        return self.whole.segments[0].metrics if self.whole and self.whole.segments else {}

    @property
    def prefix(self) -> str | None:
        """The start of the file's name, which stands for its gate."""
        recorded = _RECORDED.fullmatch(Path(self.file or "").name)
        return recorded[1] if recorded else None


def file_name(prefix: str, as_of: datetime) -> str:
    """A name that no other run has."""
    times = f"{as_of:%Y%m%dT%H%M%SZ}_{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
    return f"{prefix}_{times}_{secrets.token_hex(4)}.json"


def read_folder(folder: Path) -> tuple[list[PastRun], dict[str, str]]:
    """The runs in and below `folder`, oldest first; and why each unusable file is so."""
    runs, unreadable = [], {}
    for path in sorted(folder.rglob("[!.]*.json")):
        if path.is_dir():
            continue
        file, damage, times = path.relative_to(folder).as_posix(), None, _times_in_name(path)
        try:
            head: SavedHead | None = read_head(path)
        except Unusable as error:
            head, damage = error.remains, str(error)
            unreadable[file] = damage
        if head or times:
            as_of, saved_at = times or [datetime.fromtimestamp(path.stat().st_mtime, UTC)] * 2
            as_of = (head and head.run.as_of) or as_of
            runs.append(PastRun(path, file, as_of, saved_at, head, damage))
    return sorted(runs, key=lambda run: (run.as_of, run.saved_at)), unreadable


def new_run(saved: Saved) -> PastRun:
    """A run that this process has just made."""
    head, now = read_head(saved), datetime.now(UTC)
    file = saved.name if isinstance(saved, Path) else None
    return PastRun(saved, file, head.run.as_of or now, now, head)


def without_reruns(runs: list[PastRun]) -> list[PastRun]:
    """Of one gate's runs, oldest first, the last one for each `as_of`."""
    return list({run.as_of: run for run in runs}.values())


def _times_in_name(path: Path) -> list[datetime] | None:
    """`as_of` and the time of saving, if `file_name` named this file."""
    recorded = _RECORDED.fullmatch(path.name)
    with suppress(ValueError):
        return [*map(datetime.fromisoformat, recorded.groups()[1:])] if recorded else None
    return None
