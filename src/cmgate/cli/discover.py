"""`cmgate discover`."""

from typing import TYPE_CHECKING, Annotated

import cmgate
from cmgate.api.inputs import Inputs
from cmgate.cli import parsing
from cmgate.cli.declaring import Parsed, flag
from cmgate.cli.delivery import Delivery
from cmgate.cli.options import ConfigFlag, Data, Output, SettingFlags
from cmgate.cli.progress import Progress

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
        return cmgate.discover(
            data,
            config=config,
            columns=columns,
            depth=depth,
            metric=metric,
            progress=progress,
            **settings.keywords(),
        )

    inputs = Inputs.of(data, config, settings.keywords())
    return Delivery("discover", output, inputs, endings=(".json", ".md", ".html")).run(job)
