"""`cmgate report`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cmgate.api.inputs import Inputs
from cmgate.cli.declaring import path_argument
from cmgate.cli.delivery import Delivery
from cmgate.cli.options import Output
from cmgate.cli.progress import Progress
from cmgate.errors import DataError
from cmgate.storage.location import Location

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
        from cmgate.result.run_result import RunResult

        location = Location(saved)
        try:
            content = Path(location.path).read_bytes() if saved != "-" else sys.stdin.buffer.read()
        except OSError as error:
            raise DataError(f"Cannot read {location.name}: {error.strerror}.") from error
        return RunResult.from_json(content, location.name)

    return Delivery("report", output, Inputs.of(saved, None, {})).run(job)
