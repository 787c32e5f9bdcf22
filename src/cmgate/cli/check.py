"""`cmgate check`."""

from typing import TYPE_CHECKING, Annotated

import cmgate
from cmgate.api.inputs import Inputs
from cmgate.cli.delivery import Delivery, draws
from cmgate.cli.options import Data, GateFile, Output, SettingFlags, output_flag
from cmgate.cli.progress import Progress

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


def command(
    *,
    config: GateFile,
    data: Data = None,
    settings: SettingFlags,
    output: Output,
    notify: Annotated[
        list[str] | None,
        output_flag(
            "--notify URL",
            "Send an alert to this Apprise URL on a failure or an error. With --record, only when"
            " something changed. The default is $CMGATE_NOTIFY.",
        ),
    ] = None,
) -> int:
    """Judge a table against a YAML gate.

    DATA overrides the gate's own data, and flags override its settings.
    The exit code is 0 if every check held, and 1 if one failed.
    It is 2, 3 or 4 if the run could not reach a verdict.

    Examples:
      cmgate check gate.yaml predictions.parquet
      cmgate check gate.yaml --out report.html --out junit.xml
      cmgate check gate.yaml pr.parquet --baseline main.parquet
      cmgate check gate.yaml scores/ --as-of 2027-01-02 --record runs
    """

    def job(progress: Progress) -> "RunResult":
        return cmgate.check(
            config, data, curves=draws(output), progress=progress, **settings.keywords()
        )

    inputs = Inputs.of(data, config, settings.keywords())
    return Delivery("check", output, inputs, notify=notify).run(job)
