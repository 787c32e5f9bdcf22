"""A backtest as Python programs and notebooks get it."""

import html
import json
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, overload

from cmgate.api.inputs import Inputs
from cmgate.api.result import SAVE_FLAGS, Result
from cmgate.api.settings import File
from cmgate.history.timeline import History, backtest_history
from cmgate.reports import View
from cmgate.reports.escaping import printable
from cmgate.reports.history import HISTORY_ENDINGS, render_history
from cmgate.reports.history.words import verdict
from cmgate.reports.write import OutFiles


class Backtest(Sequence[Result]):
    """A `Result` for each time, oldest first. It prints as `cmgate backtest` does."""

    def __init__(self, results: Iterable[Result], inputs: Inputs) -> None:
        self._results, self._inputs = list(results), inputs

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        return self._results[index]

    def __bool__(self) -> bool:
        """True only if every run passed, so that `assert backtest(...)` means what it says."""
        return all(self._results)

    @property
    def fired(self) -> dict[str, int]:
        """For each check, in how many runs it failed, or with `severity: warn`, warned."""
        return {check.name: check.fired for check in self._history.gates[0].checks}

    def __repr__(self) -> str:
        return f"<cmgate.Backtest: {printable(verdict(self._history)[1])}>"

    def __str__(self) -> str:
        return render_history("text", self._history, View(width=100)).rstrip("\n")

    def _repr_html_(self) -> str:
        """In a frame of its own, where the page's styles cannot reach the notebook."""
        page = html.escape(render_history("html", self._history, View()))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:44em;border:0"></iframe>'

    def to_dict(self) -> dict[str, Any]:
        """What `cmgate backtest --format json` prints."""
        document: dict[str, Any] = json.loads(render_history("json", self._history, View()))
        return document

    def save(self, path: File, *, force: bool = False) -> None:
        """Write it as .html or .json, under the same rule as `Result.save`."""
        files = OutFiles(
            [os.fspath(path)],
            self._inputs.reader_of,
            force=force,
            endings=HISTORY_ENDINGS,
            flags=SAVE_FLAGS,
        )
        files.raise_refusals()
        files.write(lambda format_name: render_history(format_name, self._history, View()))

    @cached_property
    def _history(self) -> History:
        return backtest_history([result.to_json().encode() for result in self._results])
