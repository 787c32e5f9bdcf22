"""A proposed gate as YAML that people will read and edit."""

import json
import re
from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import Any

from cmgate.propose.checks import Proposed
from cmgate.reports.escaping import pasteable_yaml, printable

WARNING = "# Warning: "
_HEAD = """\
# yaml-language-server: $schema=gate.schema.json
# For completion in an editor, write that file:  cmgate schema > gate.schema.json
# Proposed from one good run. Adjust the limits, then:  cmgate check gate.yaml DATA"""
_PLAIN = re.compile(r"[A-Za-z_][\w./-]*|0|-?[1-9]\d{0,14}", re.ASCII)
_KEYWORDS = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")
_WIDTH = 98


def document(
    settings: Mapping[str, Any], checks: Sequence[Proposed], warnings: Sequence[str]
) -> str:
    lines = [_HEAD, *(WARNING + printable(warning) for warning in warnings)]
    for key, value in settings.items():
        if key in ("data", "label_table") or (key == "baseline" and "path" in value):
            lines.append("# Paths are relative to this file.")
        lines.append(f"{key}: {flow(value)}")
    lines.append("checks:")
    for heading in dict.fromkeys(check.heading for check in checks):
        lines += wrap(heading, _WIDTH, initial_indent="  # ", subsequent_indent="  # ")
        for check in (check for check in checks if check.heading == heading):
            today = f"  # today {check.today}" if check.today else ""
            lines.append(f"  - {flow(check.keys, short=True)}{today}")
    return "\n".join(lines) + "\n"


def flow(value: object, short: bool = False) -> str:
    """One line of YAML. With `short`, a list of one item is that item."""
    if isinstance(value, Mapping):
        items = (
            f"{flow(key)}: {flow(item, short or key in ('id', 'path'))}"
            for key, item in value.items()
        )
        return "{" + ", ".join(items) + "}"
    if isinstance(value, list):
        if short and len(value) == 1 and value[0] is not None:
            return flow(value[0])
        return "[" + ", ".join(flow(item, short=True) for item in value) + "]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return pasteable_yaml(json.dumps(value, ensure_ascii=False))[0].replace("\ufeff", "\\ufeff")
