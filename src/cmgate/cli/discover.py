"""`cmgate discover`."""

from typing import TYPE_CHECKING, Annotated

from cmgate.cli import parsing
from cmgate.cli.declaring import Parsed, flag
from cmgate.cli.delivery import deliver
from cmgate.cli.inputs import Inputs
from cmgate.cli.options import ConfigFlag, Data, Output, SettingFlags
from cmgate.cli.progress import Progress
from cmgate.errors import ConfigError
from cmgate.reports.write import format_of

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


def command(
    *,
    data: Data = None,
    config: ConfigFlag = None,
    columns: Annotated[
        Parsed,
        flag(
            "--columns COLUMNS",
            "Search only these columns, even if they look like a model's output.",
            parse=parsing.names,
        ),
    ] = None,
    depth: Annotated[
        int,
        flag(
            "--depth N",
            "The most columns to cross: 1, 2 (the default) or 3.",
            parser=parsing.count(1, 3),
        ),
    ] = 2,
    metric: Annotated[
        str | None,
        flag(
            "--metric NAME",
            "What to search by: error_rate (the default), recall, precision, f1, fpr or another"
            " share.",
        ),
    ] = None,
    settings: SettingFlags,
    output: Output,
) -> int:
    """Find the segments where the model is worse.

    Searches all rows, by every usable column and their combinations.
    Each finding is printed as a check that you can paste into a gate.
    With a baseline, it finds where the new model got worse.
    Findings do not change the exit code.

    Examples:
      cmgate discover predictions.parquet
      cmgate discover scored/ --metric recall --columns country,device,age
      cmgate discover scored/ --config gate.yaml --depth 3
      cmgate discover scored/ --baseline-prediction champion
    """

    def job(progress: Progress) -> "RunResult":
        from cmgate.discovery import discover

        for path in output.out or ():
            if format_of(path) not in ("json", "markdown", "html"):
                raise ConfigError(f"--out {path} cannot hold findings. Use .json, .md or .html.")
        return discover(
            data,
            config=config,
            columns=columns,
            depth=depth,
            metric=metric,
            progress=progress,
            **settings.keywords(),
        )

    return deliver(job, output, Inputs.of(data, config, settings), "discover")
