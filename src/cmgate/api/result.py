"""The result as Python programs and notebooks get it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from importlib.util import find_spec
from typing import TYPE_CHECKING, Self

import polars as pl

from cmgate.api.forks import fork_safe, is_forked, refusal
from cmgate.api.inputs import Inputs
from cmgate.api.settings import File
from cmgate.errors import ConfigError
from cmgate.reports import View, missing_library, render
from cmgate.reports.sharing import for_log
from cmgate.reports.wording import verdict_line
from cmgate.reports.write import OutFiles, content
from cmgate.result.run_result import RunResult

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

SAVE_FLAGS = ("The file", "force=True")
_WIDTH = 100
_MOST_BREACHES = 20


class GateFailed(AssertionError):
    """A gate did not pass. The message lists the breaches, and `result` has the rest."""

    def __init__(self, message: str, result: "Result | None" = None) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True, eq=False, repr=False)
class Result(RunResult):
    """The outcome of `check`, `audit` or `discover`. It is true if it `passed`."""

    _inputs: Inputs | None = None

    @classmethod
    def of(cls, result: RunResult, inputs: Inputs) -> Self:
        parts = {field.name: getattr(result, field.name) for field in fields(RunResult)}
        return cls(**parts, _inputs=inputs)

    if not TYPE_CHECKING:  # or type checkers would allow any attribute

        def __getattribute__(self, name):
            value = super().__getattribute__(name)
            if isinstance(value, pl.DataFrame) and is_forked():
                raise refusal("A result's Polars frames")
            return value

    @fork_safe
    def __repr__(self) -> str:
        return f"<cmgate.Result {verdict_line(for_log(self, View()))}>"

    @fork_safe
    def __str__(self) -> str:
        return str(render("text", self, View(width=_WIDTH))).rstrip("\n")

    @fork_safe
    def _repr_html_(self) -> str:
        return str(render("notebook", self))

    def raise_for_status(self) -> None:
        """Raise `GateFailed`, unless the run passed."""
        __tracebackhide__ = True  # pytest then points at the caller's line
        if not self.passed:
            raise GateFailed(self._breaches(), self)

    @fork_safe
    def _breaches(self) -> str:
        from cmgate.reports.alert import breach_lines

        shown = for_log(self, View())
        lines = breach_lines(shown, _MOST_BREACHES)
        return "\n".join([verdict_line(shown, with_worst=not lines), *lines])

    @fork_safe
    def to_json(self) -> str:
        return super().to_json()

    def matrix(self, /, **segment: object) -> pl.DataFrame:
        """The confusion matrix of all rows, or of one segment: `matrix(country="NO")`.

        Its first column names the actual class. Then comes a column for each predicted class.
        With weights, the cells are sums of weights. A multilabel run has a row for each tag, with
        its tp, fp, fn and tn. None stands for a segment's missing value.
        """
        from cmgate.api.matrix_frame import matrix_frame

        return matrix_frame(self, segment)

    @fork_safe
    def plot(
        self,
        /,
        *,
        by: str | Sequence[str] = (),
        shares: bool = False,
        transpose: bool = False,
        **segment: object,
    ) -> "Figure":
        """The confusion matrix as a Matplotlib figure, of all rows or as in `plot(country="NO")`.

        `by` names one of the run's slicings, and gives each of its segments a panel. With `shares`,
        each cell shows its share of the actual class.
        """
        if problem := missing_library("png"):
            raise ConfigError(problem)
        from cmgate.api.matrix_frame import segment_ids
        from cmgate.reports.picture import matrix_figure

        columns = by.split(",") if isinstance(by, str) else by
        ids = segment_ids(self, segment, columns)
        return matrix_figure(self, shares=shares, ids=ids, transpose=transpose)

    @fork_safe
    def save(
        self,
        path: File,
        *,
        force: bool = False,
        top: int | None = None,
        transpose: bool = False,
        show_values: bool = False,
    ) -> None:
        """Write a report, as `--out` does. The ending of `path` sets its format.

        An existing file is replaced only if it is empty or a cmgate report, or with `force`.
        An input of the run is never replaced.
        """
        inputs = self._inputs or Inputs.of(self.run.get("inputs"), self.run.get("config"), {})
        files = OutFiles([os.fspath(path)], inputs.reader_of, force=force, flags=SAVE_FLAGS)
        files.raise_refusals()
        view = View(top=top, transpose=transpose, show_values=show_values)
        files.write(lambda format_name: content(format_name, self, view))

    @fork_safe
    def to_pandas(self) -> "pandas.DataFrame":
        """One row per segment, class and metric, as in `to_polars`."""
        if find_spec("pandas") is None:
            raise ConfigError("to_pandas needs pandas. Install it, or use to_polars.")
        return self.to_polars().to_pandas()
