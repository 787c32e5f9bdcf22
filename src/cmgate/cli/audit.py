"""`cmgate audit`."""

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
    metric: Annotated[
        Parsed,
        flag(
            "--metric NAMES",
            "The metrics of the segment table. The first one sorts it. See 'cmgate metrics'.",
            parse=parsing.names,
        ),
    ] = None,
    min_support: Annotated[
        int,
        flag("--min-support N", "Hide segments with less support.", parser=parsing.count(0)),
    ] = 0,
    reference: Annotated[
        Parsed,
        flag(
            "--reference COLUMN=VALUE",
            "Add a fairness table that compares each group with this one. With only race, or"
            " race,sex, each is compared with the highest group.",
            parse=parsing.references,
        ),
    ] = None,
    settings: SettingFlags,
    output: Output,
) -> int:
    """Show confusion matrices and metrics, with no gate needed.

    A column named label, y_true, actual or target needs no --label.
    A column named prediction, y_pred, predicted or pred needs no --prediction.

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
            data,
            config=config,
            metric=metric or (),
            min_support=min_support,
            reference=reference,
            progress=progress,
            **settings.keywords(),
        )

    return Delivery("audit", output, Inputs.of(data, config, settings.keywords())).run(job)
