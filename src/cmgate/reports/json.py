"""The result itself, which `cmgate report` can render again."""

from cmgate.reports import View
from cmgate.result.run_result import RunResult


def render(result: RunResult, view: View) -> str:
    return result.to_json()
