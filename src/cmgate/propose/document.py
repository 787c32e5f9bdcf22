"""A proposed gate as YAML that people will read and edit."""

from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import Any

from cmgate.gate.yaml_text import flow
from cmgate.propose.checks import Proposed
from cmgate.reports.escaping import pasteable_yaml, printable

WARNING = "# Warning: "
_HEAD = """\
# yaml-language-server: $schema=gate.schema.json
# For completion in an editor, write that file:  cmgate schema > gate.schema.json
# Proposed from one good run. Adjust the limits, then:  cmgate check gate.yaml DATA"""
_ONE_OR_MANY = ("id", "cluster", "path")
_WIDTH = 98


def document(
    settings: Mapping[str, Any], checks: Sequence[Proposed], warnings: Sequence[str]
) -> str:
    lines = [_HEAD, *(WARNING + printable(warning) for warning in warnings)]
    for key, value in settings.items():
        if key in ("data", "label_table", "estimate_from", "schema") or (
            key == "baseline" and "path" in value
        ):
            lines.append("# Paths are relative to this file.")
        lines.append(f"{key}: {_line(value)}")
    lines.append("checks:")
    for heading in dict.fromkeys(check.heading for check in checks):
        lines += wrap(heading, _WIDTH, initial_indent="  # ", subsequent_indent="  # ")
        for check in (check for check in checks if check.heading == heading):
            today = f"  # today {check.today}" if check.today else ""
            lines.append(f"  - {_line(check.keys, short=True)}{today}")
    return "\n".join(lines) + "\n"


def _line(value: object, short: bool = False) -> str:
    return pasteable_yaml(flow(_shortened(value, short)))[0]


def _shortened(value: object, short: bool) -> object:
    """With `short`, and for ids and paths, a list of one item is that item."""
    if isinstance(value, Mapping):
        return {k: _shortened(item, short or k in _ONE_OR_MANY) for k, item in value.items()}
    if not isinstance(value, list):
        return value
    if short and len(value) == 1 and value[0] is not None:
        return value[0]
    return [_shortened(item, True) for item in value]
