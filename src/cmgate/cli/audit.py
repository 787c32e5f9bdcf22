"""`cmgate audit`."""

from typing import TYPE_CHECKING, Any

import click

import cmgate
from cmgate.cli import options, parsing
from cmgate.cli.delivery import Output, deliver
from cmgate.cli.inputs import Inputs
from cmgate.cli.progress import Progress

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


@click.command("audit", cls=options.Command)
@options.data
@options.config
@options.flag(
    "--metric NAME[,NAME]",
    "The metrics of the segment table; the first ranks it. See 'cmgate metrics'.",
    parse=parsing.names,
)
@options.flag(
    "--min-support N",
    "Do not show segments with less support.",
    type=click.IntRange(min=0),
    default=0,
)
@options.flag(
    "--reference COLUMN=VALUE",
    "Add a fairness table: each segment of the column against this one.",
    parse=parsing.pairs,
)
@options.output
@options.settings
def command(
    data: tuple[str, ...],
    config: str | None,
    metric: list[str] | None,
    min_support: int,
    reference: dict[str, str] | None,
    output: Output,
    settings: dict[str, Any],
) -> int:
    """Show confusion matrices and metrics, with no gate needed.

    DATA is files, folders, globs, cloud addresses, or - for standard input. Columns with usual
    names (label, y_true, actual, target; prediction, y_pred, predicted, pred) need no flag.

    \b
    Examples:
      cmgate audit predictions.csv
      cmgate audit scored/ --label churned --score p_churn --cutoff 0.5
      cmgate audit scored/ --by country --by country,device --metric recall
      cmgate audit scored/ --by age --bin age=25,45,65 --out audit.html
      cmgate audit scored/ --by country --reference country=US
      cmgate audit scored/ --baseline-prediction champion
    """

    def job(progress: Progress) -> "RunResult":
        return cmgate.audit(
            list(data) or None,
            config=config,
            metric=metric or (),
            min_support=min_support,
            reference=reference,
            progress=progress,
            **settings,
        )

    return deliver(job, output, Inputs.of(data, config, settings), "audit")
