"""`cmgate schema`."""

import json

from cmgate.cli import terminal


def command() -> int:
    """Print the JSON Schema of the gate file.

    For completion and checks in an editor, save it:
      cmgate schema > gate.schema.json
    and start the gate file with:
      # yaml-language-server: $schema=gate.schema.json
    """
    from cmgate.gate.load import json_schema

    terminal.show(json.dumps(json_schema(), indent=2) + "\n", "json")
    return 0
