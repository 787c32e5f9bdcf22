"""`cmgate init`."""

import sys

import cmgate
from cmgate.cli import terminal
from cmgate.cli.options import ConfigFlag, Data, SettingFlags, ShowValues
from cmgate.cli.progress import watched


def command(
    *,
    data: Data = None,
    config: ConfigFlag = None,
    settings: SettingFlags,
    show_values: ShowValues = False,  # read where errors are announced
) -> int:
    """Propose a gate from a good run.

    Prints YAML with limits that later samples of the same data should pass,
    and that a broken model should fail. Your flags are written into the gate.
    Without --by, it picks a few columns to watch.

    Examples:
      cmgate init predictions.parquet > gate.yaml
      cmgate init scored/ --label churned --score p --cutoff 0.5 > gate.yaml
      cmgate init scored/ --by country --by age --bin age=25,45,65 > gate.yaml
    """
    gate = watched(
        lambda progress: cmgate.init(data, config=config, progress=progress, **settings.keywords())
    )
    from cmgate.propose.document import WARNING

    terminal.show(gate, "yaml")
    if not terminal.is_terminal(sys.stdout):
        warnings = (line for line in gate.split("\n") if line.startswith(WARNING))
        terminal.warn("".join(line.removeprefix("# ") + "\n" for line in warnings))
    return 0
