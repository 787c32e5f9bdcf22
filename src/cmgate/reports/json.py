"""The result itself, which `cmgate report` can render again."""

from cmgate.reports import View
from cmgate.result import Result


def render(result: Result, view: View) -> str:
    return result.to_json()
