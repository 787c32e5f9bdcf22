"""`cmgate discover`."""

from typing import TYPE_CHECKING, Any

import click

from cmgate.cli import options, parsing
from cmgate.cli.delivery import Output, deliver
from cmgate.cli.inputs import Inputs
from cmgate.cli.progress import Progress
from cmgate.errors import ConfigError
from cmgate.reports.write import format_of

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


@click.command("discover", cls=options.Command)
@options.data
@options.config
@options.flag(
    "--columns COLUMN[,COLUMN]",
    "Search only these columns, even if they look like a model's output.",
    parse=parsing.names,
)
@options.flag(
    "--depth N",
    "The most columns to cross: 1, 2 (the default) or 3.",
    type=click.IntRange(1, 3),
    default=2,
)
@options.flag(
    "--metric NAME",
    "What to search by: error_rate (the default), recall, precision, f1, fpr or another share.",
)
@options.output
@options.settings
def command(
    data: tuple[str, ...],
    config: str | None,
    columns: list[str] | None,
    depth: int,
    metric: str | None,
    output: Output,
    settings: dict[str, Any],
) -> int:
    """Find the segments where the model is worse.

    Searches every usable column and their combinations, on all rows, and prints each finding as a
    check for a gate. With a baseline, it finds where the candidate got worse. Findings do not
    change the exit code.

    \b
    Examples:
      cmgate discover predictions.parquet
      cmgate discover scored/ --metric recall --columns country,device,age
      cmgate discover scored/ --config gate.yaml --depth 3
      cmgate discover scored/ --baseline-prediction champion
    """

    def job(progress: Progress) -> "RunResult":
        from cmgate.discovery import discover

        for path in output.out:
            if format_of(path) not in ("json", "markdown", "html"):
                raise ConfigError(f"--out {path} cannot hold findings. Use .json, .md or .html.")
        return discover(
            list(data) or None,
            config=config,
            columns=columns,
            depth=depth,
            metric=metric,
            progress=progress,
            **settings,
        )

    return deliver(job, output, Inputs.of(data, config, settings), "discover")
