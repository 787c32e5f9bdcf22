"""`cmgate backtest`."""

from typing import TYPE_CHECKING, Annotated

from cmgate.api.inputs import Inputs
from cmgate.cli.declaring import flag
from cmgate.cli.history import HistoryOutput, is_among_runs
from cmgate.cli.options import Data, GateFile, Record, SettingFlags
from cmgate.cli.progress import Progress
from cmgate.errors import ConfigError

if TYPE_CHECKING:
    from cmgate.history.timeline import History


def command(
    *,
    config: GateFile,
    data: Data = None,
    start: Annotated[str, flag("--from TIME", "The first time to judge, such as 2026-10-01.")],
    end: Annotated[str, flag("--to TIME", "The last time to judge.")],
    every: Annotated[
        str, flag("--every DURATION", "The step between times, such as 6h or 1d (the default).")
    ] = "1d",
    settings: SettingFlags,
    output: HistoryOutput,
    record: Record = None,
) -> int:
    """Show what a gate would have said in the past.

    It gives the verdict of check --as-of at each time, both ends included,
    and shows how often each check would have fired.
    The exit code is 0, whatever the verdicts are.

    Examples:
      cmgate backtest gate.yaml --from 2026-10-01 --to 2026-12-31 --every 1d
      cmgate backtest gate.yaml --from 2026-10-01 --to 2026-12-31 --out b.html
    """
    if settings.as_of:
        raise ConfigError("A backtest sets --as-of itself. Give --from and --to instead.")
    inputs = Inputs.of(data, config, settings.keywords())

    def reader_of(path: str) -> str | None:
        return inputs.reader_of(path) or (
            record if record and is_among_runs(path, record) else None
        )

    def job(progress: Progress) -> "History":
        from cmgate.api.commands import backtest_runs, request_for
        from cmgate.history.timeline import backtest_history

        request = request_for("check", config, data, settings.keywords(), progress=progress)
        runs = backtest_runs(request, start, end, every, record)
        saved = [file or result.to_json().encode() for result, file in runs]
        return backtest_history(saved, output.top)

    return output.deliver(job, reader_of)
