"""`cmgate report`."""

from typing import TYPE_CHECKING

import click

import cmgate
from cmgate.cli import options
from cmgate.cli.delivery import Output, deliver
from cmgate.cli.inputs import Inputs
from cmgate.cli.progress import Progress
from cmgate.errors import DataError

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


@click.command("report", cls=options.Command)
@click.argument("saved", metavar="RESULT.json", type=options.path)
@options.output
def command(saved: str, output: Output) -> int:
    """Render a saved result again, without the data.

    RESULT.json comes from --out, --format json or --record; - is standard input. The exit code is
    that of the saved run.

    \b
    Examples:
      cmgate report result.json --top 50
      cmgate report result.json --out report.html --out metrics.parquet
    """

    def job(_progress: Progress) -> "RunResult":
        try:
            with click.open_file(saved, "rb") as file:
                content = file.read()
        except OSError as error:
            raise DataError(f"Cannot read {saved}: {error.strerror}.") from error
        return cmgate.Result.from_json(content, "Standard input" if saved == "-" else saved)

    return deliver(job, output, Inputs([saved]), "report")
