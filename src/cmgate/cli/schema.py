"""`cmgate schema`."""

import json

import click

from cmgate.cli import terminal


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of the gate file.

    \b
    For completion and checks in an editor, save it:
      cmgate schema > gate.schema.json
    and start the gate file with:
      # yaml-language-server: $schema=gate.schema.json
    """
    from cmgate.gate.load import json_schema

    terminal.show(json.dumps(json_schema(), indent=2) + "\n", "json")
