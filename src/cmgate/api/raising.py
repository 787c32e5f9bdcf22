"""An uncaught error lands in the log, which on GitHub Actions is shared."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from cmgate.errors import CmgateError
from cmgate.reports.sharing import in_github_actions

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_HINT = "Values from the table are hidden on GitHub Actions. The error's `with_values` has them."


def hiding_cells(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """On GitHub Actions, keep the table's cells out of the function's errors."""

    @wraps(function)
    def call(*args: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        __tracebackhide__ = True  # or pytest prints the arguments
        try:
            return function(*args, **keywords)
        except CmgateError as error:
            if not in_github_actions():
                raise
            error.hide_values(_HINT)
            # Its cause and the variables of its frames may quote cells too.
            raise error.with_traceback(None) from None

    return call
