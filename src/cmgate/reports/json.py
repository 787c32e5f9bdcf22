"""The result itself, which `cmgate report` can render again."""

from cmgate.reports import View
from cmgate.result import Result


def render(result: Result, view: View) -> str:
    """A byte of a file's name that is not UTF-8 becomes a JSON escape."""
    return result.to_json().rstrip("\n").encode(errors="backslashreplace").decode() + "\n"
