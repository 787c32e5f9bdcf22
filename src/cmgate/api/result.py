"""The result as Python programs get it."""

from cmgate.result.run_result import RunResult


class Result(RunResult):
    """The outcome of `check`, `audit` or `discover`."""
