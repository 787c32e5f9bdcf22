"""The result of a run that ended in an error."""

import os
from datetime import UTC, datetime
from pathlib import Path

from cmgate.api.inputs import Inputs
from cmgate.errors import CmgateError, iso_time
from cmgate.expressions.times import as_utc
from cmgate.result.run_result import RunResult
from cmgate.storage.location import Location
from cmgate.storage.redaction import safe_link


def error_result(failure: CmgateError, command: str, inputs: Inputs) -> RunResult:
    """With its gate and time, which give it its place in a history or a dashboard."""
    gate = inputs.gate
    result = RunResult.from_error(failure, gate.name)
    result.run["command"] = command
    result.run["as_of"] = iso_time(as_utc(inputs.as_of) or datetime.now(UTC))
    result.run["runbook"] = gate.runbook and safe_link(gate.runbook)
    result.run["named"] = gate.name not in (None, Path(gate.file or "").stem)
    result.run["config"] = gate.file and Location(gate.file).safe
    if gate.file and not Location(gate.file).is_url:
        result.run["config_path"] = os.path.realpath(gate.file)
    if inputs.estimated or gate.estimates:
        result.run["estimated"] = True
    return result
