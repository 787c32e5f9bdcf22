"""The files of `--out` and `Result.save`: which may be replaced, and how they are written.

Only an empty file or a cmgate report is replaced, unless the user forces it. An input never is.
"""

import os
import stat
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from cmgate.errors import ConfigError
from cmgate.reports import ENDINGS, View, is_own, missing_library, render
from cmgate.reports.escaping import json_for_logs
from cmgate.storage.atomic import Content, fill, staged
from cmgate.storage.location import Location

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


def format_of(path: str) -> str | None:
    return ENDINGS.get(_ending(path))


def content(format_name: str, result: "RunResult", view: View) -> Content:
    """A result's report. JSON comes piece by piece, as it may run to gigabytes."""
    if format_name == "json":
        return map(json_for_logs, result.json_pieces())
    return render(format_name, result, view)


def _ending(path: str) -> str:
    return os.path.splitext(path)[1].lower()


class OutFiles:
    """The files that one run is asked to write, split into `paths` and `refusals`.

    `reader_of` names the input through which a path is read, if any.
    """

    def __init__(
        self,
        wanted: Iterable[str | os.PathLike[str]] | None,
        reader_of: Callable[[str], str | None],
        *,
        force: bool = False,
        endings: Collection[str] = ENDINGS,
        flags: tuple[str, str] = ("--out", "--force"),  # as the user would type them
    ) -> None:
        self._reader_of, self._force, self._endings = reader_of, force, endings
        self._out_flag, self._force_flag = flags
        self._withdrawn: dict[str, os.stat_result] = {}
        problems = {each.path: self._problem(each) for each in map(Location, wanted or ())}
        self.paths = [path for path, problem in problems.items() if not problem]
        self.refusals = list(filter(None, problems.values()))

    def raise_refusals(self) -> None:
        if self.refusals:
            raise ConfigError("\n".join(self.refusals))

    def withdraw(self) -> None:
        """Remove earlier reports, so that even a run that is killed outright leaves none behind."""
        for path in self.paths:
            if os.path.isfile(path) and not _is_foreign(path):
                target = os.path.realpath(path)
                try:
                    self._withdrawn[path] = os.stat(target)
                    os.unlink(target)
                except OSError:  # the folder is read-only, which the write will report
                    with suppress(OSError):
                        os.truncate(target, 0)

    def write(self, content_of: Callable[[str], Content]) -> None:
        """Write what `content_of` gives for each format. None appears until all are complete."""
        self._write(self.paths, content_of)

    def write_error(self, content_of: Callable[[str], Content]) -> None:
        """Try each file, whatever became of the others. An error replaces only a report."""
        for path in self.paths:
            with suppress(Exception):
                if not _is_foreign(path):
                    self._write([path], content_of)

    def _write(self, paths: Iterable[str], content_of: Callable[[str], Content]) -> None:
        with ExitStack() as together:
            for path in paths:
                if problem := self._overwriting(path):  # a file may have come during the run
                    raise ConfigError(problem)
                temporary = together.enter_context(staged(path, self._withdrawn.get(path)))
                fill(temporary, content_of(str(format_of(path))))

    def _problem(self, location: Location) -> str | None:
        path, named = location.path, f"{self._out_flag} {location.safe}"
        if location.is_url:
            return f"{named} is an address. Write a local file, and upload it afterwards."
        if _ending(path) not in self._endings:
            return f"{named}: the ending sets the format. Use {', '.join(self._endings)}."
        if reader := self._reader_of(path):
            return (
                f"{named} is also an input of this run ({reader}), so it was not touched. "
                "Write somewhere else."
            )
        if os.path.isdir(path):
            return f"{named} is a folder. Give the name of a file."
        format_name = format_of(path)
        return self._overwriting(path) or (format_name and missing_library(format_name))

    def _overwriting(self, path: str) -> str | None:
        if self._force or not os.path.isfile(path):
            return None
        if _is_foreign(path):
            why = "exists and is not a cmgate report"
        elif not os.stat(path).st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
            why = "is read-only"
        else:
            return None
        return (
            f"{self._out_flag} {path} {why}, so it was not touched. "
            f"Choose another name, or add {self._force_flag} to replace it."
        )


def _is_foreign(path: str) -> bool:
    """Whether this is a file with content that is not a cmgate report."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return False
    format_name = format_of(path)
    return not (format_name and is_own(path, format_name))
