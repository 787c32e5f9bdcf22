"""Save a run in a folder, and look up the earlier runs of its gate there."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from cmgate.errors import ConfigError, iso_time
from cmgate.history.gates import gate_key, runs_of_gate
from cmgate.history.runs import PastRun, file_name, read_folder, without_reruns
from cmgate.history.saved_run import SavedRun
from cmgate.storage.atomic import write_atomically

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult

_RUNS = "*Z_*Z_*.json"
_TABLE = re.compile(r"\.(parquet|pq|[ct]sv|jsonl|ndjson|arrow|feather|xlsx)(\.\w+)?$", re.I)
_MOST_LOOKED_AT = 1000


def record(result: "RunResult", directory: str | Path) -> Path:
    """Save `result` under a name that no other run has, and return that path."""
    run = result.run.copy()
    as_of = datetime.fromisoformat(run.setdefault("as_of", iso_time(datetime.now(UTC))))
    prefix = gate_key(result.name, SavedRun.model_validate(run)).prefix
    path = Path(directory, file_name(prefix, as_of))
    write_atomically(path, replace(result, run=run).json_pieces())
    return path


def require_no_table(directory: str | Path) -> None:
    """After `--record $UNSET jan/ feb/`, January would take the runs and February pass alone."""
    folder = Path(directory)
    if any(folder.glob(_RUNS)):
        return
    for path in islice(folder.rglob("[!.]*"), _MOST_LOOKED_AT):
        if _TABLE.search(path.name):
            raise ConfigError(
                f"--record {directory} holds a table ({path.name}) and no recorded run. Is a"
                " variable before it unset? Give --record a folder of its own."
            )


def recent_runs(
    directory: str | Path,
    gate_name: str | None,
    config_path: str | None,
    before: datetime,
    limit: int,
    *,
    config: str | None = None,
    config_hash: str | None = None,
    estimated: bool = False,
) -> list[Path]:
    """The files of a gate's last checks before a time that passed or warned, newest first.

    Of several runs with one `as_of`, only the last counts. The keywords are as in a result's `run`:
    `config` finds runs of the first release, and `config_hash` those of a dict without a name.
    Estimated runs and measured ones never stand in for each other.
    """
    gate = SavedRun(
        config=config or config_path,
        config_path=config_path,
        config_hash=config_hash,
        estimated=estimated,
    )
    runs = without_reruns(runs_of_gate(read_folder(Path(directory))[0], gate_name, gate))
    healthy = [run for run in runs if run.as_of < before and run.status in ("pass", "warn")]
    return [Path(directory, str(run.file)) for run in reversed(healthy)][:limit]


def with_previous(path: Path) -> tuple[PastRun, PastRun | None]:
    """The run that `record` saved at `path`, and the one before it in its gate's history."""
    runs = read_folder(path.parent)[0]
    current = next(run for run in runs if run.saved == path)
    earlier = runs[: runs.index(current)]
    if current.head:
        earlier = runs_of_gate(earlier, current.head.name, current.head.run)
    return current, earlier[-1] if earlier else None
