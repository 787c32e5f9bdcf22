"""The command line: a thin layer over the Python API."""

import sys
from contextlib import suppress
from typing import NoReturn

from cmgate.cli import process
from cmgate.errors import CmgateError


def main() -> NoReturn:
    """Run one command and end the process. Python's own exit for a crash is 1: a failed check."""
    code = CmgateError.exit_code
    try:
        process.prepare()
        from cmgate.cli.app import run

        code = run(sys.argv[1:])
    except BaseException as error:
        with suppress(BaseException):
            from cmgate.cli.failures import announce, explained

            failure = explained(error)
            code = failure.exit_code
            announce(failure)
    finally:
        process.end(code)
