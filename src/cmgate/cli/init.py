"""`cmgate init`."""

import sys
from typing import Any

import click

import cmgate
from cmgate.cli import options, terminal
from cmgate.cli.progress import watched


@click.command("init", cls=options.Command)
@options.data
@options.config
@options.settings
def command(data: tuple[str, ...], config: str | None, settings: dict[str, Any]) -> None:
    """Propose a gate from a good run.

    Prints YAML with limits that later samples of the same source should pass, and that a broken
    model should not. The flags are carried into the gate. Without --by, it picks a few columns to
    watch.

    \b
    Examples:
      cmgate init predictions.parquet > gate.yaml
      cmgate init scored/ --label churned --score p_churn --cutoff 0.5 > gate.yaml
      cmgate init scored/ --by country --by age --bin age=25,45,65 > gate.yaml
    """
    gate = watched(
        lambda progress: cmgate.init(
            list(data) or None, config=config, progress=progress, **settings
        )
    )
    from cmgate.propose.document import WARNING

    terminal.show(gate, "yaml")
    if not terminal.is_terminal(sys.stdout):
        warnings = (line for line in gate.split("\n") if line.startswith(WARNING))
        terminal.warn("".join(line.removeprefix("# ") + "\n" for line in warnings))
