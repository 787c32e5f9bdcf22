"""`cmgate check`."""

from typing import TYPE_CHECKING, Any

import click

import cmgate
from cmgate.cli import options
from cmgate.cli.delivery import Output, deliver
from cmgate.cli.inputs import Inputs
from cmgate.cli.progress import Progress

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


@click.command("check", cls=options.Command)
@click.argument("config", type=options.path)
@options.data
@options.output
@options.settings
def command(config: str, data: tuple[str, ...], output: Output, settings: dict[str, Any]) -> int:
    """Judge a table against a YAML gate.

    DATA is files, folders, globs, cloud addresses, or - for standard input. It beats the gate's
    own `data`, as flags beat the gate's settings. Exits with 0 if every check held, with 1 if one
    failed, and with 2, 3 or 4 if there is no verdict.

    \b
    Examples:
      cmgate check gate.yaml predictions.parquet
      cmgate check gate.yaml --out report.html --out junit.xml
      cmgate check gate.yaml pr.parquet --baseline main.parquet --format markdown
      cmgate check gate.yaml s3://bucket/scores/ --as-of 2027-01-02 --record runs
    """

    def job(progress: Progress) -> "RunResult":
        return cmgate.check(
            config, list(data) or None, curves=output.draws, progress=progress, **settings
        )

    return deliver(job, output, Inputs.of(data, config, settings), "check")
