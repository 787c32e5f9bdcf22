"""The result itself, which `cmgate report` can render again."""

from cmgate.reports import View
from cmgate.reports.escaping import json_for_logs
from cmgate.result.run_result import RunResult


def render(result: RunResult, view: View) -> str:
    return json_for_logs(result.to_json())
