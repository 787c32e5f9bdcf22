"""The command line: a thin layer over the Python API."""

import sys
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
        try:
            from cmgate.cli.delivery import deliver_early_error
        except ImportError:
            print(f"Error: cmgate's installation is broken: {error}", file=sys.stderr)
        else:
            code = deliver_early_error(error, sys.argv[1:])
    finally:
        process.end(code)
