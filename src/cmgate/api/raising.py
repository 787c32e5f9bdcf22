"""How a run that breaks ends in Python: never as a success, and with no cell in a shared log."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from cmgate.errors import CmgateError
from cmgate.reports.sharing import in_github_actions

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_HINT = "Values from the table are hidden on GitHub Actions. The error's `with_values` has them."
_ENDED = "The run has no verdict: a schema or a library called sys.exit before it was complete."


def raising_safely(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    @wraps(function)
    def call(*args: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        __tracebackhide__ = True  # or pytest prints the arguments
        try:
            return function(*args, **keywords)
        except SystemExit as ending:
            if ending.code:
                raise
            raise CmgateError(_ENDED) from ending
        except CmgateError as error:
            if not in_github_actions():
                raise
            error.hide_values(_HINT)
            # Its cause and the variables of its frames may quote cells too.
            raise error.with_traceback(None) from None

    return call
