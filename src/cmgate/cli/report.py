"""`cmgate report`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import cmgate
from cmgate.cli.declaring import path_argument
from cmgate.cli.delivery import deliver
from cmgate.cli.inputs import Inputs
from cmgate.cli.options import Output
from cmgate.cli.progress import Progress
from cmgate.errors import DataError

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


def command(
    saved: Annotated[
        str,
        path_argument("RESULT.json", "From --out, --format json or --record; - is standard input."),
    ],
    output: Output,
) -> int:
    """Render a saved result again, without the data.

    The exit code is that of the saved run.

    Examples:
      cmgate report result.json --top 50
      cmgate report result.json --out report.html --out metrics.parquet
    """

    def job(_progress: Progress) -> "RunResult":
        try:
            content = sys.stdin.buffer.read() if saved == "-" else Path(saved).read_bytes()
        except OSError as error:
            raise DataError(f"Cannot read {saved}: {error.strerror}.") from error
        return cmgate.Result.from_json(content, "Standard input" if saved == "-" else saved)

    return deliver(job, output, Inputs([saved]), "report")
