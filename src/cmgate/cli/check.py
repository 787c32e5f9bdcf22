"""`cmgate check`."""

from typing import TYPE_CHECKING

import cmgate
from cmgate.cli.delivery import deliver, draws
from cmgate.cli.inputs import Inputs
from cmgate.cli.options import Data, GateFile, Output, SettingFlags
from cmgate.cli.progress import Progress

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult


def command(*, config: GateFile, data: Data = None, settings: SettingFlags, output: Output) -> int:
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

    return deliver(job, output, Inputs.of(data, config, settings), "check")
