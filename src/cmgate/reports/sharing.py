"""What is made for sharing gives counts and line numbers, but quotes no cell of the table.

A result quotes cells in three places: invalid predictions, predictions in free text, and errors.
"""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from cmgate.errors import DataError

if TYPE_CHECKING:
    from cmgate.reports import View
    from cmgate.result.run_result import Failure, RunResult

HINT = "Values from the table are hidden. Add --show-values to see them."
_UNMARKED = "The data could not be used."


def in_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def for_sharing(result: "RunResult", view: "View") -> "RunResult":
    """The result without the cells that it quotes, unless the user asked for them."""
    if view.show_values:
        return result
    if result.error:
        return replace(result, error=_without_cells(result.error))
    from cmgate.reports.free_text import with_free_text_hidden  # loads Polars

    return with_free_text_hidden(replace(result, junk=[]))


def for_log(result: "RunResult", view: "View") -> "RunResult":
    """A terminal is the user's own. The log of GitHub Actions is shared."""
    return for_sharing(result, view) if in_github_actions() else result


def _without_cells(failure: "Failure") -> "Failure":
    # A result of the first release does not mark which part of a message quotes cells.
    unmarked = _UNMARKED if failure["code"] == DataError.exit_code else failure["message"]
    message = failure.get("shareable", unmarked)
    if message != failure["message"]:
        message = f"{message}\n{HINT}"
    return {"code": failure["code"], "message": message, "shareable": message}
